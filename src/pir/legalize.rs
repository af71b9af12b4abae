//! The patterns that hold the view of a JSON program against a Paddle 3 release: those of a ProgramDesc for what an op
//! means, and the release's signatures for what it has.

use std::sync::LazyLock;

use super::{
    counterpart::Counterpart,
    findings::{BEHAVIOUR, FORM, UNPROVEN_OP},
    shared_storage,
    signature::Signature,
    stale_values,
};
use crate::{
    engine::{Legalizer, On, Pattern, Phase, Route, Site, Step, UNKNOWN_PRODUCER, UNTOUCHED, blocked, repaired},
    graph::Patch,
    program::{Op, Program},
    recipes::widen,
    report::Finding,
    rules::{
        legalize::{missing_op::stand_ins, predictor},
        meaning,
    },
};

pub(crate) static PATTERNS: LazyLock<Vec<(Phase, Pattern)>> = LazyLock::new(|| {
    let meanings = meaning::ROWS.iter().copied().flatten().map(|row| (Phase::Meaning, *row));
    let stand_ins = stand_ins(&UNPROVEN_OP, On::Every).map(|row| (Phase::Legalize, row.when(is_lacking)));
    let lacking = Pattern::check(&UNPROVEN_OP, On::Every, &[], |site, op| {
        blocked(format!("Paddle {} does not have the op `{}`", site.release(), name(op).unwrap_or(op.kind())))
    });
    let kernel = Pattern::check(&FORM, On::Every, &[], kernel);
    let rows = predictor::ROWS.iter().copied().chain([shared_storage::ROWS, stale_values::ROWS]).flatten();
    let faults = [&kernel].into_iter().chain(rows).map(|row| (Phase::Legalize, *row));
    meanings.chain(stand_ins).chain(faults).chain([(Phase::Verify, lacking.when(is_lacking))]).collect()
});

pub(super) fn legalize(view: &Program, route: Route) -> (Patch, Vec<Finding>) {
    let mut run = Legalizer::new(Site::new(view, Route { is_json: true, ..route }), &PATTERNS);
    run.walk();
    let (patch, mut findings) = run.finish();
    // What has no place was said of the view alone.
    findings.retain(|finding| finding.place.is_some());
    for finding in &mut findings {
        finding.place.iter_mut().for_each(|place| place.writes = None);
        if !finding.rule.id().starts_with("json-")
            && ![
                "quantisation",
                predictor::ONEDNN.id,
                predictor::RULE.id,
                predictor::quantisers::RULE.id,
                UNKNOWN_PRODUCER.id,
            ]
            .contains(&finding.rule.id)
        {
            finding.rule = &BEHAVIOUR;
        }
    }
    (patch, findings)
}

fn counterpart(op: &Op) -> Option<Counterpart<'_>> {
    Counterpart::behind(op.kind(), &op.origin.as_ref()?.kind)
}

/// The JSON op's own, which may be that of its form in place.
fn name(op: &Op) -> Option<&str> {
    let (base, origin) = (counterpart(op)?.base, &*op.origin.as_ref()?.kind);
    Some(if !op.is_stand_in && origin.strip_suffix('_') == Some(base) { origin } else { base })
}

fn is_lacking(site: &Site, op: &Op) -> bool {
    name(op).and_then(|name| Signature::of(name, site.release())).is_none()
}

fn kernel(site: &mut Site, op: &Op) -> Step {
    let Some((name, counterpart)) = name(op).zip(counterpart(op)) else { return UNTOUCHED };
    let forms = Signature::of(name, site.producer.newest).zip(Signature::of(name, site.release()));
    let Some((theirs, ours)) = forms.map(|(theirs, ours)| (theirs.kernels(), ours)) else { return UNTOUCHED };
    let kernels = ours.kernels();
    if counterpart.base == "full_like" || theirs.iter().all(|dtype| kernels.contains(dtype)) {
        return UNTOUCHED;
    }
    let key = match ours.operands().nth(usize::from(counterpart.base == "where")) {
        Some(operand) => op.input(counterpart.input(operand)),
        None => op.writes().next().map(Into::into),
    };
    let lost =
        key.and_then(|key| site.tensor_dtype(key.as_bytes())).filter(|it| theirs.contains(it) && !kernels.contains(it));
    let Some(dtype) = lost else { return UNTOUCHED };
    let message = format!("Paddle {} has no CPU kernel of `{name}` for {dtype}", site.release());
    if widen::exactly(site, op, dtype, &kernels)? { repaired(message) } else { blocked(message) }
}
