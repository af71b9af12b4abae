//! Inputs and outputs that one side has and the other does not.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, blocked},
    program::Op,
    report::Rule,
    rules::schemas::listed,
};

pub static RULE: Rule = Rule {
    id: "unknown-slot",
    summary: "An op has an input or output that the target would ignore, or lacks an input that it needs",
    explanation: "Paddle ignores an input that it does not know, with no error, and leaves an output that it does not \
        know unwritten. An empty input and an output that nothing reads are harmless.",
    advice: "export the model without the option that adds this input or output",
    allowable: true,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Every, &[], mismatch).on_forms(|site, op| !faults(site, op, |_| true).is_empty())];

fn mismatch(site: &mut Site, op: &Op) -> Step {
    let (kind, release, faults) = (op.kind(), site.release(), faults(site, op, |name| site.usage(name).is_read));
    if faults.is_empty() { UNTOUCHED } else { blocked(format!("the `{kind}` of Paddle {release} {}", listed(&faults))) }
}

fn faults(site: &Site, op: &Op, is_read: impl Fn(&[u8]) -> bool) -> Vec<String> {
    let kind = op.kind();
    let Some(schema) = site.schema(kind).filter(|schema| schema.is_declared) else { return Vec::new() };
    let quoted = |name: &[u8]| format!("`{}`", String::from_utf8_lossy(name));
    let (mut faults, mut required) = (Vec::new(), 0);
    for slot in op.input_slots().filter(|slot| !slot.is_empty()) {
        match schema.input(slot.name) {
            Some(known) => required += usize::from(!known.is_optional),
            None => faults.push(format!("would ignore the input {}", quoted(slot.name))),
        }
    }
    if required < schema.inputs.iter().filter(|slot| !slot.is_optional).count() {
        // Some slots are marked as required and are not, which shows when the producer marks them so too.
        let theirs = site.producer.newest.table().schema(kind);
        let is_new =
            |name: &str| theirs.is_some_and(|it| it.input(name.as_bytes()).is_none_or(|slot| slot.is_optional));
        let absent = schema.inputs.iter().filter(|slot| !slot.is_optional && op.input(slot.name).is_none());
        faults.extend(absent.filter(|slot| is_new(slot.name)).map(|slot| format!("needs the input `{}`", slot.name)));
    }
    for slot in op.output_slots().filter(|slot| schema.output(slot.name).is_none()) {
        if slot.arguments().any(&is_read) {
            faults.push(format!("does not write the output {}", quoted(slot.name)));
        }
    }
    faults
}
