//! The faults that only some versions of a tool have.

use super::fault::RULE;
use crate::{
    engine::{Done, On, Pattern, Route, Site, Term, axis_of, data, result},
    program::{DType, Op},
    target::Tool,
};

const fn old_openvino(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| route.target.is_before(Tool::OpenVino, (2026, 4))), ops, symptom)
}

const fn new_lite(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    let is_struck = |Route { target, .. }, _: &str| {
        target.tool() == Some(Tool::Lite) && !target.is_arm() && !target.is_before(Tool::Lite, (2, 14))
    };
    Pattern::fault(&RULE, On::Where(is_struck), ops, symptom)
}

pub(super) const ROWS: &[Pattern] = &[
    old_openvino(&["slice", "strided_slice"], "gives a 0-D result where one is declared, which other ops do not take")
        .when(|site, op| op.output("Out").is_some_and(|out| site.was_scalar(out.as_bytes()) && site.pads_scalars))
        .rewrite(|site, op| site.replace_with(op.clone()))
        .proof("devices/older_openvino"),
    old_openvino(&["arg_max"], "gives only int64")
        .when(|_, op| op.dtype("dtype") == Some(DType::INT32))
        .rewrite(find_as_int64)
        .proof("devices/older_openvino"),
    old_openvino(&["write_to_array"], "takes an array to be no longer than its first row")
        .proof("sweep/array_stacked_242"),
    new_lite(&["softmax"], "on x86 normalizes all axes from its own on")
        .when(|site, op| {
            let rank = site.dims_in(op, "X").len();
            axis_of(op.int("axis").unwrap_or(-1), rank).is_ok_and(|axis| axis + 1 < rank)
        })
        .formula(softmax_on_the_last_axis)
        .proof("devices/inner_softmax"),
    new_lite(&["softmax"], "on x86 goes wrong once it is fused with a transposition on each side")
        .when(|site, op| op.int("axis").unwrap_or(-1) == -1 && site.comes_from(op, "X", &["transpose", "transpose2"]))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("axis", site.dims_in(op, "X").len() as i32 - 1)))
        .proof("devices/inner_softmax"),
];

fn find_as_int64(site: &mut Site, op: &Op) -> Done {
    let dims = site.dims(&result(op)?);
    let wide = site.produce(op.clone().with_attr("dtype", i64::from(DType::INT64.0)), DType::INT64, &dims);
    let narrow = site.cast(&wide, DType::INT32)?;
    site.conclude(op, &narrow)
}

fn softmax_on_the_last_axis(site: &mut Site, op: &Op) -> Term {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let mut order = Vec::from_iter(0..rank);
    order.swap(axis_of(op.int("axis").unwrap_or(-1), rank)?, rank - 1);
    let turned = site.permuted(&x, &order)?;
    // Lite would fuse the three ops into the one that they stand for, if the axis were -1.
    let normal = site.apply(op.clone().with_attr("axis", rank as i32 - 1), &turned)?;
    site.permuted(&normal, &order)
}
