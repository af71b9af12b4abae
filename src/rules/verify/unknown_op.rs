//! Ops that the target does not have.

use crate::{
    engine::{On, Pattern, Route, Site, Step, blocked, blocked_as},
    program::Op,
    report::{Rule, UNKNOWN_OP},
    rules::legalize::GPU_ONLY,
    target::{Release, Schema},
};

pub static ARM_ONLY: Rule = Rule {
    id: "device-arm-only",
    summary: "Paddle Lite lists the op for ARM alone, where progmig has verified nothing",
    explanation: "Everything that progmig knows of Paddle Lite was measured on x86. The ARM build has some more ops, of \
        which progmig has only the names.",
    advice: "aim at `lite-2.13-arm` or `lite-2.14-arm` if you deploy on ARM, and compare the outputs there",
    allowable: true,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&UNKNOWN_OP, On::Where(|route, kind| !route.target.runs(kind)), &[], explain)
        .proof("downgrade/op_i0_262"),
    Pattern::check(&GPU_ONLY, On::Where(is_bare), &[], |site, op| {
        let (target, kind) = (site.target.name(), op.kind());
        blocked(format!("{target} has no CPU kernel of `{kind}`, and the GPU kernel is unverified"))
    }),
];

/// A CPU build declares ops that only other builds have kernels for. Those that need none show in a GPU build.
fn is_bare(route: Route, kind: &str) -> bool {
    let needs_none = |release: Release| release.table().schema(kind).is_some_and(|schema| !schema.has_kernels());
    let release = route.target.release();
    !release.lists_gpu_kernels() && needs_none(release) && !needs_none(Release::V2_4) && !kind.ends_with("_grad")
}

fn explain(site: &mut Site, op: &Op) -> Step {
    let (kind, release, target) = (op.kind(), site.release(), site.target.name());
    if site.target.support(kind).is_some() && !site.target.is_arm() {
        return blocked_as(&ARM_ONLY, format!("{target} has no x86 kernel of `{kind}`, and lists it for ARM"));
    }
    let is_for_gpus = |schema: &Schema| schema.cpu_kernels.is_empty() && !schema.gpu_kernels.is_empty();
    if !release.lists_gpu_kernels() && Release::V2_5.table().schema(kind).is_some_and(is_for_gpus) {
        let message = format!("the CPU build of {target} has no op `{kind}`, and the GPU build is unverified");
        return blocked_as(&GPU_ONLY, message);
    }
    blocked(match release.by_distance().find(|other| other.has_op(kind)) {
        _ if site.target.tool().is_some() => format!("{target} has no op `{kind}`"),
        Some(other) if other > release => format!("{target} has no op `{kind}`, which came in {other}"),
        Some(other) => format!("{target} has no op `{kind}`, which was last in {other}"),
        None => format!("no Paddle release has an op `{kind}`, so it must be a custom op"),
    })
}
