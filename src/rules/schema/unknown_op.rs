//! Ops that the target does not have.

use super::kernel::GPU_ONLY;
use crate::{
    finding::shared::UNKNOWN_OP,
    rules::run::{Obstacle, Run, blocked},
    target::Release,
};

fn has(release: Release, kind: &str) -> bool {
    let table = release.table();
    // The tables list a gradient op by its kernels, and those of control flow have none.
    let has_no_kernel = |forward| table.schema(forward).is_some_and(|schema| schema.cpu_kernels.is_empty());
    table.has(kind) || kind.strip_suffix("_grad").is_some_and(has_no_kernel)
}

pub(in crate::rules) fn apply(run: &mut Run) {
    // A deployment tool has a list of its own.
    if run.target.tool().is_some() {
        return;
    }
    let release = run.release();
    run.each_where(
        |kind| !has(release, kind),
        &UNKNOWN_OP,
        |_, op| {
            let kind = op.kind();
            let last_gpu_build = Release::V2_5.table().schema(kind);
            if !release.lists_gpu_kernels()
                && last_gpu_build.is_some_and(|it| it.cpu_kernels.is_empty() && !it.gpu_kernels.is_empty())
            {
                let message =
                    format!("the CPU build of Paddle {release} has no op `{kind}`, and the GPU build is unverified");
                return Err(Obstacle { rule: Some(&GPU_ONLY), message });
            }
            blocked(match release.by_distance().find(|other| has(*other, kind)) {
                Some(other) if other > release => format!("Paddle {release} has no op `{kind}`, which came in {other}"),
                Some(other) => format!("Paddle {release} has no op `{kind}`, which was last in {other}"),
                None => format!("no Paddle release has an op `{kind}`, so it must be a custom op"),
            })
        },
    );
}
