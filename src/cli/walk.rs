//! Works through many models in parallel, and hands over the results in a fixed order.

use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressStyle};
use progmig::{Bundle, Error, Member, Model};
use rayon::prelude::*;

use super::{Failure, input};

/// Results wait in memory only until their batch is done.
const BATCH_PER_THREAD: usize = 16;

pub struct Found {
    pub label: String,
    pub model: Result<Model, Error>,
    /// What to name to migrate it with its weights, unless it came from standard input.
    pub whole: Option<PathBuf>,
}

/// A piece of work. An archive is unpacked only while it is in flight.
enum Job<'a> {
    Named(&'a Path),
    /// A program in a folder tree that was named, and the tree if it holds nothing else.
    Program(Member<'a>, Option<&'a Path>),
    /// An archive in such a tree, which need not hold a model.
    Archive(&'a Path),
}

/// Gives `deliver` what `work` makes of each model that `paths` stand for.
pub fn each_model<T: Send>(
    paths: &[PathBuf],
    work: impl Fn(Found) -> T + Sync,
    mut deliver: impl FnMut(T) -> Result<(), Failure>,
) -> Result<(), Failure> {
    let open_tree = |path: &PathBuf| (!input::is_stream(path) && path.is_dir()).then(|| Bundle::open(path).ok())?;
    let trees: Vec<_> = paths.iter().map(open_tree).collect();
    let jobs: Vec<_> = paths.iter().zip(&trees).flat_map(|(path, tree)| jobs_of(path, tree.as_ref())).collect();
    if let [only] = &jobs[..] {
        return only.run(&work).into_iter().try_for_each(deliver);
    }
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} models, {eta} left");
    let bar = ProgressBar::new(jobs.len() as u64).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let delivered = jobs.chunks(BATCH_PER_THREAD * rayon::current_num_threads()).try_for_each(|batch| {
        let results: Vec<_> = batch.par_iter().map(|job| job.run(&work)).inspect(|_| bar.inc(1)).collect();
        bar.suspend(|| results.into_iter().flatten().try_for_each(&mut deliver))
    });
    bar.finish_and_clear();
    delivered
}

fn jobs_of<'a>(path: &'a Path, tree: Option<&'a Bundle>) -> Vec<Job<'a>> {
    let Some(tree) = tree else { return vec![Job::Named(path)] };
    let programs = tree.members().map(|member| Job::Program(member, (tree.members().len() == 1).then_some(path)));
    // A tree with no program of its own must not pass for holding an archive of something else.
    let archive = if tree.members().len() == 0 { Job::Named } else { Job::Archive };
    programs.chain(tree.archives().iter().map(|path| archive(path))).collect()
}

impl Job<'_> {
    fn run<T>(&self, work: &impl Fn(Found) -> T) -> Vec<T> {
        let alone = |path, model| vec![work(Found { label: input::label(path), model, whole: None })];
        let read =
            |member: Member, whole| work(Found { label: input::label(&member.path()), model: member.read(), whole });
        match *self {
            Self::Named(path) if input::is_stream(path) => alone(path, input::read_stream()),
            Self::Program(member, tree) => vec![read(member, Some(tree.map_or_else(|| member.path(), Into::into)))],
            Self::Named(path) | Self::Archive(path) => match Bundle::open(path) {
                Ok(bundle) => {
                    let whole = |member: Member| if bundle.members().len() == 1 { path.into() } else { member.path() };
                    bundle.members().map(|member| read(member, Some(whole(member)))).collect()
                }
                Err(Error::NoProgram(_)) if matches!(self, Self::Archive(_)) => Vec::new(),
                Err(error) => alone(path, Err(error)),
            },
        }
    }
}
