//! Follows a ProgramDesc op by op, and keeps the value that each variable has so far.

use foldhash::{HashMap, HashSet};

use super::rules::TRANSLATION;
use crate::{
    engine::Route,
    engine::result_slot,
    finding::{Finding, Place, Severity},
    graph::Facts,
    ops::{self, Fact},
    pir::{
        by_signature::{Attrs, Raised, Values, tensor},
        document::{ABSENT, Block, COMBINE, Id, Op, PARAMETER, SPLIT, Shaped, Type},
    },
    program::{self, DType, Name, Origin, Program, Var, VarKind},
    rules::is_hint,
    target::Release,
};

/// The block that declares a variable, and its name.
pub(super) type Variable = (usize, Name);

pub(super) struct Translator<'a> {
    pub program: &'a Program,
    facts: Facts,
    release: Release,
    is_for_tool: bool,
    pub findings: Vec<Finding>,
    /// How often each variable is read.
    pub reads: HashMap<Variable, usize>,
    pub current: HashMap<Variable, Id>,
    types: HashMap<Id, Type>,
    pub last_id: Id,
    last_argument: Id,
    /// The block that is being followed, and what it has become so far.
    pub block: usize,
    pub written: Vec<Op>,
    /// The op that is being translated, and the values of its results, which count once it has read its operands.
    source: Option<&'a program::Op>,
    results: Vec<(Name, Id)>,
    lists: Vec<(Id, Vec<Id>)>,
}

impl<'a> Translator<'a> {
    pub fn new(program: &'a Program, Route { producer, target, .. }: Route) -> Self {
        let (findings, reads, current, types, written, results, lists) = Default::default();
        let (facts, release) = (Facts::of(program, producer), producer.newest);
        let mut translator = Self {
            program,
            facts,
            release,
            is_for_tool: target.tool().is_some(),
            findings,
            reads,
            current,
            types,
            last_id: 0,
            last_argument: 0,
            block: 0,
            written,
            source: None,
            results,
            lists,
        };
        for (block, op) in program.blocks.iter().enumerate().flat_map(|(at, it)| it.ops.iter().map(move |op| (at, op)))
        {
            for variable in Vec::from_iter(translator.read_by(block, op)) {
                *translator.reads.entry(variable).or_default() += 1;
            }
        }
        translator
    }

    /// The main block. Every weight is declared, used or not, since the weights file holds them all.
    pub fn main(&mut self) -> Block {
        let (program, mut declared) = (self.program, HashSet::default());
        let is_list = |var: &Var| [VarKind::FEED_LIST, VarKind::FETCH_LIST].contains(&var.kind());
        for var in program.blocks.iter().flat_map(|block| block.vars()) {
            if var.is_persistable() && !is_list(var) && declared.insert(var.name()) {
                let outcome = self.weight(var);
                self.report(outcome);
            }
        }
        let mut ops = Vec::from_iter(&program.blocks[0].ops);
        ops.sort_by_cached_key(|op| match op.kind() {
            "feed" => (0, op.int("col")),
            "fetch" => (2, op.int("col")),
            _ => (1, None),
        });
        self.follow(ops);
        Block { arguments: Vec::new(), ops: std::mem::take(&mut self.written) }
    }

    fn weight(&mut self, var: &Var) -> Raised<()> {
        let dtype = var.dtype().filter(|_| var.kind() == VarKind::TENSOR);
        let dtype = dtype.ok_or_else(|| format!("the weight `{}` is not a dense tensor", var.name()))?;
        let id = self.value(tensor(dtype, var.dims()));
        let op = Op::new(PARAMETER, &self.origin(), [], [id], [("name", text(var.name())?.into())]);
        self.written.push(Op { is_persistable: true, ..op });
        self.current.insert((0, var.name().clone()), id);
        match var.sizes().any(|size| size < 0) {
            true => Err(format!("the weight `{}` has no fixed sizes, which `jit.load` needs", var.name())),
            false => Ok(()),
        }
    }

    /// Translates the ops of the current block.
    pub fn follow(&mut self, ops: impl IntoIterator<Item = &'a program::Op>) {
        let (program, outer) = (self.program, self.source);
        for var in program.blocks[self.block].vars().iter().filter(|var| var.kind() == VarKind::TENSOR_ARRAY) {
            let (variable, of_type) = ((self.block, var.name().clone()), self.type_of_variable(var.name()));
            let array = self.placeholder(&of_type);
            self.current.insert(variable, array);
        }
        for op in ops {
            self.source = Some(op);
            let outcome = self.op(op);
            // What an obstacle should have written gets a value all the same, so that the later ops are checked too.
            if outcome.is_err() {
                op.writes().for_each(|name| _ = self.written_value(&name.into()));
            }
            self.report(outcome);
            self.commit(op);
        }
        self.source = outer;
    }

