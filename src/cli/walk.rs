//! Works through many models in parallel, and hands over the results in a fixed order.

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use progmig::{Bundle, Error, Member, Model};
use rayon::prelude::*;

use super::{exclusion::Exclusion, input, suggestion::Origin};

/// Results wait in memory only until their batch is done.
const BATCH_PER_THREAD: usize = 16;

pub struct Found {
    pub label: String,
    pub model: Result<Model, Error>,
    /// `None` for standard input.
    pub origin: Option<Origin>,
}

impl Found {
    fn alone(path: &Path, model: Result<Model, Error>) -> Self {
        Self { label: input::label(path), model, origin: None }
    }
}

/// A piece of work. An archive is unpacked only while it is in flight.
enum Job<'a> {
    Named(&'a Path),
    /// A program of a bundle, and the bundle's path if it holds nothing else.
    Program(Member<'a>, Option<&'a Path>),
    /// An archive in a bundle, which need not hold a model.
    Archive(&'a Bundle, &'a Path),
}

pub struct Walk<'a> {
    /// What these match is not read.
    pub exclusions: &'a [Exclusion],
    /// Whether to use every core, and to show progress.
    pub is_parallel: bool,
}

impl Walk<'_> {
    /// Gives `deliver` what `work` makes of each model that `paths` stand for.
    pub fn each_model<T: Send, E>(
        &self,
        paths: &[PathBuf],
        work: impl Fn(Found) -> T + Sync,
        mut deliver: impl FnMut(T) -> Result<(), E>,
    ) -> Result<(), E> {
        let open_tree = |path: &PathBuf| (!input::is_stream(path) && path.is_dir()).then(|| Bundle::open(path).ok())?;
        let trees: Vec<_> = paths.iter().map(open_tree).collect();
        let jobs = paths.iter().zip(&trees).enumerate().flat_map(|(index, (path, tree))| {
            let jobs = tree.as_ref().map_or_else(|| vec![Job::Named(path)], |tree| jobs_of(path, tree));
            jobs.into_iter().map(move |job| (index, job))
        });
        let (jobs, mut has_result): (Vec<_>, _) = (jobs.collect(), vec![false; paths.len()]);
        let mut deliver_all = |(index, results): (usize, Vec<Option<T>>)| {
            has_result[index] |= !results.is_empty();
            results.into_iter().flatten().try_for_each(&mut deliver)
        };
        let run = |(index, job): &(usize, Job)| (*index, job.run(self.exclusions, &work));
        if self.is_parallel && jobs.len() > 1 {
            in_parallel(&jobs, run, deliver_all)?;
        } else {
            jobs.iter().map(run).try_for_each(&mut deliver_all)?;
        }
        // A tree must not pass for holding only archives of something else.
        let empty = paths.iter().zip(&trees).zip(has_result).filter(|(_, has_result)| !has_result);
        let mut errors = empty.filter_map(|((path, tree), _)| Some((path, tree.as_ref()?.only().err()?)));
        errors.try_for_each(|(path, error)| deliver(work(Found::alone(path, Err(error)))))
    }
}

fn in_parallel<J: Sync, T: Send, E>(
    jobs: &[J],
    run: impl Fn(&J) -> T + Sync,
    mut deliver: impl FnMut(T) -> Result<(), E>,
) -> Result<(), E> {
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} models, {eta} left");
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let delivered = jobs.chunks(BATCH_PER_THREAD * rayon::current_num_threads()).try_for_each(|batch| {
        let results: Vec<_> = batch.par_iter().map(&run).inspect(|_| bar.inc(1)).collect();
        bar.suspend(|| results.into_iter().try_for_each(&mut deliver))
    });
    bar.finish_and_clear();
    delivered
}

fn jobs_of<'a>(path: &'a Path, bundle: &'a Bundle) -> Vec<Job<'a>> {
    let whole = (bundle.members().len() == 1 && bundle.archives().is_empty()).then_some(path);
    let programs = bundle.members().map(|member| Job::Program(member, whole));
    programs.chain(bundle.archives().iter().map(|archive| Job::Archive(bundle, archive))).collect()
}

impl Job<'_> {
    fn path(&self) -> PathBuf {
        match self {
            Self::Named(path) | Self::Archive(_, path) => path.to_path_buf(),
            Self::Program(member, _) => member.path(),
        }
    }

    /// `None` stands for something that is excluded.
    fn run<T>(&self, exclusions: &[Exclusion], work: &impl Fn(Found) -> T) -> Vec<Option<T>> {
        if exclusions.iter().any(|exclusion| exclusion.matches(&self.path())) {
            return vec![None];
        }
        let alone = |path, model| vec![Some(work(Found::alone(path, model)))];
        let all = |path, bundle: &Bundle| {
            Vec::from_iter(jobs_of(path, bundle).iter().flat_map(|job| job.run(exclusions, work)))
        };
        match *self {
            Self::Named(path) if input::is_stream(path) => alone(path, input::read_stream()),
            Self::Named(path) => match Bundle::open(path).map(|bundle| (all(path, &bundle), bundle)) {
                Ok((results, _)) if !results.is_empty() => results,
                Ok((_, empty)) => alone(path, empty.only().and_then(|member| member.read())),
                Err(error) => alone(path, Err(error)),
            },
            Self::Program(member, whole) => {
                let origin = Origin { program: member.path(), whole: whole.map_or_else(|| member.path(), Into::into) };
                let label = input::label(&origin.program);
                vec![Some(work(Found { label, model: member.read(), origin: Some(origin) }))]
            }
            Self::Archive(bundle, path) => match bundle.open_archive(path) {
                Ok(inner) => inner.map_or_else(Vec::new, |inner| all(path, &inner)),
                Err(error) => alone(path, Err(error)),
            },
        }
    }
}
