//! What is known of the bounds and the sizes that an op takes from tensors.

use foldhash::{HashMap, HashSet};

use super::neighbours::in_order;
use crate::{
    engine::{Site, has_any, list},
    ops::Element,
    program::{Name, Op, Scalar},
};

/// The elements of a list that an op takes from tensors, or else from `attr`.
pub fn elements(site: &Site, op: &Op, slots: [&str; 2], attr: &str) -> Vec<Element> {
    let Some(tensors) = slots.map(|slot| op.inputs(slot)).into_iter().find(|tensors| !tensors.is_empty()) else {
        return list(op, attr).into_iter().map(Element::from).collect();
    };
    let of_tensor = |name: &Name| {
        let count = site.dims(name).first().map_or(1, |count| usize::try_from(*count).unwrap_or(1).min(16));
        site.fact(name).elements().map_or_else(|| vec![Element::Unknown; count], Vec::from)
    };
    tensors.iter().flat_map(of_tensor).collect()
}

/// The variables that may hold a negative number. Unlike the facts, this takes it that an offset to which a loop adds
/// counts does not overflow.
struct Signed(HashSet<Name>);

impl Signed {
    fn of(site: &mut Site) -> Self {
        let (mut pending, mut results) = (Vec::new(), HashMap::<Name, Vec<Name>>::default());
        in_order(site, &mut |site, op| {
            for name in op.writes().filter(|name| !site.fact(name).is_non_negative()).map(Name::from) {
                if matches!(op.kind(), "assign" | "elementwise_add" | "select_input") {
                    for term in op.inputs("X").into_iter().chain(op.input("Y")) {
                        pending.extend(site.is_weight(&term).then(|| term.clone()));
                        results.entry(term).or_default().push(name.clone());
                    }
                } else if op.kind() != "fill_constant"
                    || has_any(op, &["ValueTensor"])
                    || site.number(op, "value") < 0.0
                {
                    pending.push(name);
                }
            }
        });
        let mut signed = HashSet::default();
        while let Some(name) = pending.pop() {
            pending.extend(results.remove(&name).into_iter().flatten());
            signed.insert(name);
        }
        Self(signed)
    }
}

pub fn may_start_too_early(site: &mut Site, op: &Op) -> bool {
    const STARTS: [&str; 2] = ["StartsTensor", "StartsTensorList"];
    let (sizes, dropped) = (site.dims_in(op, "Input"), list(op, "decrease_axis"));
    let may_be_negative = |site: &mut Site, name: &Name| {
        let is_followed = site.program.var(site.block, name).is_some() && !site.is_weight(name);
        !site.fact(name).is_non_negative() && (!is_followed || site.once(Signed::of).0.contains(name))
    };
    list(op, "axes").into_iter().zip(elements(site, op, STARTS, "starts")).any(|(axis, start)| {
        let size = sizes.get(axis.rem_euclid(sizes.len().max(1) as i64) as usize).copied().unwrap_or(-1);
        match start.number().and_then(Scalar::to_i64) {
            Some(start) => start < -size.max(1) && !dropped.contains(&axis),
            None if matches!(start, Element::Size(_)) => false,
            None => STARTS.iter().flat_map(|slot| op.inputs(slot)).any(|name| may_be_negative(site, &name)),
        }
    })
}

pub fn keeps_a_size_among_new_axes(site: &Site, op: &Op) -> bool {
    const SHAPE: [&str; 2] = ["Shape", "expand_shapes_tensor"];
    let shape = elements(site, op, SHAPE, "shape");
    let may_keep = |size: &Element| match size {
        Element::Unknown => SHAPE.iter().flat_map(|slot| op.inputs(slot)).any(|it| !site.fact(it).is_non_negative()),
        size => size.number().is_some_and(|size| size.to_f64() < 0.0),
    };
    let rank = site.dims_in(op, "X").len();
    rank > 0 && shape.len() > rank && shape.iter().any(may_keep)
}
