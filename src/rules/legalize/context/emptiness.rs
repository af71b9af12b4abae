//! Tensors that have no elements in some runs.

use foldhash::HashSet;

use super::{
    bounds::elements,
    neighbours::{CONVOLUTIONS, PRODUCTS, in_order},
    origins::{ancestors, symbols},
};
use crate::{
    engine::{Site, list},
    ops::{Dim, Element},
    program::{Name, Op, Scalar},
};

/// Ops that keep only some of the elements, which may be none.
const FILTERS: &[&str] =
    &["masked_select", "matrix_nms", "multiclass_nms", "multiclass_nms2", "multiclass_nms3", "nms", "where_index"];

/// The variables that may be empty although no input of the model is.
#[derive(Default)]
pub struct Empty {
    variables: HashSet<Name>,
    /// The sizes that may be 0.
    symbols: HashSet<u32>,
}

impl Empty {
    pub fn of(site: &mut Site) -> Self {
        let (mut empty, mut filtered, mut full) = (Self::default(), HashSet::default(), HashSet::default());
        let mut has_source = false;
        in_order(site, &mut |site, op| has_source = has_source || is_source(site, op));
        if !has_source {
            return empty;
        }
        in_order(site, &mut |site, op| {
            let is_filtered = FILTERS.contains(&op.kind()) || op.reads().any(|name| filtered.contains(name));
            // A layer that is given a slice of a sequence is meant for one that has something in it.
            let is_layer = [CONVOLUTIONS, PRODUCTS, &["layer_norm"]].iter().any(|kinds| kinds.contains(&op.kind()));
            let is_padded = op.kind() == "pad" && list(op, "paddings").iter().any(|padding| *padding > 0);
            let passes_on = !is_padded && empty.reaches(site, op) && (is_filtered || !is_layer);
            let is_source = is_source(site, op);
            for name in op.writes() {
                let sizes = symbols(site, name);
                let is_open = site.fact(name).rank().is_none() || sizes.iter().any(|size| !full.contains(size));
                if site.fact(name).is_empty() || (is_source || passes_on) && is_open {
                    empty.variables.insert(name.into());
                    empty.symbols.extend(sizes.into_iter().filter(|size| !full.contains(size)));
                    filtered.extend(is_filtered.then_some(name));
                } else {
                    full.extend(sizes);
                }
            }
        });
        empty
    }

    pub fn is_none(&self) -> bool {
        self.variables.is_empty()
    }

    /// The axis that may leave a tensor empty, if there is just one.
    pub fn axis(&self, site: &Site, name: &Name) -> Option<usize> {
        let may_be_zero = |size: &Dim| match size {
            Dim::Symbol(symbol) => self.symbols.contains(symbol),
            size => *size == Dim::Fixed(0),
        };
        let fact = site.fact(name);
        let mut axes = fact.shape.iter().flatten().enumerate().filter(|(_, size)| may_be_zero(size));
        axes.next().filter(|_| axes.next().is_none()).map(|(axis, _)| axis)
    }

    fn holds(&self, site: &Site, name: &Name) -> bool {
        let is_cut = || site.writer(name).is_some_and(|writer| may_slice_nothing(site, writer));
        site.dims(name).iter().any(|size| *size <= 0)
            && (ancestors(site, name).iter().any(|it| self.variables.contains(it)) || is_cut())
    }

    pub fn reaches(&self, site: &Site, op: &Op) -> bool {
        match op.kind() {
            "concat" => op.inputs("X").iter().all(|part| self.holds(site, part)),
            _ => op.reads().any(|name| self.holds(site, &name.into())),
        }
    }
}

fn is_source(site: &Site, op: &Op) -> bool {
    let is_empty_constant = site.is_json && op.kind() == "fill_constant" && list(op, "shape").contains(&0);
    let has_a_rest = op.kind() == "split" && list(op, "sections").iter().rev().skip(1).any(|size| *size < 0);
    FILTERS.contains(&op.kind()) || is_empty_constant || has_a_rest || may_slice_nothing(site, op)
}

/// Whether constant bounds leave nothing of an axis that is not empty itself.
pub fn may_slice_nothing(site: &Site, op: &Op) -> bool {
    if !matches!(op.kind(), "slice" | "strided_slice") || list(op, "strides").iter().any(|step| *step < 0) {
        return false;
    }
    let (sizes, dropped) = (site.dims_in(op, "Input"), list(op, "decrease_axis"));
    let starts = elements(site, op, ["StartsTensor", "StartsTensorList"], "starts");
    let ends = elements(site, op, ["EndsTensor", "EndsTensorList"], "ends");
    let number = |bound: Element| bound.number().and_then(Scalar::to_i64);
    list(op, "axes").into_iter().zip(starts.into_iter().zip(ends)).any(|(axis, (start, end))| {
        let size = sizes.get(axis.rem_euclid(sizes.len().max(1) as i64) as usize).copied().unwrap_or(-1);
        let is_empty_at = |size: i64, (start, end): (i64, i64)| {
            let place = |bound: i64| if bound < 0 { bound.saturating_add(size).max(0) } else { bound.min(size) };
            place(end) <= place(start)
        };
        let extremes = if size >= 0 { [size; 2] } else { [1, 1 << 29] };
        let bounds = number(start).zip(number(end)).filter(|_| !dropped.contains(&axis));
        bounds.is_some_and(|bounds| extremes.iter().any(|size| is_empty_at(*size, bounds)))
    })
}
