//! The walk that makes every op of a program legal on its target.

use std::{ops::Range, rc::Rc};

use foldhash::HashMap;

use super::{
    pattern::Pattern,
    phase::Phase,
    site::Site,
    step::{Obstacle, Outcome},
};
use crate::{
    graph::{Patch, Replacement},
    program::{Name, Op},
    report::{Finding, Place, Rule, Severity},
};

/// Positions among the patterns.
type Plan = Rc<[usize]>;

pub(crate) struct Legalizer<'a> {
    pub site: Site<'a>,
    /// In the order of their phases.
    patterns: &'a [(Phase, Pattern)],
    by_kind: HashMap<Box<str>, Plan>,
    /// By the number of the form, and whether the op is a stand-in.
    by_form: Vec<[Option<Plan>; 2]>,
    /// Whether those plans were made since the graph `is_redeclared`, after which no form is plain.
    is_replanned: bool,
    findings: Vec<Noted>,
    /// The op of the file at which findings point.
    subject: Option<&'a Op>,
    /// The fixes whose output is being held against the target: the pattern, which of its fixes, and the type of op.
    open: Vec<(usize, usize, Box<str>)>,
    added: Vec<(Destination, Range<usize>)>,
    twins: HashMap<Name, Name>,
}

struct Noted {
    finding: Finding,
    phase: Phase,
}

enum Destination {
    InPlaceOf { block: usize, index: usize },
    Opening,
    Closing,
}

enum Attempt {
    Needless,
    Legal,
    /// It was written, and something in it is blocked: in this phase at the latest.
    Flawed(Phase),
    Failed(Obstacle),
}

impl<'a> Legalizer<'a> {
    pub fn new(site: Site<'a>, patterns: &'a [(Phase, Pattern)]) -> Self {
        let (by_kind, by_form, findings, open, added, twins) = Default::default();
        Self { site, patterns, by_kind, by_form, is_replanned: false, findings, subject: None, open, added, twins }
    }

    pub fn report(&mut self, rule: &'static Rule, severity: Severity, message: String, at: Option<&Op>) {
        let finding = Finding::new(rule, severity, message, at.and_then(Place::of));
        self.findings.push(Noted { finding, phase: Phase::Admit });
    }

    /// Takes every op of the program through all phases.
    pub fn walk(&mut self) {
        for (block, ops) in self.site.program.blocks.iter().map(|block| &block.ops).enumerate() {
            self.site.block = block;
            for (index, op) in ops.iter().enumerate() {
                self.subject = Some(op);
                let start = self.site.graph.mark().ops;
                if self.replace(op, 0, false) {
                    self.added.push((Destination::InPlaceOf { block, index }, start..self.site.graph.mark().ops));
                }
            }
        }
        self.site.block = 0;
        self.site.enter(Phase::Tools, true);
    }

    /// Adds an op after the feeds, on behalf of `subject`.
    pub fn open_with(&mut self, op: Op, subject: Option<&'a Op>) {
        self.insert(Destination::Opening, op, subject);
    }

    /// Adds an op before the fetches, on behalf of `subject`.
    pub fn close_with(&mut self, op: Op, subject: Option<&'a Op>) {
        self.insert(Destination::Closing, op, subject);
    }

    fn insert(&mut self, destination: Destination, op: Op, subject: Option<&'a Op>) {
        let start = self.site.graph.mark().ops;
        self.subject = subject;
        self.settle(op.standing_in_for(subject.and_then(|it| it.origin.clone())), 0, true);
        self.added.push((destination, start..self.site.graph.mark().ops));
    }

    /// The variables that only the ops at the two ends keep, each with the one that takes its place between them.
    pub fn twins(&mut self) -> &mut HashMap<Name, Name> {
        &mut self.twins
    }

    pub fn finish(self) -> (Patch, Vec<Finding>) {
        let (ops, declarations) = self.site.graph.into_additions();
        let (mut patch, mut ops) = (Patch { declarations, twins: self.twins, ..Patch::default() }, ops.into_iter());
        for (destination, range) in self.added {
            let ops = ops.by_ref().take(range.len());
            match destination {
                Destination::InPlaceOf { block, index } => {
                    patch.replacements.push(Replacement { block, index, ops: ops.collect() });
                }
                Destination::Opening => patch.opening.extend(ops),
                Destination::Closing => patch.closing.extend(ops),
            }
        }
        (patch, self.findings.into_iter().map(|noted| noted.finding).collect())
    }

    /// The patterns that can strike `op`. A network repeats a few forms many times, and each is looked at once.
    fn plan(&mut self, op: &Op) -> Plan {
        if self.site.graph.is_redeclared && !std::mem::replace(&mut self.is_replanned, true) {
            self.by_form.clear();
        }
        let known = op.form().and_then(|form| self.by_form.get(form.number())?[usize::from(op.is_stand_in)].clone());
        known.unwrap_or_else(|| self.new_plan(op))
    }

