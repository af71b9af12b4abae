//! Options that the target's op would ignore, and that other ops can carry out.

use crate::{
    engine::{Done, On, Pattern, Route, Site, Term, data, input, ints, is_set, output},
    program::{DType, Op},
    recipes::images::{lacks_affine, with_neutral_affine},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "replaced-option",
    summary: "The target would ignore an option of an op, which other ops can carry out",
    explanation: "An old release runs an op with a new option as if the option were not there, with no error. progmig \
        writes out `value` of `thresholded_relu`, `ceil_mode` of a max pool with indices, `include_self` of an adding \
        `put_along_axis`, and a batch norm without scale or bias.",
    advice: "export the model without this option",
    allowable: false,
};

/// `since` is the first release that reads the option.
const fn option(since: Release, ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Before(since), ops, symptom)
}

const fn option_of_3_0(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(Route::ignores_options_of_3_0), ops, symptom)
}

pub(super) const ROWS: &[Pattern] = &[
    option_of_3_0(&["thresholded_relu"], "would ignore `value`")
        .when(|_, op| op.real("value").is_some_and(|value| value != 0.0))
        .formula(thresholded_relu)
        .proof("downgrade/thresholded_relu_300"),
    option_of_3_0(&["max_pool2d_with_index"], "would ignore `ceil_mode`")
        .when(|_, op| is_set(op, "ceil_mode"))
        .rewrite(max_pool_ceil)
        .proof("downgrade/maxpool_ceil_mask_331"),
    option(Release::V2_6, &["put_along_axis"], "would ignore `Include_self`")
        .when(|_, op| op.flag("Include_self") == Some(false))
        .rewrite(add_without_self)
        .proof("downgrade/put_along_mul_262"),
    option(Release::V2_6, &["batch_norm"], "needs a scale and a bias")
        .when(|_, op| lacks_affine(op))
        .rewrite(with_neutral_affine)
        .proof("sweep/batch_norm_without_affine_262"),
];

fn thresholded_relu(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let is_above = site.with_number("greater_than", &x, site.number(op, "threshold"))?;
    let below = site.full_like(&x, site.number(op, "value") as f32)?;
    site.select(&is_above, &x, &below)
}

/// Pads the far edges so that the last windows fit, then takes the padding out of the indices.
fn max_pool_ceil(site: &mut Site, op: &Op) -> Done {
    let plain = op.clone().without_attrs(&["ceil_mode"]);
    if is_set(op, "adaptive") || is_set(op, "global_pooling") {
        return site.replace_with(plain);
    }
    let (x, out, mask) = (input(op, "X")?, output(op, "Out")?, output(op, "Mask")?);
    let pair = |values: Option<Vec<i64>>| <[i64; 2]>::try_from(values?).ok().map(|pair| pair.map(i128::from));
    let sizes = |name| pair(site.dims(name).get(2..).map(Vec::from)).filter(|sizes| sizes.iter().all(|size| *size > 0));
    let (Some(size), Some(count), Some(window), Some(stride), Some(padding)) =
        (sizes(&x), sizes(&out), pair(op.ints("ksize")), pair(op.ints("strides")), pair(op.ints("paddings")))
    else {
        return Ok(());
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
    Ok(())
}

/// Puts the neutral element where the values will land.
fn add_without_self(site: &mut Site, op: &Op) -> Done {
    let plain = op.clone().without_attrs(&["Include_self"]);
    let neutral = match op.text("Reduce").as_deref() {
        Some("add") => 0.0,
        Some("mul" | "multiply") => 1.0,
        Some("assign") | None => {
            return site.replace_with(plain);
        }
        _ => return Ok(()),
    };
    let neutral = site.full_like(&input(op, "Value")?, neutral)?;
    let cleared = site.temp_like(&input(op, "Input")?)?;
    site.emit(
        plain.clone().with_attr("Reduce", "assign").with_input("Value", &neutral).with_output("Result", &cleared),
    );
    site.emit(plain.with_input("Input", &cleared));
    Ok(())
}
