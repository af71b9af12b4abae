//! Migrates every program of a bundle, and writes them with their weights and side files as one folder.

use std::{
    collections::BTreeMap,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use super::{Bundle, Member, weights};
use crate::{
    Error, Format, Migration, Options, Target, Verdict,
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
    becomes_pdmodel: bool,
    weights: Vec<PathBuf>,
}

enum Contents<'a> {
    Program { from: Member<'a>, bytes: &'a [u8] },
    CopyOf(PathBuf),
}

impl Bundle {
    /// Rewrites every program for `target`, in memory. One that is blocked or unreadable does not stop the others.
    pub fn migrate(&self, target: Target, options: &Options) -> BundleMigration<'_> {
        let migrate = |member| {
            let (mut becomes_pdmodel, mut weights) = (false, Vec::new());
            let result = Member::read(&member).and_then(|model| {
                becomes_pdmodel = model.format() != Format::ProgramDesc && !target.reads_json();
                if !self.is_tree {
                    weights = weights::files_of(member.file, &model);
                }
                model.migrate(target, options)
            });
            Migrated { member, result, becomes_pdmodel, weights }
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
        done.collect::<Option<_>>().ok_or(Error::Blocked)
    }

    /// Writes a folder that is ready to deploy. It appears complete or not at all.
    ///
    /// A folder or an archive is copied whole, but for its hidden folders. A program or a prefix brings its weights
    /// and configuration. An existing `folder` is replaced only if each of its files has a successor.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<(), Error> {
        let folder = folder.as_ref();
        let failure = |cause| Error::Write { path: folder.to_owned(), cause };
        let files = self.plan(Some(folder))?;
        let staged = StagedFolder::new(folder, |name| files.contains_key(name)).map_err(failure)?;
        for (name, contents) in &files {
            match contents {
                Contents::Program { bytes, .. } => drop(staged.add(name, *bytes).map_err(failure)?),
                Contents::CopyOf(path) => {
                    let source = File::open(path).map_err(|cause| self.uncopied(path, &cause))?;
                    let permissions = source.metadata().map_err(Error::Read)?.permissions();
                    staged.add(name, source).and_then(|copy| copy.set_permissions(permissions)).map_err(failure)?;
                }
            }
        }
        staged.commit().map_err(failure)
    }

    /// Fails where [`Self::write`] would for any folder, and writes nothing.
    pub fn rehearse(&self) -> Result<(), Error> {
        self.plan(None).map(drop)
    }

    /// Replaces each program where it lies, once all have been migrated. Each is replaced whole or not at all.
    pub fn write_in_place(&self) -> Result<(), Error> {
        let outputs = self.outputs()?;
        if self.bundle.source.archive().is_some() {
            return Err(Error::Layout("an archive cannot be changed in place; name an output folder".to_owned()));
        }
        if outputs.iter().any(|(program, _)| program.becomes_pdmodel) {
            let cause = "a JSON program becomes a .pdmodel, so it cannot stay in place; name an output folder";
            return Err(Error::Layout(cause.to_owned()));
        }
        outputs.iter().try_for_each(|(program, migration)| migration.write(program.member.file))
    }

    fn uncopied(&self, path: &Path, cause: &io::Error) -> Error {
        Error::Layout(format!("cannot read {}: {cause}", self.bundle.source.shown(path).display()))
    }

    /// The files of the output, by their relative paths.
    fn plan(&self, folder: Option<&Path>) -> Result<BTreeMap<PathBuf, Contents<'_>>, Error> {
        let (given, is_tree) = (self.bundle.source.path(), self.bundle.is_tree);
        let root = if is_tree { given } else { layout::folder_of(given) };
        let relative = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        // An earlier run may have left its output inside the input.
        let earlier = match (folder.map(fs::canonicalize), fs::canonicalize(root)) {
            (Some(Ok(output)), Ok(input)) if input.starts_with(&output) => {
                return Err(Error::Layout("the output folder holds the input; name another folder".to_owned()));
            }
            (Some(Ok(output)), Ok(input)) => output.strip_prefix(input).ok().map(Path::to_owned),
            _ => None,
        };
        let is_wanted = |name: &PathBuf| earlier.as_ref().is_none_or(|earlier| !name.starts_with(earlier));

        let outputs = self.outputs()?;
        let copied: Vec<_> = if is_tree {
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
        files.retain(|name, _| is_wanted(name));
        let outputs: Vec<_> = outputs.iter().filter(|(program, _)| is_wanted(&relative(program.member.file))).collect();
        if outputs.is_empty() {
            return Err(Error::Layout("the output folder holds the input; name another folder".to_owned()));
        }
        for (program, migration) in outputs {
            let mut name = relative(program.member.file);
            if program.becomes_pdmodel {
                name.set_extension("pdmodel");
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
