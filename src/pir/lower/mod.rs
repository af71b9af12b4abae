//! Lowers a JSON program to the newest ProgramDesc dialect. It knows no target and repairs nothing: each op
//! keeps the meaning of its release, and the rules take it from there.
//!
//! Variables are written once, so that what is known of them stays true, and an in-place op only rebinds its
//! operand. The exceptions are tensor arrays, loop variables, and values that an inner block overwrites.

mod control;
mod creation;
mod custom;
mod detours;
mod ends;
mod graph;
mod indexing;
mod layers;
mod math;
mod quantisation;
mod row;
mod shapes;
mod trace;
mod values;

use foldhash::{HashMap, HashSet};
use smallvec::smallvec;

pub(crate) use self::trace::{Item, traced};
use self::{
    custom::Customs,
    detours::Detours,
    ends::Ends,
    graph::{Graph, Handle, Handles},
};
pub(super) use self::{
    row::{Destination, Row},
    values::stored,
};
use super::{
    aliases,
    document::{ABSENT, Block, COMBINE, Document, Id, Op, PARAMETER, PICK, SPLIT, Type, YIELD},
    findings::{FORM, FORMAT, Findings, UNPROVEN_OP},
    loop_starts, marks,
    signature::{self, Signature},
};
use crate::{
    finding::{Finding, Severity},
    program::{Program, VarKind},
    report::UNKNOWN_OP,
};

/// The program is fit to run only when no finding blocks it. It is whole enough to find further obstacles in.
pub(crate) fn lower(document: &Document) -> (Program, Vec<Finding>) {
    lower_with(document, false)
}

fn lower_with(document: &Document, is_traced: bool) -> (Program, Vec<Finding>) {
    let mut graph = Graph::new(document.types.len() * 3 / 2);
    let mut lowering = Lowering {
        document,
        is_traced,
        ends: Ends::new(&mut graph),
        graph,
        findings: Findings::default(),
        customs: Customs::default(),
        storage: Storage::of(document),
        detours: Detours::of(document),
        bound: HashMap::with_capacity_and_hasher(document.types.len(), Default::default()),
    };
    lowering.findings.check_version(document);
    aliases::check(document, &mut lowering.findings);
    loop_starts::check(document, &mut lowering.findings);
    lowering.block(&document.main);
    let Lowering { mut graph, ends, customs, findings: Findings(mut findings), .. } = lowering;
    findings.extend(ends.finish(&mut graph));
    let message = "the program is Paddle 3 JSON, and the target reads a ProgramDesc".to_owned();
    findings.push(Finding::new(&FORMAT, Severity::Repaired, message, None));
    let mut program = graph.into_program();
    customs.finish(&mut program);
    (program, findings)
}

/// One op with the variables of its operands and results. A list has several, and what is absent has none.
struct Call<'a> {
    op: &'a Op,
    signature: Signature,
    row: &'static Row,
    operands: Vec<Handles>,
    /// New variables to write. Code may put others in their place.
    results: Vec<Handles>,
    /// Whether the model reads any result but the first.
    uses_other_results: bool,
}

impl Call<'_> {
    fn only(&self, what: &str, values: &[Handles], position: usize) -> Result<Handle, String> {
        match values.get(position).map(Handles::as_slice) {
            Some([only]) => Ok(*only),
            _ => Err(format!("{what} {position} of `{}` is not one tensor", self.op.kind)),
        }
    }

    fn operand(&self, position: usize) -> Result<Handle, String> {
        self.only("operand", &self.operands, position)
    }

    fn result(&self) -> Result<Handle, String> {
        self.only("result", &self.results, 0)
    }

    /// Makes an existing variable the first result.
    fn give(&mut self, handle: Handle) -> Lowered {
        self.result()?;
        self.results[0] = smallvec![handle];
        Ok(())
    }
}

