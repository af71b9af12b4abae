//! Whether an op still gives the same result once its float64 attributes are rounded to float32.

use super::document::{Data, Document, Op, Shaped, Type};
use crate::{
    program::{DType, Scalar},
    target::Release,
};

/// The attributes that became float64 in 3.3.
const WIDENED: [(&str, &str); 6] = [
    ("leaky_relu", "negative_slope"),
    ("softplus", "beta"),
    ("softplus", "threshold"),
    ("logit", "eps"),
    ("pad3d", "pad_value"),
    ("group_norm", "epsilon"),
];
/// Stands for a size that is not known until run time.
const LONGEST_SIDE: i64 = 8192;

/// Whether a kernel on `dtype` cannot tell `number` from the nearest float32.
pub(super) fn survives_float32(number: Scalar, dtype: DType) -> bool {
    let rounded = Scalar::Real(number.to_f32().into());
    match dtype {
        DType::FLOAT64 | DType::COMPLEX128 => number.to_f64().is_nan() || rounded.to_f64() == number.to_f64(),
        _ if dtype.is_integer() => rounded.to_i64() == number.to_i64(),
        _ => true,
    }
}

/// What would change between the document's release and `target`, if anything.
pub(super) fn loss(op: &Op, document: &Document, target: Release) -> Option<String> {
    if (document.release() < Release::V3_3) == (target < Release::V3_3) {
        return None;
    }
    let Type::Tensor(input) = document.type_of(op.operand(0)) else { return None };
    if op.kind.ends_with("_interp") {
        return resize_loss(op, input);
    }
    WIDENED.iter().filter(|(kind, _)| *kind == op.base()).find_map(|(kind, name)| {
        let number = op.attr(name)?.number().filter(|number| !survives_float32(*number, input.dtype))?;
        Some(format!("`{name}` of `{kind}` is {number} on {} data, and the target holds it as a float32", input.dtype))
    })
}

/// A resize multiplies sizes by its factor and truncates, so the last bit can move a whole row.
fn resize_loss(op: &Op, input: &Shaped) -> Option<String> {
    let is_channel_last = op.text("data_format").is_ok_and(|layout| layout.ends_with('C'));
    let sides = input.dims.iter().skip(if is_channel_last { 1 } else { 2 });
    let factors = op.attr("scale").and_then(Data::numbers)?.into_iter().map(Scalar::to_f64);
    let reads_nearest = op.base() == "nearest_interp" && op.flag("align_corners") == Ok(false);
    factors.zip(sides).filter(|(factor, _)| (factor * 64.0).fract() != 0.0).find_map(|(factor, &side)| {
        let rounded = factor as f32;
        let mut sides = if side < 0 { 1..=LONGEST_SIDE } else { side..=side };
        let length = |side: i64| (side as f64 * factor) as i64;
        if let Some(side) = sides.clone().find(|&side| length(side) != (side as f32 * rounded) as i64) {
            return Some(format!(
                "resizing {side} by {factor} gives one size in float64, as in 3.3, and another in float32"
            ));
        }
        let side = sides.next_back()?;
        let (step, rounded_step) = ((1.0 / factor) as f32, (1.0 / f64::from(rounded)) as f32);
        let moves = |position: i64| (step * position as f32) as i64 != (rounded_step * position as f32) as i64;
        (reads_nearest && step != rounded_step && (0..length(side).min(8 * LONGEST_SIDE)).any(moves))
            .then(|| format!("resizing by {factor} reads other pixels in float64, as in 3.3, than in float32"))
    })
}
