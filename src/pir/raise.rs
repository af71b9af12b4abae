//! Turns the ProgramDesc ops that a repair emitted back into JSON ops.

use foldhash::HashMap;

use super::{
    by_signature::{Attrs, Raised, Values, by_signature, tensor},
    counterpart::Counterpart,
    document::{ABSENT, COMBINE, Document, Id, Op, Type},
    signature::Signature,
    view::View,
};
use crate::{
    graph::Declaration,
    program::{self, DType, Name},
    target::Release,
};

pub(super) struct Raiser<'a> {
    document: &'a Document,
    view: &'a View<'a>,
    target: Release,
    added_ids: HashMap<Name, Id>,
    added_types: HashMap<Id, Type>,
    pub last_id: Id,
    steps: Vec<Op>,
}

impl<'a> Raiser<'a> {
    pub fn new(document: &'a Document, view: &'a View<'a>, declarations: &[Declaration], target: Release) -> Self {
        let (last_id, (added_ids, added_types, steps)) = (document.last_id(), Default::default());
        let mut raiser = Self { document, view, target, added_ids, added_types, last_id, steps };
        for Declaration { var, .. } in declarations.iter().filter(|it| it.is_new) {
            let id = raiser.value(tensor(var.dtype().unwrap_or(DType::FLOAT32), var.dims()));
            raiser.added_ids.insert(var.name().clone(), id);
        }
        raiser
    }

    pub fn type_of(&self, id: Id) -> &Type {
        self.added_types.get(&id).unwrap_or_else(|| self.document.type_of(id))
    }

    /// The JSON form of `ops`, which stand in for `source`.
    pub fn raise(&mut self, source: &Op, ops: &[program::Op]) -> Raised<Vec<Op>> {
        self.steps.clear();
        let gives = |names: &[Name]| ops.iter().any(|op| op.writes().eq(names.iter().map(Name::as_bytes)));
        let gives_any = |names: &[Name]| ops.iter().flat_map(program::Op::writes).any(|it| names.contains(&it.into()));
        let is_list = |id: &Id| matches!(self.document.type_of(*id), Type::List(_));
        let parted = source
            .results
            .iter()
            .copied()
            .filter(is_list)
            .find(|id| self.view.names.get(id).is_some_and(|it| !gives(it) && gives_any(it)));
        let items = parted.map(|list| self.items(list)).unwrap_or_default();
        for (position, op) in ops.iter().enumerate() {
            let counterpart =
                Counterpart::behind(op.kind(), &source.kind).ok_or_else(|| format!("JSON has no `{}`", op.kind()))?;
            let is_itself = counterpart.base == source.base() && position + 1 == ops.len();
            let in_place = Signature::of(&source.kind, self.target)
                .filter(|form| is_itself && self.keeps_storage(source, op, *form));
            // Out of place, this kernel copies its operand only in the first run.
            let fills_a_copy =
                op.kind() == "index_put" && op.input("x").is_some_and(|x| self.added_ids.contains_key(&x));
            let kind = match in_place {
                _ if fills_a_copy && !source.kind.ends_with('_') => "index_put_",
                Some(_) => &source.kind,
                None => counterpart.base,
            };
            by_signature(&mut StandIn { raiser: self, source }, op, counterpart, kind)?;
        }
        if let Some(list) = parted {
            self.push(source, COMBINE, items, Vec::new(), vec![list]);
        }
        // `batch_norm_` overwrites only its statistics.
        let form = Signature::of(&source.kind, self.document.release());
        let overwrites =
            source.kind.ends_with('_') && form.is_none_or(|form| form.overwrites().any(|(result, _)| result == 0));
        if overwrites && self.steps.last().is_none_or(|last| last.kind != source.kind) {
            let (result, value) = (source.result(0), self.value(self.document.type_of(source.result(0)).clone()));
            self.steps
                .iter_mut()
                .flat_map(|step| &mut step.results)
                .filter(|id| **id == result)
                .for_each(|id| *id = value);
            self.push(source, "assign_out_", vec![value, source.operand(0)], Vec::new(), vec![result]);
        }
        Ok(std::mem::take(&mut self.steps))
    }

