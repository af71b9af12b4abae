//! Holds the edits against a program of either format, and makes them in their order.

use std::collections::HashSet;

use super::{
    desc::Desc,
    json::Json,
    rules::{CUT, RENAME, SHAPE},
};
use crate::{
    edits::Edits,
    finding::{Finding, Rule, Severity},
    pir::{Document, Editor},
    program::Program,
    target::Producer,
};

/// The error says what does not fit the model.
pub(super) type Edited<T = ()> = Result<T, String>;
pub(super) type Shapes = [(String, Vec<i64>)];

/// What a name stands for in a program.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Named {
    Nothing,
    Weight,
    NoTensor,
    /// A tensor of a branch or a loop.
    Inner,
    Tensor {
        is_overwritten: bool,
    },
}

/// The steps that each format takes in its own way. Their arguments have been checked.
pub(super) trait Editable {
    /// Each with its declared sizes.
    fn inputs(&self) -> Vec<(String, Vec<i64>)>;
    fn outputs(&self) -> Vec<String>;
    fn op_count(&self) -> usize;
    fn named(&self, names: &[String]) -> Vec<Named>;
    fn stop_at(&mut self, tensors: &[String]);
    fn start_at(&mut self, tensors: &[String]);
    fn drop_unread_inputs(&mut self);
    /// The error names the op that cannot take the sizes.
    fn fix(&mut self, shapes: &Shapes) -> Edited;
    fn rename(&mut self, renames: &[(String, String)]);
}

pub(crate) fn edit_desc(program: &mut Program, edits: &Edits, producer: Producer) -> Edited<Vec<Finding>> {
    program.require_blocks_run_once()?;
    edit(&mut Desc { program, producer }, edits)
}

/// Also gives the new text, and the document that it holds. Its ops keep their places in the old one.
pub(crate) fn edit_json(
    document: &Document,
    text: &[u8],
    edits: &Edits,
    producer: Producer,
) -> Edited<(Vec<u8>, Document, Vec<Finding>)> {
    let mut json = Json { editor: Editor::new(document, text), producer };
    let findings = edit(&mut json, edits)?;
    json.editor.finish().map(|(text, document)| (text, document, findings))
}

/// Sizes go in after the tail is cut off, which need not take them, and before the head is, which carries them on.
fn edit(program: &mut impl Editable, edits: &Edits) -> Edited<Vec<Finding>> {
    let (inputs, mut findings) = (names(&program.inputs()), Vec::new());
    let mut report =
        |rule: &'static Rule, message| findings.push(Finding::new(rule, Severity::Repaired, message, None));
    require_cuttable(program, &edits.stop_at, false)?;
    require_cuttable(program, &edits.start_at, true)?;
    let starts = Vec::from_iter(edits.start_at.iter().filter(|name| !inputs.contains(name)).cloned());
    let shapes = by_old_names(edits, &[&inputs[..], &starts].concat())?;
    let (late, early): (Vec<_>, Vec<_>) = shapes.into_iter().partition(|(name, _)| starts.contains(name));

    if !edits.stop_at.is_empty() {
        let before = program.op_count();
        program.stop_at(&edits.stop_at);
        report(&CUT, format!("the program stops at {}{}", listed(&edits.stop_at), saving(before, program)));
    }
    let mut fixed = Vec::from_iter(fix(program, &early)?);
    if !starts.is_empty() {
        let (before, is_gone) = (program.op_count(), |(_, named): &(_, Named)| *named == Named::Nothing);
        if let Some((name, _)) = starts.iter().zip(program.named(&starts)).find(is_gone) {
            return Err(is_unread(name));
        }
        program.start_at(&starts);
        report(&CUT, format!("the program starts at {}{}", listed(&starts), saving(before, program)));
    }
    if !edits.stop_at.is_empty() || !edits.start_at.is_empty() {
        program.drop_unread_inputs();
        let left = names(&program.inputs());
        if let Some(name) = starts.iter().find(|name| !left.contains(name)) {
            return Err(is_unread(name));
        }
        for name in &inputs {
            match left.contains(name) {
                false => report(&CUT, format!("`{name}` is no longer an input, since no output depends on it")),
                true if starts.is_empty() || edits.start_at.contains(name) => {}
                true => report(&CUT, format!("`{name}` stays an input, since an output still depends on it")),
            }
        }
    }
    fixed.extend(fix(program, &late)?);
    fixed.into_iter().for_each(|message| report(&SHAPE, message));
    if !edits.renames.is_empty() {
        require_renamable(program, &edits.renames)?;
        program.rename(&edits.renames);
        edits.renames.iter().for_each(|(old, new)| report(&RENAME, format!("`{old}` becomes `{new}`")));
    }
    Ok(findings)
}

fn names(inputs: &Shapes) -> Vec<String> {
    inputs.iter().map(|(name, _)| name.clone()).collect()
}

fn listed(names: &[String]) -> String {
    Vec::from_iter(names.iter().map(|name| format!("`{name}`"))).join(", ")
}

fn saving(before: usize, program: &impl Editable) -> String {
    match program.op_count() {
        after if after < before => format!(", which leaves {after} of {before} ops"),
        _ => String::new(),
    }
}