/// The error is the message of a finding.
type Lowered = Result<(), String>;
type Special = fn(&mut Graph, &mut Call<'_>) -> Lowered;

fn special(op: &str) -> Option<Special> {
    let families = [
        math::special,
        creation::special,
        shapes::special,
        layers::special,
        indexing::special,
        control::special,
        quantisation::special,
    ];
    families.iter().find_map(|family| family(op))
}

/// Which values share their storage, through in-place ops.
#[derive(Default)]
struct Storage {
    owners: HashMap<Id, Id>,
    /// Owners that are overwritten where rebinding would not reach: from an inner block, or for the next run.
    cells: HashSet<Id>,
}

impl Storage {
    fn of(document: &Document) -> Self {
        let mut storage = Self::default();
        storage.scan(&document.main, document);
        storage
    }

    fn scan(&mut self, block: &Block, document: &Document) {
        let own_results = block.ops.iter().filter(|op| !op.is_persistable).flat_map(|op| &op.results);
        let local: HashSet<Id> = block.arguments.iter().chain(own_results).copied().collect();
        for op in &block.ops {
            for (result, operand) in overwrites(op) {
                let owner = self.owner(op.operand(operand));
                self.owners.insert(op.result(result), owner);
                if !local.contains(&owner) && matches!(document.type_of(owner), Type::Tensor(_)) {
                    self.cells.insert(owner);
                }
            }
            op.blocks.iter().for_each(|inner| self.scan(inner, document));
        }
    }

    fn owner(&self, id: Id) -> Id {
        self.owners.get(&id).copied().unwrap_or(id)
    }
}

/// The positions of each result and of the operand that it overwrites. What `rnn_` overwrites is scratch space.
fn overwrites(op: &Op) -> impl Iterator<Item = (usize, usize)> {
    let is_in_place = (op.kind.ends_with('_') && op.base() != "rnn") || op.base() == "array_pop";
    let form = is_in_place.then(|| Signature::forms(&op.kind).next_back()).flatten();
    let is_given = |&(result, operand): &(usize, usize)| op.result(result) != ABSENT && op.operand(operand) != ABSENT;
    form.into_iter().flat_map(Signature::overwrites).filter(is_given)
}

struct Lowering<'a> {
    document: &'a Document,
    is_traced: bool,
    graph: Graph,
    ends: Ends,
    customs: Customs,
    findings: Findings,
    storage: Storage,
    detours: Detours,
    /// The variables of each value that owns storage.
    bound: HashMap<Id, Handles>,
}

