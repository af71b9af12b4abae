//! The operand whose memory an op of Paddle 3 takes for its result.

use super::{
    document::{Document, Id, Op, Shaped, Type},
    signature::Signature,
};

/// In place, these change no element and hand the same memory on.
const VIEWS: [&str; 6] = ["assign", "cast", "flatten", "reshape", "squeeze", "unsqueeze"];

pub(super) fn is_view(op: &Op) -> bool {
    VIEWS.contains(&op.base())
}

/// Each tensor that the model itself has the op overwrite, and the result that takes its memory.
pub(super) fn overwritten<'a>(document: &'a Document, op: &'a Op) -> impl Iterator<Item = (Id, Id)> + 'a {
    let signature = op.kind.ends_with('_').then(|| Signature::of(&op.kind, document.release())).flatten();
    let positions = signature.into_iter().flat_map(Signature::overwrites);
    let pairs = positions.map(|(result, operand)| (op.operand(operand), op.result(result)));
    pairs.filter(|(operand, _)| matches!(document.type_of(*operand), Type::Tensor(_)))
}

/// The operand that Paddle would let the op overwrite, and the result. It does so where the types show that this fits.
pub(super) fn chosen(document: &Document, op: &Op) -> Option<(Id, Id)> {
    let in_place = Signature::of(&format!("{}_", op.kind), document.release()).filter(|_| op.base() != "transpose")?;
    let (result, operand) = in_place.overwrites().next()?;
    let (operand, result) = (op.operand(operand), op.result(result));
    let (Type::Tensor(before), Type::Tensor(after)) = (document.type_of(operand), document.type_of(result)) else {
        return None;
    };
    let is_counted = |Shaped { dims, .. }: &Shaped| *dims != [-1] && dims.iter().skip(1).all(|size| *size >= 0);
    let fits = match op.base() {
        "reshape" | "squeeze" | "unsqueeze" => true,
        "flatten" => is_counted(before) && is_counted(after),
        _ => is_counted(before) && before.dims == after.dims,
    };
    (fits && before.dtype == after.dtype).then_some((operand, result))
}
