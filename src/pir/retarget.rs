//! Moves a JSON program to another Paddle 3 release. Only the text of the ops that change is replaced.

use std::ops::Range;

use super::{
    document::{Block, Data, Document, Op, RELEASES, Type},
    expand::{self, Builder, Difference},
    findings::{FORM, Findings, NAN, UNPROVEN_OP, VERSION},
    signature::{self, Signature},
    write,
};
use crate::{
    finding::{Finding, Severity, shared::UNKNOWN_OP},
    program::DType,
    target::Release,
};

/// `text` is what `document` was read from. Returns the new text, unless nothing needs to change.
pub(crate) fn retarget(document: &Document, text: &[u8], target: Release) -> (Option<Vec<u8>>, Vec<Finding>) {
    let builder = Builder::new(document);
    let (findings, replacements) = (Findings::default(), Vec::new());
    let mut edit = Edit { document, text, target, builder, findings, replacements };
    edit.findings.check_version(document);
    edit.block(&document.main);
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
    builder: Builder<'a>,
    findings: Findings,
    replacements: Vec<(Range<usize>, String)>,
}

impl Edit<'_> {
    fn block(&mut self, block: &Block) {
        for op in &block.ops {
            op.blocks.iter().for_each(|inner| self.block(inner));
            if !signature::is_structural(&op.kind)
                && self.findings.admit(op, self.document, &UNKNOWN_OP).is_some()
                && let Err(message) = self.op(op)
            {
                self.findings.block(&FORM, op, message);
            }
        }
    }

    fn op(&mut self, op: &Op) -> Result<(), String> {
        let Some(Difference { rule, message, recipe }) = self.difference(op) else { return self.respell(op) };
        let Some(recipe) = recipe else {
            self.findings.block(rule, op, message);
            return if rule.allowable { self.respell(op) } else { Ok(()) };
        };
        let mut steps = self.builder.rebuild(op, recipe)?;
        // `rint` becomes a `round`, which the target may do otherwise.
        if let (true, [only]) = (rule == &UNPROVEN_OP, &steps[..])
            && let Some(Difference { recipe: Some(recipe), .. }) = self.difference(only)
        {
            steps = self.builder.rebuild(only, recipe)?;
        }
        if let Some(gap) = steps.iter().find_map(|step| self.missing_kernel(step)) {
            return Err(format!("{message}, and in rebuilding it {}", gap.message));
        }
        let written = steps.iter().map(|step| write::new_op(step, &self.builder, self.target));
        self.replacements.push((op.span.clone(), written.collect::<Result<Vec<_>, _>>()?.join(",")));
        self.findings.add(rule, Severity::Repaired, op, message);
        Ok(())
    }

    fn data_dtype(&self, op: &Op) -> Option<DType> {
        let position = usize::from(op.base() == "where");
        let first = self.builder.type_of(if op.operands.is_empty() { op.result(0) } else { op.operand(position) });
        match if let Type::List(items) = first { items.first()? } else { first } {
            Type::Tensor(shaped) if op.base() != "full_like" => Some(shaped.dtype),
            _ => None,
        }
    }

    fn missing_kernel(&self, op: &Op) -> Option<Difference> {
        let (kind, target, dtype) = (&op.kind, self.target, self.data_dtype(op)?);
        let has_kernel = |release| Signature::of(kind, release).is_some_and(|form| form.has_kernel(dtype));
        (has_kernel(self.document.release()) && !has_kernel(target)).then(|| Difference {
            rule: &FORM,
            message: format!("Paddle {target} has no CPU kernel of `{kind}` for {dtype}"),
            recipe: expand::for_missing_kernel(op, dtype),
        })
    }

    fn difference(&self, op: &Op) -> Option<Difference> {
        let (kind, target) = (&op.kind, self.target);
        let same_operands = |form: &Signature| form.operands().count() == op.operands.len();
        if Signature::of(kind, target).filter(same_operands).is_none() {
            let message = format!("Paddle {target} does not have the op `{kind}`");
            return Some(Difference { rule: &UNPROVEN_OP, message, recipe: expand::for_missing_op(op) });
        }
        self.missing_kernel(op).or_else(|| self.builder.difference(op, target))
    }

    /// Gives the attributes of an op that stays the types and the spellings that the target reads.
    fn respell(&mut self, op: &Op) -> Result<(), String> {
        let Some(wanted) = Signature::of(&op.kind, self.target) else { return Ok(()) };
        let is_nan = |data: &Data| data.number().is_some_and(|number| number.to_f64().is_nan());
        let differs = Signature::forms(&op.kind).any(|form| !form.attrs().eq(wanted.attrs()));
        if !differs && !op.attrs.iter().any(|(_, data)| data.any(&is_nan)) {
            return Ok(());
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
        self.replacements.extend((!changes.is_empty()).then(|| (op.span.clone(), text)));
        Ok(())
    }
}