impl Lowering<'_> {
    /// Returns what the block yields.
    fn block(&mut self, block: &Block) -> Vec<Handles> {
        for op in &block.ops {
            self.graph.origin = Some(op.origin.clone());
            if &*op.kind == YIELD {
                return self.operands(op);
            }
            self.graph.mark = marks::of(op).and_then(|mark| Some((Row::of(op.base())?.kind, mark.to_owned())));
            self.op(op);
            if self.is_traced {
                self.trace(op);
            }
        }
        Vec::new()
    }

    fn op(&mut self, op: &Op) {
        let outcome = if signature::is_structural(&op.kind) { self.structural(op) } else { self.computation(op) };
        if let Err(message) = outcome {
            self.findings.block(&FORM, op, message);
        }
        // What an obstacle should have made is declared all the same, so that the later ops are checked too.
        for &id in &op.results {
            if id != ABSENT && !self.bound.contains_key(&self.storage.owner(id)) {
                let handles = self.declare(id);
                self.bound.insert(self.storage.owner(id), handles);
            }
        }
    }

    fn structural(&mut self, op: &Op) -> Lowered {
        let results = match &*op.kind {
            PARAMETER => {
                let declared = self.declare(op.result(0));
                vec![smallvec![self.ends.weight(&mut self.graph, op, &declared)?]]
            }
            COMBINE => match self.operands(op) {
                items if items.iter().any(|item| item.len() > 1) => return Err("a list holds a list".to_owned()),
                items => vec![items.into_iter().flatten().collect()],
            },
            SPLIT => self.operands(op).into_iter().flatten().map(|handle| smallvec![handle]).collect(),
            PICK => {
                let (index, list) = (usize::try_from(op.int("index")?).ok(), self.storage.owner(op.operand(0)));
                vec![index.and_then(|index| self.bound.get(&list)?.get(index).copied()).into_iter().collect()]
            }
            "if" => self.branch(op)?,
            _ => self.repeat(op)?,
        };
        if results.len() != op.results.len() {
            return Err(format!("`{}` has {} results for {} values", op.kind, op.results.len(), results.len()));
        }
        op.results.iter().zip(results).for_each(|(id, handles)| self.bind(*id, handles));
        Ok(())
    }

    fn custom(&mut self, op: &Op, name: &str) -> Lowered {
        let (operands, results) = (self.operands(op), Vec::from_iter(op.results.iter().map(|id| self.declare(*id))));
        let (node, slots) = self.customs.add(op, self.document, [&operands, &results])?;
        let message =
            format!("JSON does not name the slots of the custom op `{name}`, so they are taken to be {slots}");
        self.findings.block(&UNKNOWN_OP, op, message);
        self.graph.push(node);
        op.results.iter().zip(results).for_each(|(id, handles)| self.bind(*id, handles));
        Ok(())
    }

    fn computation(&mut self, op: &Op) -> Lowered {
        if let Some(name) = custom::name(op) {
            return self.custom(op, name);
        }
        let Some(signature) = self.findings.admit(op, self.document, &UNPROVEN_OP) else { return Ok(()) };
        let Some(row) = Row::of(op.base()) else {
            self.findings.block(&UNPROVEN_OP, op, format!("`{}` has no proven ProgramDesc counterpart", op.kind));
            return Ok(());
        };

        let mut call = Call {
            op,
            signature,
            row,
            operands: self.operands(op),
            results: op.results.iter().map(|id| self.declare(*id)).collect(),
            uses_other_results: op.results.iter().skip(1).any(|id| *id != ABSENT && self.document.used.contains(id)),
        };
        match (op.base(), special(op.base())) {
            _ if marks::detour(op).is_some() => call.give(call.operand(0)?)?,
            ("data", _) => self.ends.input(&mut self.graph, &mut call)?,
            ("fetch", _) => self.ends.output(&mut call)?,
            (_, Some(lower)) => lower(&mut self.graph, &mut call)?,
            (_, None) => self.graph.push_by_row(&call)?,
        }
        op.results.iter().zip(call.results).for_each(|(id, handles)| self.bind(*id, handles));
        Ok(())
    }

    /// New variables of the value's type.
    fn declare(&mut self, id: Id) -> Handles {
        let types = match self.document.type_of(id) {
            Type::List(items) => items.as_slice(),
            single => std::slice::from_ref(single),
        };
        let declare = |of_type: &Type| match of_type {
            Type::Tensor(shaped) => {
                Some(self.graph.tensor(self.detours.dtype(id).unwrap_or(shaped.dtype), shaped.dims.clone()))
            }
            Type::Array(shaped) => Some(self.graph.declare(VarKind::TENSOR_ARRAY, shaped.dtype, shaped.dims.clone())),
            _ => None,
        };
        types.iter().filter_map(declare).collect()
    }

    fn bind(&mut self, id: Id, mut handles: Handles) {
        let owner = self.storage.owner(id);
        if let (true, &[value]) = (self.storage.cells.contains(&owner), &handles[..]) {
            match self.bound.get(&owner).map(Handles::as_slice) {
                Some(&[cell]) => return self.graph.assign(value, cell),
                _ if self.graph[value].is_persistable => {}
                _ => handles = smallvec![self.graph.copy(value)],
            }
        }
        if id != ABSENT {
            self.bound.insert(owner, handles);
        }
    }

    /// A cell is read through a copy, which stays as it is.
    fn operands(&mut self, op: &Op) -> Vec<Handles> {
        let read = |id: &Id| {
            let owner = self.storage.owner(*id);
            let handles = self.bound.get(&owner).into_iter().flatten().copied();
            match self.storage.cells.contains(&owner) {
                true => handles.map(|cell| self.graph.copy(cell)).collect(),
                false => handles.collect(),
            }
        };
        op.operands.iter().map(read).collect()
    }
}
