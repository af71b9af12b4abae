//! Moves a JSON program to another Paddle 3 release. Only the text of the ops that change is replaced.

use std::ops::Range;

use foldhash::HashMap;

use super::{
    document::{Data, Document, Op, RELEASES},
    findings::{FORM, Findings, NAN, UNPROVEN_OP, VERSION},
    legalize::legalize,
    raise::Raiser,
    signature::{self, Signature},
    view::View,
    write,
};
use crate::{
    report::{Finding, Severity, UNKNOWN_OP},
    target::{Release, Target},
};

/// `text` is what `document` was read from. Returns the new text, unless nothing needs to change.
pub(crate) fn retarget(document: &Document, text: &[u8], to: Target) -> (Option<Vec<u8>>, Vec<Finding>) {
    let target = to.release();
    let mut edit = Edit { document, text, target, findings: Findings::default(), replacements: Vec::new() };
    edit.findings.check_version(document);
    let mut rebuilt = if document.release() == target { HashMap::default() } else { edit.rebuild(to) };
    document.main.walk(&mut |op| {
        if !signature::is_structural(&op.kind) && edit.findings.admit(op, document, &UNKNOWN_OP).is_some() {
            let written = rebuilt.remove(&op.span.start).map_or_else(|| edit.respell(op), |text| text.map(Some));
            match written {
                Ok(text) => edit.replacements.extend(text.map(|text| (op.span.clone(), text))),
                Err(message) => edit.findings.block(&FORM, op, message),
            }
        }
    });
    let Edit { findings: Findings(findings), mut replacements, .. } = edit;
    // A newer release widens the attributes of an older file by itself, so those edits alone are not worth making.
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

struct Edit<'a> {
    document: &'a Document,
    text: &'a [u8],
    target: Release,
    findings: Findings,
    replacements: Vec<(Range<usize>, String)>,
}

impl Edit<'_> {
    /// The text of what stands in for each op that the patterns replace, by where the op starts.
    fn rebuild(&mut self, to: Target) -> HashMap<usize, Result<String, String>> {
        let (view, target) = (View::of(self.document), self.target);
        let (patch, findings) = legalize(&view.program, self.document.release(), to);
        self.findings.0.extend(findings);
        let mut raiser = Raiser::new(self.document, &view, &patch.declarations, target);
        let mut write = |source, ops| {
            let steps = raiser.raise(source, ops)?;
            let written = steps.iter().map(|step| write::new_op(step, &|id| raiser.type_of(id), target));
            Ok(written.collect::<Result<Vec<_>, _>>()?.join(","))
        };
        let replaced = patch.replacements.iter().filter_map(|it| Some((view.sources[it.index]?, &it.ops)));
        replaced.map(|(source, ops)| (source.span.start, write(source, ops))).collect()
    }

    /// Gives the attributes of an op that stays the types and the spellings that the target reads.
    fn respell(&mut self, op: &Op) -> Result<Option<String>, String> {
        let Some(wanted) = Signature::of(&op.kind, self.target) else { return Ok(None) };
        if wanted.operands().count() != op.operands.len() {
            self.findings.block(
                &UNPROVEN_OP,
                op,
                format!("the `{}` of Paddle {} has other operands", op.kind, self.target),
            );
            return Ok(None);
        }
        let is_nan = |data: &Data| data.number().is_some_and(|number| number.to_f64().is_nan());
        let differs = Signature::forms(&op.kind).any(|form| !form.attrs().eq(wanted.attrs()));
        if !differs && !op.attrs().any(|(_, data)| data.any(&is_nan)) {
            return Ok(None);
        }
        let (text, changes) = write::respelled(&self.text[op.span.clone()], op, wanted)?;
        for change in &changes {
            let (kind, target) = (&op.kind, self.target);
            let (rule, severity, message) = match change {
                write::Change::Nan => {
                    (&NAN, Severity::Repaired, format!("`{kind}` holds a NaN that Paddle cannot load"))
                }
                _ if target > self.document.release() => continue,
                write::Change::Retyped(name, to) => {
                    (&VERSION, Severity::Repaired, format!("Paddle {target} reads `{name}` of `{kind}` as {to}"))
                }
                write::Change::Hint(name) => {
                    (&VERSION, Severity::Note, format!("Paddle {target} does not know `{name}` of `{kind}`"))
                }
            };
            self.findings.add(rule, severity, op, message);
        }
        Ok((!changes.is_empty()).then_some(text))
    }
}
