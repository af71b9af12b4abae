//! Variables of a type that the target cannot parse.

use crate::{
    engine::Legalizer,
    program::DType,
    report::{Rule, Severity},
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "variable-type",
    summary: "A variable has a type that the target cannot parse",
    explanation: "Sparse tensors came in Paddle 2.4, the float8 dtypes in 3.0, and uint16, uint32 and uint64 in 3.3. One \
        variable of a type that a release lacks makes the whole file unreadable there.",
    advice: "export the model with a dtype that the target has",
    allowable: false,
};

/// Kinds of variable and dtypes share one series of numbers.
fn is_known(release: Release, number: i32) -> bool {
    match number {
        0..=15 | 17..=28 => true,
        29 => release >= Release::V2_3,
        30 | 31 => release >= Release::V2_4,
        32 | 33 => release >= Release::V3_0,
        36..=38 => release >= Release::V3_3,
        _ => false,
    }
}

pub(super) fn judge(run: &mut Legalizer) {
    let release = run.site.release();
    let vars = run.site.program.blocks.iter().flat_map(|block| block.vars());
    let faults = vars.filter_map(|var| {
        let what = match var.dtype() {
            _ if !is_known(release, var.kind().0) => format!("kind {}", var.kind().0),
            Some(dtype @ DType(number)) if !is_known(release, number) => dtype.to_string(),
            _ => return None,
        };
        Some(format!("Paddle {release} cannot parse the variable `{}`, which is of {what}", var.name()))
    });
    for message in faults.collect::<Vec<_>>() {
        run.report(&RULE, Severity::Blocking, message, None);
    }
}
