//! A branch that passes on a value from outside gives that value's own memory. Paddle 3 does not see this when it
//! lets an op run in place, so its executor overwrites the value, and its predictors may or may not.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{
    document::{Block, Document, Id, Op, PARAMETER, Shaped, Type, YIELD},
    findings::{ALIAS, Findings},
    signature::Signature,
};

/// In place, these change no element and hand the same memory on.
const VIEWS: [&str; 6] = ["assign", "cast", "flatten", "reshape", "squeeze", "unsqueeze"];

/// Keeps the work linear in a long chain of branches.
const MOST_ROOTS: usize = 16;

/// For each value, the position of an op in one block.
type Positions = HashMap<Id, usize>;

pub(super) fn check(document: &Document, findings: &mut Findings) {
    let mut has_branches = false;
    document.main.walk(&mut |op| has_branches |= &*op.kind == "if");
    if has_branches {
        check_block(document, &document.main, findings);
    }
}

fn check_block(document: &Document, block: &Block, findings: &mut Findings) {
    let (last_reader, captured) = (last_readers(block), captured(block));
    let reused = |at: usize, op: &Op| {
        let is_last = |id: &Id| last_reader.get(id) == Some(&at) && !captured.contains(id);
        let chosen = || run_in_place(document, op).filter(|(operand, _)| is_last(operand));
        overwritten(document, op).next().or_else(|| op.operands.iter().any(is_last).then(chosen)?)
    };
    let mut sharing = Sharing { in_use_until: last_reader.clone(), ..Sharing::default() };
    for (at, op) in block.ops.iter().enumerate().rev() {
        if let Some((operand, result)) = reused(at, op) {
            let until = sharing.until(result);
            extend(&mut sharing.in_use_until, operand, until);
        }
    }
    for (at, op) in block.ops.iter().enumerate() {
        op.blocks.iter().for_each(|inner| check_block(document, inner, findings));
        let is_spoilt = |id: Id| sharing.needed_until.get(&id) > Some(&at);
        let mut spoil = |op: &Op| {
            let message = format!(
                "Paddle 3 runs this `{}` in place, on a value that a branch has passed on and that is read again",
                op.kind
            );
            findings.block(&ALIAS, op, message);
        };
        let mut look_at = |op: &Op| {
            let is_shared = |(id, _)| is_spoilt(id) || sharing.passed_until.get(&id) > Some(&at);
            if !is_view(op) && overwritten(document, op).any(is_shared) {
                spoil(op);
            }
        };
        look_at(op);
        op.blocks.iter().for_each(|inner| inner.walk(&mut look_at));
        match reused(at, op) {
            Some((operand, _)) if is_spoilt(operand) && !is_view(op) && !op.kind.ends_with('_') => spoil(op),
            Some((operand, result)) => sharing.hand_on(operand, result),
            None if &*op.kind == "if" => sharing.pass(document, op),
            None => {}
        }
    }
}

/// An output is read after the last op, and a weight in the next run.
fn last_readers(block: &Block) -> Positions {
    let mut last_reader = Positions::default();
    for (at, op) in block.ops.iter().enumerate() {
        let end = if op.base() == "fetch" { block.ops.len() } else { at };
        let mut note = |op: &Op| op.operands.iter().for_each(|id| extend(&mut last_reader, *id, end));
        note(op);
        op.blocks.iter().for_each(|inner| inner.walk(&mut note));
        if &*op.kind == PARAMETER {
            extend(&mut last_reader, op.result(0), block.ops.len());
        }
    }
    last_reader
}

/// Paddle lets no op overwrite these, since it never counts the reads in an inner block as done.
fn captured(block: &Block) -> HashSet<Id> {
    let mut captured = HashSet::default();
    for inner in block.ops.iter().flat_map(|op| &op.blocks) {
        inner.walk(&mut |op| captured.extend(&op.operands));
    }
    captured
}

fn extend(positions: &mut Positions, id: Id, until: usize) {
    let known = positions.entry(id).or_default();
    *known = until.max(*known);
}

