//! A program as a list of items, in a form that both formats share.

mod desc;
mod item;
mod json;

pub(super) use self::item::Item;
use crate::{
    finding::Severity,
    model::{Body, Model},
    pir,
    target::Release,
    weights::paddle,
};

/// What the file says of its origin, which no kernel reads.
pub(super) fn stamp(model: &Model) -> String {
    match &model.body {
        Body::ProgramDesc(program) => desc::stamp(program),
        Body::Json(document) => format!("JSON version {}", document.version),
    }
}

fn release(model: &Model) -> Release {
    match &model.body {
        Body::ProgramDesc(program) => paddle::desc::release(program),
        Body::Json(document) => document.release(),
    }
}

/// The variables and ops, in a form to compare with those of `other`. Beside a ProgramDesc, JSON is lowered.
pub(super) fn of(model: &Model, other: &Model) -> Result<Vec<Item>, String> {
    match &model.body {
        Body::ProgramDesc(program) => Ok(desc::items(program, release(model), release(other))),
        Body::Json(document) if other.is_json() => Ok(json::items(document)),
        Body::Json(document) => {
            let (program, findings) = pir::lower(document);
            match findings.iter().find(|finding| finding.severity == Severity::Blocking) {
                Some(it) => Err(format!("it cannot be lowered to compare it with a ProgramDesc: {}", it.message)),
                None => Ok(desc::items(&program, release(model), release(other))),
            }
        }
    }
}
