//! Attributes that Paddle 3.3 holds as float64, and every earlier release as float32.

use super::{Builder, Built, Recipe};
use crate::{
    pir::document::{Data, Op},
    program::{DType, Scalar},
    target::Release,
};

/// Stands for a size that is not known until run time.
const LONGEST_SIDE: i64 = 8192;
/// Along a side this short, the last bit of a step moves no weight of an interpolation by more than 4e-6.
const SHORT_SIDE: i64 = 32;

/// Whether a kernel on `dtype` cannot tell `number` from the nearest float32.
pub fn survives_float32(number: Scalar, dtype: DType) -> bool {
    let rounded = Scalar::Real(number.to_f32().into());
    match dtype {
        DType::FLOAT64 | DType::COMPLEX128 => number.to_f64().is_nan() || rounded.to_f64() == number.to_f64(),
        _ if dtype.is_integer() => rounded.to_i64() == number.to_i64(),
        _ => true,
    }
}

/// What a change of width would do to the op, and how to avoid that.
pub fn loss(b: &Builder<'_>, op: &Op) -> Option<(String, Option<Recipe>)> {
    let (names, recipe): (&[&str], Option<Recipe>) = match op.base() {
        "leaky_relu" => (&["negative_slope"], Some(leaky_relu)),
        "softplus" => (&["beta", "threshold"], Some(softplus)),
        "logit" => (&["eps"], Some(logit)),
        "pad3d" => (&["pad_value"], Some(pad)),
        "group_norm" => (&["epsilon"], None),
        kind if kind.ends_with("_interp") => return resize_loss(b, op),
        _ => return None,
    };
    let (kind, dtype) = (&op.kind, b.shaped(op.operand(0)).ok()?.dtype);
    names.iter().find_map(|name| {
        let number = op.attr(name)?.number().filter(|number| !survives_float32(*number, dtype))?;
        Some((
            format!("`{name}` of `{kind}` is {number} on {dtype} data, and the target holds it as a float32"),
            recipe,
        ))
    })
}

/// One axis of a resize, which multiplies sizes and positions by its factor and truncates. The last bit of the factor
/// can thus add a row or move one.
struct Axis {
    factor: f64,
    side: i64,
    steps_by_factor: bool,
    takes_nearest: bool,
    is_float64: bool,
}

impl Axis {
    fn all(b: &Builder<'_>, op: &Op) -> Option<Vec<Self>> {
        let is_channel_last = op.text("data_format").ok()?.ends_with('C');
        let sides = b.shaped(op.operand(0)).ok()?.dims.into_iter().skip(if is_channel_last { 1 } else { 2 });
        let (steps_by_factor, is_float64) = (!op.flag("align_corners").ok()?, b.document.release() >= Release::V3_3);
        let takes_nearest = op.base() == "nearest_interp";
        let axis = |(factor, side): (Scalar, i64)| Self {
            factor: factor.to_f64(),
            side,
            steps_by_factor,
            takes_nearest,
            is_float64,
        };
        Some(op.numbers("scale").ok()?.into_iter().zip(sides).map(axis).collect())
    }

    /// Whether `other`, in the other width, resizes as the factor does.
    fn agrees_with(&self, other: f64) -> bool {
        let (wide, narrow) = if self.is_float64 { (self.factor, other as f32) } else { (other, self.factor as f32) };
        let (wide_step, narrow_step) = ((1.0 / wide) as f32, (1.0 / f64::from(narrow)) as f32);
        let reads_alike = |at: i64| (wide_step * at as f32) as i64 == (narrow_step * at as f32) as i64;
        let same_step = match self.side {
            _ if !self.steps_by_factor || wide_step == narrow_step => true,
            0..=LONGEST_SIDE if self.takes_nearest => {
                (0..((self.side as f64 * wide) as i64).min(8 * LONGEST_SIDE)).all(reads_alike)
            }
            side => (0..=SHORT_SIDE).contains(&side),
        };
        let mut sides = if self.side < 0 { 1..=LONGEST_SIDE } else { self.side..=self.side };
        let is_round = (wide * 64.0).fract() == 0.0 && f64::from(narrow) == wide;
        is_round || (same_step && sides.all(|side| (side as f64 * wide) as i64 == (side as f32 * narrow) as i64))
    }

    /// Tries the neighbouring float32 numbers, or the decimal that was most likely typed.
    fn equivalent(&self) -> Option<f64> {
        let narrow = self.factor as f32;
        let typed = narrow.to_string().parse().unwrap_or(self.factor);
        let candidates = [typed, narrow.into(), narrow.next_up().into(), narrow.next_down().into()];
        candidates.into_iter().find(|other| self.agrees_with(*other))
    }
}

fn resize_loss(b: &Builder<'_>, op: &Op) -> Option<(String, Option<Recipe>)> {
    let axes = Axis::all(b, op)?;
    let factor = axes.iter().find(|axis| !axis.agrees_with(axis.factor))?.factor;
    let message = format!("resizing by {factor} gives other pixels in float32 than in float64, which Paddle 3.3 uses");
    Some((message, axes.iter().all(|axis| axis.equivalent().is_some()).then_some(resize as Recipe)))
}

fn resize(b: &mut Builder<'_>, op: &Op) -> Built {
    let axes = Axis::all(b, op).unwrap_or_default();
    let factors = axes.iter().filter_map(Axis::equivalent).map(Data::from).collect();
    Ok(b.again(op, &op.operands, vec![("scale", Data::List(factors))], b.shaped(op.result(0))?))
}

fn leaky_relu(b: &mut Builder<'_>, op: &Op) -> Built {
    let x = op.operand(0);
    let is_positive = b.with_number("greater_than", x, 0.0)?;
    let leaked = b.with_number("multiply", x, op.real("negative_slope")?)?;
    b.choose(is_positive, x, leaked)
}

fn logit(b: &mut Builder<'_>, op: &Op) -> Built {
    let (x, margin) = (op.operand(0), op.real("eps")?);
    let bounds = [margin, 1.0 - margin].map(|bound| b.number(bound, DType::FLOAT64));
    let clipped = b.like("clip", &[x, bounds[0], bounds[1]], Vec::new())?;
    let ones = b.filled_like(x, 1.0, DType::FLOAT64)?;
    let rest = b.binary("subtract", ones, clipped)?;
    let odds = b.binary("divide", clipped, rest)?;
    b.unary("log", odds)
}

fn pad(b: &mut Builder<'_>, op: &Op) -> Built {
    let (mode, layout, result) = (op.text("mode")?, op.text("data_format")?, b.shaped(op.result(0))?);
    let zeros = b.filled_like(op.operand(0), 0.0, result.dtype)?;
    let [padded, border] = [op.operand(0), zeros].map(|x| {
        let attrs = vec![("mode", mode.into()), ("pad_value", 1.0.into()), ("data_format", layout.into())];
        b.op("pad3d", &[x, op.operand(1)], attrs, result.clone())
    });
    let is_border = b.cast(border, DType::BOOL)?;
    let values = b.with_number("multiply", border, op.real("pad_value")?)?;
    b.choose(is_border, values, padded)
}

fn softplus(b: &mut Builder<'_>, op: &Op) -> Built {
    let (x, beta) = (op.operand(0), op.real("beta")?);
    let scaled = b.with_number("multiply", x, beta)?;
    let is_linear = b.with_number("greater_than", scaled, op.real("threshold")?)?;
    let grown = b.unary("exp", scaled)?;
    let soft = b.unary("log1p", grown)?;
    let soft = b.with_number("divide", soft, beta)?;
    b.choose(is_linear, x, soft)
}
