//! Options that the target's op would ignore, and that other ops can carry out.

use crate::{
    finding::Rule,
    program::{DType, Op},
    rules::{
        formula::ints,
        run::{Obstacle, Run, UNTOUCHED, repaired},
        site::{Site, input, output},
    },
    target::Release,
};

pub(in crate::rules) static RULE: Rule = Rule {
    id: "replaced-option",
    summary: "The target would ignore an option of an op, which other ops can carry out",
    explanation: "An old release runs an op with a new option as if the option were not there, with no error. progmig \
        writes out `value` of `thresholded_relu`, `ceil_mode` of a max pool with indices, `include_self` of an adding \
        `put_along_axis`, and a batch norm without scale or bias.",
    advice: "export the model without this option",
    allowable: false,
};

/// Emits the replacement and returns true, or returns false when the op needs none or there is none.
type Rewrite = fn(&mut Site, &Op) -> Result<bool, Obstacle>;

/// The op, its option, and the first release that reads it.
const REWRITES: [(&str, &str, Release, Rewrite); 3] = [
    ("thresholded_relu", "value", Release::V3_0, thresholded_relu),
    ("max_pool2d_with_index", "ceil_mode", Release::V3_0, max_pool_ceil),
    ("put_along_axis", "Include_self", Release::V2_6, add_without_self),
];

pub(in crate::rules) fn apply(run: &mut Run) {
    let release = run.release();
    for (kind, option, _, rewrite) in REWRITES.into_iter().filter(|(_, _, since, _)| release < *since) {
        run.each_of(&[kind], &RULE, |site, op| match rewrite(site, op)? {
            true => repaired(format!("the `{kind}` of Paddle {release} would ignore `{option}`")),
            false => UNTOUCHED,
        });
    }
    if release < Release::V2_6 {
        run.each_of(&["batch_norm"], &RULE, |site, op| {
            let absent = [("Scale", 1.0), ("Bias", 0.0)].into_iter().filter(|(slot, _)| op.input(slot).is_none());
            let absent: Vec<_> = absent.collect();
            if absent.is_empty() {
                return UNTOUCHED;
            }
            let mut completed = op.clone();
            for (slot, neutral) in absent {
                completed = completed.with_input(slot, &site.full_like(&input(op, "Mean")?, neutral)?);
            }
            site.emit(completed);
            repaired(format!("the `batch_norm` of Paddle {release} needs a scale and a bias"))
        });
    }
}

fn thresholded_relu(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    let Some(value) = op.real("value").filter(|value| *value != 0.0) else { return Ok(false) };
    let x = input(op, "X")?;
    let is_above = site.with_number("greater_than", &x, op.real("threshold").unwrap_or(1.0))?;
    let below = site.full_like(&x, value as f32)?;
    let result = site.select(&is_above, &x, &below)?;
    site.finish(&result, &output(op, "Out")?);
    Ok(true)
}

/// Pads the far edges so that the last windows fit, then takes the padding out of the indices.
fn max_pool_ceil(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    if op.flag("ceil_mode") != Some(true) {
        return Ok(false);
    }
    let plain = op.clone().without_attrs(&["ceil_mode"]);
    if op.flag("adaptive") == Some(true) || op.flag("global_pooling") == Some(true) {
        site.emit(plain);
        return Ok(true);
    }
    let (x, out, mask) = (input(op, "X")?, output(op, "Out")?, output(op, "Mask")?);
    let pair = |values: Option<Vec<i64>>| <[i64; 2]>::try_from(values?).ok().map(|pair| pair.map(i128::from));
    let sizes = |name| pair(site.dims(name).get(2..).map(Vec::from)).filter(|sizes| sizes.iter().all(|size| *size > 0));
    let (Some(size), Some(count), Some(window), Some(stride), Some(padding)) =
        (sizes(&x), sizes(&out), pair(op.ints("ksize")), pair(op.ints("strides")), pair(op.ints("paddings")))
    else {
        return Ok(false);
    };
    let overhang = |axis: usize| (count[axis] - 1) * stride[axis] + window[axis] - size[axis] - 2 * padding[axis];
    let [below, right] = [0, 1].map(|axis| overhang(axis).clamp(0, i32::MAX.into()) as i64);
    let mut dims = site.dims(&x);
    (dims[2], dims[3]) = (dims[2].saturating_add(below), dims[3].saturating_add(right));
    let pad = Op::new("pad").with_attr("paddings", ints(&[0, 0, 0, 0, 0, below, 0, right]));
    let padded = site.shaped(pad.with_attr("pad_value", f32::NEG_INFINITY), &x, &dims)?;
    let padded_mask = site.temp(DType::INT32, &site.dims(&mask));
    site.emit(plain.with_input("X", &padded).with_output("Mask", &padded_mask));
    let row = site.with_number("elementwise_floordiv", &padded_mask, dims[3] as f64)?;
    let excess = site.with_number("elementwise_mul", &row, right as f64)?;
    let result = site.binary("elementwise_sub", &padded_mask, &excess)?;
    site.finish(&result, &mask);
    Ok(true)
}

/// Puts the neutral element where the values will land.
fn add_without_self(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    if op.flag("Include_self") != Some(false) {
        return Ok(false);
    }
    let plain = op.clone().without_attrs(&["Include_self"]);
    let neutral = match op.text("Reduce").as_deref() {
        Some("add") => 0.0,
        Some("mul" | "multiply") => 1.0,
        Some("assign") | None => {
            site.emit(plain);
            return Ok(true);
        }
        _ => return Ok(false),
    };
    let neutral = site.full_like(&input(op, "Value")?, neutral)?;
    let cleared = site.temp_like(&input(op, "Input")?)?;
    site.emit(
        plain.clone().with_attr("Reduce", "assign").with_input("Value", &neutral).with_output("Result", &cleared),
    );
    site.emit(plain.with_input("Input", &cleared));
    Ok(true)
}
