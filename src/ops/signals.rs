//! Fourier transforms, and the framing of a signal around them.

use super::{Call, Dim, Entry, Fact, like_operand, op, unary::real_part};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("fft_c2c", like_operand),
    op("fft_r2c", to_spectrum),
    op("fft_c2r", from_spectrum),
    op("frame", frame),
    op("overlap_add", overlap_add),
];

/// The operand, and the last axis that is transformed.
fn transformed(call: &Call) -> Option<(Fact, usize)> {
    let x = call.x()?;
    let axis = x.axis(*call.ints("axes")?.last()?)?;
    Some((x, axis))
}

fn to_spectrum(call: &mut Call) -> Option<Fact> {
    let (x, axis) = transformed(call)?;
    let size = if call.flag("onesided") { x.dim(axis).map(|size| Some(size / 2 + 1)) } else { x.dim(axis) };
    let dtype = x.dtype.map(|dtype| if dtype == DType::FLOAT64 { DType::COMPLEX128 } else { DType::COMPLEX64 });
    Some(Fact::new(dtype, x.resized(axis, size)?))
}

fn from_spectrum(call: &mut Call) -> Option<Fact> {
    let (x, axis) = transformed(call)?;
    let size = match call.int("last_dim_size", 0)? {
        0 => x.dim(axis).map(|size| (size - 1).checked_mul(2)),
        given => given.into(),
    };
    Some(Fact::new(real_part(call)?.dtype, x.resized(axis, size)?))
}

fn frame(call: &mut Call) -> Option<Fact> {
    let (x, length, hop) = (call.x()?, call.int("frame_length", 0)?, call.int("hop_length", 0)?);
    let count = |size: Dim| {
        size.map(|size| size.checked_sub(length).filter(|room| *room >= 0)?.checked_div(hop)?.checked_add(1))
    };
    Some(match (call.int("axis", -1)?, x.axes()?) {
        (0, [size, rest @ ..]) => x.drawn([count(*size), length.into()].iter().chain(rest).copied()),
        (_, [rest @ .., size]) => x.drawn(rest.iter().copied().chain([length.into(), count(*size)])),
        _ => return None,
    })
}

fn overlap_add(call: &mut Call) -> Option<Fact> {
    let (x, hop) = (call.x()?, call.int("hop_length", 0)?);
    let size = |count: Dim, length: Dim| count.map(|count| (count - 1).checked_mul(hop)).plus(length);
    Some(match (call.int("axis", -1)?, x.axes()?) {
        (0, [count, length, rest @ ..]) => x.sized([size(*count, *length)].iter().chain(rest).copied()),
        (_, [rest @ .., length, count]) => x.sized(rest.iter().copied().chain([size(*count, *length)])),
        _ => return None,
    })
}
