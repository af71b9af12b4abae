//! Who may read a file. A copy is never open to more people than its source.

#[cfg(unix)]
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::{
    fs::{self, File, Metadata},
    io,
    path::Path,
};

const GROUP: u32 = 0o070;
const OTHERS: u32 = 0o007;
const READ: u32 = 0o444;
const SEARCH: u32 = 0o111;

/// Unix permissions. Elsewhere a new file takes those of its folder.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub mode: u32,
    /// Who is meant by the bits of the group, if not whoever gets the new file.
    group: Option<u32>,
}

impl Access {
    /// As open as the umask allows.
    pub const OPEN: Self = Self::with_mode(0o666);

    pub const fn with_mode(mode: u32) -> Self {
        Self { mode: mode & 0o777, group: None }
    }

    pub fn of(path: &Path) -> io::Result<Self> {
        fs::metadata(path).map(|found| Self::from(&found))
    }

    /// Shuts out whoever cannot read `source`.
    pub fn limited_by(self, source: Self) -> Self {
        self.needing(source, READ)
    }

    /// Shuts out whoever cannot enter `folder`.
    pub fn within(self, folder: Self) -> Self {
        self.needing(folder, SEARCH)
    }

    fn needing(self, gate: Self, right: u32) -> Self {
        match [OTHERS, GROUP].map(|class| gate.mode & class & right != 0) {
            [true, _] => self,
            [false, true] if self.mode & OTHERS != 0 || self.group.is_none() || self.group == gate.group => {
                Self { mode: self.mode & !OTHERS, group: gate.group }
            }
            [false, _] => Self { mode: self.mode & !(GROUP | OTHERS), ..self },
        }
    }

    /// Makes a new file, which the umask may close further.
    pub fn create(self, path: &Path) -> io::Result<File> {
        let mut options = File::options();
        #[cfg(unix)]
        options.mode(self.mode);
        let file = options.read(true).write(true).create_new(true).open(path)?;
        #[cfg(unix)]
        if self.mode & OTHERS & READ == 0 && self.mode & GROUP != 0 && fchown(&file, None, self.group).is_err() {
            file.set_permissions(PermissionsExt::from_mode(file.metadata()?.mode() & !GROUP))?;
        }
        Ok(file)
    }

    /// Makes a new file with the permissions and, where that is allowed, the owner of the one that it will replace.
    pub fn create_like(self, path: &Path, replaced: &Metadata) -> io::Result<File> {
        let file = Self::with_mode(0o600).create(path)?;
        #[cfg(unix)]
        {
            let Self { mut mode, group } = Self::from(replaced).limited_by(self);
            let has_group = fchown(&file, Some(replaced.uid()), group).or_else(|_| fchown(&file, None, group)).is_ok();
            if !has_group && mode & OTHERS & READ == 0 {
                mode &= !GROUP;
            }
            file.set_permissions(PermissionsExt::from_mode(mode))?;
        }
        #[cfg(not(unix))]
        file.set_permissions(replaced.permissions())?;
        Ok(file)
    }

    /// Sets the permissions of a folder, which stays open to its owner.
    pub fn set_on_folder(self, folder: &Path) -> io::Result<()> {
        #[cfg(unix)]
        return fs::set_permissions(folder, PermissionsExt::from_mode(self.mode | 0o700));
        #[cfg(not(unix))]
        fs::metadata(folder).map(drop)
    }
}

impl From<&Metadata> for Access {
    fn from(found: &Metadata) -> Self {
        #[cfg(unix)]
        return Self { mode: found.mode() & 0o777, group: Some(found.gid()) };
        #[cfg(not(unix))]
        Self::with_mode(if found.is_dir() { 0o755 } else { 0o644 })
    }
}
