//! Finds the programs that a path stands for.

use std::{
    fmt, fs, io,
    path::{Path, PathBuf},
    sync::OnceLock,
};

use super::member::Member;
use crate::{
    disk::{
        Source,
        archive::{self, Kind},
        layout::{self, Role},
        tree::Tree,
    },
    error::Error,
    sniff,
};

/// The models that a path stands for: a program file, its prefix, a folder tree, or a tar or zip archive of one.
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
    pub(super) source: Source,
    /// Present if a whole folder was named, rather than a program in it.
    pub(super) tree: Option<Tree>,
    /// With whatever could not be looked at, so that reading it reports that.
    programs: Vec<PathBuf>,
    archives: Vec<PathBuf>,
    pub(super) may_map: bool,
    /// Each of `archives` that holds a model or cannot be read, once one is needed.
    inner: OnceLock<Vec<(PathBuf, Result<Bundle, Error>)>>,
}

impl Bundle {
    /// Finds the programs, and reads none yet. An archive is unpacked into a temporary folder.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::of(Source::open(path.as_ref()).map_err(unreadable)?)
    }

    fn of(source: Source) -> Result<Self, Error> {
        let (path, mut programs, mut archives, mut tree) = (source.path(), Vec::new(), Vec::new(), None);
        match fs::metadata(path) {
            Ok(found) if found.is_dir() => {
                let tree: &Tree = tree.insert(Tree::under(path));
                for file in &tree.files {
                    match layout::role(file) {
                        Role::Program => programs.push(file.path.clone()),
                        Role::Archive => archives.push(source.shown(&file.path)),
                        Role::Other => {}
                    }
                }
                programs.extend_from_slice(&tree.unreadable);
                programs.sort();
                if programs.is_empty() && archives.is_empty() {
                    return Err(no_program(path));
                }
            }
            Ok(_) => programs.push(path.to_owned()),
            Err(error) => {
                programs = layout::programs_at(path);
                if programs.is_empty() {
                    return Err(unreadable(layout::absent(path, error)));
                }
            }
        }
        Ok(Self { source, tree, programs, archives, may_map: false, inner: OnceLock::new() })
    }

    /// Lets a migration map a program of more than 16 MiB on Linux, which halves its time.
    ///
    /// # Safety
    ///
    /// Nothing may write into such a file while the migration lives. Its own ways to write never do.
    pub unsafe fn mapped(self) -> Self {
        Self { may_map: true, ..self }
    }

    /// The programs, in the order of their paths, without those in its [`archives`](Self::archives).
    pub fn members(&self) -> impl ExactSizeIterator<Item = Member<'_>> {
        self.programs.iter().map(|file| Member { source: &self.source, file, fault: None })
    }

    /// The program, if there is exactly one. Otherwise the error lists those to choose from.
    ///
    /// Archives are looked into only if no program lies beside them.
    pub fn only(&self) -> Result<Member<'_>, Error> {
        self.one_of(if self.programs.is_empty() { self.all_members() } else { self.members().collect() })
    }

    pub(super) fn one_of<'a>(&self, members: Vec<Member<'a>>) -> Result<Member<'a>, Error> {
        match members[..] {
            [only] => Ok(only),
            [] => Err(no_program(self.source.path())),
            _ => Err(unreadable(layout::name_one(&Vec::from_iter(members.iter().map(Member::path))))),
        }
    }

    /// The archives that lie in a folder tree, or in an archive. They may hold more models.
    pub fn archives(&self) -> &[PathBuf] {
        &self.archives
    }

    /// Opens one of its [`archives`](Self::archives). `None` if that holds no model.
    pub fn open_archive(&self, archive: &Path) -> Result<Option<Self>, Error> {
        let file = self.source.real(archive);
        let Some(kind) = Kind::of(&file) else {
            let what = sniff::identify(&layout::head(&file).map_err(Error::Read)?);
            let what = what.unwrap_or("it is cut short, or no tar or zip archive");
            return Err(Error::Layout(format!("it may hold a model, but cannot be unpacked: {what}")));
        };
        let budget = self.source.budget_for(&file).map_err(unreadable)?;
        if !archive::may_hold_model(&file, kind, &budget).map_err(unreadable)? {
            return Ok(None);
        }
        match Self::of(self.source.enter(&file, kind, Path::new("")).map_err(unreadable)?) {
            Err(Error::NoProgram(_)) => Ok(None),
            opened => opened.map(Some),
        }
    }

    /// The archives that hold a model or cannot be read, by their real paths.
    pub(super) fn inner(&self) -> &[(PathBuf, Result<Self, Error>)] {
        let open = |archive: &PathBuf| match self.open_archive(archive).transpose()? {
            Ok(inner) if inner.all_members().is_empty() => None,
            opened => Some((self.source.real(archive), opened)),
        };
        self.inner.get_or_init(|| self.archives.iter().filter_map(open).collect())
    }

    pub(super) fn all_members(&self) -> Vec<Member<'_>> {
        let inner = self.inner().iter().flat_map(|(file, inner)| match inner {
            Ok(inner) => inner.all_members(),
            Err(fault) => vec![Member { source: &self.source, file, fault: Some(fault) }],
        });
        self.members().chain(inner).collect()
    }

    /// Whether the path was that of one program file, outside any archive.
    pub fn is_file(&self) -> bool {
        self.source.archive().is_none() && self.programs == [self.source.path()] && self.tree.is_none()
    }
}

impl fmt::Debug for Bundle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.members()).finish()
    }
}

fn no_program(folder: &Path) -> Error {
    Error::NoProgram(layout::no_program(folder).to_string())
}

fn unreadable(error: io::Error) -> Error {
    if error.kind() == io::ErrorKind::InvalidData { Error::Layout(error.to_string()) } else { Error::Read(error) }
}
