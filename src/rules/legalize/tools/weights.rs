//! Weights that a tool cannot load. No migration changes the file that holds them.

use super::fault::RULE;
use crate::{engine::Legalizer, program::VarKind, report::Severity, target::Tool};

pub fn judge(run: &mut Legalizer) {
    let (program, Some(tool)) = (run.site.program, run.site.target.tool()) else { return };
    for weight in program.blocks[0].vars().iter().filter(|var| var.is_persistable() && var.kind() == VarKind::TENSOR) {
        let name = weight.name();
        let flaw = match tool {
            Tool::Lite if weight.sizes().any(|size| size == 0) => "has no elements",
            Tool::OpenVino if [&b"feed"[..], b"fetch"].iter().any(|end| name.as_bytes().ends_with(end)) => {
                "has a name that ends in `feed` or `fetch`"
            }
            _ => continue,
        };
        run.report(&RULE, Severity::Blocking, format!("{tool} cannot load the weight `{name}`, which {flaw}"), None);
    }
}
