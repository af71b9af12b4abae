//! Migrates every program of a bundle, and writes them with their weights and side files as one folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{Bundle, Member, configuration, weights};
use crate::{
    Error, Migration, Options, Target, Verdict,
    disk::{StagedFolder, layout},
};

/// The result of [`Bundle::migrate`].
#[derive(Debug)]
pub struct BundleMigration<'a> {
    bundle: &'a Bundle,
    programs: Vec<Migrated<'a>>,
}

#[derive(Debug)]
struct Migrated<'a> {
    member: Member<'a>,
    result: Result<Migration, Error>,
    weights: Vec<PathBuf>,
}

enum Contents<'a> {
    Program { from: Member<'a>, bytes: &'a [u8] },
    CopyOf(PathBuf),
    Edited { from: PathBuf, text: String },
}

impl Contents<'_> {
    fn source(&self) -> &Path {
        match self {
            Self::Program { from, .. } => from.file,
            Self::CopyOf(from) | Self::Edited { from, .. } => from,
        }
    }
}

impl Bundle {
    /// Rewrites every program for `target`, in memory. One that is blocked or unreadable does not stop the others.
    pub fn migrate(&self, target: Target, options: &Options) -> BundleMigration<'_> {
        let migrate = |member| {
            let mut weights = Vec::new();
            let result = Member::read(&member).and_then(|model| {
                if !self.is_tree {
                    weights = weights::files_of(member.file, &model);
                }
                model.migrate(target, options)
            });
            Migrated { member, result, weights }
        };
        BundleMigration { bundle: self, programs: self.members().map(migrate).collect() }
    }
}

impl BundleMigration<'_> {
    /// What became of each program.
    pub fn programs(&self) -> impl Iterator<Item = (Member<'_>, Result<&Migration, &Error>)> {
        self.programs.iter().map(|program| (program.member, program.result.as_ref()))
    }

    /// Each program with its output, if all have one.
    fn outputs(&self) -> Result<Vec<(&Migrated<'_>, &Migration)>, Error> {
        if self.programs.is_empty() {
            self.bundle.only()?;
        }
        let done = self
            .programs
            .iter()
            .map(|it| Some((it, it.result.as_ref().ok().filter(|it| it.report().verdict() != Verdict::Blocked)?)));
        let done = done.collect::<Option<_>>().ok_or(Error::Blocked)?;
        match self.bundle.archives.iter().find(|archive| Bundle::open(archive).is_ok()) {
            Some(archive) => Err(Error::Layout(format!(
                "{} holds a model, which would stay as it is; move it out, and migrate it on its own",
                archive.display()
            ))),
            None => Ok(done),
        }
    }

    /// Writes a folder that is ready to deploy. It appears complete or not at all.
    ///
    /// A folder or an archive is copied whole, but for its hidden folders. A program or a prefix brings its weights
    /// and configuration. An existing `folder` is replaced only if each of its files has a successor.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = folder.as_ref();
        let failure = |cause| Error::Write { path: folder.to_owned(), cause };
        self.require_apart(folder)?;
        let files = self.plan()?;
        let staged = StagedFolder::new(folder, |name| files.contains_key(name)).map_err(failure)?;
        for (name, contents) in &files {
            let source = File::open(contents.source()).map_err(|cause| self.uncopied(contents.source(), &cause))?;
            let permissions = source.metadata().map_err(Error::Read)?.permissions();
            let written = match contents {
                Contents::Program { bytes, .. } => staged.add(name, *bytes),
                Contents::Edited { text, .. } => staged.add(name, text.as_bytes()),
                Contents::CopyOf(_) => staged.add(name, source),
            };
            written.and_then(|file| file.set_permissions(permissions)).map_err(failure)?;
        }
        staged.commit().map_err(failure)
    }

    /// Fails where [`Self::write`] would for any folder, and writes nothing.
    pub fn rehearse(&self) -> Result<(), Error> {
        self.plan().map(drop)
    }

    /// Replaces each program where it lies, once all have been migrated. Each is replaced whole or not at all.
    pub fn write_in_place(&self) -> Result<(), Error> {
        let outputs = self.outputs()?;
        if self.bundle.source.archive().is_some() {
            return Err(Error::Layout("an archive cannot be changed in place; name an output folder".to_owned()));
        }
        if let Some(fault) = outputs.iter().find_map(|(it, output)| layout::misnaming(it.member.file, output.is_json)) {
            return Err(Error::Layout(format!(
                "once migrated, {fault}, and it cannot stay in place; name an output folder"
            )));
        }
        outputs.iter().try_for_each(|(program, migration)| migration.write(program.member.file))
    }

    fn uncopied(&self, path: &Path, cause: &io::Error) -> Error {
        Error::Layout(format!("cannot read {}: {cause}", self.bundle.source.shown(path).display()))
    }

    /// The folder that the names of the output are relative to.
    fn root(&self) -> &Path {
        let given = self.bundle.source.path();
        if self.bundle.is_tree { given } else { layout::folder_of(given) }
    }

    fn require_apart(&self, folder: &Path) -> Result<(), Error> {
        if layout::is_named_as_archive(folder) {
            return Err(Error::Layout("a whole model is written as a folder, and not as an archive".to_owned()));
        }
        let Ok(output) = fs::canonicalize(folder) else { return Ok(()) };
        let lies_in_output = |path: &Path| fs::canonicalize(path).is_ok_and(|path| path.starts_with(&output));
        if lies_in_output(self.root()) {
            return Err(Error::Layout("the output folder holds the input; name another folder".to_owned()));
        }
        // Nothing tells the output of an earlier run from an original.
        match self.bundle.members().find(|member| lies_in_output(member.file)) {
            Some(member) => Err(Error::Layout(format!(
                "the output folder holds {}, which is part of the input; remove it, or name another folder",
                member.path().display()
            ))),
            None => Ok(()),
        }
    }

    /// The files of the output, by their relative paths.
    fn plan(&self) -> Result<BTreeMap<PathBuf, Contents<'_>>, Error> {
        let root = self.root();
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let outputs = self.outputs()?;
        let copied: Vec<_> = if self.bundle.is_tree {
            layout::files_under(root).collect::<Result<_, _>>().map_err(|(path, cause)| self.uncopied(&path, &cause))?
        } else {
            let of_one =
                |program: &Migrated| [layout::companions(program.member.file), program.weights.clone()].concat();
            self.programs.iter().flat_map(of_one).collect()
        };
        let mut files: BTreeMap<_, _> =
            copied.into_iter().map(|path| (relative(&path), Contents::CopyOf(path))).collect();
        for program in &self.programs {
            files.remove(&relative(program.member.file));
        }
        for (program, migration) in outputs {
            let old_name = relative(program.member.file);
            let name = layout::fitting_name(&old_name, migration.is_json);
            for side_file in layout::companions(program.member.file).iter().filter(|_| name != old_name) {
                if let Some(text) = configuration::renamed(side_file, &old_name, &name) {
                    files.insert(relative(side_file), Contents::Edited { from: side_file.clone(), text });
                }
            }
            let contents = Contents::Program { from: program.member, bytes: migration.output().unwrap_or_default() };
            if let Some(Contents::Program { from, .. }) = files.insert(name.clone(), contents) {
                let (first, second, name) = (from.path(), program.member.path(), name.display());
                let (first, second) = (first.display(), second.display());
                return Err(Error::Layout(format!("{first} and {second} would both become {name}; name one of them")));
            }
        }
        Ok(files)
    }
}