fn is_unread(name: &str) -> String {
    format!("cannot start at `{name}`: no output depends on it")
}

fn repeated<'a>(mut names: impl Iterator<Item = &'a String>) -> Option<&'a String> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(*name))
}

fn require_cuttable(program: &impl Editable, tensors: &[String], is_start: bool) -> Edited {
    if tensors.is_empty() {
        return Ok(());
    }
    let verb = if is_start { "start" } else { "stop" };
    if let Some(name) = repeated(tensors.iter()) {
        return Err(format!("cannot {verb} at `{name}` twice"));
    }
    for (name, named) in tensors.iter().zip(program.named(tensors)) {
        let why = match named {
            Named::Nothing => "the program computes no tensor of that name; `progmig inspect --ops` lists them",
            Named::Weight => "it is a weight",
            Named::NoTensor => "it is not a single tensor",
            Named::Inner => "it lies inside a branch or a loop",
            Named::Tensor { is_overwritten: true } if is_start => "several ops write it, so it is not one value",
            Named::Tensor { .. } => continue,
        };
        return Err(format!("cannot {verb} at `{name}`: {why}"));
    }
    Ok(())
}

fn by_old_names(edits: &Edits, inputs: &[String]) -> Edited<Vec<(String, Vec<i64>)>> {
    let shape = |(name, sizes): &(String, Vec<i64>)| {
        let renamed = edits.renames.iter().filter(|(_, new)| new == name).map(|(old, _)| old);
        match [name].into_iter().chain(renamed).find(|old| inputs.contains(old)) {
            Some(old) => Ok((old.clone(), sizes.clone())),
            None if inputs.is_empty() => Err(format!("`{name}` is no input; the program has none")),
            None => Err(format!("`{name}` is no input; the inputs are {}", listed(inputs))),
        }
    };
    let shapes = edits.shapes.iter().map(shape).collect::<Edited<Vec<_>>>()?;
    match repeated(shapes.iter().map(|(name, _)| name)) {
        Some(name) => Err(format!("input `{name}` is given two shapes")),
        None => Ok(shapes),
    }
}

/// Returns what to report.
fn fix(program: &mut impl Editable, asked: &Shapes) -> Edited<Option<String>> {
    if asked.is_empty() {
        return Ok(None);
    }
    let (inputs, before) = (program.inputs(), program.op_count());
    let shape = |(name, sizes): &(String, Vec<i64>)| {
        let declared = inputs.iter().find(|(input, _)| input == name).map_or(&[][..], |(_, sizes)| sizes);
        let fault = |why: &str| format!("input `{name}` is {declared:?} and cannot be {sizes:?}: {why}");
        Ok((name.clone(), narrowed(declared, sizes).map_err(fault)?))
    };
    let shapes = asked.iter().map(shape).collect::<Edited<Vec<_>>>()?;
    let given = Vec::from_iter(shapes.iter().map(|(name, sizes)| format!("`{name}` {sizes:?}"))).join(", ");
    program.fix(&shapes).map_err(|why| format!("the network cannot take {given}: {why}"))?;
    Ok(Some(format!("the sizes are fixed at {given}{}", saving(before, program))))
}

fn narrowed(declared: &[i64], asked: &[i64]) -> Result<Vec<i64>, &'static str> {
    if declared.len() != asked.len() {
        return Err("the number of axes differs");
    }
    let size = |(&declared, &asked): (&i64, &i64)| match asked {
        _ if asked == -1 || asked == declared => Ok(declared.max(-1)),
        _ if !(1..=i32::MAX.into()).contains(&asked) => Err("a size is from 1 to 2147483647, or -1 to leave it"),
        _ if declared >= 0 => Err("the exporter has built its fixed sizes into the ops, so export the model again"),
        _ => Ok(asked),
    };
    declared.iter().zip(asked).map(size).collect()
}

fn require_renamable(program: &impl Editable, renames: &[(String, String)]) -> Edited {
    let (inputs, outputs) = (names(&program.inputs()), program.outputs());
    let (olds, news): (Vec<_>, Vec<_>) = renames.iter().cloned().unzip();
    if let Some(old) = repeated(olds.iter()) {
        return Err(format!("`{old}` is renamed twice"));
    }
    if let Some(new) = repeated(news.iter()) {
        return Err(format!("two tensors cannot both be called `{new}`"));
    }
    for ((old, new), named) in renames.iter().zip(program.named(&news)) {
        let is_end = |name| inputs.contains(name) || outputs.contains(name);
        let why = match &**new {
            _ if !is_end(old) => {
                format!("the inputs are {}, and the outputs are {}", listed(&inputs), listed(&outputs))
            }
            _ if old == new => continue,
            "" => "a name cannot be empty".to_owned(),
            "feed" | "fetch" | "@EMPTY@" => "Paddle keeps that name for itself".to_owned(),
            _ if named == Named::Weight => "a weight has that name".to_owned(),
            _ if is_end(new) && !olds.contains(new) => "another input or output has that name".to_owned(),
            _ => continue,
        };
        return Err(format!("cannot rename `{old}` to `{new}`: {why}"));
    }
    Ok(())
}
