//! Moves a JSON program to another Paddle 3 release. Only the text of the ops that change is replaced.

use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{
    aliases,
    document::{Data, Document, Id, Omission, Op, RELEASES},
    findings::{FORM, Findings, LOOP_START, MISSING_KEY, NAN, SHARED_NAME, UNPROVEN_OP, VERSION},
    legalize::legalize,
    loader,
    loop_starts::{self, Loop},
    raise::Raiser,
    read::read,
    signature::{self, Signature},
    view::View,
    write::{self, Change},
};
use crate::{
    engine::Route,
    report::{Finding, Severity, UNKNOWN_OP},
    target::{Producer, Release},
};

/// `text` is what `document` was read from. Returns the new text, unless nothing needs to change.
pub(crate) fn retarget(document: &Document, text: &[u8], route: Route) -> (Option<Vec<u8>>, Vec<Finding>) {
    let (target, (findings, replacements, last_id)) = (route.target.release(), Default::default());
    let is_home = route.producer.is_exactly(target);
    let mut edit = Edit { document, text, target, is_home, findings, replacements, last_id };
    edit.findings.check_version(document);
    aliases::check(document, &mut edit.findings);
    let loops = loop_starts::check(document, &mut edit.findings);
    if route.target.tool().is_none() {
        edit.check_names();
    }
    edit.complete();
    // A tool's patterns have seen the lowered program.
    let mut rebuilt = if route.target.tool().is_some() { HashMap::default() } else { edit.rebuild(route) };
    document.main.walk(&mut |op| {
        if edit.admits(op) {
            let written = rebuilt.remove(&op.span.start).map_or_else(|| edit.respell(op), |text| text.map(Some));
            match written {
                Ok(text) => edit.replacements.extend(text.map(|text| (op.span.clone(), text))),
                Err(message) => edit.findings.block(&FORM, op, message),
            }
        }
    });
    if route.target.tool().is_none() {
        loops.iter().for_each(|it| edit.start_from_copies(it));
    }
    let Edit { findings: Findings(findings), mut replacements, .. } = edit;
    // The edits that the target's own patches would make are not reported, and alone not worth making.
    if !findings.iter().any(|finding| matches!(finding.severity, Severity::Repaired | Severity::Note)) {
        return (None, findings);
    }
    let version = RELEASES.iter().position(|release| *release == target).unwrap_or(0) + 1;
    replacements.push((document.version_span.clone(), version.to_string()));
    replacements.sort_by_key(|(span, _)| span.start);
    let (mut output, mut copied) = (Vec::with_capacity(text.len()), 0);
    for (span, replacement) in replacements {
        output.extend_from_slice(&text[copied..span.start]);
        output.extend_from_slice(replacement.as_bytes());
        copied = span.end;
    }
    output.extend_from_slice(&text[copied..]);
    (Some(output), findings)
}

/// What a repair emits can put a later op at risk, as the slices that stand in for a `split` may be empty.
/// A result that cannot be read again is never written.
pub(crate) fn settled(mut text: Vec<u8>, route: Route, findings: &mut Vec<Finding>) -> Option<Vec<u8>> {
    const MAX_ROUNDS: usize = 4;
    let route = Route { producer: Producer::exactly(route.target.release()), ..route };
    for _ in 0..MAX_ROUNDS {
        match read(&text).map(|document| retarget(&document, &text, route)) {
            Ok((Some(next), findings)) if findings.iter().all(|it| it.severity != Severity::Blocking) => text = next,
            Ok(_) => break,
            Err(_) => {
                let message = "the repairs that this program needs cannot be written as JSON".to_owned();
                findings.push(Finding::new(&FORM, Severity::Blocking, message, None));
                return None;
            }
        }
    }
    Some(text)
}

struct Edit<'a> {
    document: &'a Document,
    text: &'a [u8],
    target: Release,
    is_home: bool,
    findings: Findings,
    replacements: Vec<(Range<usize>, String)>,
    /// The values after it are free.
    last_id: Id,
}

