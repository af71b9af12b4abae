//! A loop of Paddle 3 frees the values that it starts from when one reader of them is left. It takes itself for that
//! reader, although it may be an op after it.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use serde_json::json;

use super::{
    cursor::{Cursor, Fields},
    document::{Block, COMBINE, Document, Id, Op, PARAMETER, Type},
    findings::{Findings, LOOP_START},
    write,
};
use crate::target::Release;

/// A loop that may free values which are read after it.
pub(super) struct Loop<'a> {
    pub op: &'a Op,
    freed: Vec<Id>,
    /// An `add_n` that reads one of them, and takes it for zero where other ops fail.
    sum: Option<&'a Op>,
}

/// Blocks the sums that lose a term on the exporting release, and returns the loops that need copies.
pub(super) fn check<'a>(document: &'a Document, findings: &mut Findings) -> Vec<Loop<'a>> {
    let mut loops = Vec::new();
    collect(document, &document.main, &mut loops);
    for sum in loops.iter().filter_map(|it| it.sum) {
        let message = "Paddle 3 leaves a term out of this `add_n`, since a loop has freed it".to_owned();
        findings.block(&LOOP_START, sum, message);
    }
    loops
}

fn collect<'a>(document: &Document, block: &'a Block, loops: &mut Vec<Loop<'a>>) {
    block.ops.iter().flat_map(|op| &op.blocks).for_each(|inner| collect(document, inner, loops));
    if !block.ops.iter().any(|op| &*op.kind == "while") {
        return;
    }
    let (readers, freeable) = (Readers::of(block), freeable(block));
    for (at, op) in block.ops.iter().enumerate().filter(|(_, op)| &*op.kind == "while") {
        let is_freed = |id: &Id| {
            freeable.contains(id)
                && readers.last.get(id) > Some(&at)
                && matches!(document.type_of(*id), Type::Tensor(_))
        };
        let freed = Vec::from_iter(op.operands.iter().skip(1).copied().filter(is_freed));
        let sum = freed.iter().filter_map(|id| readers.last_sum.get(id)).find(|(later, _)| *later > at);
        loops.extend((!freed.is_empty()).then(|| Loop { op, sum: sum.map(|(_, sum)| *sum), freed }));
    }
}

/// Paddle keeps inputs, weights, outputs, and whatever belongs to a block further out.
fn freeable(block: &Block) -> HashSet<Id> {
    let computing = block.ops.iter().filter(|op| !matches!(&*op.kind, "data" | PARAMETER));
    let mut values = HashSet::from_iter(computing.flat_map(|op| &op.results).chain(&block.arguments).copied());
    block.ops.iter().filter(|op| op.base() == "fetch").for_each(|op| _ = values.remove(&op.operand(0)));
    values
}

/// For each value, where in a block its elements are last read.
#[derive(Default)]
struct Readers<'a> {
    last: HashMap<Id, usize>,
    last_sum: HashMap<Id, (usize, &'a Op)>,
}

impl<'a> Readers<'a> {
    fn of(block: &'a Block) -> Self {
        let (mut readers, mut lists) = (Self::default(), HashMap::<Id, &[Id]>::default());
        for (at, outer) in block.ops.iter().enumerate() {
            let mut note = |op: &'a Op| match &*op.kind {
                COMBINE => _ = lists.insert(op.result(0), &op.operands),
                "shape" | "shape64" => {}
                kind => {
                    for id in
                        op.operands.iter().flat_map(|id| lists.get(id).copied().unwrap_or(std::slice::from_ref(id)))
                    {
                        readers.last.insert(*id, at);
                        readers.last_sum.extend((kind == "add_n").then_some((*id, (at, op))));
                    }
                }
            };
            note(outer);
            outer.blocks.iter().for_each(|inner| inner.walk(&mut note));
        }
        readers
    }
}

impl Loop<'_> {
    /// The edits of `text` that make it start from copies, which take the values after `last_id`.
    pub fn on_copies(
        &self,
        document: &Document,
        text: &[u8],
        target: Release,
        last_id: &mut Id,
    ) -> Result<[(Range<usize>, String); 2], String> {
        let (mut copies, mut written) = (HashMap::default(), String::new());
        for id in &self.freed {
            *last_id += 1;
            let copy = Op::new("assign", &self.op.origin, [*id], [*last_id], []);
            written += &(write::new_op(&copy, &|_| document.type_of(*id), target)? + ",");
            copies.insert(*id, *last_id);
        }
        let starts = self.op.operands.iter().skip(1).map(|id| copies.get(id).unwrap_or(id));
        let operands = Vec::from_iter(self.op.operands.iter().take(1).chain(starts).map(|id| json!({ "%": id })));
        let start = self.op.span.start;
        Ok([(start..start, written), (self.operands_in(text)?, json!(operands).to_string())])
    }

    fn operands_in(&self, text: &[u8]) -> Result<Range<usize>, String> {
        let span = &self.op.span;
        let mut cursor = Cursor::new(str::from_utf8(&text[span.clone()]).map_err(|error| error.to_string())?);
        Fields::new(&["I"], 1).next(&mut cursor)?;
        let before = cursor.offset;
        cursor.ignore()?;
        Ok(span.start + before..span.start + cursor.offset)
    }
}
