//! Limits on axes, ranks and broadcasting.

use super::limit::{RULE, limit};
use crate::{
    engine::{Done, On, Pattern, Site, Term, axis_of, data, has_any, input, ints, list},
    graph::is_added,
    program::{DType, Name, Op},
    recipes::{
        axes::axes_from_the_front,
        slices::{Bound, as_tensor, bounds, clamped_starts, stride_and_index, with_bounds},
        tensors::with_mask,
    },
    target::Release,
};

pub(super) const ROWS: &[Pattern] = &[
    limit(Release::V3_0, &["gather"], "does not take a negative axis")
        .when(|site, op| {
            op.input("Axis")
                .map_or(op.int("axis").is_some_and(|axis| axis < 0), |axis| !site.fact(axis).is_non_negative())
        })
        .rewrite(gather_axis)
        .proof("sweep/gather_last_axis_300"),
    limit(Release::V2_5, &["transpose2"], "does not take a negative axis")
        .when(|_, op| list(op, "axis").iter().any(|axis| *axis < 0))
        .rewrite(axes_from_the_front)
        .by_form()
        .proof("sweep/transpose_negative_262"),
    Pattern::fault(&RULE, On::Every, &["repeat_interleave"], "corrupts the heap on a negative axis in a ProgramDesc")
        .when(|_, op| op.int("dim").is_some_and(|axis| axis < 0))
        .rewrite(|site, op| {
            let axis = axis_of(op.int("dim").unwrap_or(0), site.rank(&data(op)?))?;
            site.replace_with(op.clone().with_attr("dim", axis as i32))
        })
        .proof("patterns/repeat_last_axis_331_json"),
    limit(Release::V2_5, &["scatter"], "does not take a column of indices")
        .when(|site, op| site.dims_in(op, "Ids").len() == 2)
        .rewrite(|site, op| {
            let ids = site.reshape(&input(op, "Ids")?, &[-1])?;
            site.replace_with(op.clone().with_input("Ids", &ids))
        })
        .proof("sweep/column_and_last_axis_262"),
    limit(Release::V2_5, &["unique"], "does not take a negative axis")
        .when(|_, op| list(op, "axis").iter().any(|axis| *axis < 0))
        .rewrite(|site, op| {
            let axis = axis_of(list(op, "axis").first().copied().unwrap_or(0), site.rank(&data(op)?))?;
            site.replace_with(op.clone().with_attr("axis", vec![axis as i32]))
        })
        .proof("sweep/column_and_last_axis_262"),
    limit(Release::V3_0, &["unsqueeze2"], "does not take an empty list of axes")
        .when(|_, op| op.reads().count() == 1 && op.ints("axes").is_some_and(|axes| axes.is_empty()))
        .formula(|_, op| data(op))
        .proof("sweep/einsum_transpose_300"),
    limit(Release::V2_5, &["expand_as_v2"], "does not take its shape from a tensor")
        .when(|site, op| {
            let is_static = op.ints("target_shape").is_some_and(|shape| shape.iter().all(|size| *size >= 0));
            has_any(op, &["Y"]) && !(is_static && site.schema(op.kind()).is_some_and(|it| it.input(b"Y").is_some()))
        })
        .formula(|site, op| site.expand_as(&data(op)?, &input(op, "Y")?))
        .proof("sweep/expand_as_dynamic_262"),
    limit(Release::V2_6, &["masked_select"], "does not take a mask of another shape")
        .when(|site, op| {
            let differ = |(x, mask): (Name, Name)| {
                !site.fact(&x).has_shape_of(&site.fact(&mask)) && ![x, mask].iter().any(|it| is_expanded(site, it))
            };
            op.input("X").zip(op.input("Mask")).is_some_and(differ)
        })
        .rewrite(masked_select)
        .proof("sweep/masked_select_broadcast_262"),
    limit(Release::V2_4, &["addmm"], "does not take an input with one axis")
        .when(|site, op| site.dims_in(op, "Input").len() == 1)
        .rewrite(|site, op| {
            let row = site.unsqueeze(&input(op, "Input")?, &[0])?;
            site.replace_with(op.clone().with_input("Input", &row))
        })
        .proof("sweep/addmm_broadcast_262"),
    limit(Release::V3_0, &["set_value"], "does not take a 0-D tensor")
        .when(|site, op| list(op, "axes").is_empty() && op.input("Input").is_some_and(|x| site.rank(&x) == 0))
        .formula(set_scalar)
        .proof("sweep/setitem_of_0d_300"),
    limit(Release::V2_4, &["grid_sampler"], "does not take a volume").when(is_volume).proof("sweep/grid_sample_3d_262"),
    limit(Release::V2_3, &["nearest_interp_v2"], "does not take a volume")
        .when(is_volume)
        .proof("sweep/nearest_3d_262"),
    limit(Release::V3_0, &["slice"], "does not take a start past its end")
        .when(|site, op| !crossed(site, op).is_empty())
        .rewrite(uncross)
        .proof("patterns/crossed_slice_joined_331_json"),
    limit(Release::V3_0, &["strided_slice"], "does not take an empty range")
        .when(is_empty)
        .proof("patterns/getitem_crossed_from_end_331_json"),
    limit(Release::V2_3, &["strided_slice"], "drops no axis whose bounds are computed")
        .when(|_, op| op.reads().count() > 1 && !list(op, "decrease_axis").is_empty())
        .formula(stride_and_index)
        .proof("devices/stride_and_known_last"),
    limit(Release::V2_3, &["strided_slice"], "does not take a start before the axis")
        .when(|site, op| clamped_starts(site, op) != list(op, "starts"))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("starts", ints(&clamped_starts(site, op)))))
        .proof("patterns/strided_slice_from_before_the_start_300"),
    limit(Release::V2_3, &["strided_slice"], "takes other elements when its start may lie before a dynamic axis")
        .when(|site, _| site.target.tool().is_none())
        .rewrite(clamp_starts_in_each_run)
        .proof("patterns/getitem_stride_from_far_back_262"),
];