impl Edit<'_> {
    fn check_names(&mut self) {
        let ops = &self.document.main.ops;
        let named =
            |kind| ops.iter().filter(move |op| &*op.kind == kind).filter_map(|op| Some((op.text("name").ok()?, op)));
        let inputs = HashSet::from_iter(named("data").map(|(name, _)| name));
        for (name, op) in named("fetch").filter(|(name, _)| inputs.contains(name)) {
            self.findings.block(&SHARED_NAME, op, format!("the output `{name}` has the name of an input"));
        }
    }

    fn start_from_copies(&mut self, freeing: &Loop) {
        match freeing.on_copies(self.document, self.text, self.target, &mut self.last_id) {
            Ok(edits) => {
                let message = format!("the `while` of Paddle {} frees a value that is read after it", self.target);
                self.findings.add(&LOOP_START, Severity::Repaired, freeing.op, message);
                self.replacements.extend(edits);
            }
            Err(message) => self.findings.block(&FORM, freeing.op, message),
        }
    }

    /// Adds what the file needs to load at all.
    fn complete(&mut self) {
        let mut report = |rule, message| self.findings.0.push(Finding::new(rule, Severity::Repaired, message, None));
        if self.document.version == 0 {
            report(&VERSION, "the file has JSON version 0, which no release but 3.1.1 loads".to_owned());
        }
        let mut said = HashSet::default();
        for &Omission { offset, holder, key, value } in &self.document.omissions {
            self.replacements.push((offset..offset, format!(",\"{key}\":{value}")));
            if said.insert((holder, key)) {
                report(&MISSING_KEY, format!("a {holder} lacks `{key}`"));
            }
        }
    }

    /// Whether `op` has a form to bring up to date. Its own release runs it whatever progmig knows of it.
    fn admits(&mut self, op: &Op) -> bool {
        let fits = |form: Signature| form.misfits(op).is_empty();
        match Signature::of(&op.kind, self.target) {
            _ if signature::is_structural(&op.kind) => false,
            None if self.is_home && loader::has_other(self.target, &op.kind) => false,
            Some(form) if self.is_home && fits(form) => true,
            _ => self.findings.admit(op, self.document, &UNKNOWN_OP).is_some(),
        }
    }

    /// The text of what stands in for each op that the patterns replace, by where the op starts.
    fn rebuild(&mut self, route: Route) -> HashMap<usize, Result<String, String>> {
        let (view, target) = (View::of(self.document), self.target);
        let (patch, findings) = legalize(&view.program, route);
        self.findings.0.extend(findings);
        let mut raiser = Raiser::new(self.document, &view, &patch.declarations, target);
        let mut write = |source, ops| {
            let steps = raiser.raise(source, ops)?;
            let written = steps.iter().map(|step| write::new_op(step, &|id| raiser.type_of(id), target));
            Ok(written.collect::<Result<Vec<_>, _>>()?.join(","))
        };
        let replaced = patch.replacements.iter().filter_map(|it| Some((view.sources[it.index]?, &it.ops)));
        let rebuilt = replaced.map(|(source, ops)| (source.span.start, write(source, ops))).collect();
        self.last_id = raiser.last_id;
        rebuilt
    }

    /// Gives the attributes of an op that stays the types and the spellings that the target reads.
    fn respell(&mut self, op: &Op) -> Result<Option<String>, String> {
        let (kind, target) = (&op.kind, self.target);
        let Some(wanted) = Signature::of(kind, target) else { return Ok(None) };
        let has_changed = wanted.has_changed(kind);
        if !has_changed && wanted.operands().count() != op.operands.len() {
            self.findings.block(&UNPROVEN_OP, op, format!("the `{kind}` of Paddle {target} has other operands"));
            return Ok(None);
        }
        let is_nan = |data: &Data| data.number().is_some_and(|number| number.to_f64().is_nan());
        if !has_changed && !op.attrs().any(|(_, data)| data.any(&is_nan)) {
            return Ok(None);
        }
        let (text, changes) = write::respelled(&self.text[op.span.clone()], op, wanted, self.last_id + 1)?;
        for change in &changes {
            let (rule, severity, message) = match change {
                Change::Nan => (&NAN, Severity::Repaired, format!("`{kind}` holds a NaN that Paddle cannot load")),
                Change::Retyped(name, _) | Change::Hint(name) if self.is_patched(op, name) => continue,
                Change::Retyped(name, to) => {
                    (&VERSION, Severity::Repaired, format!("Paddle {target} reads `{name}` of `{kind}` as {to}"))
                }
                Change::Hint(name) if op.attr(name).is_none() => {
                    (&VERSION, Severity::Repaired, format!("Paddle {target} needs `{name}` of `{kind}`"))
                }
                Change::Hint(name) => {
                    (&VERSION, Severity::Note, format!("Paddle {target} does not know `{name}` of `{kind}`"))
                }
                Change::Moved(name) => {
                    self.last_id += 1;
                    (&VERSION, Severity::Repaired, format!("Paddle {target} takes `{name}` of `{kind}` as an operand"))
                }
            };
            self.findings.add(rule, severity, op, message);
        }
        Ok((!changes.is_empty()).then_some(text))
    }

    fn is_patched(&self, op: &Op, attr: &str) -> bool {
        let is_older = self.document.version > 0 && self.document.release() < self.target;
        is_older && loader::patches(self.target, &op.kind, attr)
    }
}
