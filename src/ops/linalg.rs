//! Products and other ops on matrices.

use super::{Call, Class, Dim, Entry, Fact, Shape, arithmetic::broadcast_shapes, as_declared, like_operand, op};
use crate::{program::DType, target::Release};

pub(super) const OPS: &[Entry] = &[
    op("matmul_v2", |call| matmul(call, "trans_x", "trans_y")).class(Class::Pads),
    op("matmul", |call| matmul(call, "transpose_X", "transpose_Y")).class(Class::Pads),
    op("bmm baddbmm", |call| matmul(call, "", "")),
    op("linear_v2", linear).slots("input", "out"),
    op("mul", flat_product),
    op("mv", |call| Some(call.x()?.sized([call.x()?.dim(0)]))),
    op("addmm", |call| Some(call.x()?.sized([call.x()?.dim(0), call.input("Y")?.dim(1)]))),
    op("dot", dot).class(Class::Pads),
    op("einsum", einsum).class(Class::Exact).slots("Operands", "Out"),
    op("determinant", per_matrix).class(Class::Pads).slots("Input", "Out"),
    op("slogdeterminant", signed_logarithm).slots("Input", "Out"),
    op("matrix_rank", matrix_rank).class(Class::Pads).numbers(&["TolTensor"]),
    op("trace", trace).class(Class::Pads).slots("Input", "Out"),
    op("multi_dot", as_declared).class(Class::Pads),
    op("cholesky matrix_power cross", like_operand),
    op("inverse", like_operand).slots("Input", "Output"),
];

fn matmul(call: &mut Call, transposes_x: &str, transposes_y: &str) -> Option<Fact> {
    let (x, y) = (call.x()?, call.input("Y")?);
    let dtype = x.dtype.filter(|dtype| x.dtype == y.dtype && *dtype != DType::INT8);
    let (Some(a), Some(b)) = (x.axes(), y.axes()) else { return Some(Fact::unranked(dtype)) };
    let (flips_x, flips_y) = (call.flag(transposes_x), call.flag(transposes_y));
    // The older op makes a matrix of a vector before it transposes.
    if call.kind() == "matmul" && (a.len() == 1 && flips_x || b.len() == 1 && flips_y) {
        return None;
    }
    let split = |shape: &'_ [Dim], takes_rows: bool| match shape {
        [batch @ .., rows, columns] => (Shape::from_slice(batch), Some(*if takes_rows { rows } else { columns })),
        _ => (Shape::new(), None),
    };
    let ((batch_x, rows), (batch_y, columns)) = (split(a, !flips_x), split(b, flips_y));
    Some(call.padded(Fact::new(dtype, broadcast_shapes(&batch_x, &batch_y, -1).into_iter().chain(rows).chain(columns))))
}

fn flat_product(call: &mut Call) -> Option<Fact> {
    let (x, y) = (call.x()?, call.input("Y")?);
    let count = |attr| usize::try_from(call.int(attr, 1)?).ok();
    let (rows, columns) = (x.axes()?.get(..count("x_num_col_dims")?)?, y.axes()?.get(count("y_num_col_dims")?..)?);
    Some(x.sized(rows.iter().chain(columns).copied()))
}

fn dot(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let batch = x.axes()?.split_last()?.1.iter().copied();
    Some(match call.is_since(Release::V2_5) {
        Some(is_new) => x.sized(batch.chain((!is_new).then_some(Dim::ONE))),
        None => Fact::unranked(x.dtype),
    })
}

/// Equations without an arrow are left to their declarations.
fn einsum(call: &mut Call) -> Option<Fact> {
    const LONGEST: usize = 256;
    let equation = str::from_utf8(call.text("equation")).ok().filter(|it| it.len() < LONGEST)?.replace(' ', "");
    let (terms, result) = equation.split_once("->")?;
    // Each axis under an ellipsis gets a label that no equation has, counted from the last.
    let spelt =
        |term: &str, count: usize| term.replace("...", &String::from_iter((0..count as u8).rev().map(char::from)));
    let (mut operands, mut most) = (Vec::new(), 0);
    for (term, x) in terms.split(',').zip(call.inputs("Operands")) {
        let hidden = if term.contains("...") { (x.rank()? + 3).checked_sub(term.len())? } else { 0 };
        most = most.max(hidden);
        operands.push((spelt(term, hidden), x));
    }
    let result = spelt(result, most);
    let size = |label: u8| {
        let sizes = operands.iter().filter_map(|(term, x)| Some(x.dim(term.bytes().position(|it| it == label)?)));
        sizes.reduce(|a, b| broadcast_shapes(&[a], &[b], -1)[0]).unwrap_or(Dim::Unknown)
    };
    Some(call.x()?.sized(result.bytes().map(size)))
}

fn per_matrix(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(call.padded(x.sized(x.axes()?.split_last_chunk::<2>()?.0.iter().copied())))
}

fn signed_logarithm(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let each = per_matrix(call)?;
    Some(each.axes().map_or(each.clone(), |batch| x.sized([Dim::Fixed(2)].iter().chain(batch).copied())))
}

fn matrix_rank(call: &mut Call) -> Option<Fact> {
    let dtype = call.is_since(Release::V3_1).map(|is_wide| if is_wide { DType::INT64 } else { DType::INT32 });
    let ranks = per_matrix(call)?.of_dtype(dtype).counting();
    let is_plain = call.input("TolTensor").is_none_or(|tolerance| tolerance.rank() == Some(0));
    Some(if is_plain { ranks } else { ranks.scattered() })
}

fn trace(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let summed = [x.axis(call.int("axis1", 0)?)?, x.axis(call.int("axis2", 1)?)?];
    let kept = x.axes()?.iter().enumerate().filter(|(axis, _)| !summed.contains(axis));
    Some(call.padded(x.sized(kept.map(|(_, size)| *size))))
}

fn linear(call: &mut Call) -> Option<Fact> {
    let (x, weight) = (call.x()?, call.input("weight").filter(|weight| weight.rank() == Some(2))?);
    Some(x.sized(x.resized(x.axis(-1)?, weight.dim(usize::from(!call.flag("transpose_weight"))))?))
}
