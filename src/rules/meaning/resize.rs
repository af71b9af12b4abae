//! Resizes by a factor, which Paddle 3.3 computes with in float64 and every earlier release in float32.

use crate::{
    engine::{Site, Term, has_any, is_set},
    program::{AttrType, Op, Value},
    target::Release,
};

/// Stands for a size that is not known until run time.
const LONGEST_SIDE: i64 = 8192;
/// Along a side this short, the last bit of a step moves no weight of an interpolation by more than 4e-6.
const SHORT_SIDE: i64 = 32;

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
    fn all(site: &Site, op: &Op) -> Vec<Self> {
        let is_channel_last = op.text("data_layout").is_some_and(|layout| layout.ends_with('C'));
        let factors = op.reals("scale").filter(|_| !has_any(op, &["OutSize", "SizeTensor"]));
        let sides = site.dims_in(op, "X").into_iter().skip(if is_channel_last { 1 } else { 2 });
        let axis = |(factor, side)| Self {
            factor,
            side,
            steps_by_factor: !is_set(op, "align_corners"),
            takes_nearest: op.kind() == "nearest_interp_v2",
            is_float64: site.release() < Release::V3_3,
        };
        factors.zip(sides).map(axis).collect()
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
    fn equivalent(&self, is_wide: bool) -> Option<f64> {
        let narrow = self.factor as f32;
        let typed = narrow.to_string().parse().unwrap_or(self.factor);
        let candidates = [typed, narrow.into(), narrow.next_up().into(), narrow.next_down().into()];
        candidates.into_iter().skip(usize::from(!is_wide)).find(|other| self.agrees_with(*other))
    }
}

/// Whether the factors are stored as float64, as they can be only in JSON.
pub(super) fn is_wide(op: &Op) -> bool {
    op.attr("scale").is_some_and(|scale| scale.attr_type() == AttrType::FLOAT64S)
}

pub(super) fn differs(site: &Site, op: &Op) -> bool {
    Axis::all(site, op).iter().any(|axis| !axis.agrees_with(axis.factor))
}

/// The op with factors that give the same pixels on the target.
pub(super) fn alike(site: &mut Site, op: &Op) -> Term {
    let stays_wide = is_wide(op) && site.release() >= Release::V3_3;
    let factors: Option<Vec<_>> = Axis::all(site, op).iter().map(|axis| axis.equivalent(stays_wide)).collect();
    let factors = Value::Float64s(factors.ok_or("no other factor gives the same pixels")?);
    let stored = factors.rounded_to(if stays_wide { AttrType::FLOAT64S } else { AttrType::FLOATS });
    site.again(op.clone().with_attr("scale", stored.ok_or("its factors are no numbers")?))
}
