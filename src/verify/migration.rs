//! Holds each program of a migration against its original, and blocks those that do not agree.

use std::path::Path;

use super::{
    case,
    error::Error,
    inputs::RandomInputs,
    pair::{Derivation, Pair},
    runnable::{Feeds, Runnable},
    trial::{Input, Trial, Verification},
    verifier::{Bench, Verifier},
};
use crate::{
    bundle::{BundleMigration, Member},
    edits::Edits,
    finding::{Finding, Severity},
    migrate::Options,
    model::{Migration, Model},
    report::VERIFY_FAILED,
    weights::{self, Weights, catalog::Catalog, paddle::declared::Declared},
};

/// What a migration is verified on. An input that was renamed goes by its old name or its new one.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Inputs<'a> {
    /// Two sets, which differ in their values and in the sizes that are left free.
    Random(&'a RandomInputs),
    /// This one set.
    Given(&'a Weights),
}

/// The inputs of a migrated program, each with its name in the original.
struct Renames(Vec<(String, Declared)>);

impl Renames {
    fn of(migrated: &Model, edits: &Edits) -> Self {
        let old = |new: &String| edits.renames.iter().find(|(_, it)| it == new).map_or(new, |(old, _)| old).clone();
        Self(migrated.inputs().into_iter().map(|input| (old(&input.name), input)).collect())
    }

    /// The old name, given either. The old names win where the two have been swapped.
    fn old(&self, name: &str) -> String {
        let is_old = self.0.iter().any(|(old, _)| old == name);
        self.0.iter().find(|(_, input)| !is_old && input.name == name).map_or(name, |(old, _)| old).to_owned()
    }

    /// `input` of the original, with the sizes that the migration has fixed.
    fn narrowed(&self, input: Declared) -> Declared {
        let own = self.0.iter().find(|(old, it)| *old == input.name && it.dims.len() == input.dims.len());
        let Some((_, own)) = own else { return input };
        Declared { dims: input.dims.iter().zip(&own.dims).map(|(old, new)| *old.max(new)).collect(), ..input }
    }

    fn feeds(&self, original: &Feeds, tested: &Runnable) -> Result<Feeds, weights::Error> {
        let array = |old: &String| original.iter().find(|(name, _)| name == old).map(|(_, array)| array.clone());
        let arrays = self.0.iter().filter_map(|(old, input)| Some((input.name.clone(), array(old)?)));
        tested.feeds(&Weights::new("the inputs", Catalog::of(arrays)))
    }
}

impl Verifier {
    /// Runs each program that `migration` has an output for, on its target, and its original on the reference.
    ///
    /// One that does not agree is blocked by the rule `verify-failed`, so that `migration` then writes nothing. The
    /// original gets the migration's cuts and keeps its dynamic sizes, so what fixed sizes fold is verified too.
    pub fn migration(&self, migration: &mut BundleMigration, inputs: Inputs) -> Result<Vec<Verification>, Error> {
        self.case_folder.as_deref().map_or(Ok(()), case::require_room)?;
        let options = migration.options.clone();
        let is_whole = migration.programs().count() == migration.migrated().count();
        let programs = Vec::from_iter(migration.migrated());
        if let (Inputs::Random(recipe), true) = (inputs, is_whole) {
            require_known(recipe, &programs, &options.edits)?;
        }
        let (mut verifications, is_alone) = (Vec::new(), programs.len() == 1);
        for (number, (member, migration)) in (1..).zip(programs) {
            let folder =
                self.case_folder.as_ref().map(|it| if is_alone { it.clone() } else { it.join(format!("{number}")) });
            let trials = self.trials(member, migration, &options, inputs, folder.as_deref())?;
            let verification = Verification::new(member.path(), trials);
            migration.add_evidence(serde_json::json!(verification), obstacle(&verification));
            verifications.push(verification);
        }
        Ok(verifications)
    }

    fn trials(
        &self,
        member: Member,
        migration: &Migration,
        options: &Options,
        inputs: Inputs,
        case_folder: Option<&Path>,
    ) -> Result<Vec<Trial>, Error> {
        let (report, edits) = (migration.report(), &options.edits);
        let cuts = Edits { start_at: edits.start_at.clone(), stop_at: edits.stop_at.clone(), ..Edits::default() };
        let (original, migrated) = (member.read()?.edit(&cuts)?, output_of(migration)?);
        let renames = Renames::of(&migrated, edits);
        let declared = Vec::from_iter(original.inputs().into_iter().map(|input| renames.narrowed(input)));
        let fixed = declared.iter().filter(|_| !edits.shapes.is_empty()).map(|it| (it.name.clone(), it.dims.clone()));
        let options = options.clone().edits(Edits { shapes: fixed.collect(), ..Edits::default() });
        let sets = match inputs {
            Inputs::Random(recipe) => (recipe.renamed(|name| renames.old(name)).generate_two(&original, declared))
                .map_err(|cause| weights::Error::new(&member.path(), None, cause))?,
            Inputs::Given(given) => vec![given.renamed(|name| renames.old(name))],
        };

        let runtime = self.tested.clone().on(report.target);
        let runtime =
            if options.route(report.producer, report.target).has_onednn { runtime } else { runtime.without_onednn() };
        let derivation = Derivation { target: report.target, options, findings: report.findings.clone() };
        let files = Runnable::open(member.path())?;
        let (reference, tested) = (files.with_program(original), files.with_program(migrated));
        let bench = self.bench(Pair { reference, tested, migration: Some(derivation) }, runtime, case_folder)?;
        self.run_sets(&bench, &sets, &renames, matches!(inputs, Inputs::Random(_)))
    }

    fn run_sets(
        &self,
        bench: &Bench,
        sets: &[Weights],
        renames: &Renames,
        is_random: bool,
    ) -> Result<Vec<Trial>, Error> {
        let Pair { reference, tested, .. } = &bench.pair;
        let for_reference = sets.iter().map(|set| reference.feeds(set)).collect::<Result<Vec<_>, _>>()?;
        let for_tested = for_reference.iter().map(|it| renames.feeds(it, tested)).collect::<Result<Vec<_>, _>>()?;
        self.tell_running(reference, "the reference");
        let mut expected = Vec::new();
        for (run, feeds) in bench.reference.run_each(reference, &for_reference)?.into_iter().zip(&for_reference) {
            expected.push(run.map_err(|failure| {
                let (fed, advice) =
                    (Input::listed(&Input::all(feeds)), bench.reference.advice(reference, failure.engine));
                let help = match failure.step() {
                    "while running" if is_random => {
                        "give inputs that it takes with --test-shape, --range or --inputs".into()
                    }
                    "while running" => "give inputs that it takes".into(),
                    _ => format!("it needs the release that exported it, so {advice}"),
                };
                Error::NoReference(format!(
                    "the original fails on {}, with {fed}, {}; {help}",
                    failure.runtime, failure.cause
                ))
            })?);
        }
        self.tell_running(tested, "it will be deployed");
        let mut trials = Vec::<Trial>::new();
        for (set, run) in bench.tested.run_each(tested, &for_tested)?.into_iter().enumerate().take(expected.len()) {
            let is_first_fault = !trials.iter().any(Trial::has_fault);
            let (outcome, search) = self.judge(bench, &sets[set], &expected[set], run, is_first_fault)?;
            trials.push(Trial { inputs: Input::all(&for_reference[set]), outcome, search });
        }
        Ok(trials)
    }
}

fn output_of(migration: &Migration) -> Result<Model, crate::Error> {
    Model::from_bytes(migration.output().ok_or(crate::Error::Blocked)?)
}

/// In a tree, a shape or a range applies to the models that have that input. One that none has is a slip.
fn require_known(recipe: &RandomInputs, programs: &[(Member, &mut Migration)], edits: &Edits) -> Result<(), Error> {
    let mut known = Vec::new();
    for (_, migration) in programs.iter().filter(|_| recipe.names().next().is_some()) {
        known.extend(
            Renames::of(&output_of(migration)?, edits).0.into_iter().flat_map(|(old, input)| [old, input.name]),
        );
    }
    known.sort();
    known.dedup();
    match recipe.names().find(|name| !known.contains(name)) {
        Some(name) => Err(crate::Error::Edit(format!("there is no input {name:?}, only {known:?}")).into()),
        None => Ok(()),
    }
}

fn obstacle(verification: &Verification) -> Option<Finding> {
    let trial = verification.trials.iter().find(|trial| trial.has_fault());
    let trial = trial.or(verification.trials.first()).filter(|_| !verification.is_equal())?;
    let message = match &trial.outcome {
        Err(failure) => format!("the migrated model fails on {}: {}", failure.runtime, failure.cause),
        Ok(comparison) => {
            let mut differing = comparison.outputs.iter().filter(|output| !output.is_equal());
            let first = differing.next().map(|output| format!("`{}`: {}", output.name, output.diff));
            match first.or(comparison.unmatched.first().cloned()).zip(comparison.runtimes.last()) {
                Some((first, runtime)) => format!("the migrated model gives other outputs on {runtime}: {first}"),
                None => "the outputs are all empty, which proves nothing".to_owned(),
            }
        }
    };
    let place = trial.search.as_ref().and_then(|search| search.location.as_ref()).map(|it| it.place.clone());
    Some(Finding::new(&VERIFY_FAILED, Severity::Blocking, message, place))
}
