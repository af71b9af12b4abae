//! ProgramDesc ops and variables in a form that is cheap to edit, before dead ones go and the rest are encoded.

use std::ops::{Index, IndexMut, Range};

use foldhash::HashSet;
use smallvec::SmallVec;

use crate::{
    engine::MARK,
    program::{Assembler, DType, Origin, Program, Scalar, Value, VarKind, VarType},
};

/// A variable of the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Handle(usize);

#[derive(Clone)]
pub(super) struct Variable {
    /// Inputs, outputs and weights have one. The rest are named after the op that first writes them.
    pub name: Option<String>,
    pub kind: VarKind,
    pub dtype: DType,
    pub dims: Vec<i64>,
    pub block: usize,
    pub is_persistable: bool,
    pub known: Known,
}

/// What is known of a tensor's contents. It holds for good, since such a tensor is written only once.
#[derive(Clone, Default)]
pub(super) struct Known {
    /// Every element of a small constant.
    pub elements: Option<Vec<Scalar>>,
    /// The one-element tensors that a vector was put together from.
    pub parts: Option<Vec<Handle>>,
    /// An int32 tensor that equals this one cast to int32.
    pub as_int32: Option<Handle>,
    /// The vector that this is a reshape of.
    pub reshaped_from: Option<Handle>,
}

