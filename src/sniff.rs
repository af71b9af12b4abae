//! Names the files that people mistake for a program.

pub(crate) const OTHER_JSON: &str = "this is JSON of another kind, such as a configuration; Paddle 3 exports its program as inference.json or model.json";

/// What `bytes`, which failed to decode as a program, appear to be instead.
pub(crate) fn identify(bytes: &[u8]) -> Option<&'static str> {
    let holds =
        |within: usize, needle: &[u8]| bytes[..within.min(bytes.len())].windows(needle.len()).any(|at| at == needle);
    let text = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    Some(match bytes {
        [] => "the file is empty",
        _ if text.starts_with(b"version https://git-lfs") => {
            "this is a Git LFS pointer; `git lfs pull` fetches the real file"
        }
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
        [b'P', b'K', 3, 4, ..] => "this is a zip archive; unpack it first",
        _ if bytes.get(257..262) == Some(b"ustar") => "this is a tar archive; unpack it first, or name it by its path",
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
