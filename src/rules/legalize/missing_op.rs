//! Ops that the target lacks and that others add up to exactly.

use crate::{
    engine::{On, Pattern, Route},
    recipes::decompositions,
    report::Rule,
    target::Schema,
};

pub static REPLACED: Rule = Rule {
    id: "replaced-op",
    summary: "The target lacks an op that others can stand in for",
    explanation: "Some ops only abbreviate what older ones can say, such as `index_put`, which is what `x[mask] = v` \
        exports as from Paddle 2.5. Others were dropped for a successor. progmig writes them in ops that the target has.",
    advice: "export the model without this op, or with static shapes",
    allowable: false,
};

pub static EQUIVALENT: Rule = Rule {
    id: "device-equivalent",
    summary: "A deployment tool lacks an op that others can stand in for",
    explanation: "Each tool has 150 to 250 of Paddle's ops. Where those can say the same as one that it lacks, as \
        `matmul_v2` can for `bmm`, progmig writes the op in them. `progmig targets TOOL` lists a tool's ops.",
    advice: "export the model without this op",
    allowable: false,
};

/// Paddle 2.6 still declares `pad2d`, without a kernel.
fn release_lacks(route: Route, kind: &str) -> bool {
    !route.target.release().table().schema(kind).is_some_and(Schema::has_kernels)
}

pub(super) fn patterns() -> impl Iterator<Item = Pattern> {
    let tool_lacks = |route: Route, kind: &str| !route.target.runs(kind) && !release_lacks(route, kind);
    stand_ins(&REPLACED, On::Where(release_lacks)).chain(stand_ins(&EQUIVALENT, On::Where(tool_lacks)))
}

/// Every decomposition, for the ops that are lacking `on` a target.
pub(crate) fn stand_ins(rule: &'static Rule, on: On) -> impl Iterator<Item = Pattern> {
    decompositions().map(move |it| Pattern::stand_in(rule, on, it.ops, it.fix).proof(it.proof))
}
