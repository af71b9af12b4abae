//! Walks the fields of an encoded protobuf message without copying them.
//!
//! prost decodes a whole message and forgets what its schema lacks. This finds where each field lies, so that the
//! untouched ones can be copied and only the wanted ones handed to prost.

/// One field of a message.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub number: u32,
    pub payload: Payload<'a>,
    /// The key and the payload, as they were written.
    pub raw: &'a [u8],
}

#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Varint(u64),
    Fixed32,
    Fixed64,
    Delimited(&'a [u8]),
}

impl<'a> Field<'a> {
    pub fn delimited(self) -> Option<&'a [u8]> {
        match self.payload {
            Payload::Delimited(bytes) => Some(bytes),
            _ => None,
        }
    }

    /// Protobuf reads an `int32` as the low half of a varint.
    pub fn int32(self) -> Option<i32> {
        match self.payload {
            Payload::Varint(value) => Some(value as i32),
            _ => None,
        }
    }
}

/// Why a message cannot be read, and the bytes at which that shows.
pub(super) struct Fault<'a> {
    pub at: &'a [u8],
    pub cause: String,
}

impl<'a> Fault<'a> {
    #[cold]
    pub fn new(at: &'a [u8], cause: impl Into<String>) -> Self {
        Self { at, cause: cause.into() }
    }
}

#[inline]
pub(super) fn take_varint(rest: &mut &[u8]) -> Option<u64> {
    if let [byte @ 0..0x80, after @ ..] = rest {
        *rest = after;
        return Some(u64::from(*byte));
    }
    let mut value = 0;
    for (position, &byte) in rest.iter().take(10).enumerate() {
        value |= u64::from(byte & 0x7f) << (7 * position);
        if byte < 0x80 {
            *rest = &rest[position + 1..];
            return Some(value);
        }
    }
    None
}

#[inline(always)]
fn take_field<'a>(rest: &mut &'a [u8]) -> Option<Field<'a>> {
    let start = *rest;
    let mut after = start;
    let key = u32::try_from(take_varint(&mut after)?).ok().filter(|key| key >> 3 != 0)?;
    let payload = match key & 7 {
        0 => Payload::Varint(take_varint(&mut after)?),
        1 => after.split_off(..8).map(|_| Payload::Fixed64)?,
        2 => {
            let length = usize::try_from(take_varint(&mut after)?).ok()?;
            Payload::Delimited(after.split_off(..length)?)
        }
        5 => after.split_off(..4).map(|_| Payload::Fixed32)?,
        _ => return None,
    };
    *rest = after;
    Some(Field { number: key >> 3, payload, raw: &start[..start.len() - after.len()] })
}

#[cold]
fn explain(start: &[u8]) -> Fault<'_> {
    let mut rest = start;
    let cause = match take_varint(&mut rest).map(|key| (key >> 3, key & 7)) {
        Some((1..0x2000_0000, 2)) => match take_varint(&mut rest) {
            Some(length) => format!("a field of {length} bytes is cut short after {}", rest.len()),
            None => "a length is cut short".to_owned(),
        },
        Some((1..0x2000_0000, 0 | 1 | 5)) | None => "a number is cut short".to_owned(),
        Some(_) => "this is not a protobuf field".to_owned(),
    };
    Fault::new(start, cause)
}

/// Calls `visit` on each field of a message that has not been checked yet.
#[inline]
pub(super) fn check_fields<'a>(
    mut message: &'a [u8],
    mut visit: impl FnMut(Field<'a>) -> Result<(), Fault<'a>>,
) -> Result<(), Fault<'a>> {
    while !message.is_empty() {
        visit(take_field(&mut message).ok_or_else(|| explain(message))?)?;
    }
    Ok(())
}

/// The fields of a message that passed `check_fields`.
#[inline]
pub(super) fn fields(mut message: &[u8]) -> impl Iterator<Item = Field<'_>> + Clone {
    std::iter::from_fn(move || take_field(&mut message))
}

/// The payloads of one repeated string or message field.
#[inline]
pub(super) fn children(message: &[u8], number: u32) -> Children<'_> {
    Children { rest: message, number }
}

#[derive(Clone)]
pub(super) struct Children<'a> {
    pub rest: &'a [u8],
    number: u32,
}

impl<'a> Iterator for Children<'a> {
    type Item = &'a [u8];

    #[inline(always)]
    fn next(&mut self) -> Option<&'a [u8]> {
        loop {
            let (number, payload) = match *self.rest {
                [] => return None,
                // Nearly every field of an op has a key and a length of one byte each.
                [key @ 8..0x80, length @ 0..0x80, ref after @ ..] if key & 7 == 2 => {
                    let (payload, rest) = after.split_at_checked(length.into())?;
                    self.rest = rest;
                    (u32::from(key >> 3), Some(payload))
                }
                // The scalars of a constant have a key of two bytes.
                [low @ 0x80..=0xff, 1, length @ 0..0x80, ref after @ ..] if low & 7 == 2 => {
                    let (payload, rest) = after.split_at_checked(length.into())?;
                    self.rest = rest;
                    (u32::from(low >> 3), Some(payload))
                }
                _ => self.take_any()?,
            };
            if number == self.number && payload.is_some() {
                return payload;
            }
        }
    }
}