/// The variables of one value or slot. Most have one.
pub(super) type Handles = SmallVec<[Handle; 2]>;
type Slots = Vec<(&'static str, Handles)>;

#[derive(Clone)]
pub(super) struct Node {
    pub kind: &'static str,
    pub inputs: Slots,
    pub outputs: Slots,
    pub attrs: Vec<(&'static str, Value)>,
    /// Attributes whose values are tensors.
    pub attr_inputs: Slots,
    /// For control flow. The slots that list what the block reads and writes are filled in last.
    pub sub_block: Option<usize>,
    origin: Option<Origin>,
}

fn set<T>(entries: &mut Vec<(&'static str, T)>, name: &'static str, value: T) {
    match entries.iter_mut().find(|(known, _)| *known == name) {
        Some(entry) => entry.1 = value,
        None => entries.push((name, value)),
    }
}

impl Node {
    pub fn new(kind: &'static str) -> Self {
        let (inputs, outputs, attrs, attr_inputs) = Default::default();
        Self { kind, inputs, outputs, attrs, attr_inputs, sub_block: None, origin: None }
    }

    pub fn inputs(mut self, slot: &'static str, handles: impl Into<Handles>) -> Self {
        set(&mut self.inputs, slot, handles.into());
        self
    }

    pub fn input(self, slot: &'static str, handle: Handle) -> Self {
        self.inputs(slot, &[handle][..])
    }

    pub fn outputs(mut self, slot: &'static str, handles: impl Into<Handles>) -> Self {
        set(&mut self.outputs, slot, handles.into());
        self
    }

    pub fn output(self, slot: &'static str, handle: Handle) -> Self {
        self.outputs(slot, &[handle][..])
    }

    pub fn attr(mut self, name: &'static str, value: impl Into<Value>) -> Self {
        set(&mut self.attrs, name, value.into());
        self
    }

    fn reads(&self) -> impl Iterator<Item = Handle> {
        self.inputs.iter().chain(&self.attr_inputs).flat_map(|(_, handles)| handles).copied()
    }

    fn writes(&self) -> impl Iterator<Item = Handle> {
        self.outputs.iter().flat_map(|(_, handles)| handles).copied()
    }
}

pub(super) struct Graph {
    variables: Vec<Variable>,
    blocks: Vec<Vec<Node>>,
    /// Where new variables and nodes go.
    pub block: usize,
    /// The JSON op that new nodes stand for.
    pub origin: Option<Origin>,
    /// What an earlier migration noted on that op, and the type of the node that is to bear it.
    pub mark: Option<(&'static str, String)>,
    /// Whether a `squeeze` or a loop so far may give another rank than its type says.
    pub has_open_ranks: bool,
}

impl Index<Handle> for Graph {
    type Output = Variable;

    fn index(&self, handle: Handle) -> &Variable {
        &self.variables[handle.0]
    }
}

impl IndexMut<Handle> for Graph {
    fn index_mut(&mut self, handle: Handle) -> &mut Variable {
        &mut self.variables[handle.0]
    }
}

impl Graph {
    /// With room for about so many variables, and nodes in the main block.
    pub fn new(size: usize) -> Self {
        Self {
            variables: Vec::with_capacity(size),
            blocks: vec![Vec::with_capacity(size)],
            block: 0,
            origin: None,
            mark: None,
            has_open_ranks: false,
        }
    }

    pub fn declare(&mut self, kind: VarKind, dtype: DType, dims: Vec<i64>) -> Handle {
        let (block, known) = (self.block, Known::default());
        self.variables.push(Variable { name: None, kind, dtype, dims, block, is_persistable: false, known });
        Handle(self.variables.len() - 1)
    }

    pub fn tensor(&mut self, dtype: DType, dims: Vec<i64>) -> Handle {
        self.declare(VarKind::TENSOR, dtype, dims)
    }

    /// A variable that holds no tensor.
    pub fn holder(&mut self, kind: VarKind) -> Handle {
        self.declare(kind, DType::BOOL, Vec::new())
    }

    pub fn like(&mut self, model: Handle) -> Handle {
        self.declare(self[model].kind, self[model].dtype, self[model].dims.clone())
    }

    pub fn push(&mut self, mut node: Node) {
        if let Some((_, mark)) = self.mark.as_ref().filter(|(kind, _)| *kind == node.kind) {
            node = node.attr(MARK, mark.as_str());
        }
        self.blocks[self.block].push(Node { origin: self.origin.clone(), ..node });
    }

    pub fn add_block(&mut self) -> usize {
        self.blocks.push(Vec::new());
        self.blocks.len() - 1
    }

    pub fn assign(&mut self, from: Handle, to: Handle) {
        self.push(Node::new("assign").input("X", from).output("Out", to));
    }

    pub fn copy(&mut self, from: Handle) -> Handle {
        let to = self.like(from);
        self.assign(from, to);
        to
    }

    pub fn into_program(mut self) -> Program {
        self.blocks[0].sort_by_cached_key(|node| match node.kind {
            "feed" => 0u8,
            "fetch" => 2,
            _ => 1,
        });
        // `jit.load` takes the inputs in the reverse order of their ops, which is how `jit.save` writes them.
        let feeds = self.blocks[0].partition_point(|node| node.kind == "feed");
        self.blocks[0][..feeds].reverse();
        let mut is_read = vec![false; self.variables.len()];
        self.prune(0, &mut is_read);
        let blocks = std::mem::take(&mut self.blocks);
        let mut encoder = Encoder {
            variables: &self.variables,
            taken: self.variables.iter().filter_map(|variable| variable.name.as_deref()).collect(),
            text: String::new(),
            names: vec![None; self.variables.len()],
            positions: vec![0; blocks.len()],
            blocks,
            assembler: Assembler::default(),
            program: Program::new(),
        };
        encoder.program.blocks[0].reserve(self.variables.len());
        // The weights file holds every weight, used or not.
        for (index, _) in self.variables.iter().enumerate().filter(|(_, variable)| variable.is_persistable) {
            encoder.declare(Handle(index), "");
        }
        encoder.encode(0);
        encoder.program
    }

    /// Drops the nodes that nothing depends on. Says whether any of the rest has an effect beyond its outputs.
    fn prune(&mut self, block: usize, is_read: &mut [bool]) -> bool {
        let (mut nodes, mut has_effect) = (std::mem::take(&mut self.blocks[block]), false);
        nodes.reverse();
        nodes.retain_mut(|node| {
            let mut is_needed = matches!(node.kind, "feed" | "fetch" | "assert" | "print");
            if let Some(inner) = node.sub_block {
                is_needed = self.prune(inner, is_read);
                *node = self.with_captures(node.clone(), inner);
            }
            has_effect |= is_needed;
            // A loop may read on its next turn what it writes around itself.
            let outlives = |handle: Handle| self[handle].block != block || self[handle].is_persistable;
            let is_kept = is_needed || node.writes().any(|handle| is_read[handle.0] || outlives(handle));
            node.reads().filter(|_| is_kept).for_each(|handle| is_read[handle.0] = true);
            is_kept
        });
        nodes.reverse();
        self.blocks[block] = nodes;
        has_effect
    }

    fn with_captures(&self, node: Node, inner: usize) -> Node {
        let outer = |handles: &mut dyn Iterator<Item = Handle>| {
            let mut seen = HashSet::default();
            handles.filter(|handle| self[*handle].block != inner && seen.insert(*handle)).collect::<Vec<_>>()
        };
        let nodes = &self.blocks[inner];
        let (mut reads, mut writes) = (nodes.iter().flat_map(Node::reads), nodes.iter().flat_map(Node::writes));
        let written = outer(&mut writes);
        match node.kind {
            "while" => node.inputs("X", outer(&mut reads.chain(written.iter().copied()))),
            _ => node.inputs("Input", outer(&mut reads)),
        }
        .outputs("Out", written)
    }
}

struct Encoder<'a> {
    variables: &'a [Variable],
    blocks: Vec<Vec<Node>>,
    assembler: Assembler,
    program: Program,
    taken: HashSet<&'a str>,
    /// The names of the variables that are declared, and where each lies in that text.
    text: String,
    names: Vec<Option<Range<usize>>>,
    /// The index in the program of each block of the graph.
    positions: Vec<usize>,
}

impl Encoder<'_> {
    /// Declares the variable when it is first met.
    fn declare(&mut self, handle: Handle, writer: &str) {
        if self.names[handle.0].is_some() {
            return;
        }
        let (variable, start) = (&self.variables[handle.0], self.text.len());
        match &variable.name {
            Some(name) => self.text.push_str(name),
            None => {
                self.text.extend([writer, "_", itoa::Buffer::new().format(handle.0), ".tmp_0"]);
                while self.taken.contains(&self.text[start..]) {
                    self.text.push('0');
                }
            }
        }
        let &Variable { kind, dtype, ref dims, block, is_persistable, .. } = variable;
        let tensor = matches!(kind, VarKind::TENSOR | VarKind::TENSOR_ARRAY).then_some((dtype, &dims[..]));
        let var = self.assembler.var(&self.text[start..], VarType { kind, tensor, is_persistable });
        self.program.blocks[self.positions[block]].declare(var);
        self.names[handle.0] = Some(start..self.text.len());
    }

    fn encode(&mut self, block: usize) {
        let (position, nodes) = (self.positions[block], std::mem::take(&mut self.blocks[block]));
        self.program.blocks[position].ops.reserve(nodes.len());
        for mut node in nodes {
            if let Some(inner) = node.sub_block {
                self.positions[inner] = self.program.add_block(position);
                self.encode(inner);
                node.attrs.push(("sub_block", Value::Block(self.positions[inner] as i32)));
            }
            for (_, handles) in node.attr_inputs.iter().chain(&node.inputs).chain(&node.outputs) {
                handles.iter().for_each(|handle| self.declare(*handle, node.kind));
            }
            let name = |handle: &Handle| &self.text[self.names[handle.0].clone().unwrap_or_default()];
            for (attr, handles) in &node.attr_inputs {
                let value = match &handles[..] {
                    [only] => Value::Var(name(only).into()),
                    _ => Value::Vars(handles.iter().map(|handle| name(handle).into()).collect()),
                };
                set(&mut node.attrs, attr, value);
            }
            let [inputs, outputs] = [&node.inputs, &node.outputs]
                .map(|slots| slots.iter().map(|(slot, handles)| (*slot, handles.iter().map(name))));
            let mut op = self.assembler.op(node.kind, [inputs, outputs], &node.attrs);
            op.origin = node.origin;
            self.program.blocks[position].ops.push(op);
        }
    }
}
