//! The fields of an encoded op, and of its slots and attributes. The numbers are those of proto/program.proto.

use super::wire;

pub(super) const INPUTS: u32 = 1;
pub(super) const OUTPUTS: u32 = 2;
pub(super) const TYPE: u32 = 3;
pub(super) const ATTRS: u32 = 4;
/// The first field of a slot and of an attribute.
pub(super) const NAME: u32 = 1;
pub(super) const ARGUMENTS: u32 = 2;
pub(super) const ATTR_TYPE: u32 = 2;
pub(super) const TEXT: u32 = 5;
pub(super) const SCALAR: u32 = 20;
pub(super) const SCALARS: u32 = 21;

#[inline]
pub(super) fn name_of(encoded: &[u8]) -> &[u8] {
    wire::children(encoded, NAME).next().unwrap_or_default()
}

/// Paddle writes a short name first, and its length tells most from the wanted one.
#[inline(always)]
pub(super) fn is_named(encoded: &[u8], name: &str) -> bool {
    match (encoded, name.as_bytes()) {
        ([0x0a, length @ ..0x80, ..], _) if usize::from(*length) != name.len() => false,
        ([0x0a, 1, letter, ..], [wanted]) => letter == wanted,
        _ => name_of(encoded) == name.as_bytes(),
    }
}

/// The name and the argument of a slot that has one of each, both short, as nearly every slot does.
#[inline]
pub(super) fn lone_argument(slot: &[u8]) -> Option<(&[u8], &[u8])> {
    let [0x0a, length @ ..0x80, rest @ ..] = slot else { return None };
    match rest.split_at_checked(usize::from(*length))? {
        (name, [0x12, length @ ..0x80, argument @ ..]) if argument.len() == usize::from(*length) => {
            Some((name, argument))
        }
        _ => None,
    }
}
