//! Takes the detours of an earlier migration out again, for a target that does not need them.

use foldhash::HashMap;

use super::{ONEDNN, has_onednn};
use crate::{
    engine::{Detour, Route},
    program::{Name, Op, Program},
    report::{Finding, Place, Severity},
};

pub fn detours(program: &mut Program, route: Route) -> Option<Finding> {
    if has_onednn(route) {
        return None;
    }
    let ends = |op: &Op| Some((Detour::of(op)?, op.input("X")?, op.output("Out")?));
    let place = Place::of(program.ops().find(|op| ends(op).is_some())?);
    let mut kept = HashMap::<Name, Name>::default();
    for (end, x, out) in program.ops().filter_map(ends) {
        let (gone, stays) = if end == Detour::In { (out, x) } else { (x, out) };
        kept.insert(gone, kept.get(&stays).cloned().unwrap_or(stays));
    }
    for block in &mut program.blocks {
        let plain = std::mem::take(&mut block.ops).into_iter().filter(|op| ends(op).is_none());
        block.ops = plain.map(|op| op.renamed(|name| kept.get(name))).collect();
    }
    let severity = if route.target.tool().is_some() { Severity::Repaired } else { Severity::Note };
    Some(Finding::new(
        &ONEDNN,
        severity,
        "the model has detours around oneDNN, which is not used here".to_owned(),
        place,
    ))
}
