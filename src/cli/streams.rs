//! Keeps binary output out of the streams that carry text. Only Unix gives streams other names, such as `/dev/fd/1`.

use std::path::Path;

use file_id::get_file_id;

pub const STDIN: &str = "/dev/stdin";
pub const STDOUT: &str = "/dev/stdout";
pub const STDERR: &str = "/dev/stderr";

/// Whether what is written to `path` ends up in `stream`. Nothing ends up in the null device.
pub fn leads_to(path: &Path, stream: &str) -> bool {
    let Ok(id) = get_file_id(path) else { return false };
    let is = |other: &str| get_file_id(other).is_ok_and(|other| other == id);
    is(stream) && !is("/dev/null")
}
