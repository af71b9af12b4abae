//! Quantisation in ordinary ops. Each step is in the order of Paddle's kernels, since a last bit can decide a tie.

use super::rounding::nearest;
use crate::{
    engine::{Obstacle, Site, Term},
    program::{DType, Name, Op},
    target::{Release, Tool},
};

/// The whole numbers up to `limit`, which stands for `scale`.
pub(crate) struct Grid {
    /// Shaped to broadcast against the data.
    scale: Name,
    limit: f64,
}

impl Grid {
    /// With an `axis`, there is a scale for each position along it.
    pub fn new(site: &mut Site, x: &Name, scale: &Name, axis: Option<usize>, limit: i32) -> Result<Self, Obstacle> {
        let mut shape = vec![1; site.rank(x)];
        if let Some(axis) = axis {
            *shape.get_mut(axis).ok_or("its input lacks the axis of its scales")? = -1;
        } else if site.dims(scale).iter().any(|size| *size > 1) {
            return Err("it has several scales and no axis for them".into());
        }
        if shape.is_empty() && !site.has_scalars() {
            shape.push(1);
        }
        Ok(Self { scale: site.reshape(scale, &shape)?, limit: limit.into() })
    }
}

/// The scale that a quantiser without a stored one takes.
pub(crate) fn largest_magnitude(site: &mut Site, x: &Name, axis: Option<usize>) -> Term {
    let others = Vec::from_iter((0..site.rank(x)).filter(|at| Some(*at) != axis).map(|at| at as i64));
    let magnitude = site.unary("abs", x)?;
    let largest = if others.is_empty() { magnitude } else { site.reduced("reduce_max", &magnitude, &others, true)? };
    site.reshape(&largest, &[-1])
}

/// With ties to even, the range has one more number below zero than above.
pub(crate) fn quantised(site: &mut Site, x: &Name, Grid { scale, limit }: &Grid, to_even: bool) -> Term {
    let is_zero = site.with_number("less_equal", scale, 1e-30)?;
    let is_zero = site.cast(&is_zero, DType::FLOAT32)?;
    let guard = site.with_number("elementwise_mul", &is_zero, 1e-6)?;
    let guarded = site.binary("elementwise_add", scale, &guard)?;
    let inverse = site.unary("reciprocal", &guarded)?;
    let factor = site.with_number("elementwise_mul", &inverse, *limit)?;
    if to_even {
        let scaled = site.binary("elementwise_mul", x, &factor)?;
        let clip = Op::new("clip").with_attr("min", -*limit as f32 - 1.0).with_attr("max", *limit as f32);
        let clipped = site.apply(clip, &scaled)?;
        return nearest(site, &clipped, true);
    }
    let (capped, lowest) = (site.binary("elementwise_min", x, scale)?, site.scale(scale, -1.0, 0.0)?);
    let clipped = site.binary("elementwise_max", &capped, &lowest)?;
    let scaled = site.binary("elementwise_mul", &clipped, &factor)?;
    nearest(site, &scaled, false)
}

/// The result has the dtype of the scale.
pub(crate) fn dequantised(site: &mut Site, x: &Name, Grid { scale, limit }: &Grid) -> Term {
    let dtype = site.dtype(scale)?;
    // A weight that is declared as floats may be stored as int8, in a file that was not at hand. Only a cast to a
    // third dtype takes both, and float64 holds the product exactly.
    let has_float64 = site.target.tool() != Some(Tool::Lite);
    let working = if site.is_weight(x) && site.dtype(x)?.is_float() && has_float64 { DType::FLOAT64 } else { dtype };
    let x = match site.dtype(x)? {
        DType::INT8 if site.release() < Release::V2_3 => {
            let one = site.full(1.0, DType::FLOAT32, &[1]);
            let widen = Op::new("dequantize_abs_max").with_input("X", x).with_input("Scale", &one);
            site.produce(widen.with_attr("max_range", 1f32), DType::FLOAT32, &site.dims(x))
        }
        _ => x.clone(),
    };
    let (x, scale) = (site.cast(&x, working)?, site.cast(scale, working)?);
    let product = site.binary("elementwise_mul", &x, &scale)?;
    let product = site.cast(&product, dtype)?;
    site.with_number("elementwise_div", &product, *limit)
}
