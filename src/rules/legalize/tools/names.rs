//! Paddle2ONNX 1 numbers the versions of a variable that is written more than once, which would rename an output.

use super::fault::RULE;
use crate::{
    engine::Legalizer,
    program::{Name, Op},
    report::Severity,
    target::Tool,
};

pub fn keep(run: &mut Legalizer) {
    if !run.site.target.is_before(Tool::Paddle2Onnx, (2, 0)) {
        return;
    }
    let feeds = foldhash::HashSet::from_iter(run.site.program.feeds());
    for fetch in run.site.program.blocks[0].ops.iter().filter(|op| op.kind() == "fetch") {
        let is_rewritten =
            |name: &Name| run.site.usage(name).writes > 1 && !feeds.contains(name) && !run.site.is_weight(name);
        let Some(name) = fetch.input("X").filter(is_rewritten).filter(|name| !run.twins().contains_key(name)) else {
            continue;
        };
        let Ok(twin) = run.site.temp_like(&name) else { continue };
        let message = "Paddle2ONNX renames an output that is written more than once".to_owned();
        run.report(&RULE, Severity::Repaired, message, Some(fetch));
        run.close_with(Op::new("assign").with_input("X", &twin).with_output("Out", &name), Some(fetch));
        run.twins().insert(name, twin);
    }
}
