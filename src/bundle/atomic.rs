//! Writes a file whole or not at all.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

/// Replaces `path` by renaming a finished file over it, so that a kill or a full disk leaves the old one intact.
/// The new file keeps the old one's permissions, and a symbolic link keeps pointing at it.
pub(crate) fn write_file(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut builder = tempfile::Builder::new();
    builder.prefix(".progmig-");
    // Opening proves that the file may be written, which a rename alone would not ask.
    let (path, permissions) = match File::options().write(true).open(path) {
        Ok(mut device) if !device.metadata()?.is_file() => return device.write_all(bytes),
        Ok(existing) => (fs::canonicalize(path)?, Some(existing.metadata()?.permissions())),
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            // A temporary file is private. A new output should be as open as the umask allows.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
            (std::path::absolute(path)?, None)
        }
        Err(error) => return Err(error),
    };
    // tempfile's message names the temporary file, which means nothing to the user.
    let mut file = builder.tempfile_in(path.parent().unwrap_or(&path)).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::new(error.kind(), "its folder does not exist"),
        kind => kind.into(),
    })?;
    file.as_file_mut().write_all(bytes)?;
    if let Some(permissions) = permissions {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_all()?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}