impl<'a> Children<'a> {
    #[inline(never)]
    fn take_any(&mut self) -> Option<(u32, Option<&'a [u8]>)> {
        take_field(&mut self.rest).map(|field| (field.number, field.delimited()))
    }
}

/// How a number is written, by the wire type.
#[derive(Clone, Copy)]
pub(super) enum Width {
    Varint = 0,
    Fixed64 = 1,
    Fixed32 = 5,
}

/// The bits of each number in a repeated field, whether packed or not.
#[inline]
pub(super) fn numbers(message: &[u8], number: u32, width: Width) -> Numbers<'_> {
    Numbers { rest: message, packed: &[], number, width }
}

pub(super) struct Numbers<'a> {
    rest: &'a [u8],
    packed: &'a [u8],
    number: u32,
    width: Width,
}

impl Iterator for Numbers<'_> {
    type Item = u64;

    #[inline]
    fn next(&mut self) -> Option<u64> {
        while self.packed.is_empty() {
            let field = take_field(&mut self.rest)?;
            self.packed = match field.payload {
                _ if field.number != self.number => continue,
                Payload::Varint(value) => return Some(value),
                Payload::Fixed32 => &field.raw[field.raw.len() - 4..],
                Payload::Fixed64 => &field.raw[field.raw.len() - 8..],
                Payload::Delimited(bytes) => bytes,
            };
        }
        match self.width {
            Width::Varint => take_varint(&mut self.packed),
            Width::Fixed32 => Some(u32::from_le_bytes(self.packed.split_off(..4)?.try_into().ok()?).into()),
            Width::Fixed64 => Some(u64::from_le_bytes(self.packed.split_off(..8)?.try_into().ok()?)),
        }
    }
}

#[inline]
pub(crate) fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// `bits` are those of a float, or of an integer that is extended by its sign.
#[inline]
pub(super) fn put_number(out: &mut Vec<u8>, number: u32, width: Width, bits: u64) {
    put_varint(out, u64::from(number) << 3 | width as u64);
    match width {
        Width::Varint => put_varint(out, bits),
        Width::Fixed32 => out.extend_from_slice(&(bits as u32).to_le_bytes()),
        Width::Fixed64 => out.extend_from_slice(&bits.to_le_bytes()),
    }
}

/// `number` is below 16.
pub(super) fn put_floats(out: &mut Vec<u8>, number: u8, floats: &[f32]) {
    let start = out.len();
    out.resize(start + 5 * floats.len(), number << 3 | Width::Fixed32 as u8);
    for (field, float) in out[start..].as_chunks_mut::<5>().0.iter_mut().zip(floats) {
        field[1..].copy_from_slice(&float.to_le_bytes());
    }
}

#[inline]
pub(super) fn put_int(out: &mut Vec<u8>, number: u32, value: impl Into<i64>) {
    put_number(out, number, Width::Varint, value.into() as u64);
}

#[inline]
pub(super) fn put_header(out: &mut Vec<u8>, number: u32, length: usize) {
    put_varint(out, u64::from(number) << 3 | 2);
    put_varint(out, length as u64);
}

/// Writes a message in place. Most are short enough for a length of one byte, and the others move up.
#[inline]
pub(super) fn put_message(out: &mut Vec<u8>, number: u32, fill: impl FnOnce(&mut Vec<u8>)) {
    put_header(out, number, 0);
    let start = out.len();
    fill(out);
    match out.len() - start {
        length @ ..0x80 => out[start - 1] = length as u8,
        length => {
            let mut header = Vec::new();
            put_varint(&mut header, length as u64);
            out.splice(start - 1..start, header);
        }
    }
}

#[inline]
pub(super) fn put_child(out: &mut Vec<u8>, number: u32, payload: &[u8]) {
    put_header(out, number, payload.len());
    out.extend_from_slice(payload);
}

/// The size of a string or message field whose number is below 16.
#[inline]
pub(super) fn child_size(length: usize) -> usize {
    1 + prost::length_delimiter_len(length) + length
}

/// Rewrites the children of one field number and copies the rest. The new children stand where the first dropped
/// one stood, or else after the last field that does not outrank them, which is where Paddle would write them.
pub(super) fn splice(message: &[u8], number: u32, drop: impl Fn(&[u8]) -> bool, new: &[&[u8]]) -> Vec<u8> {
    // Of a longer message, most is often the constant that is being dropped.
    const SHORT: usize = 1 << 16;
    let mut out =
        Vec::with_capacity(message.len().min(SHORT) + new.iter().map(|it| child_size(it.len())).sum::<usize>());
    let (mut kept_from, mut end, mut in_order, mut is_placed) = (0, 0, 0, false);
    let put_new = |out: &mut Vec<u8>| new.iter().for_each(|child| put_child(out, number, child));
    for field in fields(message) {
        let start = end;
        end += field.raw.len();
        if field.number == number && field.delimited().is_some_and(&drop) {
            out.extend_from_slice(&message[kept_from..start]);
            kept_from = end;
            if !std::mem::replace(&mut is_placed, true) {
                put_new(&mut out);
            }
        } else if field.number <= number {
            in_order = end;
        }
    }
    if !is_placed {
        out.extend_from_slice(&message[..in_order]);
        put_new(&mut out);
        kept_from = in_order;
    }
    out.extend_from_slice(&message[kept_from..]);
    out
}
