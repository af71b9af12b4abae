//! The one kind of row in which a difference between targets is written down.

use super::{
    access::result,
    meaning::Remedy,
    site::{Route, Site},
    step::{Done, Obstacle, Step, Term, UNTOUCHED, blocked, repaired},
};
use crate::{
    program::Op,
    report::Rule,
    target::{Behaviour, Release, Tool},
};

#[derive(Clone, Copy)]
pub(crate) struct Pattern {
    pub rule: &'static Rule,
    on: On,
    /// Empty for all.
    pub ops: &'static [&'static str],
    /// What a fault does to "the `op` of the target", or what changed about "`op`".
    pub symptom: &'static str,
    strikes: fn(&Site, &Op) -> bool,
    action: Action,
    /// False for a form that it cannot strike, whatever the variables.
    pub(super) suits: fn(&Site, &Op) -> bool,
    /// Whether the form of an op alone decides that it is sound.
    pub(super) is_by_form: bool,
    is_for_main_block: bool,
    /// The folder in `tests/cases` of a model that it strikes.
    #[cfg_attr(not(test), expect(dead_code, reason = "a test runs each proof"))]
    pub proof: &'static str,
}

/// Where a pattern applies.
#[derive(Clone, Copy)]
pub(crate) enum On {
    Every,
    /// Targets that read the form of an earlier release.
    Before(Release),
    /// The same, for a limit under which an earlier producer has exported only what works.
    Limit(Release),
    Tools(&'static [Tool]),
    /// Decides by the route and the type of op.
    Where(fn(Route, &str) -> bool),
}

#[derive(Clone, Copy)]
pub(crate) enum Fix {
    /// Gives the op's main result.
    Formula(fn(&mut Site, &Op) -> Term),
    /// Emits all that stands in for the op, or nothing if the op turns out to be sound.
    Rewrite(fn(&mut Site, &Op) -> Done),
}

#[derive(Clone, Copy)]
enum Action {
    /// Without a fix, the op is refused.
    Fault([Option<Fix>; 2]),
    Change {
        behaviour: Behaviour,
        as_new: Remedy,
        as_old: Remedy,
    },
    /// Serves only if the target has all that it emits. Otherwise the op is left to the patterns that follow.
    StandIn(Fix),
    Check(fn(&mut Site, &Op) -> Step),
}

impl Pattern {
    const fn new(rule: &'static Rule, on: On, ops: &'static [&'static str], action: Action) -> Self {
        Self {
            rule,
            on,
            ops,
            symptom: "",
            strikes: |_, _| true,
            action,
            suits: |_, _| true,
            is_by_form: false,
            is_for_main_block: false,
            proof: "",
        }
    }

    /// A use of an op that the target fails on or gets wrong.
    pub const fn fault(rule: &'static Rule, on: On, ops: &'static [&'static str], symptom: &'static str) -> Self {
        Self { symptom, ..Self::new(rule, on, ops, Action::Fault([None; 2])) }
    }

    /// Ops that compute something else where they have `behaviour`. The remedies give the new result on an old
    /// kernel, and the old one on a new.
    pub const fn change(
        rule: &'static Rule,
        behaviour: Behaviour,
        ops: &'static [&'static str],
        symptom: &'static str,
        [as_new, as_old]: [Remedy; 2],
    ) -> Self {
        Self { symptom, ..Self::new(rule, On::Every, ops, Action::Change { behaviour, as_new, as_old }) }
    }

    /// A way to do without ops that the target lacks.
    pub const fn stand_in(rule: &'static Rule, on: On, ops: &'static [&'static str], fix: Fix) -> Self {
        Self::new(rule, on, ops, Action::StandIn(fix))
    }

    /// A pattern that words its own findings.
    pub const fn check(
        rule: &'static Rule,
        on: On,
        ops: &'static [&'static str],
        step: fn(&mut Site, &Op) -> Step,
    ) -> Self {
        Self::new(rule, on, ops, Action::Check(step))
    }

    pub const fn when(self, strikes: fn(&Site, &Op) -> bool) -> Self {
        Self { strikes, ..self }
    }

    pub const fn formula(self, formula: fn(&mut Site, &Op) -> Term) -> Self {
        self.with_fix(Fix::Formula(formula))
    }

    pub const fn rewrite(self, rewrite: fn(&mut Site, &Op) -> Done) -> Self {
        self.with_fix(Fix::Rewrite(rewrite))
    }

    /// A second fix is tried when the first emits what the target does not take.
    const fn with_fix(self, fix: Fix) -> Self {
        let fixes = match self.action {
            Action::Fault([None, _]) => [Some(fix), None],
            Action::Fault([first, None]) => [first, Some(fix)],
            _ => panic!("only a fault has fixes, and at most two"),
        };
        Self { action: Action::Fault(fixes), ..self }
    }

    pub const fn on_forms(self, suits: fn(&Site, &Op) -> bool) -> Self {
        Self { suits, ..self }
    }

    pub const fn by_form(self) -> Self {
        Self { is_by_form: true, ..self }
    }

    /// For a fault of a pass that does not enter branches and loops.
    pub const fn in_main_block(self) -> Self {
        Self { is_for_main_block: true, ..self }
    }

    pub const fn proof(self, proof: &'static str) -> Self {
        Self { proof, ..self }
    }

    /// Whether it can strike any op of this type on this route.
    pub fn concerns(&self, route: Route, kind: &str) -> bool {
        let (target, release) = (route.target, route.target.release());
        // Most rows are for other targets, and that is sooner seen than whether they list the op.
        let is_for_others = match self.on {
            On::Before(later) | On::Limit(later) => release >= later,
            On::Tools(_) => target.tool().is_none(),
            On::Every | On::Where(_) => false,
        };
        if is_for_others || !self.ops.is_empty() && !self.ops.contains(&kind) {
            return false;
        }
        match (self.on, self.action) {
            (_, Action::Change { behaviour, .. }) => behaviour.is_adopted() || route.crosses(behaviour.since),
            (On::Every, _) => true,
            (On::Before(_) | On::Limit(_), _) => release.has_op(kind),
            (On::Tools(tools), _) => target.tool().is_some_and(|tool| tools.contains(&tool)) && target.runs(kind),
            (On::Where(holds), _) => holds(route, kind),
        }
    }

    /// Whether it is a change on which some tool departs from the release whose form it reads.
    pub fn is_adopted(&self) -> bool {
        matches!(self.action, Action::Change { behaviour, .. } if behaviour.is_adopted())
    }

    /// The behaviour of a change that makes a difference to `op`.
    pub fn behaviour_of(&self, site: &Site, op: &Op) -> Option<Behaviour> {
        let Action::Change { behaviour, .. } = self.action else { return None };
        (self.ops.contains(&op.kind()) && (self.strikes)(site, op)).then_some(behaviour)
    }

    pub(super) fn attempts(&self) -> usize {
        if let Action::Fault([_, Some(_)]) = self.action { 2 } else { 1 }
    }

    pub(super) fn is_stand_in(&self) -> bool {
        matches!(self.action, Action::StandIn(_))
    }

    pub(super) fn run(&self, attempt: usize, site: &mut Site, op: &Op) -> Step {
        let kind = op.kind();
        match (self.on, self.action) {
            _ if self.is_for_main_block && site.block != 0 => UNTOUCHED,
            (On::Limit(lifted), _) if !op.is_stand_in && site.producer.newest < lifted => UNTOUCHED,
            (_, Action::Change { behaviour, as_new, as_old }) => {
                self.carry_over(site, op, behaviour, if site.target.has(behaviour) { as_old } else { as_new })
            }
            _ if !(self.strikes)(site, op) => UNTOUCHED,
            (_, Action::Check(step)) => step(site, op),
            (_, Action::StandIn(fix)) => {
                fix.write(site, op)?;
                repaired(format!("{} has no op `{kind}`", site.target.name()))
            }
            (on, Action::Fault(fixes)) => {
                let (target, written) = (site.target, fixes[attempt].map(|fix| fix.write(site, op)));
                let message = || match on {
                    On::Before(_) | On::Limit(_) => {
                        format!("the `{kind}` of Paddle {} {}", target.release(), self.symptom)
                    }
                    _ => format!("the `{kind}` of {} {}", target.name(), self.symptom),
                };
                match written {
                    Some(Ok(())) if site.emitted.is_empty() => UNTOUCHED,
                    Some(Ok(())) => repaired(message()),
                    Some(Err(why)) => Err(Obstacle { message: format!("{}, and {}", message(), why.message), ..why }),
                    None => blocked(message()),
                }
            }
        }
    }

    fn carry_over(&self, site: &mut Site, op: &Op, behaviour: Behaviour, remedy: Remedy) -> Step {
        let (meant, is_new) = (site.means(op, behaviour), site.target.has(behaviour));
        if meant == Some(is_new) || matches!(remedy, Remedy::Nothing) || !(self.strikes)(site, op) {
            return UNTOUCHED;
        }
        let what = format!("how `{}` {}", op.kind(), self.symptom);
        if meant.is_none() {
            return site.doubt(behaviour.since, &what);
        }
        let mut message = format!("{what} changed in Paddle {}", behaviour.since);
        if let Some(tool) = site.target.tool() {
            message += &format!(", and {tool} has the {} way", if is_new { "later" } else { "earlier" });
        }
        let Remedy::Formula(formula) = remedy else { return blocked(message) };
        match Fix::Formula(formula).write(site, op) {
            Ok(()) => repaired(message),
            Err(why) => Err(Obstacle { message: format!("{message}, and {}", why.message), ..why }),
        }
    }
}

impl Fix {
    fn write(self, site: &mut Site, op: &Op) -> Done {
        let formula = match self {
            Self::Rewrite(rewrite) => return rewrite(site, op),
            Self::Formula(formula) => formula,
        };
        let (term, out) = (formula(site, op)?, result(op)?);
        site.finish(&term, &out);
        let is_written = |name: &[u8]| site.emitted.iter().any(|op| op.writes().any(|written| written == name));
        match op.writes().any(|name| !is_written(name) && site.usage(name).is_read) {
            true => Err("its stand-in gives only the main result".into()),
            false => Ok(()),
        }
    }
}
