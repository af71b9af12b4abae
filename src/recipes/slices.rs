//! The starts, ends and steps of slices, which come as attributes or as tensors.

use crate::{
    engine::{Obstacle, Site, Term, axis_of, list},
    program::{DType, Name, Op},
};

/// One start, end or step.
#[derive(Clone)]
pub(crate) enum Bound {
    Known(i64),
    Computed(Name),
}

/// The bounds of each axis, from whichever of a tensor, a list of tensors and an attribute the op takes them.
pub(crate) fn bounds(site: &mut Site, op: &Op, attr: &str, slot: &str) -> Result<Vec<Bound>, Obstacle> {
    let known = |site: &Site, name: &Name| -> Option<Vec<Bound>> {
        site.constant(name)?.iter().map(|number| number.to_i64().map(Bound::Known)).collect()
    };
    if let Some(all) = op.input(&format!("{slot}Tensor")) {
        let count = op.ints("axes").unwrap_or_default().len() as i64;
        return known(site, &all)
            .map_or_else(|| (0..count).map(|at| site.slice(&all, 0, at, at + 1).map(Bound::Computed)).collect(), Ok);
    }
    let list = op.inputs(&format!("{slot}TensorList"));
    if list.is_empty() {
        return Ok(op.ints(attr).unwrap_or_default().into_iter().map(Bound::Known).collect());
    }
    Ok(list.into_iter().flat_map(|name| known(site, &name).unwrap_or(vec![Bound::Computed(name)])).collect())
}

/// An int64 tensor of shape `[1]`.
pub(crate) fn as_tensor(site: &mut Site, bound: &Bound) -> Term {
    match bound {
        Bound::Known(number) => {
            Ok(site.full((*number).clamp(i32::MIN.into(), i32::MAX.into()) as f64, DType::INT64, &[1]))
        }
        Bound::Computed(name) => {
            let wide = site.cast(name, DType::INT64)?;
            site.reshape(&wide, &[1])
        }
    }
}

/// The starts of a slice, with 0 for each that lies before its axis.
pub(crate) fn clamped_starts(site: &Site, op: &Op) -> Vec<i64> {
    let sizes = site.dims_in(op, "Input");
    let size = |axis| axis_of(axis, sizes.len()).ok().map(|axis| sizes[axis]).filter(|size| *size >= 0);
    let clamp = |(axis, start): (i64, i64)| {
        if start <= -size(axis).map_or(i32::MAX.into(), |size| size.saturating_add(1)) { 0 } else { start }
    };
    list(op, "axes").into_iter().zip(list(op, "starts")).map(clamp).collect()
}