    fn report(&mut self, outcome: Raised<()>) {
        let obstacle =
            |message| Finding::new(&TRANSLATION, Severity::Blocking, message, self.source.and_then(Place::of));
        self.findings.extend(outcome.err().map(obstacle));
    }

    fn commit(&mut self, op: &program::Op) {
        for (list, items) in std::mem::take(&mut self.lists) {
            self.push(SPLIT, vec![list], Vec::new(), items);
        }
        for (name, id) in std::mem::take(&mut self.results) {
            let variable = self.variable(self.block, &name);
            if !self.is_weight(&variable) {
                self.current.insert(variable, id);
                continue;
            }
            // A norm or a quantiser names its statistics as results, and leaves them alone at inference.
            let is_statistic =
                op.output(result_slot(op)).as_ref() != Some(&name) && op.reads().any(|it| it == name.as_bytes());
            if let Some(&weight) =
                self.current.get(&variable).filter(|_| !is_statistic && self.reads.contains_key(&variable))
            {
                let result = self.value(self.type_of(weight).clone());
                self.push("assign_out_", vec![id, weight], Vec::new(), vec![result]);
            }
        }
    }

    pub fn origin(&self) -> Origin {
        let nowhere = || Origin { block: u32::MAX, index: 0, kind: PARAMETER.into() };
        self.source.and_then(|op| op.origin.clone()).unwrap_or_else(nowhere)
    }

    /// Weights are one for all blocks.
    pub fn variable(&self, block: usize, name: &Name) -> Variable {
        let home = self.program.resolve(block, name.as_bytes()).filter(|(_, var)| !var.is_persistable());
        (home.map_or(0, |(home, _)| home), name.clone())
    }

    pub fn is_weight(&self, (_, name): &Variable) -> bool {
        self.program.var(self.block, name).is_some_and(Var::is_persistable)
    }

    pub fn is_array(&self, name: &Name) -> bool {
        self.program.var(self.block, name).is_some_and(|var| var.kind() == VarKind::TENSOR_ARRAY)
    }

    /// An op that runs a block reads only its condition itself.
    pub fn read_by(&self, block: usize, op: &program::Op) -> impl Iterator<Item = Variable> {
        let names = match ops::runs_a_block(op.kind()) {
            true => [op.inputs("Cond"), op.inputs("Condition")].concat(),
            false => op.operand_names().collect(),
        };
        names.into_iter().map(move |name| self.variable(block, &name))
    }

    pub fn type_of_value(&self, id: Id) -> &Type {
        self.types.get(&id).unwrap_or(&Type::Absent)
    }

    /// What holds of every value of the variable.
    pub fn type_of_variable(&self, name: &Name) -> Type {
        self.type_by(name, &Fact::default())
    }

    /// `own` is what is known of one value, for a variable whose values have little in common.
    fn type_by(&self, name: &Name, own: &Fact) -> Type {
        let (var, fact) = (self.program.var(self.block, name), self.facts.get(self.block, name.as_bytes()));
        let dtype = fact.and_then(|fact| fact.dtype).or(own.dtype).or(var.and_then(Var::dtype));
        let dims = fact.and_then(Fact::dims).or(own.dims()).unwrap_or_else(|| vec![-1; var.map_or(1, Var::rank)]);
        let shaped = Shaped { dtype: dtype.unwrap_or(DType::FLOAT32), dims };
        if self.is_array(name) { Type::Array(shaped) } else { Type::Tensor(shaped) }
    }

    /// A new value that the variable has once the current op is done.
    pub fn written_value(&mut self, name: &Name) -> Id {
        let operand = |name: &[u8]| match self
            .current
            .get(&self.variable(self.block, &name.into()))
            .map(|id| self.type_of(*id))
        {
            Some(Type::Tensor(shaped)) => Fact::of(shaped.dtype, &shaped.dims),
            _ => Fact::default(),
        };
        let is_vague =
            self.facts.get(self.block, name.as_bytes()).is_none_or(|it| it.dtype.is_none() || it.rank().is_none());
        let inferred = self.source.filter(|_| is_vague).map(|op| ops::infer(op, self.release, &operand));
        let own = inferred.into_iter().flatten().find(|(of, _)| of == name).map(|(_, fact)| fact);
        let id = self.value(self.type_by(name, &own.unwrap_or_default()));
        self.results.push((name.clone(), id));
        id
    }

