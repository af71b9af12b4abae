//! What a rule sees while it looks at one op: the variables in scope, and a place to put new ops.

use std::cell::OnceCell;

use foldhash::{HashMap, HashSet};

use super::{flow::Flow, producer::UNKNOWN_PRODUCER, run::Obstacle};
use crate::{
    program::{DType, Name, Op, Program, Var},
    target::{Producer, Release, Schema, Target},
};

/// Hands out variable names that the program does not have.
#[derive(Default)]
pub(super) struct FreshNames {
    last: Option<u64>,
}

impl FreshNames {
    const PREFIX: &str = "progmig_";

    /// Whether this or an earlier migration made the variable.
    pub fn is_ours(name: &[u8]) -> bool {
        name.starts_with(Self::PREFIX.as_bytes())
    }

    pub fn next(&mut self, program: &Program) -> Name {
        // An earlier migration may have left such names.
        let last = self.last.get_or_insert_with(|| {
            let names = program.blocks.iter().flat_map(|block| block.vars()).map(|var| var.name().as_bytes());
            let numbers = names.filter_map(|name| str::from_utf8(name.strip_prefix(Self::PREFIX.as_bytes())?).ok());
            numbers.filter_map(|number| number.parse::<u32>().ok()).max().unwrap_or(0).into()
        });
        *last += 1;
        format!("{}{last}", Self::PREFIX).into()
    }
}

pub(super) struct Site<'a> {
    pub program: &'a Program,
    pub producer: Producer,
    pub target: Target,
    pub block: usize,
    flow: &'a OnceCell<Flow<'a>>,
    drifting: &'a HashSet<Name>,
    names: &'a mut FreshNames,
    /// The ops that are to replace the current one.
    pub emitted: Vec<Op>,
    /// The declarations that come with them, each with its block.
    pub declared: HashMap<Name, (usize, Var)>,
    kept: Vec<(usize, Var)>,
}

impl<'a> Site<'a> {
    pub fn new(
        program: &'a Program,
        producer: Producer,
        target: Target,
        flow: &'a OnceCell<Flow<'a>>,
        drifting: &'a HashSet<Name>,
        names: &'a mut FreshNames,
    ) -> Self {
        let (emitted, declared, kept) = Default::default();
        Self { program, producer, target, block: 0, flow, drifting, names, emitted, declared, kept }
    }

    /// The Paddle release whose programs the target reads.
    pub fn release(&self) -> Release {
        self.target.release()
    }

    /// Whether the model is known to come from the target itself.
    pub fn is_home(&self) -> bool {
        self.producer == Producer::exactly(self.release())
    }