fn clamp_starts_in_each_run(site: &mut Site, op: &Op) -> Done {
    let (x, dropped, mut is_changed) = (data(op)?, list(op, "decrease_axis"), false);
    let mut starts = bounds(site, op, "starts", "Starts")?;
    for (axis, start) in list(op, "axes").into_iter().zip(&mut starts).filter(|(axis, _)| !dropped.contains(axis)) {
        let axis = axis_of(axis, site.rank(&x))?;
        if matches!(start, Bound::Known(..-1)) && site.dims(&x)[axis] < 0 {
            let (back, size) = (as_tensor(site, start)?, site.size_of(&x, axis, DType::INT64)?);
            let counted = site.binary("elementwise_add", &size, &back)?;
            (*start, is_changed) = (Bound::Computed(site.with_number("elementwise_max", &counted, 0.0)?), true);
        }
    }
    if !is_changed {
        site.emitted.clear();
        return Ok(());
    }
    let clamped = with_bounds(site, op.clone(), ("starts", "Starts"), &starts)?;
    site.replace_with(clamped)
}

fn gather_axis(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let counted = match site.axis(op, "axis", &x) {
        Some(axis) => op.clone().without_input("Axis").with_attr("axis", axis as i32),
        None => {
            let axis = site.with_number("elementwise_mod", &input(op, "Axis")?, site.rank(&x).max(1) as f64)?;
            op.clone().with_input("Axis", &axis)
        }
    };
    site.replace_with(counted)
}

/// Whether a repair, of this migration or an earlier one, has broadcast the tensor already.
pub(super) fn is_expanded(site: &Site, name: &Name) -> bool {
    is_added(name) && site.writer(name).is_some_and(|writer| writer.kind() == "expand_v2")
}

fn masked_select(site: &mut Site, op: &Op) -> Done {
    let (x, mask) = with_mask(site, &input(op, "X")?, &input(op, "Mask")?)?;
    site.replace_with(op.clone().with_input("X", &x).with_input("Mask", &mask))
}

/// With no axis to slice, the op assigns the whole tensor.
fn set_scalar(site: &mut Site, op: &Op) -> Term {
    let vector = site.reshape(&data(op)?, &[1])?;
    let whole = op.clone().with_input("Input", &vector).with_attr("none_axes", Vec::<i64>::new());
    let bounds = [("axes", 0i64), ("starts", 0), ("ends", 1), ("steps", 1)];
    let whole = bounds.into_iter().fold(whole, |op, (attr, bound)| op.with_attr(attr, vec![bound]));
    let assigned = site.produce(whole, site.dtype(&vector)?, &[1]);
    site.squeeze(&assigned, 0)
}

fn is_volume(site: &Site, op: &Op) -> bool {
    site.dims_in(op, "X").len() == 5
}

/// Nothing is inferred of a range that some releases fail on, but the exporter declares it as empty.
fn is_empty(site: &Site, op: &Op) -> bool {
    let Some(out) = op.output("Out") else { return false };
    let mut sizes = site.declared_dims(&out).into_iter().zip(site.dims(&out)).zip(site.dims_in(op, "Input"));
    site.fact(&out).is_empty() || sizes.any(|((declared, known), whole)| declared == 0 && known < 0 && whole > 0)
}

/// Where among its bounds a slice has a start past its end.
fn crossed(site: &Site, op: &Op) -> Vec<usize> {
    let (dropped, is_constant) = (list(op, "decrease_axis"), op.reads().count() == 1);
    let bounds = list(op, "axes").into_iter().zip(list(op, "starts").into_iter().zip(list(op, "ends"))).enumerate();
    let is_crossed = |axis: i64, start: i64, end: i64| {
        if (start < 0) == (end < 0) {
            return start > end;
        }
        let dims = site.dims_in(op, "Input");
        let size = axis_of(axis, dims.len()).ok().map(|axis| dims[axis]).filter(|size| *size >= 0);
        size.is_some_and(|size| if start < 0 { size + start > end } else { start.min(size) > (size + end).max(0) })
    };
    let found = bounds
        .filter(|(_, (axis, (start, end)))| is_constant && !dropped.contains(axis) && is_crossed(*axis, *start, *end));
    found.map(|(at, _)| at).collect()
}

fn uncross(site: &mut Site, op: &Op) -> Done {
    let (mut starts, mut ends) = (list(op, "starts"), list(op, "ends"));
    crossed(site, op).into_iter().for_each(|at| (starts[at], ends[at]) = (0, 0));
    site.replace_with(op.clone().with_attr("starts", ints(&starts)).with_attr("ends", ints(&ends)))
}
