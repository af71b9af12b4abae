//! Ops that a tool broadcasts only in part.

use super::fault::{LITE, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Obstacle, Pattern, Site, input, is_set, is_settled, settled},
    program::{DType, Name, Op},
    rules::legalize::context::origins::Origins,
};

const COMPARISONS: &[&str] = &["equal", "greater_equal", "greater_than", "less_equal", "less_than", "not_equal"];

#[rustfmt::skip]
const WITH_AN_AXIS: &[&str] = &[
    "elementwise_add", "elementwise_div", "elementwise_floordiv", "elementwise_max", "elementwise_min",
    "elementwise_mod", "elementwise_mul", "elementwise_pow", "elementwise_sub", "equal", "greater_equal",
    "greater_than", "less_equal", "less_than", "not_equal",
];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO_AND_ONNX, WITH_AN_AXIS, "lines up only its right side by `axis`")
        .on_forms(|_, op| !is_trailing(op))
        .when(|site, op| !is_trailing(op) && site.dims_in(op, "X").len() < site.dims_in(op, "Y").len())
        .rewrite(|site, op| {
            let x = site.aligned(op, &input(op, "Y")?, &input(op, "X")?)?;
            site.replace_with(op.clone().with_input("X", &x).with_attr("axis", -1))
        })
        .proof("devices/smaller_sides"),
    fault(ONNX, WITH_AN_AXIS, "ignores `axis`")
        .on_forms(|_, op| !is_trailing(op))
        .when(|site, op| {
            let is_ignored = COMPARISONS.contains(&op.kind()) || op.kind() == "elementwise_mod";
            is_ignored && !is_trailing(op) && site.dims_in(op, "Y").len() < site.dims_in(op, "X").len()
        })
        .rewrite(|site, op| {
            let y = site.aligned(op, &input(op, "X")?, &input(op, "Y")?)?;
            site.replace_with(op.clone().with_input("Y", &y).with_attr("axis", -1))
        })
        .proof("devices/smaller_sides"),
    fault(LITE, COMPARISONS, "broadcasts only a right side that repeats as a whole")
        .when(|_, op| !is_settled(op))
        .rewrite(|site, op| {
            let (x, y) = (input(op, "X")?, input(op, "Y")?);
            let own_axes = site.dims(&y).into_iter().skip_while(|size| *size == 1).count();
            let repeats_inside = stretched(site, &y, &x).iter().any(|axis| *axis < own_axes);
            let is_padded = own_axes > 0 && own_axes < site.rank(&y) && site.rank(&y) < site.rank(&x);
            let is_unsound = left_grows(site, op)? || (repeats_inside || is_padded) && site.rank(&x) != site.rank(&y);
            if is_unsound && is_trailing(op) { broadcast_first(site, op, None) } else { Ok(()) }
        })
        .proof("patterns/counted_equal_small_left_int64_331_json"),
    fault(OPENVINO, &["elementwise_floordiv"], "broadcasts only its right side")
        .when(|_, op| !is_settled(op))
        .rewrite(
            |site, op| if left_grows(site, op)? && is_trailing(op) { broadcast_first(site, op, None) } else { Ok(()) },
        )
        .proof("patterns/floor_divide_0d_left_262"),
    fault(LITE, &["logical_and", "logical_or", "logical_xor"], "does not broadcast")
        .when(|_, op| !is_settled(op))
        .rewrite(|site, op| {
            let (x, y) = (input(op, "X")?, input(op, "Y")?);
            let differ = left_grows(site, op)? || site.rank(&x) > site.rank(&y) || !stretched(site, &y, &x).is_empty();
            if differ { broadcast_first(site, op, Some(DType::BOOL)) } else { Ok(()) }
        })
        .proof("patterns/counted_and_row_331_json"),
    fault(LITE, &["matmul_v2"], "takes no vector before a batch of matrices")
        .when(|site, op| dims(site, op, "X").len() == 1 && dims(site, op, "Y").len() > 2)
        .formula(|site, op| {
            let row = site.unsqueeze(&input(op, "X")?, &[0])?;
            let rows = site.matmul(&row, &input(op, "Y")?, is_set(op, "trans_y"))?;
            site.squeeze(&rows, site.rank(&rows).saturating_sub(2))
        })
        .proof("patterns/matmul_vector_left_242"),
    fault(LITE, &["matmul_v2"], "does not broadcast the leading axes")
        .when(|site, op| !is_settled(op) && dims(site, op, "X").len() > 2 && dims(site, op, "Y").len() > 2)
        .rewrite(match_batches)
        .proof("devices/broadcast_products"),
];

/// The axes, counted from the last, on which `x` may have to grow to the size of `y`.
fn stretched(site: &mut Site, x: &Name, y: &Name) -> Vec<usize> {
    site.once(Origins::of).stretched(site, x, y)
}

fn is_trailing(op: &Op) -> bool {
    op.int("axis").unwrap_or(-1) == -1
}

fn left_grows(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    Ok(site.rank(&x) < site.rank(&y) || !stretched(site, &x, &y).is_empty())
}

/// Adds to each side the zeros of the other, which every tool broadcasts. `truths` are added as integers.
fn broadcast_first(site: &mut Site, op: &Op, truths: Option<DType>) -> Done {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let dtype = truths.map_or(site.dtype(&x), Ok)?;
    let mut number = |name: &Name| {
        let name = site.cast(name, dtype)?;
        if dtype == DType::BOOL { site.cast(&name, DType::INT32) } else { Ok(name) }
    };
    let (x, y, mut widened) = (number(&x)?, number(&y)?, op.clone());
    let (of_x, of_y) = (site.full_like(&x, 0.0)?, site.full_like(&y, 0.0)?);
    let zeros = site.binary("elementwise_add", &of_x, &of_y)?;
    for (slot, own) in [("X", &x), ("Y", &y)] {
        let grown = site.binary("elementwise_add", &zeros, own)?;
        widened = widened.with_input(slot, &site.cast(&grown, dtype)?);
    }
    site.replace_with(settled(widened))
}

/// Gives both operands the leading axes of the product.
fn match_batches(site: &mut Site, op: &Op) -> Done {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let mut grows = |small: &Name, large: &Name| stretched(site, small, large).iter().any(|axis| *axis >= 2);
    let sides = [("X", &x, &y, grows(&x, &y)), ("Y", &y, &x, grows(&y, &x))];
    let mut matched = None;
    for (slot, own, other, _) in sides.into_iter().filter(|side| side.3) {
        let (sizes, rank) = (site.dims(own), site.rank(other));
        let grown = if sizes.len() <= rank && sizes[..sizes.len() - 2].iter().all(|size| *size == 1) {
            site.flatten(own, 0, sizes.len() - 2)?
        } else {
            let column = site.slice(other, rank - 1, 0, 1)?;
            let corner = site.slice(&column, rank - 2, 0, 1)?;
            let zeros = site.full_like(&corner, 0.0)?;
            site.binary("elementwise_add", own, &zeros)?
        };
        matched = Some(matched.unwrap_or_else(|| op.clone()).with_input(slot, &grown));
    }
    matched.map_or(Ok(()), |matched| site.replace_with(settled(matched)))
}
