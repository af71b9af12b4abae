//! Replaces a loop that is sure to run once, or never, by its body. Detectors loop over the batch, and NPUs take a
//! batch of one and no loop.

use foldhash::{HashMap, HashSet};

use super::{
    arrays, branches,
    known::Known,
    names::{self, FreeNames},
};
use crate::{
    graph::Facts,
    program::{Name, Program, Scalar, Var, VarKind},
    target::Producer,
};

/// Says whether there was such a loop in the main block. The facts do not hold for the program that is left.
pub(super) fn settle(program: &mut Program, facts: &Facts, producer: Producer) -> bool {
    if program.blocks.len() == 1 || program.ops().any(|op| op.kind() == "while_grad") {
        return false;
    }
    let decisions = decide(program, facts, producer);
    if decisions.is_empty() {
        return false;
    }
    branches::follow(program, decisions);
    arrays::resolve(program, producer);
    write_once(program);
    true
}

/// Whether the body runs, for each loop that does not come round.
fn decide(program: &Program, facts: &Facts, producer: Producer) -> HashMap<usize, bool> {
    let (mut known, mut decisions) = (Known::new(program, facts, producer), HashMap::default());
    for op in &program.blocks[0].ops {
        let goes_on = |known: &Known| known.number(0, op, "Condition").map(Scalar::to_bool);
        match program.block_run_by(0, op).filter(|_| op.kind() == "while").zip(goes_on(&known)) {
            Some((body, false)) => _ = decisions.insert(body, false),
            Some((body, true)) => {
                program.blocks[body].ops.iter().for_each(|inner| known.follow(body, inner));
                match goes_on(&known) {
                    Some(false) => _ = decisions.insert(body, true),
                    _ => known.forget(body),
                }
            }
            None => known.follow(0, op),
        }
    }
    decisions
}

/// Gives each value of what were the variables of a loop a name of its own, so that each has facts of its own. The
/// last keeps the old name.
fn write_once(program: &mut Program) {
    let inner = program.blocks[1..].iter().flat_map(|block| &block.ops);
    let in_blocks = inner.flat_map(|op| op.operand_names().chain(op.writes().map(Name::from)));
    // The kernel of `index_put` needs to work in place.
    let ends = program.blocks[0].ops.iter().filter(|op| matches!(op.kind(), "feed" | "index_put"));
    let kept = HashSet::from_iter(in_blocks.chain(ends.flat_map(|op| op.writes().map(Name::from))));
    let (mut left, mut free) = (names::write_counts(program), FreeNames::of(program));
    let is_plain = |var: &Var| var.kind() == VarKind::TENSOR && !var.is_persistable() && !kept.contains(var.name());
    left.retain(|name, count| *count > 1 && program.var(0, name).is_some_and(is_plain));
    let (mut current, mut ops) = (HashMap::<Name, Name>::default(), std::mem::take(&mut program.blocks[0].ops));
    for op in &mut ops {
        let slots = op.output_slots().filter(|slot| slot.arguments().any(|name| left.contains_key(name)));
        let slots = Vec::from_iter(slots.map(|slot| String::from_utf8_lossy(slot.name).into_owned()));
        let mut renamed = op.clone().renamed(|name| current.get(name));
        for slot in &slots {
            let version = |name: Name| {
                let Some((count, var)) = left.get_mut(&name).zip(program.var(0, &name).cloned()) else { return name };
                *count = count.saturating_sub(1);
                let own = if *count == 0 { name.clone() } else { free.like(&name) };
                program.blocks[0].declare(var.named(own.clone()));
                current.insert(name, own.clone());
                own
            };
            renamed = renamed.with_outputs(slot, Vec::from_iter(op.outputs(slot).into_iter().map(version)));
        }
        *op = renamed;
    }
    program.blocks[0].ops = ops;
}
