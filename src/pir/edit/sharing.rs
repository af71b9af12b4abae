//! Static types and inlined branches let Paddle 3 reuse memory that it otherwise leaves alone. Copies keep it from the
//! values that are read again.

use foldhash::{HashMap, HashSet};

use super::Editor;
use crate::pir::{
    aliases,
    document::{Block, Id, Op, Type, YIELD},
    findings::Findings,
};

impl Editor<'_> {
    /// Whether an op would run in place on a value that a branch has passed on and that is read again.
    pub(super) fn has_spoilt_values(&self) -> bool {
        let mut findings = Findings::default();
        aliases::check(&self.document, &mut findings);
        !findings.0.is_empty()
    }

    /// Copies what a loop takes, since it releases that memory, and with `in_branches` what a branch passes on.
    pub(super) fn keep_apart(&mut self, in_branches: bool) {
        let mut readers = HashMap::default();
        self.document.main.walk(&mut |op| op.operands.iter().for_each(|id| *readers.entry(*id).or_default() += 1));
        let mut main = Block { arguments: Vec::new(), ops: std::mem::take(&mut self.document.main.ops) };
        self.copy_shared(&mut main, &readers, in_branches, false);
        self.document.main = main;
    }

    fn copy_shared(&mut self, block: &mut Block, readers: &HashMap<Id, usize>, in_branches: bool, is_branch: bool) {
        let own = HashSet::from_iter(block.ops.iter().flat_map(|op| &op.results).copied());
        for mut op in std::mem::take(&mut block.ops) {
            op.blocks.iter_mut().for_each(|inner| self.copy_shared(inner, readers, in_branches, &*op.kind == "if"));
            for (position, id) in op.operands.iter_mut().enumerate() {
                let is_shared = match &*op.kind {
                    "while" => position > 0 && readers.get(id) > Some(&1),
                    kind => kind == YIELD && in_branches && is_branch && !own.contains(id),
                };
                if is_shared && matches!(self.document.type_of(*id), Type::Tensor(_)) {
                    let copy = self.value_like(*id);
                    block.ops.push(Op::new("assign", &op.origin, [std::mem::replace(id, copy)], [copy], []));
                    self.document.used.insert(copy);
                }
            }
            block.ops.push(op);
        }
    }
}
