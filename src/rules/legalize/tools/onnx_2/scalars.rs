//! 0-D tensors, for which many mappers still give the `[1]` of Paddle 2.4.

use super::{super::integers::scale_in_steps, fault};
use crate::{
    engine::{Done, Pattern, Site, Term, data, is_set, is_settled, list, result, settled},
    program::{DType, Op},
};

const REDUCTIONS: &[&str] =
    &["logsumexp", "reduce_all", "reduce_any", "reduce_max", "reduce_mean", "reduce_min", "reduce_prod", "reduce_sum"];
const ADDS_AN_AXIS: &str = "gives a 0-D result an axis";

pub const ROWS: &[Pattern] = &[
    fault(REDUCTIONS, "goes by a declared rank that changes from run to run")
        .when(|site, op| data(op).is_ok_and(|x| site.fact(&x).rank().is_none() && site.rank(&x) == 0))
        .proof("devices/rank_by_run"),
    fault(REDUCTIONS, "takes no 0-D tensor")
        .when(|site, op| data(op).is_ok_and(|x| site.fact(&x).rank() == Some(0)))
        .formula(|site, op| site.cast(&data(op)?, site.dtype(&result(op)?)?))
        .proof("sweep/max_of_0d_262"),
    fault(&["argsort", "meshgrid", "one_hot_v2", "top_k_v2"], "takes no 0-D tensor")
        .when(|site, op| op.inputs("X").iter().any(|x| site.rank(x) == 0))
        .proof("sweep/one_hot_0d_262"),
    fault(&["reduce_mean"], "takes no empty list of axes")
        .when(|_, op| list(op, "dim").is_empty() || is_set(op, "reduce_all"))
        .rewrite(|site, op| {
            let axes = Vec::from_iter(0..site.rank(&data(op)?) as i32);
            site.replace_with(op.clone().with_attr("dim", axes).with_attr("reduce_all", false))
        })
        .proof("sweep/mean_all_262"),
    fault(REDUCTIONS, ADDS_AN_AXIS).when(gives_a_scalar).formula(reshaped).proof("sweep/mean_all_262"),
    fault(&["dist", "p_norm"], ADDS_AN_AXIS).when(gives_a_scalar).formula(reshaped).proof("sweep/dist_262"),
    fault(&["fill_any_like", "fill_constant"], ADDS_AN_AXIS)
        .when(|site, op| op.reads().next().is_some() && gives_a_scalar(site, op))
        .formula(reshaped)
        .proof("sweep/full_like_0d_262"),
    fault(&["scale"], ADDS_AN_AXIS).when(gives_a_scalar).formula(scale_in_steps).proof("sweep/scale_0d_262"),
    fault(&["assign"], ADDS_AN_AXIS)
        .when(|site, op| gives_a_scalar(site, op) && site.dtype_in(op, "X") == Some(DType::BOOL))
        .rewrite(copy_by_cast)
        .proof("sweep/while_with_break_262"),
];

fn gives_a_scalar(site: &Site, op: &Op) -> bool {
    !is_settled(op) && result(op).is_ok_and(|out| site.tensor_dtype(out.as_bytes()).is_some() && site.rank(&out) == 0)
}

fn reshaped(site: &mut Site, op: &Op) -> Term {
    let element = site.again(settled(op.clone()))?;
    site.reshape(&element, &[])
}

/// The mapper of `assign` adds a zero, which only some dtypes have.
pub(super) fn copy_by_cast(site: &mut Site, op: &Op) -> Done {
    let dtype = site.dtype(&data(op)?)?;
    site.replace_with(op.clone().with_kind("cast").with_attr("in_dtype", dtype).with_attr("out_dtype", dtype))
}