    /// New values for the items of a list that separate ops are to give.
    fn items(&mut self, list: Id) -> Vec<Id> {
        let (view, Type::List(types)) = (self.view, self.document.type_of(list)) else { return Vec::new() };
        let ids = Vec::from_iter(types.iter().map(|of_type| self.value(of_type.clone())));
        self.added_ids.extend(view.names.get(&list).into_iter().flatten().cloned().zip(ids.iter().copied()));
        ids
    }

    /// Whether `op` still has the operands that `source` overwrites.
    fn keeps_storage(&self, source: &Op, op: &program::Op, form: Signature) -> bool {
        let slot = |operand| Some(Counterpart::of(source.base()).input(form.operands().nth(operand)?));
        let is_kept = |operand| {
            slot(operand).map(|slot| op.inputs(slot)).as_ref() == self.view.names.get(&source.operand(operand))
        };
        form.overwrites().all(|(_, operand)| source.operand(operand) == ABSENT || is_kept(operand))
    }

    fn id(&self, name: &Name) -> Raised<Id> {
        let id = self.added_ids.get(name).or_else(|| self.view.ids.get(name));
        id.copied().ok_or_else(|| "an item of a list cannot be rebuilt".to_owned())
    }

    /// The value that `names` are. One of `known` serves as it is.
    fn list(&mut self, source: &Op, names: &[Name], known: &[Id], is_list: bool) -> Raised<Id> {
        let is_it = |id: &&Id| {
            self.view.names.get(id).is_some_and(|own| own == names)
                && (!is_list || matches!(self.type_of(**id), Type::List(_)))
        };
        match (names, known.iter().find(is_it)) {
            (_, Some(id)) => Ok(*id),
            ([], _) => Ok(ABSENT),
            ([only], _) if !is_list => self.id(only),
            _ if !is_list => Err("a list of results cannot be rebuilt".to_owned()),
            _ => {
                let items = names.iter().map(|name| self.id(name)).collect::<Raised<Vec<_>>>()?;
                let list = self.value(Type::List(items.iter().map(|id| self.type_of(*id).clone()).collect()));
                self.push(source, COMBINE, items, Vec::new(), vec![list]);
                Ok(list)
            }
        }
    }

    fn value(&mut self, of_type: Type) -> Id {
        self.last_id += 1;
        self.added_types.insert(self.last_id, of_type);
        self.last_id
    }

    fn push(&mut self, source: &Op, kind: &str, operands: Vec<Id>, attrs: Attrs, results: Vec<Id>) {
        self.steps.push(Op::new(kind, &source.origin, operands, results, attrs));
    }
}

/// The raiser at work on what stands in for one op.
struct StandIn<'r, 'a> {
    raiser: &'r mut Raiser<'a>,
    source: &'r Op,
}

impl Values for StandIn<'_, '_> {
    fn release(&self) -> Release {
        self.raiser.target
    }

    fn type_of(&self, id: Id) -> &Type {
        self.raiser.type_of(id)
    }

    fn value(&mut self, of_type: Type) -> Id {
        self.raiser.value(of_type)
    }

    fn operand(&mut self, names: &[Name], is_list: bool) -> Raised<Id> {
        self.raiser.list(self.source, names, &self.source.operands, is_list)
    }

    fn result(&mut self, names: &[Name], _: bool) -> Raised<Id> {
        self.raiser.list(self.source, names, &self.source.results, false)
    }

    fn push(&mut self, kind: &str, operands: Vec<Id>, attrs: Attrs, results: Vec<Id>) {
        self.raiser.push(self.source, kind, operands, attrs, results);
    }
}
