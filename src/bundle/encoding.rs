//! The encodings in which a side file can be edited.

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    /// Any that writes ASCII as it is.
    Bytes,
    /// As Windows PowerShell and Notepad write.
    Utf16 { is_big_endian: bool },
}

impl Encoding {
    /// By the start of a file. `None` for what is not text.
    pub fn of(head: &[u8]) -> Option<Self> {
        let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        match head {
            [0xff, 0xfe, ..] => Some(Self::Utf16 { is_big_endian: false }),
            [0xfe, 0xff, ..] => Some(Self::Utf16 { is_big_endian: true }),
            [a, 0, b, 0, ..] if is_text(a) && is_text(b) => Some(Self::Utf16 { is_big_endian: false }),
            [0, a, 0, b, ..] if is_text(a) && is_text(b) => Some(Self::Utf16 { is_big_endian: true }),
            _ => (!head.contains(&0)).then_some(Self::Bytes),
        }
    }

    /// UTF-16 becomes UTF-8, with its byte order mark if it has one. `None` when it would not come back the same.
    pub fn decode(self, bytes: Vec<u8>) -> Option<Vec<u8>> {
        let Self::Utf16 { is_big_endian } = self else { return Some(bytes) };
        let encoding = if is_big_endian { encoding_rs::UTF_16BE } else { encoding_rs::UTF_16LE };
        Some(encoding.decode_without_bom_handling_and_without_replacement(&bytes)?.into_owned().into_bytes())
    }

    pub fn encode(self, bytes: &[u8]) -> Vec<u8> {
        let Self::Utf16 { is_big_endian } = self else { return bytes.to_vec() };
        let order = if is_big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
        String::from_utf8_lossy(bytes).encode_utf16().flat_map(order).collect()
    }
}
