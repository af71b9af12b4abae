//! A branch or a loop that passes on a value gives that value's own memory. Paddle 3 does not see this when it lets
//! an op run in place, so its executor overwrites the value, and its predictors may or may not.

use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::{
    document::{Block, Document, Id, Op, PARAMETER, YIELD},
    findings::{ALIAS, Findings},
    in_place::{chosen, is_view, overwritten},
};

/// Keeps the work linear in a long chain of branches.
const MOST_ROOTS: usize = 16;

/// For each value, the position of an op in one block.
type Positions = HashMap<Id, usize>;
/// The values whose memory a value may have.
type Roots = Vec<Id>;

pub(super) fn check(document: &Document, findings: &mut Findings) {
    if document.main.ops.iter().any(|op| !op.blocks.is_empty()) {
        check_block(document, &document.main, &|_| false, findings);
    }
}

/// Returns the roots of what the block yields. `outlives` tells which values from outside are read after it.
fn check_block(
    document: &Document,
    block: &Block,
    outlives: &dyn Fn(Id) -> bool,
    findings: &mut Findings,
) -> Vec<Roots> {
    let reuses = reuses(document, block);
    let mut sharing = Sharing::new(block, &reuses, outlives);
    for (at, op) in block.ops.iter().enumerate() {
        let is_loop = &*op.kind == "while";
        let outlives = |id| is_loop || sharing.until(id) > at || sharing.is_shared(id, at);
        let passed = Vec::from_iter(op.blocks.iter().map(|inner| check_block(document, inner, &outlives, findings)));
        let mut spoil = |op: &Op| {
            let message = format!(
                "Paddle 3 runs this `{}` in place, on a value that a block has passed on and that is read again",
                op.kind
            );
            findings.block(&ALIAS, op, message);
        };
        let mut look_at = |op: &Op| {
            if !is_view(op) && overwritten(document, op).any(|(id, _)| sharing.is_shared(id, at)) {
                spoil(op);
            }
        };
        look_at(op);
        op.blocks.iter().for_each(|inner| inner.walk(&mut look_at));
        match reuses[at] {
            Some((id, _)) if sharing.is_shared(id, at) && !is_view(op) && !op.kind.ends_with('_') => spoil(op),
            Some((operand, result)) => sharing.hand_on(operand, result),
            None if is_loop => sharing.pass(&op.results, [&from_outside(op, passed)[..]].into_iter()),
            None => sharing.pass(&op.results, passed.iter().map(Vec::as_slice)),
        }
    }
    let yielded = block.ops.last().filter(|op| &*op.kind == YIELD).into_iter().flat_map(|op| &op.operands);
    yielded.map(|id| sharing.with_roots(*id).collect()).collect()
}

/// The roots of a loop's results. It takes and yields its condition first, and an argument starts as its operand.
fn from_outside(op: &Op, passed: Vec<Vec<Roots>>) -> Vec<Roots> {
    let arguments = op.blocks.iter().flat_map(|body| &body.arguments);
    let starts = HashMap::from_iter(arguments.zip(op.operands.iter().skip(1)));
    let with_starts =
        |roots: Roots| roots.iter().flat_map(|id| [id].into_iter().chain(starts.get(id).copied())).copied().collect();
    passed.into_iter().flatten().skip(1).map(with_starts).collect()
}

/// For each op that runs in place, the operand and the result that takes its memory.
fn reuses(document: &Document, block: &Block) -> Vec<Option<(Id, Id)>> {
    let (last_reader, mut free) =
        (last_readers(block), HashSet::from_iter(block.ops.iter().flat_map(|op| &op.results)));
    // Paddle never counts the reads in an inner block as done.
    for inner in block.ops.iter().flat_map(|op| &op.blocks) {
        inner.walk(&mut |op| op.operands.iter().for_each(|id| _ = free.remove(id)));
    }
    let reuse = |(at, op): (usize, &Op)| {
        let is_spent = |id: &Id| last_reader.get(id) == Some(&at) && free.contains(id);
        let by_paddle = || chosen(document, op).filter(|(operand, _)| is_spent(operand));
        overwritten(document, op).next().or_else(|| op.operands.iter().any(is_spent).then(by_paddle)?)
    };
    block.ops.iter().enumerate().map(reuse).collect()
}

