//! Models as they lie on disk: programs with their weights and side files, in a folder or an archive.

mod configuration;
mod deploy;
mod weights;

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
};

pub use self::deploy::BundleMigration;
use crate::{
    Error, Finding, Model, Severity,
    disk::{Source, layout},
    rules::files::FILE_NAME,
};

/// The models that a path stands for: a program file, its prefix, a folder tree, or a `.tar` or `.tar.gz` of one.
///
/// ```
/// use progmig::{Bundle, Options, Target, Verdict};
///
/// let bundle = Bundle::open("tests/weights/programs/loop")?;
/// let (member, options) = (bundle.only()?, Options::default());
/// assert!(member.path().ends_with("model.json"));
/// assert_eq!(member.read()?.check(Target::UNIFIED, &options)?.verdict(), Verdict::NeedsMigration);
///
/// # let scratch = tempfile::tempdir()?;
/// # let out = scratch.path().join("out");
/// bundle.migrate(Target::UNIFIED, &options).write(&out)?;
/// assert!(out.join("model.pdmodel").exists() && out.join("model.pdiparams").exists());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Bundle {
    source: Source,
    /// Whether the whole folder was named, rather than a program in it.
    is_tree: bool,
    /// With whatever could not be looked at, so that reading it reports that.
    programs: Vec<PathBuf>,
    archives: Vec<PathBuf>,
}

impl Bundle {
    /// Finds the programs, and reads none yet. An archive is unpacked into a temporary folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let source = Source::open(path.as_ref()).map_err(unreadable)?;
        let (path, mut programs, mut archives) = (source.path(), Vec::new(), Vec::new());
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => {
                for entry in layout::files_under(path) {
                    match entry {
                        Ok(file) | Err((file, _)) if layout::is_program(&file) => programs.push(file),
                        Ok(file) if source.archive().is_none() && layout::is_named_as_archive(&file) => {
                            archives.push(file);
                        }
                        Err((folder, _)) if folder.is_dir() => programs.push(folder),
                        _ => {}
                    }
                }
                if programs.is_empty() && archives.is_empty() {
                    return Err(Error::NoProgram(layout::no_program(path).to_string()));
                }
            }
            Ok(_) => programs.push(path.to_owned()),
            Err(error) => {
                programs = layout::programs_with_prefix(path);
                if programs.is_empty() {
                    return Err(unreadable(layout::absent(path, error)));
                }
            }
        }
        Ok(Self { is_tree: path.is_dir(), source, programs, archives })
    }

    /// The programs, in the order of their paths.
    pub fn members(&self) -> impl ExactSizeIterator<Item = Member<'_>> {
        self.programs.iter().map(|file| Member { source: &self.source, file })
    }

    /// The program, if there is exactly one. Otherwise the error lists those to choose from.
    pub fn only(&self) -> Result<Member<'_>, Error> {
        let paths: Vec<_> = self.members().map(|member| member.path()).collect();
        match self.members().next() {
            Some(member) if paths.len() == 1 => Ok(member),
            Some(_) => Err(unreadable(layout::name_one(&paths))),
            None => Err(Error::NoProgram(layout::no_program(self.source.path()).to_string())),
        }
    }

    /// The archives that lie in a folder tree. They may hold more models: open each as a bundle of its own.
    pub fn archives(&self) -> &[PathBuf] {
        &self.archives
    }

    /// Whether the path was that of one program file, outside any archive.
    pub fn is_file(&self) -> bool {
        self.source.archive().is_none() && self.programs == [self.source.path()] && !self.is_tree
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.members()).finish()
    }
}

fn unreadable(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::InvalidData { Error::Layout(error.to_string()) } else { Error::Read(error) }
}

/// One program of a [`Bundle`].
#[derive(Clone, Copy)]
pub struct Member<'a> {
    source: &'a Source,
    file: &'a Path,
}

impl Member<'_> {
    /// Where it lies. In an archive that is `model.tar/inference.json`, which [`Bundle::open`] takes too.
    pub fn path(&self) -> PathBuf {
        self.source.shown(self.file)
    }

    /// Reads the program, and the headers of the weights beside it. Every report on the model tells their faults.
    pub fn read(&self) -> Result<Model, Error> {
        let model = Model::read(self.file)?;
        let mut findings = weights::findings(self.file, &model);
        if let Some(fault) = layout::misnaming(self.file, model.is_json()) {
            findings.push(Finding::new(&FILE_NAME, Severity::Repaired, fault, None));
        }
        Ok(model.with_findings(findings))
    }
}

impl fmt::Debug for Member<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path().fmt(f)
    }
}
