//! A JSON program as a ProgramDesc that no runtime could load, for the patterns to read: each op becomes exactly one,
//! numbers keep their width, and the blocks are laid end to end.

use foldhash::HashMap;

use super::{
    counterpart::Counterpart,
    document::{ABSENT, Block, COMBINE, Data, Document, Id, Op, PARAMETER, PICK, SPLIT, Type, YIELD},
    lower::stored,
    marks,
    signature::Signature,
};
use crate::{
    engine::MARK,
    program::{self, DType, Name, Origin, Program, Scalar, Value, Var, VarKind},
};

/// The type of an op of which only the operands and results are known, such as a branch or a loop.
const OPAQUE: &str = "pd_op";
/// The same, for one that takes values into a loop or out of a block.
pub(super) const PASSING: &str = "pd_op.passing";

pub(super) struct View<'a> {
    document: &'a Document,
    pub program: Program,
    /// For each op of the program, the JSON op that it shows, unless it only says what that does besides.
    pub sources: Vec<Option<&'a Op>>,
    /// The variables of each value. A list has several.
    pub names: HashMap<Id, Vec<Name>>,
    /// The value that each variable is, where there is one.
    pub ids: HashMap<Name, Id>,
    constants: HashMap<Id, Data>,
}

impl<'a> View<'a> {
    pub fn of(document: &'a Document) -> Self {
        let (sources, names, ids, constants) = Default::default();
        let mut view = Self { document, program: Program::new(), sources, names, ids, constants };
        document.main.walk(&mut |op| match &*op.kind {
            "full" | "full_int_array" => view.constants.extend(literal(op).map(|data| (op.result(0), data))),
            kind if kind.ends_with('_') => op.operands.iter().for_each(|id| _ = view.constants.remove(id)),
            _ => {}
        });
        view.block(&document.main);
        view
    }

    fn variables(&self, id: Id) -> Vec<Name> {
        self.names.get(&id).cloned().unwrap_or_default()
    }

    fn declare(&mut self, id: Id, is_weight: bool) -> Vec<Name> {
        let (types, is_list) = match self.document.type_of(id) {
            _ if id == ABSENT => return Vec::new(),
            Type::List(items) => (items.as_slice(), true),
            single => (std::slice::from_ref(single), false),
        };
        let mut names = Vec::new();
        for (position, of_type) in types.iter().enumerate() {
            let name = Name::from(if is_list { format!("%{id}.{position}") } else { format!("%{id}") });
            let var = match of_type {
                Type::Tensor(shaped) => Var::tensor(name.clone(), shaped.dtype, &shaped.dims),
                _ => Var::holder(name.clone(), VarKind::TENSOR_ARRAY),
            };
            self.program.blocks[0].declare(if is_weight { var.persistable() } else { var });
            self.ids.extend((!is_list).then(|| (name.clone(), id)));
            names.push(name);
        }
        self.names.insert(id, names.clone());
        names
    }

    fn push(&mut self, mut op: program::Op, source: Option<&'a Op>) {
        op.origin = source.map(|source| Origin { kind: source.kind.clone(), ..source.origin.clone() });
        self.program.blocks[0].ops.push(op);
        self.sources.push(source);
    }

    fn block(&mut self, block: &'a Block) {
        self.opaque(OPAQUE, &[], &block.arguments);
        for op in &block.ops {
            op.blocks.iter().for_each(|inner| self.block(inner));
            let items = || self.variables(op.operand(0)).into_iter();
            let picked: Vec<_> = match &*op.kind {
                SPLIT => items().collect(),
                PICK => items().skip(op.int("index").unwrap_or(0) as usize).take(1).collect(),
                _ => Vec::new(),
            };
            match (&*op.kind, Signature::fitting(op, self.document.release())) {
                (PARAMETER, _) => _ = self.declare(op.result(0), true),
                (COMBINE, _) => {
                    let items = op.operands.iter().flat_map(|id| self.variables(*id)).collect();
                    self.names.insert(op.result(0), items);
                }
                (SPLIT | PICK, _) => {
                    for (id, name) in op.results.iter().zip(picked) {
                        self.ids.entry(name.clone()).or_insert(*id);
                        self.names.insert(*id, vec![name]);
                    }
                }
                (_, Ok(signature)) => self.computation(op, signature),
                ("if" | "while" | YIELD, _) => self.opaque(PASSING, &op.operands, &op.results),
                (_, Err(_)) => self.opaque(OPAQUE, &op.operands, &op.results),
            }
        }
    }