    #[inline(never)]
    fn new_plan(&mut self, op: &Op) -> Plan {
        let (patterns, route, kind) = (self.patterns, self.site.route(), op.kind());
        let plan = self.by_kind.get(kind).cloned().unwrap_or_else(|| {
            let plan: Plan = (0..patterns.len()).filter(|at| patterns[*at].1.concerns(route, kind)).collect();
            self.by_kind.insert(kind.into(), plan.clone());
            plan
        });
        let Some(form) = op.form() else { return plan };
        let is_sound = |site: &mut Site, pattern: &Pattern| {
            let (mark, step) = (site.graph.mark(), pattern.run(0, site, op));
            site.roll_back(mark);
            matches!(step, Ok(Outcome::Untouched))
        };
        let left = plan.iter().filter(|at| {
            let pattern = &patterns[**at].1;
            (pattern.suits)(&self.site, op) && !(pattern.is_by_form && is_sound(&mut self.site, pattern))
        });
        let plan: Plan = left.copied().collect();
        self.by_form.resize(self.by_form.len().max(form.number() + 1), [None, None]);
        self.by_form[form.number()][usize::from(op.is_stand_in)] = Some(plan.clone());
        plan
    }

    /// Adds `op`, or what takes its place.
    fn settle(&mut self, op: Op, first: usize, is_ranked: bool) {
        if !self.replace(&op, first, is_ranked) {
            self.site.graph.add(op);
        }
    }

    /// Holds `op` against the patterns from `first` on. True when other ops were added in its place.
    fn replace(&mut self, op: &Op, first: usize, is_ranked: bool) -> bool {
        let mut excuse = None;
        for &index in self.plan(op).iter().filter(|index| **index >= first) {
            let (phase, pattern) = &self.patterns[index];
            if *phase <= Phase::Meaning && op.is_stand_in || *phase == Phase::Ranks && is_ranked {
                continue;
            }
            match self.first_legal_fix(index, op, is_ranked || *phase > Phase::Ranks) {
                Ok(true) => return true,
                Ok(false) => {}
                Err(obstacle) if pattern.is_stand_in() => excuse = excuse.or(Some(obstacle.message)),
                Err(Obstacle { rule, mut message }) => {
                    if let Some(excuse) = excuse.take_if(|_| *phase == Phase::Verify) {
                        message += &format!(", and {excuse}");
                    } else if op.is_stand_in {
                        message += ", and the repair of this op needs it";
                    }
                    self.note(*phase, rule.unwrap_or(pattern.rule), Severity::Blocking, message);
                }
            }
        }
        false
    }

    /// When every fix is flawed the first is kept, so that its obstacles are named and can be allowed.
    fn first_legal_fix(&mut self, index: usize, op: &Op, is_ranked: bool) -> Result<bool, Obstacle> {
        let (pattern, mark, noted) = (&self.patterns[index].1, self.site.graph.mark(), self.findings.len());
        let (mut flawed, mut failure) = (None, None);
        for attempt in 0..pattern.attempts() {
            match self.attempt(index, attempt, op, is_ranked) {
                Attempt::Needless => {}
                Attempt::Legal => return Ok(true),
                Attempt::Flawed(Phase::Verify) if pattern.is_stand_in() => {
                    failure = Some("the target lacks an op of its stand-in too".into());
                }
                Attempt::Flawed(_) if pattern.attempts() == 1 => return Ok(true),
                Attempt::Flawed(_) => flawed = flawed.or(Some(attempt)),
                Attempt::Failed(obstacle) => failure = failure.or(Some(obstacle)),
            }
            self.site.roll_back(mark);
            self.findings.truncate(noted);
        }
        match (flawed, failure) {
            (Some(attempt), _) => Ok(matches!(self.attempt(index, attempt, op, is_ranked), Attempt::Flawed(_))),
            (None, Some(obstacle)) => Err(obstacle),
            (None, None) => Ok(false),
        }
    }

    fn attempt(&mut self, index: usize, attempt: usize, op: &Op, is_ranked: bool) -> Attempt {
        let (phase, pattern) = &self.patterns[index];
        self.site.enter(*phase, is_ranked);
        let step = pattern.run(attempt, &mut self.site, op);
        #[cfg(test)]
        if !matches!(step, Ok(Outcome::Untouched)) {
            super::struck::record(pattern, self.site.target, step.is_ok());
        }
        let said = match step {
            Ok(Outcome::Untouched) => return Attempt::Needless,
            Ok(Outcome::Replaced(said)) => said,
            Err(obstacle) => return Attempt::Failed(obstacle),
        };
        // This is what ends the recursion.
        let key = (index, attempt, op.kind().into());
        if self.open.contains(&key) {
            let symptom = said.map_or(String::new(), |(_, message)| message + ", and ");
            return Attempt::Failed(format!("{symptom}its repair leads back to it").into());
        }
        // The pattern that added a stand-in has spoken for it.
        if let Some((severity, message)) = said.filter(|_| !op.is_stand_in) {
            self.note(*phase, pattern.rule, severity, message);
        }
        let next = match phase {
            Phase::Legalize | Phase::Ranks | Phase::Tools => self.patterns.partition_point(|it| it.0 < Phase::Legalize),
            _ => index + 1,
        };
        let noted = self.findings.len();
        self.open.push(key);
        for emitted in std::mem::take(&mut self.site.emitted) {
            let emitted = if emitted.origin.is_some() { emitted } else { emitted.standing_in_for(op.origin.clone()) };
            self.settle(emitted, next, is_ranked || *phase >= Phase::Ranks);
        }
        self.open.pop();
        let obstacles = self.findings[noted..].iter().filter(|it| it.finding.severity == Severity::Blocking);
        obstacles.map(|it| it.phase).max().map_or(Attempt::Legal, Attempt::Flawed)
    }

    fn note(&mut self, phase: Phase, rule: &'static Rule, severity: Severity, message: String) {
        let finding = Finding::new(rule, severity, message, self.subject.and_then(Place::of));
        self.findings.push(Noted { finding, phase });
    }
}
