//! Takes variables and blocks out of a program, and moves blocks within it.

use std::sync::Arc;

use foldhash::HashSet;
use prost::Message;

use super::{
    Block, Op, Program, Run, Value, Var,
    decode::{BLOCK_INDEX, PARENT_INDEX},
    proto,
    scope::Scope,
};

impl Op {
    /// The block that the op runs.
    pub fn sub_block(&self) -> Option<usize> {
        let Value::Block(index) = self.value("sub_block")? else { return None };
        index.try_into().ok()
    }
}

impl Block {
    /// Puts what `change` makes of each variable in its place.
    pub fn map_vars(&mut self, change: impl FnMut(&Var) -> Option<Var>) {
        self.scope = Arc::new(Scope::of(self.vars().iter().filter_map(change).collect()));
    }

    fn place(&mut self, index: usize, parent: usize) {
        let header =
            proto::BlockDesc { idx: Some(index as i32), parent_idx: Some(parent as i32), ..Default::default() };
        self.layout.retain(|run| !matches!(run, Run::Raw(BLOCK_INDEX | PARENT_INDEX, _)));
        self.layout.insert(0, Run::Raw(BLOCK_INDEX, header.encode_to_vec().into()));
        self.parent = Some(parent);
    }
}

impl Program {
    /// The block that an op of `block` runs, if that lies directly in `block`, as every exporter has it.
    pub fn block_run_by(&self, block: usize, op: &Op) -> Option<usize> {
        op.sub_block().filter(|inner| self.blocks.get(*inner).is_some_and(|inner| inner.parent == Some(block)))
    }

    /// Fails where two ops run one block. No exporter writes that, and such a block cannot be changed for one of them.
    pub fn require_blocks_run_once(&self) -> Result<(), String> {
        let mut seen = HashSet::default();
        match self.ops().filter_map(Op::sub_block).find(|block| !seen.insert(*block)) {
            Some(block) => Err(format!("several ops run block {block}, which no exporter writes")),
            None => Ok(()),
        }
    }

    pub fn set_parent(&mut self, block: usize, parent: usize) {
        self.blocks[block].place(block, parent);
    }

    /// Drops the blocks that no op runs. Their weights move to the main block, since the weights file holds them.
    pub fn drop_idle_blocks(&mut self) {
        let (mut is_kept, mut pending) = (vec![false; self.blocks.len()], vec![0]);
        while let Some(index) = pending.pop() {
            if let Some(block) = self.blocks.get(index).filter(|_| !is_kept[index]) {
                is_kept[index] = true;
                pending.extend(block.ops.iter().filter_map(Op::sub_block).chain(block.parent));
            }
        }
        if !is_kept.contains(&false) {
            return;
        }
        let new_indices = Vec::from_iter(
            is_kept.iter().scan(0, |count, is_kept| Some(std::mem::replace(count, *count + usize::from(*is_kept)))),
        );
        for (index, mut block) in std::mem::take(&mut self.blocks).into_iter().enumerate() {
            if !is_kept[index] {
                for weight in block.vars().iter().filter(|var| var.is_persistable()) {
                    if self.var(0, weight.name()).is_none() {
                        self.blocks[0].declare(weight.clone());
                    }
                }
                continue;
            }
            if let Some(parent) = block.parent {
                block.place(new_indices[index], new_indices[parent]);
            }
            for op in &mut block.ops {
                if let Some(inner) = op.sub_block().and_then(|inner| new_indices.get(inner)) {
                    *op = op.clone().with_attr("sub_block", Value::Block(*inner as i32));
                }
            }
            self.blocks.push(block);
        }
    }
}
