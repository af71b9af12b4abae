//! Names the files that people mistake for a program.

pub(crate) const OTHER_JSON: &str = "this is JSON of another kind, such as a configuration; Paddle 3 exports its program as inference.json or model.json";

/// How much of a file's start tells what it is.
pub(crate) const HEAD: usize = 4096;

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)
}

/// Whether this is the small text file that a clone without Git LFS leaves in place of the real one.
pub(crate) fn is_lfs_pointer(head: &[u8]) -> bool {
    without_bom(head).starts_with(b"version https://git-lfs")
}

/// Whether a file starts as every release starts a program: with the header of JSON, or with block 0.
pub(crate) fn starts_as_program(head: &[u8]) -> bool {
    if let [b'\n', rest @ ..] = head
        && let Some(length_end) = rest.iter().position(|byte| *byte < 0x80)
        && let [0x08, 0, 0x10, 0xff | 0, ..] = rest[length_end + 1..]
    {
        return true;
    }
    let holds = |key: &str| head.windows(key.len()).any(|window| window == key.as_bytes());
    without_bom(head).trim_ascii_start().starts_with(b"{")
        && (holds("\"base_code\"") && holds("\"pir\"") || holds("\"program\"") && holds("\"regions\""))
}

/// What a file is, if its first bytes prove that it is no program.
pub(crate) fn signature(bytes: &[u8]) -> Option<&'static str> {
    Some(match bytes {
        _ if is_lfs_pointer(bytes) => "this is a Git LFS pointer; `git lfs pull` fetches the real file",
        // A record starts with a version, a count of LoD levels and another version, all zero as a rule.
        [0, 0, 0, 0, 0..=4, 0, 0, 0, 0, 0, 0, 0, ..] => {
            "this is a weights file; the program is the .pdmodel, .json or __model__ beside it"
        }
        [0x80, 2..=5, ..] | [b'(', b'd' | b'l', b'p', ..] | [b'c', b'c', b'o', b'p', b'y', ..] => {
            "this is a Python pickle, such as a training checkpoint; export the model for inference first"
        }
        [1..=3, 0, ..] if is_lite_header(bytes) => {
            "this is a Paddle Lite .nb model; migrate the Paddle model that it was made from"
        }
        // `ir_version`, then any later field of a ModelProto.
        [0x08, 1..=30, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..] => {
            "this is an ONNX model; migrate the Paddle model that it was made from"
        }
        [0x1f, 0x8b, ..] => "this is a gzip archive; unpack it first, or name a whole .tar.gz by its path",
        [b'B', b'Z', b'h', ..] | [0xfd, b'7', b'z', b'X', b'Z', ..] | [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            "this is compressed with bzip2, xz or zstd; unpack it first"
        }
        [_, _, _, _, 0, 0, 0, 0, b'{', ..] => "this is a safetensors file, which holds weights and no program",
        [b'P', b'K', 3, 4, ..] => "this is a zip file, such as an .npz; an archive of a model is read by its path",
        _ if bytes.get(257..262) == Some(b"ustar") => "this is a tar archive; unpack it first, or name it by its path",
        [b'7', b'z', 0xbc, 0xaf, ..] | [b'R', b'a', b'r', b'!', 0x1a, ..] => {
            "this is a 7z or RAR archive; unpack it first"
        }
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => "this is a numpy array",
        _ => return None,
    })
}

/// What `bytes`, which failed to decode as a program, appear to be instead.
pub(crate) fn identify(bytes: &[u8]) -> Option<&'static str> {
    let holds =
        |within: usize, needle: &[u8]| bytes[..within.min(bytes.len())].windows(needle.len()).any(|at| at == needle);
    let text = without_bom(bytes);
    if let Some(what) = signature(bytes) {
        return Some(what);
    }
    Some(match bytes {
        [] => "the file is empty",
        [0xff, 0xfe, b'{', 0, ..] | [0xfe, 0xff, 0, b'{', ..] => "this is JSON saved as UTF-16; save it as UTF-8",
        _ if serde_json::from_slice::<serde::de::IgnoredAny>(text).is_ok() => OTHER_JSON,
        _ if text.trim_ascii_start().starts_with(b"<") => "this is an HTML or XML page, as a failed download leaves",
        [b'\n' | b'\r', ..] if holds(64, b"\xef\xbf\xbd") => {
            "the file was saved as text, which replaced its binary bytes; copy it again as binary"
        }
        [b'\r', b'\n', ..] => "its line ends were changed to CRLF, as Git does to text; copy it again as binary",
        [0xef, 0xbb, 0xbf, b'\n' | b'\r', ..] => "a text editor added a byte order mark; copy it again as binary",
        _ => return None,
    })
}

/// A format number, then the version of Lite's `opt` tool as text in 16 bytes.
fn is_lite_header(bytes: &[u8]) -> bool {
    bytes.get(2..18).is_some_and(|version| {
        version[0].is_ascii_alphanumeric() && version.iter().all(|byte| byte.is_ascii_graphic() || *byte == 0)
    })
}
