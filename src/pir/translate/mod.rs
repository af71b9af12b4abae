//! Writes a ProgramDesc as JSON of the same release.
//!
//! Each op is first brought into a form that has one JSON counterpart. Each write of a variable then becomes a value of
//! its own, and what a block writes around itself becomes the results of an `if` or a `while`.

mod control;
mod forms;
mod ops;
mod rules;
mod variables;

use foldhash::HashMap;

pub(crate) use self::rules::{TRANSLATION_RULES, for_old_loaders, translated, untranslatable};
use self::{rules::TRANSLATION, variables::Translator};
use super::{
    retarget, settled, unmapped,
    write::{self, Writer},
};
use crate::{
    engine::Route,
    finding::{Finding, Place, Severity},
    program::Program,
};

/// `program` has the meaning of the target. There is no text when a finding blocks it.
pub(crate) fn translate(mut program: Program, route: Route) -> (Option<Vec<u8>>, Vec<Finding>) {
    let refusal = |message| (None, vec![Finding::new(&TRANSLATION, Severity::Blocking, message, None)]);
    if let Err(message) = program.require_blocks_run_once() {
        return refusal(message);
    }
    let mut findings = forms::prepare(&mut program, route);
    if !findings.is_empty() {
        return (None, findings);
    }
    let mut translator = Translator::new(&program, route);
    let main = translator.main();
    findings.append(&mut translator.findings);
    if !findings.is_empty() {
        return (None, findings);
    }
    let text = Writer::new(&|id| translator.type_of_value(id), route.target.release()).program(&main);
    let (document, text) = match text.and_then(|text| Ok((write::read_back(text.as_bytes(), &main)?, text))) {
        Ok((document, text)) => (document, text.into_bytes()),
        Err(message) => return refusal(message),
    };
    let (repaired, mut findings) = retarget(&document, &text, route);
    findings.extend(route.target.tool().into_iter().flat_map(|_| unmapped(&document, route.target)));
    let places = program.ops().filter_map(Place::of).map(|place| ((place.block, place.op_index), place));
    let places = HashMap::from_iter(places);
    for finding in &mut findings {
        finding.place = finding.place.take().and_then(|it| places.get(&(it.block, it.op_index)).cloned());
    }
    (repaired.map_or(Some(text), |text| settled(text, route, &mut findings)), findings)
}
