//! Walks a program for one rule after another, and splices in what each rule makes of an op.

use std::cell::OnceCell;

use foldhash::HashSet;

use super::{
    census::{Census, Position},
    drift,
    site::{FreshNames, Site},
};
use crate::{
    finding::{Finding, Place, Rule, Severity},
    program::{Name, Op, Program},
    target::{Producer, Release, Target},
};

/// What a rule did with one op.
pub(super) enum Outcome {
    Untouched,
    /// The op gives way to those that the rule emitted.
    Replaced(Severity, String),
}

/// Why an op cannot run on the target.
pub(super) struct Obstacle {
    /// Set when another rule than the running one explains it.
    pub rule: Option<&'static Rule>,
    pub message: String,
}

impl<Text: Into<String>> From<Text> for Obstacle {
    fn from(message: Text) -> Self {
        Self { rule: None, message: message.into() }
    }
}

pub(super) type Step = Result<Outcome, Obstacle>;

pub(super) const UNTOUCHED: Step = Ok(Outcome::Untouched);

/// The target needs this repair.
pub(super) fn repaired(message: impl Into<String>) -> Step {
    Ok(Outcome::Replaced(Severity::Repaired, message.into()))
}

/// A repair that is only a note when the target `copes` without it.
pub(super) fn repaired_unless(copes: bool, message: impl Into<String>) -> Step {
    Ok(Outcome::Replaced(if copes { Severity::Note } else { Severity::Repaired }, message.into()))
}

pub(super) fn blocked(message: impl Into<String>) -> Step {
    Err(message.into().into())
}

/// One program on its way to one target.
pub(super) struct Run<'a> {
    pub program: &'a mut Program,
    pub producer: Producer,
    pub target: Target,
    pub findings: Vec<Finding>,
    pub names: FreshNames,
    /// Taken anew after ops have moved.
    census: Option<Census>,
    drifting: HashSet<Name>,
}

impl<'a> Run<'a> {
    pub fn new(program: &'a mut Program, producer: Producer, target: Target) -> Self {
        let drifting = drift::drifting(program);
        Self { program, producer, target, findings: Vec::new(), names: FreshNames::default(), census: None, drifting }
    }

    /// The Paddle release whose programs the target reads.
    pub fn release(&self) -> Release {
        self.target.release()
    }

    pub fn report(&mut self, rule: &'static Rule, severity: Severity, message: String, place: Option<Place>) {
        self.findings.push(Finding::new(rule, severity, message, place));
    }

    /// Calls `step` on each op of the given types.
    pub fn each_of(&mut self, kinds: &[&str], rule: &'static Rule, step: impl FnMut(&mut Site, &Op) -> Step) {
        self.each_where(|kind| kinds.contains(&kind), rule, step);
    }

    /// Calls `step` on each op whose type is `wanted`.
    pub fn each_where(
        &mut self,
        wanted: impl Fn(&str) -> bool,
        rule: &'static Rule,
        mut step: impl FnMut(&mut Site, &Op) -> Step,
    ) {
        let positions = self.census.get_or_insert_with(|| Census::of(self.program)).positions(wanted);
        if !positions.is_empty() {
            self.visit(&positions, rule, &mut step);
        }
    }

    /// `each` for a step that leaves an op alone or not by its type and attributes only. A network repeats a few such
    /// forms many times, and each is looked at once.
    pub fn each_form(&mut self, rule: &'static Rule, mut step: impl FnMut(&mut Site, &Op) -> Step) {
        let mut untouched = HashSet::default();
        self.each(rule, |site, op| {
            let form = op.form().filter(|_| !op.is_stand_in);
            if form.is_some_and(|form| untouched.contains(&form)) {
                return UNTOUCHED;
            }
            let outcome = step(site, op)?;
            untouched.extend(form.filter(|_| matches!(outcome, Outcome::Untouched)));
            Ok(outcome)
        });
    }

    /// Calls `step` on each op of each block. All calls see the program as it was before the first.
    pub fn each(&mut self, rule: &'static Rule, mut step: impl FnMut(&mut Site, &Op) -> Step) {
        self.visit(&Position::all(self.program).collect::<Vec<_>>(), rule, &mut step);
    }

    fn visit(&mut self, positions: &[Position], rule: &'static Rule, step: &mut dyn FnMut(&mut Site, &Op) -> Step) {
        let flow = OnceCell::new();
        let mut site = Site::new(self.program, self.producer, self.target, &flow, &self.drifting, &mut self.names);
        let mut replacements = vec![Vec::new(); self.program.blocks.len()];
        for position in positions {
            let (block, index) = (position.block as usize, position.index as usize);
            let op = &self.program.blocks[block].ops[index];
            site.block = block;
            match step(&mut site, op) {
                Ok(Outcome::Untouched) => site.discard(),
                Ok(Outcome::Replaced(severity, message)) => {
                    // The rule that added a stand-in has spoken for it.
                    if !op.is_stand_in {
                        self.findings.push(Finding::new(rule, severity, message, place(op)));
                    }
                    replacements[block].push((index, site.keep(op)));
                }
                Err(obstacle) => {
                    site.discard();
                    let cause = if op.is_stand_in { ", and the repair of this op needs it" } else { "" };
                    let (rule, message) = (obstacle.rule.unwrap_or(rule), obstacle.message + cause);
                    self.findings.push(Finding::new(rule, Severity::Blocking, message, place(op)));
                }
            }
        }
        for (block, var) in site.into_declarations() {
            self.program.blocks[block].declare(var);
        }
        for (block, replaced) in replacements.into_iter().enumerate().filter(|(_, replaced)| !replaced.is_empty()) {
            self.splice(block, replaced);
        }
    }

    /// Adds ops to the main block: `opening` after the feeds, and `closing` before the fetches.
    pub fn enclose(&mut self, opening: Vec<Op>, closing: Vec<Op>) {
        self.census = None;
        let ops = &mut self.program.blocks[0].ops;
        ops.splice(..0, opening);
        ops.extend(closing);
        keep_ends_outermost(ops);
    }

    /// Puts each list of ops in the place of the op at its index. The indices ascend.
    fn splice(&mut self, block: usize, replaced: Vec<(usize, Vec<Op>)>) {
        let ops = &mut self.program.blocks[block].ops;
        if replaced
            .iter()
            .all(|(index, replacement)| matches!(&replacement[..], [op] if op.kind() == ops[*index].kind()))
        {
            return replaced.into_iter().for_each(|(index, mut replacement)| ops[index] = replacement.remove(0));
        }
        let mut spliced = Vec::with_capacity(ops.len() + replaced.iter().map(|(_, ops)| ops.len()).sum::<usize>());
        let mut replaced = replaced.into_iter().peekable();
        for (index, op) in ops.drain(..).enumerate() {
            match replaced.next_if(|(at, _)| *at == index) {
                Some((_, replacement)) => spliced.extend(replacement),
                None => spliced.push(op),
            }
        }
        (*ops, self.census) = (spliced, None);
    }
}

/// Loaders expect the feeds first and the fetches last.
fn keep_ends_outermost(ops: &mut [Op]) {
    ops.sort_by_key(|op| (op.kind() != "feed", op.kind() == "fetch"));
}

/// A variable that an earlier rule added would mean nothing to the user.
fn place(op: &Op) -> Option<Place> {
    Place::of(op)
        .map(|place| Place { writes: place.writes.filter(|name| !FreshNames::is_ours(name.as_bytes())), ..place })
}
