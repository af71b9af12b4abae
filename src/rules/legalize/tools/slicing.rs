//! `slice` and `strided_slice`.

use super::fault::{EVERY_TOOL, LITE, OPENVINO, fault};
use crate::{
    engine::{Done, Pattern, Site, axis_of, data, ints, is_settled, list, settled},
    program::{DType, Name, Op},
    recipes::{
        slices::{Bound, between, bounds, clamped_starts, only_forwards, with_bounds},
        tensors::{END, vector},
    },
    target::Tool,
};

const BOUNDS: [&str; 6] =
    ["StartsTensor", "StartsTensorList", "EndsTensor", "EndsTensorList", "StridesTensor", "StridesTensorList"];
/// No axis is this long.
const FAR: f64 = (1 << 30) as f64;

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &["slice", "strided_slice"], "finds nothing at a computed index of -1")
        .when(|site, op| {
            let is_sound = site.target.tool() == Some(Tool::Lite) && op.kind() == "slice";
            !is_sound && !is_settled(op) && !signed_indices(site, op).is_empty()
        })
        .rewrite(end_past_the_last)
        .proof("devices/getitem_by_negative_0d"),
    fault(EVERY_TOOL, &["strided_slice"], "gets the bounds of a backward slice wrong")
        .when(|site, op| {
            let tensors = [op.inputs("StridesTensor"), op.inputs("StridesTensorList")].concat();
            let constants = tensors.iter().filter_map(|name| site.constant(name)).flatten();
            let strides =
                if tensors.is_empty() { list(op, "strides") } else { constants.filter_map(|it| it.to_i64()).collect() };
            strides.iter().any(|stride| *stride < 0)
        })
        .formula(only_forwards)
        .proof("patterns/getitem_reversed_part_331_json"),
    fault(LITE, &["strided_slice"], "reads before its input when a start lies there")
        .when(|site, op| op.reads().count() == 1 && clamped_starts(site, op) != list(op, "starts"))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("starts", ints(&clamped_starts(site, op)))))
        .proof("patterns/getitem_reversed_to_331_json"),
    fault(LITE, &["strided_slice"], "fails on a bound that is computed or may lie before its axis")
        .when(|site, op| {
            let sizes = site.dims_in(op, "Input");
            let is_dynamic = |axis| axis_of(axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            let mut starts = list(op, "axes").into_iter().zip(list(op, "starts"));
            op.reads().count() > 1 || starts.any(|(axis, start)| start < -1 && is_dynamic(axis))
        })
        .rewrite(cut_then_step)
        .proof("patterns/getitem_reversed_from_tensor_262"),
    fault(LITE, &["slice", "strided_slice"], "does not size a result whose bounds are flagged as computed and are not")
        .when(|_, op| op.reads().count() == 1 && list(op, "infer_flags").contains(&-1))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("infer_flags", vec![1; list(op, "axes").len()])))
        .proof("devices/flagged_bounds"),
    fault(OPENVINO, &["slice", "strided_slice"], "needs bounds of one dtype, which a float32 holds")
        .when(|site, op| {
            let is_far =
                |name: &Name| site.constant(name).is_some_and(|all| all.iter().any(|it| it.to_f64().abs() > FAR));
            let is_mixed =
                |all: &[Name]| all.windows(2).any(|pair| site.dtype(&pair[0]).ok() != site.dtype(&pair[1]).ok());
            BOUNDS.iter().map(|slot| op.inputs(slot)).any(|all| is_mixed(&all) || all.iter().any(is_far))
        })
        .rewrite(narrow_bounds)
        .proof("devices/computed_bounds"),
];

/// Where among its bounds a slice picks one element by an index that may turn out to be -1.
fn signed_indices(site: &Site, op: &Op) -> Vec<usize> {
    let dropped = list(op, "decrease_axis");
    let bounds = op.inputs("StartsTensorList").into_iter().zip(op.inputs("EndsTensorList"));
    let may_be_zero = |end: &Name| site.constant(end).is_none_or(|all| all.iter().any(|it| it.to_f64() == 0.0));
    let is_signed = |(start, end): &(Name, Name)| !site.fact(start).is_non_negative() && may_be_zero(end);
    let axes = list(op, "axes").into_iter().zip(bounds).enumerate();
    axes.filter(|(_, (axis, bounds))| dropped.contains(axis) && is_signed(bounds)).map(|(at, _)| at).collect()
}

/// The index -1 comes with the end 0, which only Paddle takes for the end of the axis.
fn end_past_the_last(site: &mut Site, op: &Op) -> Done {
    let mut ends = op.inputs("EndsTensorList");
    for at in signed_indices(site, op) {
        let is_zero = site.with_number("equal", &ends[at], 0.0)?;
        let count = site.cast(&is_zero, site.dtype(&ends[at])?)?;
        let far = site.with_number("elementwise_mul", &count, FAR)?;
        ends[at] = site.binary("elementwise_add", &ends[at], &far)?;
    }
    site.replace_with(settled(op.clone().with_inputs("EndsTensorList", &ends)))
}

/// A `slice` takes each range, and the op is left with the steps.
fn cut_then_step(site: &mut Site, op: &Op) -> Done {
    let (mut x, axes) = (data(op)?, list(op, "axes"));
    let (starts, ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    for (axis, (start, end)) in axes.iter().zip(starts.iter().zip(&ends)) {
        x = between(site, &x, axis_of(*axis, site.rank(&x))?, start, end)?;
    }
    let whole = with_bounds(site, op.clone(), ("starts", "Starts"), &vec![Bound::Known(0); axes.len()])?;
    let whole = with_bounds(site, whole, ("ends", "Ends"), &vec![Bound::Known(END); axes.len()])?;
    site.replace_with(whole.with_input("Input", &x).with_attr("infer_flags", vec![1; axes.len()]))
}

fn narrow_bounds(site: &mut Site, op: &Op) -> Done {
    let mut narrowed = op.clone();
    for slot in BOUNDS.into_iter().filter(|slot| op.input(slot).is_some()) {
        let narrow = |bound: &Name| match site.constant(bound).as_deref() {
            Some([number]) => Ok(site.full(number.to_f64().clamp(-FAR, FAR), DType::INT32, &[1])),
            Some(all) => {
                Ok(vector(site, DType::INT32, &Vec::from_iter(all.iter().map(|it| it.to_f64().clamp(-FAR, FAR)))))
            }
            None => site.cast(bound, DType::INT32),
        };
        narrowed = narrowed.with_inputs(slot, op.inputs(slot).iter().map(narrow).collect::<Result<Vec<_>, _>>()?);
    }
    site.replace_with(narrowed)
}
