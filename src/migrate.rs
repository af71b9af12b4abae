//! A program and a target go in, and a program and findings come out.
//!
//! A check is a migration whose program is thrown away, so the two cannot disagree.

use std::cmp::Reverse;

use crate::{
    edit,
    edits::Edits,
    engine::Route,
    finding::{Finding, Report, Rule, Severity},
    pir::{self, Document},
    program::{Encoding, Program},
    report, rules,
    target::{Producer, Target},
};

/// Choices for a check or a migration.
///
/// ```
/// use progmig::{Options, Rule};
///
/// let custom_ops = Rule::named("unknown-op").ok_or("no such rule")?;
/// let options = Options::default().allow(custom_ops).producer("2.6".parse()?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Options {
    allowed: Vec<&'static Rule>,
    pub(crate) producer: Option<Producer>,
    lacks_onednn: bool,
    pub(crate) edits: Edits,
    pub(crate) wants_json: bool,
}

impl Options {
    /// Accepts what `rule` would block. It is still reported. A rule that is not allowable goes on blocking.
    #[must_use]
    pub fn allow(mut self, rule: &'static Rule) -> Self {
        self.allowed.push(rule);
        self
    }

    /// Says which release exported the model, for a file that leaves it in doubt. One that does not keeps its own.
    #[must_use]
    pub fn producer(mut self, producer: Producer) -> Self {
        self.producer = Some(producer);
        self
    }

    /// Says that the deployment has oneDNN off, so that no op is steered around its faults.
    #[must_use]
    pub fn without_onednn(mut self) -> Self {
        self.lacks_onednn = true;
        self
    }

    /// Fixes shapes, cuts and renames before the model is held against its target.
    #[must_use]
    pub fn edits(mut self, edits: Edits) -> Self {
        self.edits = edits;
        self
    }

    /// Has a ProgramDesc written as JSON, which `jit.load` and `load_inference_model` need from Paddle 3. It is an
    /// error with a target that [reads none](Target::reads_json).
    #[must_use]
    pub fn as_json(mut self) -> Self {
        self.wants_json = true;
        self
    }

    pub(crate) fn route(&self, producer: Producer, target: Target) -> Route {
        Route { producer, target, has_onednn: !self.lacks_onednn, is_json: false }
    }

    pub(crate) fn allows(&self, rule: &Rule) -> bool {
        rule.allowable && self.allowed.contains(&rule)
    }

    /// Applies the allowances to `findings` and puts them in order.
    pub(crate) fn report(&self, mut findings: Vec<Finding>, producer: Producer, target: Target) -> Report {
        for finding in &mut findings {
            if finding.severity == Severity::Blocking && self.allows(finding.rule) {
                finding.severity = Severity::Allowed;
            }
        }
        findings.sort_by_key(|finding| {
            let place = finding.place.as_ref().map(|place| (place.block, place.op_index));
            (Reverse(finding.severity), finding.rule.id, place)
        });
        // The ops that replace one op all stand at its place.
        findings.dedup_by(|later, earlier| {
            let position = |finding: &Finding| finding.place.as_ref().map(|place| (place.block, place.op_index));
            position(later) == position(earlier) && later.rule == earlier.rule && later.message == earlier.message
        });
        Report { target, producer, findings, nearest_target: None, lifted_by: Vec::new(), verification: None }
    }
}

/// Rewrites `program` for the target, and returns what was found. With no repair among that, the file stays as it is.
pub(crate) fn rewrite(mut program: Program, route: Route, is_fixed: bool) -> (Encoding, Vec<Finding>) {
    let release = route.target.release();
    let mut findings = apply_rules(&mut program, route, is_fixed);
    let (spare, more) = rules::training_outputs::complete(&mut program, route);
    findings.extend(more);
    program.stamp(release.stamp(), release.op_versions());
    (Encoding::with_spare_outputs(program, spare), findings)
}

/// A repair reads sizes at run time, since a predictor takes others than the declared ones. Once the user has fixed
/// them, those reads are folded too, and the constants held against the target in their turn.
fn apply_rules(program: &mut Program, route: Route, is_fixed: bool) -> Vec<Finding> {
    let findings = rules::apply(program, route);
    if is_fixed && !findings.iter().any(is_obstacle) && program.ops().any(|op| op.is_stand_in && op.kind() == "shape") {
        let (mut folded, producer) = (program.clone(), Producer::exactly(route.target.release()));
        edit::fold_constants(&mut folded, producer);
        if !rules::apply(&mut folded, Route { producer, ..route }).iter().any(is_obstacle) {
            *program = folded;
        }
    }
    findings
}

