//! Rewrites the ops and options that JSON lacks in those that it has.

use std::sync::LazyLock;

use super::{ops::has_json_form, rules::TRANSLATION};
use crate::{
    engine::{Done, Legalizer, On, Pattern, Phase, Route, Site, Term, blocked, data, has_any, input, is_set, list},
    finding::{Finding, Severity},
    program::{Op, Program},
    recipes::{slices::stride_and_index, tensors::join_sizes},
    rules::legalize::missing_op::stand_ins,
};

const fn form(ops: &'static [&'static str], what: &'static str) -> Pattern {
    Pattern::fault(&TRANSLATION, On::Every, ops, what)
}

const RETIRED: &str = "is not in JSON";

const ROWS: &[Pattern] = &[
    form(&[], "takes no `axis` in JSON").when(has_broadcast_axis).rewrite(aligned),
    form(&["strided_slice"], "drops no axis in JSON")
        .when(|_, op| !list(op, "decrease_axis").is_empty())
        .formula(stride_and_index),
    form(&["pow"], "takes no tensor as its exponent in JSON").when(|_, op| has_any(op, &["FactorTensor"])).formula(
        |site, op| {
            let (x, exponent) = (data(op)?, input(op, "FactorTensor")?);
            let exponent = site.cast(&exponent, site.dtype(&x)?)?;
            let exponent = site.reshape(&exponent, &[])?;
            site.binary("elementwise_pow", &x, &exponent)
        },
    ),
    form(&["scale"], "takes no tensor as its bias in JSON").when(|_, op| has_any(op, &["BiasTensor"])).formula(biased),
    form(&["expand_v2", "fill_constant"], "takes its sizes only in one tensor on a tool")
        .when(|site, op| site.target.tool().is_some() && has_any(op, &["expand_shapes_tensor", "ShapeTensorList"]))
        .rewrite(join_sizes),
    form(&["unique"], "fails in JSON unless it sorts").when(|_, op| !is_set(op, "is_sorted")),
    form(&["reshape", "transpose"], RETIRED).rewrite(|site, op| renamed(site, op, &format!("{}2", op.kind()))),
    form(&["deformable_conv_v1"], RETIRED).rewrite(|site, op| renamed(site, op, "deformable_conv")),
    form(&["reverse"], RETIRED).rewrite(|site, op| renamed(site, op, "flip")),
];

static PATTERNS: LazyLock<Vec<(Phase, Pattern)>> = LazyLock::new(|| {
    let is_lacking = On::Where(|route, kind| !has_json_form(kind, route.target.release()));
    let refusal = Pattern::check(&TRANSLATION, is_lacking, &[], |site, op| {
        blocked(format!("`{}` has no form in the JSON of Paddle {}", op.kind(), site.release()))
    });
    let rewrites = ROWS.iter().copied().chain(stand_ins(&TRANSLATION, is_lacking));
    rewrites.map(|row| (Phase::Legalize, row)).chain([(Phase::Verify, refusal)]).collect()
});

/// Returns the obstacles.
pub(super) fn prepare(program: &mut Program, route: Route) -> Vec<Finding> {
    let mut run = Legalizer::new(Site::new(program, route), &PATTERNS);
    run.walk();
    let (patch, mut findings) = run.finish();
    patch.apply(program);
    findings.retain(|finding| finding.severity == Severity::Blocking);
    findings
}

fn renamed(site: &mut Site, op: &Op, kind: &str) -> Done {
    site.replace_with(op.clone().with_kind(kind))
}

fn has_broadcast_axis(_: &Site, op: &Op) -> bool {
    crate::ops::broadcasts(op.kind()) && op.int("axis").is_some_and(|axis| axis != -1) && has_any(op, &["Y"])
}

/// A bias gets the rank of the image by a reshape, which is the form that the fusion passes of JSON match.
fn aligned(site: &mut Site, op: &Op) -> Done {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (slot, large, small) = if site.rank(&x) >= site.rank(&y) { ("Y", x, y) } else { ("X", y, x) };
    let (axis, sizes) = (usize::try_from(op.int("axis").unwrap_or(-1)).unwrap_or(usize::MAX), site.dims(&small));
    let trailing = site.rank(&large).saturating_sub(axis.saturating_add(sizes.len()));
    let lined_up = match trailing {
        0 => small,
        _ if site.is_weight(&small) && sizes.iter().all(|size| *size > 0) => {
            site.reshape(&small, &[vec![1; axis], sizes, vec![1; trailing]].concat())?
        }
        _ => site.aligned(op, &large, &small)?,
    };
    site.replace_with(op.clone().with_input(slot, &lined_up).with_attr("axis", -1))
}

fn biased(site: &mut Site, op: &Op) -> Term {
    let (x, unbiased) = (data(op)?, op.clone().without_input("BiasTensor").with_attr("bias", 0f32));
    let bias = site.cast(&input(op, "BiasTensor")?, site.dtype(&x)?)?;
    let bias = site.reshape(&bias, &[])?;
    if op.flag("bias_after_scale") == Some(false) {
        let sum = site.binary("elementwise_add", &x, &bias)?;
        return site.again(unbiased.with_input("X", &sum));
    }
    let scaled = site.again(unbiased)?;
    site.binary("elementwise_add", &scaled, &bias)
}