    /// The target's form of an op.
    pub fn schema(&self, kind: &str) -> Option<&'static Schema> {
        self.release().table().schema(kind)
    }

    pub fn flow(&self) -> &'a Flow<'a> {
        self.flow.get_or_init(|| Flow::of(self.program))
    }

    /// Whether the model was exported by `release` or later, in which `what` changed.
    pub fn is_from(&self, release: Release, what: &str) -> Result<bool, Obstacle> {
        self.producer.is_since(release).ok_or_else(|| Obstacle {
            rule: Some(&UNKNOWN_PRODUCER),
            message: format!("{what} changed in Paddle {release}, and the model may be from any of {}", self.producer),
        })
    }

    pub fn var(&self, name: &Name) -> Option<&Var> {
        self.declared.get(name).map(|(_, var)| var).or_else(|| self.program.var(self.block, name))
    }

    pub fn dtype(&self, name: &Name) -> Result<DType, Obstacle> {
        self.var(name).and_then(Var::dtype).ok_or_else(|| format!("the dtype of `{name}` is not declared").into())
    }

    pub fn declared_dims(&self, name: &Name) -> Vec<i64> {
        self.var(name).map(Var::dims).unwrap_or_default()
    }

    /// The sizes, with -1 for each that may differ from run to run, or from one round of a loop to the next.
    pub fn dims(&self, name: &Name) -> Vec<i64> {
        if self.drifting.contains(name) { vec![-1; self.rank(name)] } else { self.declared_dims(name) }
    }

    pub fn rank(&self, name: &Name) -> usize {
        self.var(name).map_or(0, Var::rank)
    }

    /// Whether the tensor is sure to have no elements. A declared 0 alone is no proof: it may have been computed from
    /// the -1 of an unknown size.
    pub fn is_empty(&self, name: &Name) -> bool {
        let dims = self.dims(name);
        if !dims.contains(&0) || !dims.contains(&-1) {
            return dims.contains(&0);
        }
        let writer = |name: &Name| self.flow().writer(name);
        let copied = writer(name).filter(|op| matches!(op.kind(), "scale" | "assign")).and_then(|op| op.input("X"));
        let sliced = writer(copied.as_ref().unwrap_or(name)).filter(|op| op.kind().ends_with("slice"));
        sliced.and_then(|op| op.input("Input")).is_some_and(|whole| !self.dims(&whole).contains(&0))
    }

    /// The axis of `x` that the op names in `attr`, counted from the front. `None` when it is computed at run time.
    pub fn axis(&self, op: &Op, attr: &str, x: &Name) -> Option<usize> {
        let axis = match op.input("Axis") {
            Some(tensor) => self.flow().constant(&tensor)?.first()?.to_i64()?,
            None => op.int(attr).unwrap_or(0),
        };
        Some(axis.rem_euclid(self.rank(x).max(1) as i64) as usize)
    }

    /// A new tensor in the current block.
    pub fn temp(&mut self, dtype: DType, dims: &[i64]) -> Name {
        let name = self.names.next(self.program);
        self.declared.insert(name.clone(), (self.block, Var::tensor(name.clone(), dtype, dims)));
        name
    }

    /// A new tensor of the dtype and shape of `name`.
    pub fn temp_like(&mut self, name: &Name) -> Result<Name, Obstacle> {
        Ok(self.temp(self.dtype(name)?, &self.dims(name)))
    }

    /// Corrects the declaration of a tensor of the program.
    pub fn redeclare(&mut self, name: &Name, dtype: DType, dims: &[i64]) {
        if let Some((block, var)) = self.program.resolve(self.block, name.as_bytes()) {
            self.declared.insert(name.clone(), (block, var.clone().with_tensor(dtype, dims)));
        }
    }

    pub fn retype(&mut self, name: &Name, dtype: DType) {
        self.redeclare(name, dtype, &self.declared_dims(name));
    }

    pub fn emit(&mut self, op: Op) {
        self.emitted.push(op);
    }

    #[inline]
    pub fn discard(&mut self) {
        if !self.emitted.is_empty() || !self.declared.is_empty() {
            self.emitted.clear();
            self.declared = HashMap::default();
        }
    }

    /// The emitted ops, which now stand where `replaced` stood.
    pub fn keep(&mut self, replaced: &Op) -> Vec<Op> {
        let start = self.kept.len();
        self.kept.extend(std::mem::take(&mut self.declared).into_values());
        // The same input must give the same bytes, whatever order the map has.
        self.kept[start..].sort_by(|(_, a), (_, b)| a.name().cmp(b.name()));
        for op in self.emitted.iter_mut().filter(|op| op.origin.is_none()) {
            (op.origin, op.is_stand_in) = (replaced.origin.clone(), true);
        }
        std::mem::take(&mut self.emitted)
    }

    pub fn into_declarations(self) -> Vec<(usize, Var)> {
        self.kept
    }
}

/// The first variable of an input slot that the op cannot do without.
pub(super) fn input(op: &Op, slot: &str) -> Result<Name, Obstacle> {
    op.input(slot).ok_or_else(|| format!("`{}` has no input `{slot}`", op.kind()).into())
}

/// The first variable of an output slot that the op cannot do without.
pub(super) fn output(op: &Op, slot: &str) -> Result<Name, Obstacle> {
    op.output(slot).ok_or_else(|| format!("`{}` has no output `{slot}`", op.kind()).into())
}
