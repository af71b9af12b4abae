//! Outputs that nothing reads. They join their ops only as the file is written, which spares a copy of each op.

use std::ops::Range;

use super::{
    Op, VarType,
    decode::VARS,
    edit::put_slot,
    fields::{INPUTS, OUTPUTS},
    wire,
};

/// Those of one block.
#[derive(Clone, Default)]
pub(crate) struct SpareOutputs {
    /// The declarations, as fields of the block.
    pub(super) vars: Vec<u8>,
    /// The slots, as fields of their ops.
    slots: Vec<u8>,
    /// The position of each op that gets some, and where they lie in `slots`.
    ops: Vec<(usize, Range<usize>)>,
}

impl SpareOutputs {
    /// The ops come in their order, and do not list `slot`.
    pub fn add(&mut self, position: usize, slot: &str, names: impl Iterator<Item = String>, of_type: VarType) {
        let start = self.slots.len();
        let names =
            names.inspect(|name| wire::put_message(&mut self.vars, VARS, |out| of_type.put(name.as_bytes(), out)));
        wire::put_message(&mut self.slots, OUTPUTS, |out| put_slot(out, slot.as_bytes(), names));
        match self.ops.last_mut() {
            Some((last, slots)) if *last == position => slots.end = self.slots.len(),
            _ => self.ops.push((position, start..self.slots.len())),
        }
    }

    /// The ops among `positions` that get some, each with its new slots.
    pub(super) fn among(&self, positions: Range<usize>) -> impl Iterator<Item = (usize, &[u8])> {
        let from = |position| self.ops.partition_point(|(other, _)| *other < position);
        self.ops[from(positions.start)..from(positions.end)].iter().map(|(at, slots)| (*at, &self.slots[slots.clone()]))
    }
}

impl Op {
    /// The op's bytes before and after the place where Paddle would write one more output.
    pub(super) fn around_next_output(&self) -> (&[u8], &[u8]) {
        let slots = wire::fields(&self.encoded).take_while(|field| matches!(field.number, INPUTS | OUTPUTS));
        self.encoded.split_at(slots.map(|field| field.raw.len()).sum())
    }
}
