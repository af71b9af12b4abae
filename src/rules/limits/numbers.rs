//! Limits on the values and dtypes of an op's parameters.

use crate::{
    program::{DType, Name, Op, Value},
    rules::{
        ranks,
        run::{Obstacle, Step, UNTOUCHED, blocked},
        site::{Site, input, output},
    },
};

type Rewritten = Result<bool, Obstacle>;

pub(super) fn narrow_sizes(site: &mut Site, op: &Op) -> Rewritten {
    let holds_sizes =
        |slot: &[u8]| ranks::takes_a_number(op.kind(), slot) || matches!(slot, b"Shape" | b"RepeatTimes" | b"Paddings");
    let is_wide = |site: &Site, name: &Name| site.dtype(name).is_ok_and(|dtype| dtype == DType::INT64);
    let mut narrowed = None;
    for slot in op.input_slots().filter(|slot| holds_sizes(slot.name)) {
        let names: Vec<Name> = slot.arguments().map(Name::from).collect();
        if names.iter().any(|name| is_wide(site, name)) {
            let names: Vec<_> = names.iter().map(|name| site.cast(name, DType::INT32)).collect::<Result<_, _>>()?;
            narrowed =
                Some(narrowed.unwrap_or_else(|| op.clone()).with_inputs(&String::from_utf8_lossy(slot.name), names));
        }
    }
    Ok(narrowed.map(|op| site.emit(op)).is_some())
}

pub(super) fn fill_non_finite(site: &mut Site, op: &Op) -> Rewritten {
    let Some(value) = op.real("value").filter(|value| !value.is_finite()) else { return Ok(false) };
    let out = output(op, "Out")?;
    let zeros = site.produce(op.clone().with_attr("value", 0f32), site.dtype(&out)?, &site.dims(&out));
    let result = site.with_number("elementwise_add", &zeros, value)?;
    site.finish(&result, &out);
    Ok(true)
}

pub(super) fn fill_from_tensor(site: &mut Site, op: &Op) -> Rewritten {
    let Some(Value::Var(value)) = op.value("value") else { return Ok(false) };
    let out = output(op, "Out")?;
    let value = site.cast(&value, site.dtype(&out)?)?;
    let result = site.expand_as(&value, &input(op, "X")?)?;
    site.finish(&result, &out);
    Ok(true)
}

/// Scaling the input by k and epsilon by k squared leaves a normalization as it is, and a power of two scales exactly.
pub(super) fn large_epsilon(site: &mut Site, op: &Op) -> Rewritten {
    let limit = if op.kind() == "group_norm" { 1.0 } else { 0.001f32 };
    let Some(epsilon) = op.real("epsilon").map(|epsilon| epsilon as f32).filter(|epsilon| *epsilon > limit) else {
        return Ok(false);
    };
    let mut factors = (1..32).map(|halvings| 0.5f32.powi(halvings));
    let factor = factors.find(|factor| epsilon * factor * factor <= limit).ok_or(format!("it is {epsilon}"))?;
    let scaled = site.scale(&input(op, "X")?, factor, 0.0)?;
    site.emit(op.clone().with_input("X", &scaled).with_attr("epsilon", epsilon * factor * factor));
    Ok(true)
}

pub(super) fn put_reduction(_: &mut Site, op: &Op) -> Rewritten {
    match op.text("Reduce").as_deref() {
        None | Some("assign" | "add" | "mul" | "multiply") => Ok(false),
        Some(other) => Err(format!("it is `{other}`").into()),
    }
}

pub(super) fn unpooling_type(site: &mut Site, op: &Op) -> Rewritten {
    let is_missing = op.attr("unpooling_type").is_none();
    if is_missing {
        site.emit(op.clone().with_attr("unpooling_type", "max"));
    }
    Ok(is_missing)
}

/// An interpolation multiplies a size by its scale in float32 up to Paddle 3.2, and in float64 from 3.3.
pub(super) fn scaled_size(site: &mut Site, op: &Op) -> Step {
    let Some(Value::Floats(scales)) = op.value("scale") else { return UNTOUCHED };
    // A scale of few digits, such as 2 or 0.75, gives an exact product either way.
    let is_short = |scale: &f32| scale.to_bits().trailing_zeros() >= 16;
    if op.input("OutSize").or(op.input("SizeTensor")).is_some() || scales.iter().all(is_short) {
        return UNTOUCHED;
    }
    let first = if op.text("data_layout").is_some_and(|layout| layout.ends_with('C')) { 1 } else { 2 };
    // The declared result is no guide, since 3.3 still infers it in float32.
    let agrees = |size: i64, scale: f32| (size as f64 * f64::from(scale)) as i64 == (size as f32 * scale) as i64;
    let mut axes = site.dims(&input(op, "X")?).into_iter().skip(first).zip(&scales);
    if axes.all(|(size, scale)| is_short(scale) || size > 0 && agrees(size, *scale)) {
        return UNTOUCHED;
    }
    blocked(format!(
        "Paddle {} may round the size that `{}` gives for a scale of {scales:?} the other way",
        site.release(),
        op.kind()
    ))
}
