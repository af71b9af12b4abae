//! A branch that passes on a value from outside gives that value's own memory. Paddle 3 does not see this when it
//! lets an op run in place, so its executor overwrites the value, and its predictors may or may not.

use foldhash::{HashMap, HashSet};

use super::{
    document::{Block, Document, Id, Op, Type, YIELD},
    findings::{ALIAS, Findings},
    signature::Signature,
};

/// In place, these change no element.
const VIEWS: [&str; 7] = ["assign", "cast", "flatten", "reshape", "squeeze", "transpose", "unsqueeze"];

pub(super) fn check(document: &Document, findings: &mut Findings) {
    let mut has_branches = false;
    document.main.walk(&mut |op| has_branches |= &*op.kind == "if");
    if has_branches {
        check_block(document, &document.main, findings);
    }
}

fn check_block(document: &Document, block: &Block, findings: &mut Findings) {
    let mut last_reader = HashMap::default();
    for (at, op) in block.ops.iter().enumerate() {
        let end = if op.base() == "fetch" { block.ops.len() } else { at };
        let mut note = |op: &Op| {
            op.operands
                .iter()
                .for_each(|id| _ = last_reader.entry(*id).and_modify(|it| *it = end.max(*it)).or_insert(end))
        };
        note(op);
        op.blocks.iter().for_each(|inner| inner.walk(&mut note));
    }
    // For each result of a branch, until when a value whose memory it may have is read.
    let mut needed_until = HashMap::<Id, usize>::default();
    for (at, op) in block.ops.iter().enumerate() {
        op.blocks.iter().for_each(|inner| check_block(document, inner, findings));
        for branch in op.blocks.iter().filter(|_| &*op.kind == "if") {
            for (result, outer) in op.results.iter().zip(passed_on(branch)) {
                let until = outer.and_then(|id| last_reader.get(&id).max(needed_until.get(&id)).copied());
                let known = needed_until.entry(*result).or_default();
                *known = until.unwrap_or(0).max(*known);
            }
        }
        let is_spoilt = |id: &Id| needed_until.get(id) > Some(&at) && last_reader.get(id) == Some(&at);
        if op.operands.iter().any(is_spoilt) && overwritten(document, op).as_ref().is_some_and(is_spoilt) {
            let message = format!(
                "Paddle 3 runs this `{}` in place, on a value that a branch has passed on and that is read again",
                op.kind
            );
            findings.block(&ALIAS, op, message);
        }
    }
}

/// What a block yields, where that comes from outside it.
fn passed_on(block: &Block) -> Vec<Option<Id>> {
    let own = HashSet::from_iter(block.ops.iter().flat_map(|op| &op.results));
    let yielded = block.ops.last().filter(|op| &*op.kind == YIELD).into_iter().flat_map(|op| &op.operands);
    yielded.map(|id| (!own.contains(id)).then_some(*id)).collect()
}

/// The operand that Paddle would let the op overwrite. It does so only where the types show that the result fits.
fn overwritten(document: &Document, op: &Op) -> Option<Id> {
    let in_place =
        Signature::of(&format!("{}_", op.kind), document.release()).filter(|_| !VIEWS.contains(&op.base()))?;
    let (result, operand) = in_place.overwrites().next()?;
    let (Type::Tensor(before), Type::Tensor(after)) =
        (document.type_of(op.operand(operand)), document.type_of(op.result(result)))
    else {
        return None;
    };
    let is_counted = before.dims != [-1] && before.dims.iter().skip(1).all(|size| *size >= 0);
    (is_counted && before.dtype == after.dtype && before.dims == after.dims).then(|| op.operand(operand))
}
