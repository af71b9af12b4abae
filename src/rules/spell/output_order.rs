//! The order in which the `jit.load` of Paddle 2 returns the outputs.
//!
//! An exporter ends each output but a bool one with a `scale` by 1, under a name of its own kind. `jit.load` returns
//! what those ops read and what the other `fetch` ops read, in the order in which they all stand.

use foldhash::{HashMap, HashSet};

use super::jit_load::{RULE, takes_a_desc};
use crate::{
    engine::{Route, is_scaled},
    program::{Name, Op, Program},
    report::{Finding, Place, Severity},
};

/// The output that `jit.load` returns on account of this op.
fn returned(op: &Op) -> Option<Name> {
    match op.kind() {
        "scale" => op.output("Out").filter(is_scaled),
        "fetch" => op.input("X").filter(|name| !is_scaled(name)),
        _ => None,
    }
}

/// The first op that makes `jit.load` return an output out of turn.
fn out_of_turn(program: &Program, route: Route) -> Option<&Op> {
    let outputs = Some(program).filter(|_| takes_a_desc(route))?.fetches();
    if outputs.len() < 2 || !outputs.iter().any(is_scaled) {
        return None;
    }
    let (turns, mut latest) = (turns(outputs), 0);
    let mut exits = program.blocks[0].ops.iter().filter_map(|op| Some((op, *turns.get(&returned(op)?)?)));
    exits.find(|(_, turn)| *turn < std::mem::replace(&mut latest, *turn)).map(|(op, _)| op)
}

fn turns(outputs: Vec<Name>) -> HashMap<Name, usize> {
    outputs.into_iter().zip(1..).collect()
}

pub fn judge(program: &Program, route: Route) -> Option<Finding> {
    let place = Place::of(out_of_turn(program, route).filter(|_| can_move_exits(program))?);
    let message = "`jit.load` would return the outputs in another order".to_owned();
    Some(Finding::new(&RULE, Severity::Repaired, message, place))
}

/// Moves the `scale` of each output to just before its `fetch`.
pub fn restore(program: &mut Program, route: Route) {
    if out_of_turn(program, route).is_none() || !can_move_exits(program) {
        return;
    }
    let outputs = program.fetches();
    let is_mixed = outputs.iter().skip_while(|name| is_scaled(name)).any(is_scaled);
    let turns = turns(outputs);
    program.blocks[0].ops.sort_by_cached_key(|op| {
        let is_fetch = op.kind() == "fetch";
        let output = if is_fetch { op.input("X") } else { returned(op) };
        (is_fetch && !is_mixed, output.and_then(|name| turns.get(&name).copied()).unwrap_or(0), is_fetch)
    });
}

/// Whether no later op reads the result of such a `scale`, or overwrites its operand.
fn can_move_exits(program: &Program) -> bool {
    let (mut read, mut written) = (HashSet::default(), HashSet::default());
    for op in program.blocks[0].ops.iter().rev().filter(|op| op.kind() != "fetch") {
        let is_pinned = || op.writes().any(|it| read.contains(it)) || op.reads().any(|it| written.contains(it));
        if returned(op).is_some() && is_pinned() {
            return false;
        }
        read.extend(op.reads());
        written.extend(op.writes());
    }
    true
}
