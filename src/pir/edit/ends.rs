//! Gives a program other inputs and outputs, or other names for them.

use foldhash::{HashMap, HashSet};

use super::{Editor, dead::Storage};
use crate::{
    ops::Fact,
    pir::{
        document::{Data, Id, Op, PARAMETER, Type},
        lower::Item,
    },
};

#[derive(Clone, Copy)]
pub(crate) enum Role {
    Weight,
    NoTensor,
    /// A tensor of a branch or a loop.
    Inner,
    Tensor,
}

impl Editor<'_> {
    /// What each name stands for, if the program still has it.
    pub fn roles(&self, names: &[String]) -> Vec<Option<Role>> {
        let mut roles = HashMap::default();
        self.document.main.walk(&mut |op| {
            let inner = op.blocks.iter().flat_map(|block| &block.arguments).chain(&op.results);
            roles.extend(inner.map(|id| (*id, if is_weight(op) { Role::Weight } else { Role::Inner })));
        });
        for id in self.document.main.ops.iter().filter(|op| !is_weight(op)).flat_map(|op| &op.results) {
            let is_tensor = matches!(self.document.type_of(*id), Type::Tensor(_));
            roles.insert(*id, if is_tensor { Role::Tensor } else { Role::NoTensor });
        }
        names.iter().map(|name| roles.get(&self.names.id(name)?).copied()).collect()
    }

    /// The position among `tensors` of each value that they name.
    fn positions(&self, tensors: &[String]) -> HashMap<Id, Vec<usize>> {
        let mut positions = HashMap::<_, Vec<_>>::default();
        for (position, id) in tensors.iter().enumerate().filter_map(|(at, name)| Some((at, self.names.id(name)?))) {
            positions.entry(id).or_default().push(position);
        }
        positions
    }

    pub fn stop_at(&mut self, tensors: &[String]) {
        if !self.document.outputs().iter().map(|(name, _)| name).eq(tensors) {
            let (positions, storage) = (self.positions(tensors), Storage::of(&self.document));
            let outputs = HashSet::from_iter(self.original.outputs().into_iter().map(|(name, _)| name));
            let (mut ops, mut fetches) = (Vec::new(), Vec::new());
            for op in std::mem::take(&mut self.document.main.ops).into_iter().filter(|op| &*op.kind != "fetch") {
                let (origin, results) = (op.origin.clone(), op.results.clone());
                ops.push(op);
                for (mut id, &column) in
                    results.iter().flat_map(|id| positions.get(id).into_iter().flatten().map(|at| (*id, at)))
                {
                    // An output is its storage at the end. Any other name means the value before an op overwrites it.
                    if storage.is_overwritten(id) && !outputs.contains(&*tensors[column]) {
                        let copy = self.value_like(id);
                        ops.push(Op::new("assign", &origin, [id], [copy], []));
                        id = copy;
                    }
                    let attrs = [("name", tensors[column].as_str().into()), ("col", (column as i64).into())];
                    fetches.push((column, Op::new("fetch", &origin, [id], [self.value_like(id)], attrs)));
                }
            }
            fetches.sort_by_key(|(column, _)| *column);
            ops.extend(fetches.into_iter().map(|(_, fetch)| fetch));
            self.document.main.ops = ops;
        }
        self.remove_dead();
    }

    pub fn start_at(&mut self, tensors: &[String], facts: &HashMap<Item, Fact>) {
        let (positions, storage) = (self.positions(tensors), Storage::of(&self.document));
        let (mut ops, mut inputs, mut copies) = (std::mem::take(&mut self.document.main.ops), Vec::new(), Vec::new());
        for Op { results, origin, .. } in &mut ops {
            for result in results {
                let Some(&[position, ..]) = positions.get(result).map(Vec::as_slice) else { continue };
                self.declare_truly(*result, facts);
                // An op that is needed for its other results gives this one where nothing reads it.
                let mut id = std::mem::replace(result, self.value_like(*result));
                if storage.is_overwritten(id) {
                    let fed = self.value_like(id);
                    copies.push(Op::new("assign", origin, [fed], [id], []));
                    id = fed;
                }
                if let Type::Tensor(shaped) = self.document.type_of(id) {
                    inputs.push((position, Op::input(&tensors[position], shaped, origin, id)));
                }
            }
        }
        inputs.sort_by_key(|(position, _)| *position);
        self.document.main.ops = inputs.into_iter().map(|(_, input)| input).chain(copies).chain(ops).collect();
        self.remove_dead();
    }

    pub fn drop_unread_inputs(&mut self) {
        let used = &self.document.used;
        self.document.main.ops.retain(|op| !is_input(op) || used.contains(&op.result(0)));
    }

    pub fn rename(&mut self, renames: &[(String, String)]) {
        for op in self.document.main.ops.iter_mut().filter(|op| is_input(op) || &*op.kind == "fetch") {
            if let Some((_, new)) = renames.iter().find(|(old, new)| old != new && op.text("name") == Ok(old)) {
                op.set_attr("name", Data::from(new.as_str()));
            }
        }
    }
}

fn is_weight(op: &Op) -> bool {
    op.is_persistable || &*op.kind == PARAMETER
}

pub(super) fn is_input(op: &Op) -> bool {
    matches!(&*op.kind, "data" | "feed") && !op.is_persistable
}
