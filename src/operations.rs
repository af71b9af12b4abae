//! Each op of a program with its tensors, for a reader who looks for a name.

use foldhash::{HashMap, HashSet};

use crate::{
    edit,
    engine::result,
    graph::Facts,
    ops::Fact,
    pir::{self, Document, Id, Item, Names, PARAMETER, Type},
    program::{Name, Op, Origin, Program, VarKind},
    summary::Port,
    target::Producer,
};

/// One op of [`Model::operations`](crate::Model::operations). The shapes are inferred, since exporters declare some
/// wrongly.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Operation {
    /// With `op_index`, its [`Place`](crate::Place) in the file that was read.
    pub block: usize,
    /// Its position in that block, from 0.
    pub op_index: usize,
    /// Such as `conv2d`.
    pub op_type: String,
    /// How many branches and loops lie around it. It comes after the op that runs its block.
    pub depth: usize,
    /// What it reads, but for weights.
    pub inputs: Vec<Port>,
    /// The weights that it reads.
    pub weights: Vec<Port>,
    /// Its main result, and the others that some op reads.
    pub outputs: Vec<Port>,
}

impl Operation {
    fn new(kind: &str, origin: Option<&Origin>, depth: usize, reads: Vec<(Port, bool)>, outputs: Vec<Port>) -> Self {
        let (block, op_index) = origin.map_or((0, 0), |origin| (origin.block as usize, origin.index as usize));
        let (weights, inputs): (Vec<_>, Vec<_>) = reads.into_iter().partition(|(_, is_weight)| *is_weight);
        let [inputs, weights] = [inputs, weights].map(|ports| ports.into_iter().map(|(port, _)| port).collect());
        Self { block, op_index, op_type: kind.to_owned(), depth, inputs, weights, outputs }
    }
}

pub(crate) fn of_desc(program: &Program, producer: Producer) -> Vec<Operation> {
    let (facts, read) = (Facts::of(program, producer), HashSet::from_iter(program.ops().flat_map(Op::operand_names)));
    let port = |block: usize, name: Name| {
        let var =
            program.var(block, &name).filter(|var| var.dtype().is_some() || var.kind() == VarKind::TENSOR_ARRAY)?;
        let fact = facts.get(block, name.as_bytes())?;
        let dtype = fact.dtype.or(var.dtype()).filter(|_| var.kind() == VarKind::TENSOR).map(|it| it.to_string());
        let shape = fact.dims().unwrap_or_else(|| vec![-1; var.rank()]);
        Some((Port { name: name.to_string(), dtype, shape }, var.is_persistable()))
    };
    let (mut listed, mut is_listed) = (Vec::new(), vec![false; program.blocks.len()]);
    let mut open = vec![(0, program.blocks[0].ops.iter())];
    while let Some((block, ops)) = open.last_mut() {
        let (block, Some(op)) = (*block, ops.next()) else {
            open.pop();
            continue;
        };
        let main = result(op).ok().or_else(|| op.writes().next().map(Name::from));
        let results = op.writes().map(Name::from).filter(|name| read.contains(name) || Some(name) == main.as_ref());
        let outputs = results.filter_map(|name| port(block, name)).filter(|(it, is_weight)| {
            !is_weight || main.as_ref().is_some_and(|main| main.as_bytes() == it.name.as_bytes())
        });
        let (reads, outputs) = (op.operand_names().filter_map(|name| port(block, name)), outputs.map(|(it, _)| it));
        listed.push(Operation::new(op.kind(), op.origin.as_ref(), open.len() - 1, reads.collect(), outputs.collect()));
        let inner = program.block_run_by(block, op).filter(|inner| !std::mem::replace(&mut is_listed[*inner], true));
        open.extend(inner.map(|inner| (inner, program.blocks[inner].ops.iter())));
    }
    listed
}

pub(crate) fn of_json(document: &Document, producer: Producer) -> Vec<Operation> {
    let (names, facts) = (Names::of(document), edit::facts_of_values(document, producer));
    let mut lister = Lister { document, names, facts, weights: HashSet::default(), listed: Vec::new() };
    lister.ops(&document.main.ops, 0);
    lister.listed
}

struct Lister<'a> {
    document: &'a Document,
    names: Names,
    facts: HashMap<Item, Fact>,
    weights: HashSet<Id>,
    listed: Vec<Operation>,
}

impl Lister<'_> {
    fn port(&self, id: Id) -> Option<Port> {
        let (dtype, shape) = match self.document.type_of(id) {
            Type::Absent => return None,
            Type::Tensor(declared) => {
                let inferred = self.facts.get(&Item(id, 0)).and_then(Fact::dims);
                (Some(declared.dtype.to_string()), inferred.unwrap_or_else(|| declared.dims.clone()))
            }
            _ => (None, Vec::new()),
        };
        Some(Port { name: self.names.name(id).to_owned(), dtype, shape })
    }

    fn ops(&mut self, ops: &[pir::Op], depth: usize) {
        for op in ops {
            if op.is_persistable || &*op.kind == PARAMETER {
                self.weights.extend(&op.results);
                continue;
            }
            let reads = op.operands.iter().filter_map(|id| Some((self.port(*id)?, self.weights.contains(id))));
            let is_shown = |(at, id): &(usize, &Id)| &*op.kind != "fetch" && (*at == 0 || self.document.is_read(**id));
            let outputs = op.results.iter().enumerate().filter(is_shown).filter_map(|(_, id)| self.port(*id));
            self.listed.push(Operation::new(&op.kind, Some(&op.origin), depth, reads.collect(), outputs.collect()));
            op.blocks.iter().for_each(|inner| self.ops(&inner.ops, depth + 1));
        }
    }
}