#[derive(Default)]
struct Sharing {
    /// Until when a value, or one that takes over its memory, is read.
    in_use_until: Positions,
    /// For each result of a branch, the values whose memory it may have.
    roots: HashMap<Id, Vec<Id>>,
    /// For each result of a branch, until when another name for its memory is read.
    needed_until: Positions,
    /// For each of those roots, until when such a result is read.
    passed_until: Positions,
}

impl Sharing {
    fn until(&self, id: Id) -> usize {
        self.in_use_until.get(&id).copied().unwrap_or(0)
    }

    fn hand_on(&mut self, operand: Id, result: Id) {
        if let Some(roots) = self.roots.get(&operand).cloned() {
            self.roots.insert(result, roots);
        }
        for positions in [&mut self.needed_until, &mut self.passed_until] {
            positions.extend(positions.get(&operand).map(|until| (result, *until)));
        }
    }

    fn pass(&mut self, document: &Document, op: &Op) {
        let mut shared = Vec::new();
        for branch in &op.blocks {
            let passed = op.results.iter().zip(passed_on(document, branch));
            let with_roots = |(result, outer)| {
                self.roots.get(&outer).into_iter().flatten().copied().chain([outer]).map(move |root| (root, result))
            };
            let mut pairs = Vec::from_iter(passed.filter_map(|(it, outer)| Some((*it, outer?))).flat_map(with_roots));
            pairs.sort_unstable_by_key(|(root, result)| (*root, Reverse(self.until(*result)), *result));
            pairs.dedup();
            for aliases in pairs.chunk_by(|a, b| a.0 == b.0) {
                for (position, (root, result)) in aliases.iter().enumerate() {
                    let sibling = aliases.get(usize::from(position == 0)).map_or(0, |(_, other)| self.until(*other));
                    let earlier = self.passed_until.get(root).copied().unwrap_or(0);
                    let until = sibling.max(earlier).max(self.until(*root));
                    extend(&mut self.needed_until, *result, until);
                }
            }
            shared.extend(pairs);
        }
        for (root, result) in shared {
            let until = self.until(result);
            extend(&mut self.passed_until, root, until);
            let known = self.roots.entry(result).or_default();
            known.extend((known.len() < MOST_ROOTS && !known.contains(&root)).then_some(root));
        }
    }
}

/// What a block yields, where its memory comes from outside it.
fn passed_on(document: &Document, block: &Block) -> Vec<Option<Id>> {
    let own = HashSet::from_iter(block.ops.iter().flat_map(|op| &op.results));
    let mut first_names = HashMap::<Id, Id>::default();
    for (operand, result) in block.ops.iter().flat_map(|op| overwritten(document, op)) {
        first_names.insert(result, *first_names.get(&operand).unwrap_or(&operand));
    }
    let yielded = block.ops.last().filter(|op| &*op.kind == YIELD).into_iter().flat_map(|op| &op.operands);
    yielded.map(|id| first_names.get(id).unwrap_or(id)).map(|id| (!own.contains(id)).then_some(*id)).collect()
}

fn is_view(op: &Op) -> bool {
    VIEWS.contains(&op.base())
}

/// Each tensor that the model itself has the op overwrite, and the result that takes its memory.
fn overwritten<'a>(document: &'a Document, op: &'a Op) -> impl Iterator<Item = (Id, Id)> + 'a {
    let signature = op.kind.ends_with('_').then(|| Signature::of(&op.kind, document.release())).flatten();
    let positions = signature.into_iter().flat_map(Signature::overwrites);
    let pairs = positions.map(|(result, operand)| (op.operand(operand), op.result(result)));
    pairs.filter(|(operand, _)| matches!(document.type_of(*operand), Type::Tensor(_)))
}

/// The operand that Paddle would let the op overwrite, and the result. It does so where the types show that this fits.
fn run_in_place(document: &Document, op: &Op) -> Option<(Id, Id)> {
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