    pub fn read(&self, name: &Name) -> Raised<Id> {
        let id = self.current.get(&self.variable(self.block, name)).copied();
        id.ok_or_else(|| format!("it reads `{name}`, which has no value there"))
    }

    pub fn argument(&mut self, of_type: Type) -> Id {
        self.last_argument -= 1;
        self.types.insert(self.last_argument, of_type);
        self.last_argument
    }

    /// A value for where a variable has none: an empty array, or a tensor that nothing reads.
    pub fn placeholder(&mut self, of_type: &Type) -> Id {
        let (kind, of_type, attrs) = match of_type {
            Type::Tensor(Shaped { dtype, dims }) => {
                let ones = vec![1; dims.len()];
                let attrs = vec![("shape", ones[..].into()), ("value", 0.0.into()), ("dtype", (*dtype).into())];
                ("full", tensor(*dtype, ones), attrs)
            }
            Type::Array(shaped) => ("create_array", of_type.clone(), vec![("dtype", shaped.dtype.into())]),
            _ => return ABSENT,
        };
        let id = self.value(of_type);
        self.push(kind, Vec::new(), attrs, vec![id]);
        id
    }

    pub fn copy(&mut self, from: Id, to: Id) -> Id {
        let (kind, attrs) = match self.type_of(from) {
            Type::Array(_) => ("assign_array", Vec::new()),
            // The `assign` of Paddle2ONNX takes only some dtypes and ranks.
            Type::Tensor(shaped) if self.is_for_tool => ("cast", vec![("dtype", shaped.dtype.into())]),
            _ => ("assign", Vec::new()),
        };
        self.push(kind, vec![from], attrs, vec![to]);
        to
    }

    fn list_of(&mut self, items: &[Id]) -> Id {
        self.value(Type::List(items.iter().map(|id| self.type_of(*id).clone()).collect()))
    }
}

pub(super) fn text(name: &Name) -> Raised<&str> {
    str::from_utf8(name.as_bytes()).map_err(|_| format!("the name `{name}` is not UTF-8, as JSON must be"))
}

impl Values for Translator<'_> {
    fn release(&self) -> Release {
        self.release
    }

    fn type_of(&self, id: Id) -> &Type {
        self.type_of_value(id)
    }

    fn value(&mut self, of_type: Type) -> Id {
        self.last_id += 1;
        self.types.insert(self.last_id, of_type);
        self.last_id
    }

    fn operand(&mut self, names: &[Name], is_list: bool) -> Raised<Id> {
        if let Some(array) = names.iter().find(|name| self.is_array(name)) {
            return Err(format!("it reads the tensor array `{array}`, which its JSON form cannot"));
        }
        let items = names.iter().map(|name| self.read(name)).collect::<Raised<Vec<_>>>()?;
        match items[..] {
            [] => Ok(ABSENT),
            [only] if !is_list => Ok(only),
            _ if !is_list => Err("it reads several tensors where its JSON form takes one".to_owned()),
            _ => {
                let list = self.list_of(&items);
                self.push(COMBINE, items, Vec::new(), vec![list]);
                Ok(list)
            }
        }
    }

    /// A kernel writes all its results, also those that the ProgramDesc has no variable for. Only a quantiser takes
    /// such a result as a request, for a state that it has not been given.
    fn result(&mut self, names: &[Name], is_list: bool) -> Raised<Id> {
        if names.is_empty()
            && self.source.is_some_and(|op| op.kind().contains("quantize") || op.kind().starts_with("moving_"))
        {
            return Ok(self.value(Type::Absent));
        }
        let mut items = Vec::from_iter(names.iter().map(|name| self.written_value(name)));
        if items.is_empty() {
            let count = if is_list { self.source.map_or(1, |op| op.reads().count()) } else { 1 };
            items.resize_with(count, || self.value(tensor(DType::FLOAT32, vec![-1])));
        }
        if !is_list {
            return Ok(items[0]);
        }
        let list = self.list_of(&items);
        self.lists.push((list, items));
        Ok(list)
    }

    fn push(&mut self, kind: &str, operands: Vec<Id>, attrs: Attrs, results: Vec<Id>) {
        self.written.push(Op::new(kind, &self.origin(), operands, results, attrs));
    }

    /// The rules have held what the release does not declare against its defaults.
    fn ignores(&self, kind: &str, attr: &[u8]) -> bool {
        is_hint(kind, attr) || self.release.table().schema(kind).is_some_and(|schema| schema.attr(attr).is_none())
    }
}
