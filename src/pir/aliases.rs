//! A branch that passes on a value from outside gives that value's own memory. Paddle 3 does not see this when it
//! lets an op run in place, so its executor overwrites the value, and its predictors may or may not.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{
    document::{Block, Document, Id, Op, Type, YIELD},
    findings::{ALIAS, Findings},
    signature::Signature,
};

/// In place, these change no element.
const VIEWS: [&str; 7] = ["assign", "cast", "flatten", "reshape", "squeeze", "transpose", "unsqueeze"];

/// Keeps the work linear in a long chain of branches.
const MOST_ROOTS: usize = 16;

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
    // For each result of a branch, the values whose memory it may have, and until when another name for it is read.
    let (mut roots, mut needed_until) = (HashMap::<Id, Vec<Id>>::default(), HashMap::<Id, usize>::default());
    let mut root_until = last_reader.clone();
    for (at, op) in block.ops.iter().enumerate() {
        op.blocks.iter().for_each(|inner| check_block(document, inner, findings));
        let until = |id: &Id| last_reader.get(id).copied().unwrap_or(0);
        let mut shared = Vec::new();
        for branch in op.blocks.iter().filter(|_| &*op.kind == "if") {
            let passed = op.results.iter().zip(passed_on(branch)).filter_map(|(result, outer)| Some((*result, outer?)));
            let with_roots = |(result, outer)| {
                roots.get(&outer).into_iter().flatten().copied().chain([outer]).map(move |root| (root, result))
            };
            let mut pairs = Vec::from_iter(passed.flat_map(with_roots));
            pairs.sort_unstable_by_key(|(root, result)| (*root, Reverse(until(result)), *result));
            pairs.dedup();
            for aliases in pairs.chunk_by(|a, b| a.0 == b.0) {
                for (position, (root, result)) in aliases.iter().enumerate() {
                    let sibling = aliases.get(usize::from(position == 0)).map_or(0, |(_, other)| until(other));
                    let known = needed_until.entry(*result).or_default();
                    *known = sibling.max(root_until.get(root).copied().unwrap_or(0)).max(*known);
                }
            }
            shared.extend(pairs);
        }
        for (root, result) in shared {
            root_until.entry(root).and_modify(|it| *it = until(&result).max(*it));
            let known = roots.entry(result).or_default();
            known.extend((known.len() < MOST_ROOTS && !known.contains(&root)).then_some(root));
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
