//! What a pattern sees while it looks at one op: what is known of each variable, and a place to put new ops.

use std::{
    any::{Any, TypeId},
    borrow::Cow,
    rc::Rc,
};

use foldhash::HashMap;

use super::{phase::Phase, step::Obstacle};
use crate::{
    graph::{Declaration, Graph, Mark, Use},
    ops::{Dim, Fact},
    program::{DType, Name, Op, Program, Scalar, Var, VarKind},
    target::{Producer, Release, Schema, Target},
};

/// Where a model comes from and where it goes.
#[derive(Clone, Copy)]
pub(crate) struct Route {
    pub producer: Producer,
    pub target: Target,
    /// False when the deployment is known to have oneDNN off.
    pub has_onednn: bool,
    /// Whether the target gets JSON, which Paddle 3 takes through other passes than a ProgramDesc.
    pub is_json: bool,
}

pub(crate) struct Site<'a> {
    pub program: &'a Program,
    pub producer: Producer,
    pub target: Target,
    has_onednn: bool,
    pub is_json: bool,
    pub block: usize,
    /// Whether 0-D tensors become `[1]` on this route.
    pub pads_scalars: bool,
    /// The ops that are to replace the current one.
    pub emitted: Vec<Op>,
    pub(super) graph: Graph<'a>,
    /// Whether the current op has been through `Phase::Ranks`, and whether the ops to come will count as such.
    is_ranked: bool,
    pub(super) emits_ranked: bool,
    memos: HashMap<TypeId, Rc<dyn Any>>,
}

/// Reading.
impl<'a> Site<'a> {
    pub fn new(program: &'a Program, Route { producer, target, has_onednn, is_json }: Route) -> Self {
        let (graph, (block, pads_scalars, emitted, is_ranked, emits_ranked, memos)) =
            (Graph::new(program, producer), Default::default());
        Self {
            program,
            producer,
            target,
            has_onednn,
            is_json,
            block,
            pads_scalars,
            emitted,
            graph,
            is_ranked,
            emits_ranked,
            memos,
        }
    }

    pub(super) fn enter(&mut self, phase: Phase, is_ranked: bool) {
        (self.is_ranked, self.emits_ranked) = (is_ranked, is_ranked || phase == Phase::Ranks);
    }

    pub fn route(&self) -> Route {
        Route { producer: self.producer, target: self.target, has_onednn: self.has_onednn, is_json: self.is_json }
    }

    /// The Paddle release whose form of program the target reads.
    pub fn release(&self) -> Release {
        self.target.release()
    }

    /// Whether the model is known to come from that release.
    pub fn is_home(&self) -> bool {
        self.producer.is_exactly(self.release())
    }