fn is_obstacle(finding: &Finding) -> bool {
    finding.severity == Severity::Blocking
}

/// Lowers a JSON program, and rewrites the result for the target.
pub(crate) fn convert(document: &Document, route: Route, is_fixed: bool) -> (Encoding, Vec<Finding>) {
    let (mut program, mut findings) = pir::lower(document);
    // Lowering computes some sizes anew, and leaves some constants in tensors.
    if is_fixed && !findings.iter().any(is_obstacle) {
        edit::fold_constants(&mut program, route.producer);
    }
    let (program, more) = rewrite(program, route, is_fixed);
    findings.extend(more);
    // Values have no names in the file that the user has.
    findings.iter_mut().flat_map(|finding| &mut finding.place).for_each(|place| place.writes = None);
    (program, findings)
}

/// Writes a ProgramDesc as JSON. The rules first give it the target's meaning, and those of JSON then take the result.
pub(crate) fn translate(mut program: Program, route: Route) -> (Option<Vec<u8>>, Vec<Finding>) {
    let mut findings = prepare_for_json(&mut program, route, false);
    let (text, more) = write_json(program, route);
    findings.extend(more.into_iter().chain(text.is_some().then(pir::translated)));
    (text, findings)
}

fn prepare_for_json(program: &mut Program, route: Route, is_fixed: bool) -> Vec<Finding> {
    let mut findings = apply_rules(program, Route { is_json: true, has_onednn: false, ..route }, is_fixed);
    // These tell of how the ProgramDesc is stored.
    findings.retain(|finding| finding.severity != Severity::Note);
    findings
}

fn write_json(program: Program, route: Route) -> (Option<Vec<u8>>, Vec<Finding>) {
    pir::translate(program, Route { producer: Producer::exactly(route.target.release()), ..route })
}

/// Takes JSON to a tool that reads JSON. The tool's rules judge the lowered program, and that is written as JSON again
/// only if the file needs more than the spelling of the tool's release.
pub(crate) fn remap(document: &Document, text: &[u8], route: Route, is_fixed: bool) -> (Option<Vec<u8>>, Vec<Finding>) {
    let judge = |document: &Document, route: Route| {
        let (mut program, mut findings) = pir::lower(document);
        findings.retain(|finding| finding.rule != &pir::FORMAT);
        if is_fixed && !findings.iter().any(is_obstacle) {
            edit::fold_constants(&mut program, route.producer);
        }
        findings.extend(prepare_for_json(&mut program, route, is_fixed));
        (program, findings)
    };
    let is_sound = |findings: &[Finding]| !findings.iter().any(|it| is_repair(it) || is_obstacle(it));
    let (program, mut findings) = judge(document, route);
    let unmapped = pir::unmapped(document, route.target);
    let (respelt, respellings) = pir::retarget(document, text, route);
    // An earlier version of JSON can stand for another meaning.
    let keeps_meaning = |text: &Vec<u8>| {
        let route = Route { producer: Producer::exactly(route.target.release()), ..route };
        pir::read(text).is_ok_and(|document| is_sound(&judge(&document, route).1))
    };
    let is_taken = is_sound(&findings) && unmapped.is_empty() && !respellings.iter().any(is_obstacle);
    let (text, more) = if is_taken && respelt.as_ref().is_none_or(keeps_meaning) {
        (respelt, respellings)
    } else if findings.iter().any(is_obstacle) {
        write_json(program, route)
    } else {
        let causes = if is_sound(&findings) { unmapped.into_iter().chain(respellings).collect() } else { Vec::new() };
        findings.extend(causes.into_iter().map(|it| Finding { severity: Severity::Repaired, ..it }));
        write_json(program, route)
    };
    findings.extend(more);
    findings.iter_mut().flat_map(|finding| &mut finding.place).for_each(|place| place.writes = None);
    (text, findings)
}

pub(crate) fn is_repair(finding: &Finding) -> bool {
    matches!(finding.severity, Severity::Repaired | Severity::Note)
}

impl Rule {
    /// Every rule, by id.
    pub fn all() -> impl Iterator<Item = &'static Self> {
        let mut rules: Vec<_> = rules::all()
            .chain(pir::RULES)
            .chain(rules::files::RULES)
            .chain([&report::VERIFY_FAILED])
            .chain(edit::RULES)
            .chain(pir::TRANSLATION_RULES)
            .collect();
        rules.sort_by_key(|rule| rule.id);
        rules.dedup();
        rules.into_iter()
    }

    /// The rule with this id.
    pub fn named(id: &str) -> Option<&'static Self> {
        Self::all().find(|rule| rule.id == id)
    }
}
