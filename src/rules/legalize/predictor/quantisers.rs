//! Deep quantised networks, whose outputs depend on the last bit of each layer.

use foldhash::HashMap;

use super::has_onednn;
use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, blocked, is_set, result},
    program::{Name, Op},
    report::Rule,
    rules::legalize::context::neighbours::{CONVOLUTIONS, PRODUCTS},
};

pub static RULE: Rule = Rule {
    id: "quantiser-drift",
    summary: "A deep quantised network gives other outputs under oneDNN",
    explanation: "oneDNN sums a convolution in another order than the plain kernel. Where the result lies midway \
        between two quantised numbers, its last bit becomes a whole step, and in the following layers that step tips \
        many more. No ordinary op makes oneDNN round as the plain kernel does.",
    advice: "pass `--no-onednn` and call `disable_mkldnn()`, or pass `--allow quantiser-drift` and measure the accuracy",
    allowable: true,
};

/// Up to this many quantised layers in a row, a tipped value stays one step of one element among many.
const SHALLOW: u32 = 4;

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Where(|route, kind| has_onednn(route) && is_layer(kind)), &[], judge)
        .proof("quantised/deep_net_262")];

fn is_layer(kind: &str) -> bool {
    CONVOLUTIONS.contains(&kind) || PRODUCTS.contains(&kind) || kind == "linear_v2"
}

fn is_quantiser(op: &Op) -> bool {
    let is_fake = op.kind().starts_with("fake_quantize") || op.kind().starts_with("fake_channel_wise_quantize");
    is_fake || op.kind() == "quantize_linear" && !is_set(op, "only_observer")
}

/// The result of the first layer that is too deep.
struct TooDeep(Option<Name>);

impl TooDeep {
    fn of(site: &mut Site) -> Self {
        if !site.program.ops().any(is_quantiser) {
            return Self(None);
        }
        // For each variable, the quantised layers that lead to it, and whether a quantiser has come since the last.
        let mut depths = HashMap::<&[u8], (u32, bool)>::default();
        for op in site.program.ops() {
            let operands = op.reads().filter(|name| !site.is_weight(name));
            let (depth, is_quantised) = operands.filter_map(|name| depths.get(name)).max().copied().unwrap_or_default();
            let after = match is_layer(op.kind()) {
                true if is_quantised && depth == SHALLOW => return Self(result(op).ok()),
                true => (depth + u32::from(is_quantised), false),
                false => (depth, is_quantised || is_quantiser(op)),
            };
            depths.extend(op.writes().map(|name| (name, after)));
        }
        Self(None)
    }
}

fn judge(site: &mut Site, op: &Op) -> Step {
    match site.once(TooDeep::of).0.as_ref().is_some_and(|name| result(op).is_ok_and(|out| out == *name)) {
        true => blocked(format!(
            "more than {SHALLOW} quantised layers in a row drift under the oneDNN of {}",
            site.target.name()
        )),
        false => UNTOUCHED,
    }
}