    /// The target's form of an op.
    pub fn schema(&self, kind: &str) -> Option<&'static Schema> {
        self.release().table().schema(kind)
    }

    /// A number among the attributes, or else its default.
    pub fn number(&self, op: &Op, attr: &str) -> f64 {
        let default = |release: Release| {
            release.table().schema(op.kind())?.attr(attr)?.default.clone()?.into_numbers()?.next().map(Scalar::to_f64)
        };
        op.real(attr).or_else(|| self.producer.newest.by_distance().find_map(default)).unwrap_or(0.0)
    }

    /// What `analyse` finds in the whole program. It runs once for each type of answer.
    pub fn once<T: Any>(&mut self, analyse: fn(&mut Self) -> T) -> Rc<T> {
        self.memos.get(&TypeId::of::<T>()).and_then(|memo| memo.clone().downcast().ok()).unwrap_or_else(|| {
            let (block, found) = (self.block, Rc::new(analyse(self)));
            self.block = block;
            self.memos.insert(TypeId::of::<T>(), found.clone());
            found
        })
    }

    /// The declaration, which is what a loader goes by. What holds at run time is in `fact`.
    pub fn var(&self, name: impl AsRef<[u8]>) -> Option<&Var> {
        self.graph.var(self.block, name.as_ref())
    }

    pub fn fact(&self, name: impl AsRef<[u8]>) -> Cow<'_, Fact> {
        let name = name.as_ref();
        let Some(fact) = self.graph.fact(self.block, name) else { return Cow::default() };
        let is_exact = || self.graph.declaration(self.block, name).is_some_and(|it| it.is_exact);
        if self.is_ranked && self.pads_scalars && fact.rank() == Some(0) && !is_exact() {
            let mut padded = fact.clone();
            padded.shape = Some([Dim::Fixed(1)].into_iter().collect());
            return Cow::Owned(padded);
        }
        Cow::Borrowed(fact)
    }

    pub fn dtype(&self, name: &Name) -> Result<DType, Obstacle> {
        let dtype = self.fact(name).dtype.or_else(|| self.var(name)?.dtype());
        dtype.ok_or_else(|| format!("the dtype of `{name}` is not declared").into())
    }

    /// `None` for an array, and for anything else that is no tensor.
    pub fn tensor_dtype(&self, name: &[u8]) -> Option<DType> {
        let var = self.var(name).filter(|var| var.kind() == VarKind::TENSOR)?;
        self.fact(name).dtype.or(var.dtype())
    }

    pub fn declared_dims(&self, name: &Name) -> Vec<i64> {
        self.var(name).map(Var::dims).unwrap_or_default()
    }

    /// The dtype of an input.
    pub fn dtype_in(&self, op: &Op, slot: &str) -> Option<DType> {
        self.dtype(&op.input(slot)?).ok()
    }

    /// The sizes, with -1 for each that may differ from run to run, or from one round of a loop to the next.
    pub fn dims(&self, name: &Name) -> Vec<i64> {
        self.fact(name).dims().unwrap_or_else(|| vec![-1; self.rank(name)])
    }

    /// The sizes of an input, which are none if it is absent.
    pub fn dims_in(&self, op: &Op, slot: &str) -> Vec<i64> {
        op.input(slot).map(|name| self.dims(&name)).unwrap_or_default()
    }

    pub fn rank(&self, name: &Name) -> usize {
        self.fact(name).rank().unwrap_or_else(|| self.var(name).map_or(0, Var::rank))
    }

    /// Whether a tensor is 0-D in the producer's terms, and so one to be carried as `[1]`.
    pub fn was_scalar(&self, name: &[u8]) -> bool {
        self.has_scalars()
            && self.graph.fact(self.block, name).is_some_and(|fact| fact.rank() == Some(0))
            && self.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR)
    }

    pub fn has_scalars(&self) -> bool {
        self.graph.has_scalars()
    }

    pub fn has_open_ranks(&self) -> bool {
        self.graph.has_open_ranks()
    }

    /// Whether all ops of the form of `op` read and write only float32 tensors that are not 0-D. For `on_forms`.
    pub fn is_plain(&self, op: &Op) -> bool {
        self.graph.is_plain(op)
    }

    /// Whether an op of the form of `op` has two operands of one rank that may differ in a dynamic size before their last
    /// two axes. For `on_forms`.
    pub fn may_stretch_a_batch(&self, op: &Op) -> bool {
        self.graph.may_stretch_a_batch(op)
    }

    /// Whether the declarations show that every tensor so far is a float32 one with axes.
    pub fn is_all_plain(&self) -> bool {
        self.graph.is_all_plain()
    }

    pub fn is_weight(&self, name: impl AsRef<[u8]>) -> bool {
        self.var(name).is_some_and(|var| var.is_persistable() && var.kind() == VarKind::TENSOR)
    }

    /// The elements of a small tensor that is the same in every run.
    pub fn constant(&self, name: &Name) -> Option<Vec<Scalar>> {
        self.fact(name).constant()
    }

    /// The axis of `x` that the op names in `attr`, counted from the front. `None` when it is computed at run time.
    pub fn axis(&self, op: &Op, attr: &str, x: &Name) -> Option<usize> {
        let axis = match op.input("Axis") {
            Some(tensor) => self.constant(&tensor)?.first()?.to_i64()?,
            None => op.int(attr).unwrap_or(0),
        };
        Some(axis.rem_euclid(self.rank(x).max(1) as i64) as usize)
    }

    pub fn usage(&self, name: impl AsRef<[u8]>) -> Use<'a> {
        self.graph.usage(name.as_ref())
    }

    /// Whether anything reads an output.
    pub fn is_used(&self, op: &Op, slot: &str) -> bool {
        op.outputs(slot).iter().any(|name| self.usage(name).is_read)
    }

    /// The op that writes `name`, when only one does.
    pub fn writer(&self, name: &Name) -> Option<&Op> {
        self.graph.writer(name.as_bytes())
    }

    /// Whether an input comes straight from an op of one of these types.
    pub fn comes_from(&self, op: &Op, slot: &str, kinds: &[&str]) -> bool {
        op.input(slot).and_then(|name| self.writer(&name)).is_some_and(|writer| kinds.contains(&writer.kind()))
    }
}