/// Of the elements. An output is read after the last op, and a weight in the next run.
fn last_readers(block: &Block) -> Positions {
    let mut last_reader = Positions::default();
    for (at, op) in block.ops.iter().enumerate() {
        let end = if op.base() == "fetch" { block.ops.len() } else { at };
        let mut note = |op: &Op| {
            let operands = op.operands.iter().filter(|_| !matches!(op.base(), "numel" | "shape" | "shape64"));
            operands.for_each(|id| extend(&mut last_reader, *id, end));
        };
        note(op);
        op.blocks.iter().for_each(|inner| inner.walk(&mut note));
        if &*op.kind == PARAMETER {
            extend(&mut last_reader, op.result(0), block.ops.len());
        }
    }
    last_reader
}

fn extend(positions: &mut Positions, id: Id, until: usize) {
    let known = positions.entry(id).or_default();
    *known = until.max(*known);
}

/// Which values of one block share their memory, and until when that matters.
struct Sharing<'a> {
    /// The values of the block and of those within it.
    own: HashSet<Id>,
    outlives: &'a dyn Fn(Id) -> bool,
    /// Until when a value, or one that takes over its memory, is read.
    in_use_until: Positions,
    roots: HashMap<Id, Roots>,
    /// Until when another name for a value's memory is read.
    shared_until: Positions,
}

impl<'a> Sharing<'a> {
    fn new(block: &Block, reuses: &[Option<(Id, Id)>], outlives: &'a dyn Fn(Id) -> bool) -> Self {
        let mut own = HashSet::from_iter(block.arguments.iter().copied());
        block.walk(&mut |op| own.extend(op.results.iter().chain(op.blocks.iter().flat_map(|inner| &inner.arguments))));
        let mut in_use_until = last_readers(block);
        for (operand, result) in reuses.iter().rev().flatten() {
            let until = in_use_until.get(result).copied().unwrap_or(0);
            extend(&mut in_use_until, *operand, until);
        }
        Self { own, outlives, in_use_until, roots: HashMap::default(), shared_until: Positions::default() }
    }

    fn until(&self, id: Id) -> usize {
        match !self.own.contains(&id) && (self.outlives)(id) {
            true => usize::MAX,
            false => self.in_use_until.get(&id).copied().unwrap_or(0),
        }
    }

    fn is_shared(&self, id: Id, at: usize) -> bool {
        self.shared_until.get(&id) > Some(&at)
    }

    fn with_roots(&self, id: Id) -> impl Iterator<Item = Id> {
        [id].into_iter().chain(self.roots.get(&id).into_iter().flatten().copied())
    }

    fn hand_on(&mut self, operand: Id, result: Id) {
        let roots = Vec::from_iter(self.with_roots(operand).skip(usize::from(self.own.contains(&operand))));
        self.roots.extend((!roots.is_empty()).then_some((result, roots)));
        self.shared_until.extend(self.shared_until.get(&operand).map(|until| (result, *until)));
    }

    /// Of the `ways` through an op, each has the roots of every result. Only one of them is taken in a run.
    fn pass<'r>(&mut self, results: &[Id], ways: impl Iterator<Item = &'r [Roots]>) {
        let mut shared = Vec::new();
        for way in ways {
            let yielded = results.iter().zip(way).flat_map(|(result, roots)| roots.iter().map(|root| (*root, *result)));
            let mut pairs =
                Vec::from_iter(yielded.flat_map(|(id, it)| self.with_roots(id).map(move |root| (root, it))));
            pairs.sort_unstable_by_key(|(root, result)| (*root, Reverse(self.until(*result)), *result));
            pairs.dedup();
            for aliases in pairs.chunk_by(|a, b| a.0 == b.0) {
                for (position, (root, result)) in aliases.iter().enumerate() {
                    let sibling = aliases.get(usize::from(position == 0)).map_or(0, |(_, other)| self.until(*other));
                    let earlier = self.shared_until.get(root).copied().unwrap_or(0);
                    let until = sibling.max(earlier).max(self.until(*root));
                    extend(&mut self.shared_until, *result, until);
                }
            }
            shared.extend(pairs);
        }
        for (root, result) in shared {
            let until = self.until(result);
            extend(&mut self.shared_until, root, until);
            let known = self.roots.entry(result).or_default();
            known.extend((known.len() < MOST_ROOTS && !known.contains(&root)).then_some(root));
        }
    }
}