    /// Something of which only the types are known.
    fn opaque(&mut self, kind: &str, operands: &[Id], results: &[Id]) {
        let read = operands.iter().flat_map(|id| self.variables(*id)).collect();
        let written = results.iter().flat_map(|id| self.declare(*id, false)).collect();
        self.push(program::Op::from_parts(kind, &[("X", read)], &[("Out", written)], Vec::new()), None);
    }

    fn computation(&mut self, op: &'a Op, signature: Signature) {
        let (counterpart, mut inputs, mut attrs) = (Counterpart::of(op.base()), Vec::new(), Vec::new());
        for (name, id) in signature.operands().zip(&op.operands).filter(|(_, id)| **id != ABSENT) {
            let mut names = self.variables(*id);
            match (counterpart.attr(name), self.constants.get(id)) {
                (None, _) => inputs.push((counterpart.input(name), names)),
                (Some(to), Some(data)) => attrs.extend(value(data, to.of_type).map(|value| (to.name, value))),
                (Some(to), None) => {
                    match (matches!(self.document.type_of(*id), Type::List(_)), to.list_slot, to.whole_slot) {
                        (true, Some(slot), _) | (false, _, Some(slot)) => inputs.push((slot, names)),
                        (true, None, _) => attrs.push((to.name, Value::Vars(names))),
                        (false, _, None) => attrs.extend(names.pop().map(|name| (to.name, Value::Var(name)))),
                    }
                }
            }
        }
        for (name, of_type) in signature.attrs() {
            let (stored_as, hint) = counterpart.attr(name).map_or((name, of_type), |to| (to.name, to.of_type));
            attrs.extend(op.attr(name).and_then(|data| match (of_type, data) {
                ("dtype", Data::Text(dtype)) => Some((stored_as, DType::named(dtype).unwrap_or(DType(-1)).into())),
                _ => Some((stored_as, value(data, hint)?)),
            }));
        }
        attrs.extend(marks::of(op).filter(|_| marks::detour(op).is_none()).map(|mark| (MARK, mark.into())));
        let results = signature.results().zip(&op.results);
        let outputs =
            Vec::from_iter(results.map(|(name, id)| (counterpart.output(name), self.declare(*id, op.is_persistable))));
        self.push(program::Op::from_parts(&counterpart.kind(), &inputs, &outputs, attrs), Some(op));
        for (result, operand) in signature.overwrites() {
            let (from, to) = (self.variables(op.result(result)), self.variables(op.operand(operand)));
            self.push(program::Op::from_parts("assign", &[("X", from)], &[("Out", to)], Vec::new()), None);
        }
    }
}

/// What a constant that can be an attribute holds.
fn literal(op: &Op) -> Option<Data> {
    let dtype = DType::named(op.text("dtype").ok()?)?;
    let is_single = op.ints("shape").map_or(true, |shape| shape.iter().all(|size| *size == 1));
    let numbers = op.numbers("value").ok().filter(|_| is_single)?.into_iter();
    numbers.map(|number| stored(number, dtype).map(Data::Number)).collect::<Option<_>>().map(Data::List)
}

/// `of_type` is that of either table, and tells only lists from single numbers, and integers from reals.
fn value(data: &Data, of_type: &str) -> Option<Value> {
    if let Data::Text(text) = data {
        return Some(text.as_str().into());
    }
    let numbers = data.numbers()?;
    Some(match (of_type, &numbers[..]) {
        ("scalars" | "scalar[]", _) => numbers.into(),
        ("ints" | "longs" | "intarray" | "i32[]" | "i64[]", _) => data.ints()?.into(),
        ("floats" | "f32[]" | "f64[]", _) => Vec::from_iter(numbers.into_iter().map(Scalar::to_f64)).into(),
        (_, [Scalar::Bool(flag)]) => (*flag).into(),
        (_, [Scalar::Int(number)]) => (*number).into(),
        (_, [Scalar::Real(number)]) => (*number).into(),
        _ => numbers.into(),
    })
}