/// Writing.
impl Site<'_> {
    /// A new variable in the current block.
    pub fn declare(&mut self, fact: Fact, declare: impl FnOnce(Name) -> Var) -> Name {
        let (name, is_exact) = (self.graph.fresh_name(), self.emits_ranked);
        self.graph.declare(Declaration { block: self.block, var: declare(name.clone()), fact, is_new: true, is_exact });
        name
    }

    pub(super) fn tensor(&mut self, dtype: DType, fact: Fact) -> Name {
        let is_padded = self.pads_scalars && !self.emits_ranked && fact.rank() == Some(0);
        let dims = if is_padded { vec![1] } else { fact.dims().unwrap_or_default() };
        self.declare(fact, |name| Var::tensor(name, dtype, &dims))
    }

    pub fn temp(&mut self, dtype: DType, dims: &[i64]) -> Name {
        self.tensor(dtype, Fact::of(dtype, dims))
    }

    /// A new tensor of the dtype and shape of `name`.
    pub fn temp_like(&mut self, name: &Name) -> Result<Name, Obstacle> {
        Ok(self.temp(self.dtype(name)?, &self.dims(name)))
    }

    /// A new tensor of which `fact` holds. Where that has no rank, it is declared like `model`.
    pub fn variable(&mut self, fact: Fact, model: &Name) -> Result<Name, Obstacle> {
        let dtype = fact.dtype.map_or_else(|| self.dtype(model), Ok)?;
        let dims = fact.dims().unwrap_or_else(|| self.dims(model));
        Ok(self.declare(fact, |name| Var::tensor(name, dtype, &dims)))
    }

    /// Changes the declaration of a variable, and says what holds of it from here on.
    pub fn redeclare(&mut self, name: &Name, fact: Fact, change: impl FnOnce(Var) -> Var) {
        let earlier = self.graph.declaration(self.block, name.as_bytes()).map(|it| (it.block, &it.var));
        if let Some((block, var)) = earlier.or_else(|| self.program.resolve(self.block, name.as_bytes())) {
            let is_new = self.program.var(self.block, name).is_none();
            self.graph.declare(Declaration { block, var: change(var.clone()), fact, is_new, is_exact: true });
        }
    }

    pub fn emit(&mut self, op: Op) {
        self.emitted.push(op);
    }

    /// `emit`, as the last step of a rewrite.
    pub fn replace_with(&mut self, op: Op) -> Result<(), Obstacle> {
        self.emit(op);
        Ok(())
    }

    #[inline]
    pub(super) fn roll_back(&mut self, mark: Mark) {
        if !self.emitted.is_empty() || self.graph.mark() != mark {
            self.emitted.clear();
            self.graph.roll_back(mark);
        }
    }
}
