//! Lets the facts of a lowered program speak for the values of its JSON, by keeping a named copy of each.

use super::{Lowering, graph::Node};
use crate::{
    pir::{
        document::{ABSENT, Document, Id, Op},
        findings::{FORM, UNPROVEN_OP},
    },
    program::{Name, Program, VarKind},
};

/// No name of a model starts with it.
const MARK: char = '\0';

/// A value, and a position in it if it is a list.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Item(pub Id, pub usize);

impl Item {
    pub fn traced_by(name: &Name) -> Option<Self> {
        let (id, position) = str::from_utf8(name.as_bytes()).ok()?.strip_prefix(MARK)?.split_once('.')?;
        Some(Self(id.parse().ok()?, position.parse().ok()?))
    }
}

/// A program to learn from, and not to run. Nothing is known of what an op gives that cannot be lowered, and it is an
/// error if such an op overwrites what is known.
pub(crate) fn traced(document: &Document) -> Result<Program, String> {
    let (program, findings) = super::lower_with(document, true);
    let skipped = findings.iter().filter(|it| [&FORM, &UNPROVEN_OP].contains(&it.rule)).flat_map(|it| &it.place);
    match { skipped }.find(|place| place.op_type.ends_with('_')) {
        Some(place) => Err(format!("{place}: progmig does not know what this op overwrites its operand with")),
        None => Ok(program),
    }
}

impl Lowering<'_> {
    pub(super) fn trace(&mut self, op: &Op) {
        for &id in op.results.iter().filter(|id| **id != ABSENT) {
            let handles = self.bound.get(&self.storage.owner(id)).cloned().unwrap_or_default();
            for (position, handle) in handles.into_iter().enumerate() {
                if self.graph[handle].kind == VarKind::TENSOR {
                    let copy = self.graph.like(handle);
                    self.graph[copy].name = Some(format!("{MARK}{id}.{position}"));
                    self.graph.push(Node::new("print").input("In", handle).output("Out", copy));
                }
            }
        }
    }
}
