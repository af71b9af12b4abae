//! Migrates every program of a bundle, and decides how the result is written.

use std::{
    path::{self, Path},
    sync::OnceLock,
};

use super::{
    alone, folder, in_place,
    input::Bundle,
    member::{Member, Migrated},
    packed,
    plan::Plan,
};
use crate::{
    disk::{self, Guard, archive::Kind, layout},
    error::Error,
    finding::Verdict,
    migrate::Options,
    model::Migration,
    naming,
    rules::files::MISSING,
    target::Target,
};

/// The result of [`Bundle::migrate`]. Each way to write it changes all of its files or none, and no file of the input.
#[derive(Debug)]
pub struct BundleMigration<'a> {
    bundle: &'a Bundle,
    programs: Vec<(Member<'a>, Result<Migrated<'a>, Error>)>,
    pub(crate) options: Options,
    is_forced: bool,
    notes: OnceLock<Vec<String>>,
}

impl Bundle {
    /// Rewrites every program for `target`, in memory, those in its archives too.
    ///
    /// One that is blocked or unreadable does not stop the others.
    pub fn migrate(&self, target: Target, options: &Options) -> BundleMigration<'_> {
        BundleMigration {
            bundle: self,
            programs: self
                .all_members()
                .into_iter()
                .map(|it| (it, it.migrate(target, options, self.may_map)))
                .collect(),
            options: options.clone(),
            is_forced: false,
            notes: OnceLock::new(),
        }
    }
}

impl BundleMigration<'_> {
    /// What became of each program.
    pub fn programs(&self) -> impl Iterator<Item = (Member<'_>, Result<&Migration, &Error>)> {
        self.programs.iter().map(|(member, result)| (*member, result.as_ref().map(|it| &it.migration)))
    }

    /// The programs that have an output.
    pub(crate) fn migrated(&mut self) -> impl Iterator<Item = (Member<'_>, &mut Migration)> {
        let programs = self.programs.iter_mut().flat_map(|(_, result)| result).map(|it| (it.member, &mut it.migration));
        programs.filter(|(_, migration)| migration.report().verdict() != Verdict::Blocked)
    }

    /// Lets a write replace weights and side files that have other contents, and remove a program of the other format.
    #[must_use]
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// What a user should know of a folder that was written or rehearsed, such as the links that were left out.
    pub fn notes(&self) -> &[String] {
        self.notes.get().map_or(&[], Vec::as_slice)
    }

    /// Writes a model that is ready to deploy: into a folder, or as a `.zip`, `.tar`, `.tar.gz` or `.tgz`.
    ///
    /// A folder or an archive is copied whole, but for what is hidden. A program or a prefix brings its weights and
    /// configuration. Whatever else is in the folder stays.
    pub fn write(&self, output: impl AsRef<Path>) -> Result<(), Error> {
        let output = output.as_ref();
        let is_folder = output.is_dir() || output.to_string_lossy().ends_with(path::is_separator);
        match (Kind::named(output), output.extension().and(naming::other_meaning(output))) {
            (Some(kind), _) if !is_folder => packed::write(&self.plan()?, output, kind, self.guard(), self.is_forced),
            (_, Some(what)) if !is_folder => Err(Error::writing(output)(disk::invalid(format!(
                "a whole model is written as a folder, a .zip, a .tar or a .tar.gz, and that name stands for {}",
                what.replace("an archive", "another kind of archive")
            )))),
            _ => {
                self.require_apart(&disk::resolved(output))?;
                folder::write(&self.plan()?, output, self.guard(), self.is_forced)
            }
        }
    }

    /// Fails where [`Self::write`] would for any folder, and writes nothing.
    pub fn rehearse(&self) -> Result<(), Error> {
        self.plan().map(drop)
    }

    /// The migration of the one program, if there is exactly one, archives included, and it is not blocked.
    pub fn only(&self) -> Result<&Migration, Error> {
        self.only_output().map(|program| &program.migration)
    }

    /// Writes the one program alone, as [`Migration::write`] does.
    ///
    /// It is not left beside a program of the other format, unless that is its source.
    pub fn write_program(&self, file: impl AsRef<Path>) -> Result<(), Error> {
        alone::write(self.only_output()?, file.as_ref(), self.guard(), self.is_forced)
    }

    /// Replaces each program that changes, where it lies.
    pub fn write_in_place(&self) -> Result<(), Error> {
        if self.bundle.source.archive().is_some() {
            return Err(Error::Layout("an archive cannot be changed in place; name an output folder".to_owned()));
        }
        in_place::write(&self.outputs()?)
    }

    /// Each program, if there is one and all have an output.
    fn outputs(&self) -> Result<Vec<&Migrated<'_>>, Error> {
        if self.programs.is_empty() {
            self.bundle.one_of(Vec::new())?;
        }
        let is_done = |program: &&Migrated| program.migration.report().verdict() != Verdict::Blocked;
        self.programs.iter().map(|(_, result)| result.as_ref().ok().filter(is_done).ok_or(Error::Blocked)).collect()
    }

    fn only_output(&self) -> Result<&Migrated<'_>, Error> {
        self.bundle.one_of(self.programs.iter().map(|(member, _)| *member).collect())?;
        self.outputs()?.pop().ok_or(Error::Blocked)
    }

    fn plan(&self) -> Result<Plan<'_>, Error> {
        let outputs = self.outputs()?;
        let findings = outputs.iter().flat_map(|it| it.weights.findings.iter().map(move |finding| (it, finding)));
        let mut missing = findings.filter(|(_, finding)| *finding.rule == MISSING && !self.options.allows(&MISSING));
        if let Some((program, finding)) = missing.next() {
            let (program, why) = (program.member.path(), finding.message.split_once("since ").unwrap_or_default().1);
            let (program, advice) = (program.display(), MISSING.advice);
            return Err(Error::Layout(format!(
                "the output would lack the weights of {program}, since {why}. To go on, {advice}"
            )));
        }
        let plan = Plan::of(self.bundle, &outputs)?;
        self.notes.get_or_init(|| plan.notes.clone());
        Ok(plan)
    }

    fn guard(&self) -> Guard {
        if let Some(archive) = self.bundle.source.archive() {
            return Guard::of([archive]);
        }
        let programs = self.programs.iter().flat_map(|(_, result)| result);
        let own = programs.flat_map(|it| {
            [vec![it.member.file.to_owned()], it.weights.files.clone(), layout::companions(it.member.file)].concat()
        });
        Guard::of(self.bundle.tree.iter().flat_map(|tree| &tree.files).map(|file| file.path.clone()).chain(own))
    }

    fn require_apart(&self, output: &Path) -> Result<(), Error> {
        let (given, is_tree) = (self.bundle.source.path(), self.bundle.tree.is_some());
        let root = disk::resolved(if is_tree { given } else { naming::folder_of(given) });
        if root == output {
            return Err(Error::Layout("the output folder holds the input; name another folder".to_owned()));
        }
        // Nothing tells the output of an earlier run from an original.
        let is_in_output = |it: &Member| disk::resolved(naming::folder_of(it.file)).starts_with(output);
        match self.bundle.members().filter(|_| !root.starts_with(output)).find(is_in_output) {
            Some(member) => Err(Error::Layout(format!(
                "the output folder holds {}, which is part of the input; remove it, or name another folder",
                member.path().display()
            ))),
            None => Ok(()),
        }
    }
}
