//! Rebuilds an op from others that Paddle 3.0 has. Lowering and JSON targets share these recipes.

mod changes;
mod missing;
mod precision;

use std::{borrow::Cow, ops::Range, sync::Arc};

use foldhash::HashMap;

pub(super) use self::{
    missing::{for_missing_kernel, for_missing_op},
    precision::survives_float32,
};
use super::{
    document::{ABSENT, Data, Document, Id, Op, Shaped, Type},
    findings::{BEHAVIOUR, PRECISION},
};
use crate::{finding::Rule, program::DType, target::Release};

/// The value that takes the place of an op's first result, or why there is none.
type Built = Result<Id, String>;
pub(super) type Recipe = fn(&mut Builder<'_>, &Op) -> Built;

/// Why an op cannot stay as it is, and how to rebuild it.
pub(super) struct Difference {
    pub rule: &'static Rule,
    pub message: String,
    pub recipe: Option<Recipe>,
}

/// Knows the type of every value: those of the document, and those that recipes add.
pub(super) struct Builder<'a> {
    document: &'a Document,
    added: HashMap<Id, Type>,
    /// The number that fills each result of `full`, unless it is overwritten.
    constants: HashMap<Id, f64>,
    last_id: Id,
    steps: Vec<Step>,
}

struct Step {
    kind: Arc<str>,
    operands: Vec<Id>,
    attrs: Vec<(Cow<'static, str>, Data)>,
    results: Vec<Id>,
}

impl<'a> Builder<'a> {
    pub fn new(document: &'a Document) -> Self {
        let last_id = document.types.keys().copied().fold(ABSENT, Id::max);
        let mut constants = HashMap::default();
        document.main.walk(&mut |op| match &*op.kind {
            "full" => constants.extend(op.real("value").ok().map(|number| (op.result(0), number))),
            kind if kind.ends_with('_') => op.operands.iter().for_each(|id| _ = constants.remove(id)),
            _ => {}
        });
        Self { document, added: HashMap::default(), constants, last_id, steps: Vec::new() }
    }

    /// How the kernels of `target` would compute `op` otherwise than those of the release that wrote it.
    pub fn difference(&self, op: &Op, target: Release) -> Option<Difference> {
        let source = self.document.release();
        let crosses = |since: Release| (source < since) != (target < since);
        if let Some((message, recipe)) = crosses(Release::V3_3).then(|| precision::loss(self, op)).flatten() {
            return Some(Difference { rule: &PRECISION, message, recipe });
        }
        let change = changes::affecting(self, op).filter(|change| crosses(change.since))?;
        (!change.has_rule || target >= Release::V3_0).then(|| Difference {
            rule: &BEHAVIOUR,
            message: format!("from Paddle {}, `{}` {}", change.since, op.kind, change.what),
            recipe: if source < change.since { change.as_old } else { change.as_new },
        })
    }

    pub fn type_of(&self, id: Id) -> &Type {
        self.added.get(&id).unwrap_or_else(|| self.document.type_of(id))
    }

    /// The ops that do what `op` does. The last of them defines its first result.
    pub fn rebuild(&mut self, op: &Op, recipe: Recipe) -> Result<Vec<Op>, String> {
        self.steps.clear();
        if op.results.iter().skip(1).any(|id| *id != ABSENT && self.document.used.contains(id)) {
            return Err(format!("only the first result of `{}` can be rebuilt, and the model uses another", op.kind));
        }
        let mut value = recipe(self, op)?;
        let last = self.steps.last().filter(|step| step.results[0] == value);
        if op.kind.ends_with('_') && last.is_none_or(|step| step.kind != op.kind) {
            value = self.like("assign_out_", &[value, op.operand(0)], Vec::new())?;
        } else if last.is_none() {
            value = self.unary("assign", value)?;
        }
        let to_op = |step: Step| Op {
            kind: step.kind,
            operands: step.operands,
            results: step.results.into_iter().map(|id| if id == value { op.result(0) } else { id }).collect(),
            attrs: step.attrs,
            blocks: Vec::new(),
            is_persistable: false,
            origin: op.origin.clone(),
            span: op.span.clone(),
        };
        Ok(self.steps.drain(..).map(to_op).collect())
    }

    fn shaped(&self, id: Id) -> Result<Shaped, String> {
        match self.type_of(id) {
            Type::Tensor(shaped) => Ok(shaped.clone()),
            _ => Err(format!("value {id} is not a tensor")),
        }
    }

    fn value(&mut self, of_type: Type) -> Id {
        self.last_id += 1;
        self.added.insert(self.last_id, of_type);
        self.last_id
    }

    fn op(&mut self, kind: &'static str, operands: &[Id], attrs: Vec<(&'static str, Data)>, result: Shaped) -> Id {
        let id = self.value(Type::Tensor(result));
        let attrs = attrs.into_iter().map(|(name, data)| (name.into(), data)).collect();
        self.steps.push(Step { kind: kind.into(), operands: operands.to_vec(), attrs, results: vec![id] });
        id
    }

    /// `op` itself, with `changed` attributes. It stays in place only on the operands that it had.
    fn again(&mut self, op: &Op, operands: &[Id], changed: Vec<(&'static str, Data)>, result: Shaped) -> Id {
        let id = self.value(Type::Tensor(result));
        let mut attrs = op.attrs.clone();
        for (name, data) in changed {
            attrs.retain(|(known, _)| known != name);
            attrs.push((name.into(), data));
        }
        let kind = if operands == op.operands { op.kind.clone() } else { op.base().into() };
        self.steps.push(Step { kind, operands: operands.to_vec(), attrs, results: vec![id] });
        id
    }

    fn constant(&self, id: Id) -> Option<f64> {
        self.constants.get(&id).copied()
    }

    /// Gives the last op one more result, which nothing reads.
    fn spare_result(&mut self, result: Shaped) {
        let id = self.value(Type::Tensor(result));
        self.steps.last_mut().into_iter().for_each(|step| step.results.push(id));
    }

    /// An op whose result has the type of its first operand.
    fn like(&mut self, kind: &'static str, operands: &[Id], attrs: Vec<(&'static str, Data)>) -> Built {
        let result = self.shaped(operands[0])?;
        Ok(self.op(kind, operands, attrs, result))
    }

    fn unary(&mut self, kind: &'static str, x: Id) -> Built {
        self.like(kind, &[x], Vec::new())
    }

    fn binary(&mut self, kind: &'static str, x: Id, y: Id) -> Built {
        let (left, right) = (self.shaped(x)?, self.shaped(y)?);
        let dtype = if kind.ends_with("equal") || kind.ends_with("_than") { DType::BOOL } else { left.dtype };
        Ok(self.op(kind, &[x, y], Vec::new(), Shaped { dtype, dims: broadcast(&left.dims, &right.dims) }))
    }

    /// `x` with a number of its own dtype, which unlike an attribute keeps all its digits.
    fn with_number(&mut self, kind: &'static str, x: Id, number: f64) -> Built {
        let y = self.number(number, self.shaped(x)?.dtype);
        self.binary(kind, x, y)
    }

    fn number(&mut self, number: f64, dtype: DType) -> Id {
        let attrs = vec![("shape", Data::List(Vec::new())), ("value", number.into()), ("dtype", dtype.into())];
        self.op("full", &[], attrs, Shaped { dtype, dims: Vec::new() })
    }

    fn ints(&mut self, values: &[i64]) -> Id {
        let attrs = vec![("value", values.into()), ("dtype", DType::INT64.into())];
        self.op("full_int_array", &[], attrs, Shaped { dtype: DType::INT64, dims: vec![values.len() as i64] })
    }

    fn filled_like(&mut self, x: Id, number: f64, dtype: DType) -> Built {
        let (value, dims) = (self.number(number, dtype), self.shaped(x)?.dims);
        Ok(self.op("full_like", &[x, value], vec![("dtype", dtype.into())], Shaped { dtype, dims }))
    }

    fn cast(&mut self, x: Id, dtype: DType) -> Built {
        let Shaped { dtype: from, dims } = self.shaped(x)?;
        Ok(if from == dtype { x } else { self.op("cast", &[x], vec![("dtype", dtype.into())], Shaped { dtype, dims }) })
    }

    fn is_nan(&mut self, x: Id) -> Built {
        let dims = self.shaped(x)?.dims;
        Ok(self.op("isnan", &[x], Vec::new(), Shaped { dtype: DType::BOOL, dims }))
    }

    fn round(&mut self, x: Id) -> Built {
        self.like("round", &[x], vec![("decimals", 0.into())])
    }

    fn shape(&mut self, x: Id) -> Built {
        let dims = vec![self.shaped(x)?.dims.len() as i64];
        Ok(self.op("shape64", &[x], Vec::new(), Shaped { dtype: DType::INT64, dims }))
    }

    fn expand_as(&mut self, x: Id, model: Id) -> Built {
        let result = Shaped { dtype: self.shaped(x)?.dtype, dims: self.shaped(model)?.dims };
        if result.dims.is_empty() {
            return Ok(x);
        }
        let shape = self.shape(model)?;
        Ok(self.op("expand", &[x, shape], Vec::new(), result))
    }

    fn slice(&mut self, x: Id, axis: usize, part: Range<i64>) -> Built {
        let mut result = self.shaped(x)?;
        *result.dims.get_mut(axis).ok_or_else(|| format!("value {x} has no axis {axis}"))? = part.end - part.start;
        let operands = [x, self.ints(&[part.start]), self.ints(&[part.end])];
        let attrs = [("axes", &[axis as i64][..]), ("infer_flags", &[1]), ("decrease_axis", &[])];
        Ok(self.op("slice", &operands, attrs.map(|(name, list)| (name, list.into())).into(), result))
    }

    /// All three have one shape.
    fn choose(&mut self, condition: Id, if_true: Id, if_false: Id) -> Built {
        let result = self.shaped(if_false)?;
        Ok(self.op("where", &[condition, if_true, if_false], Vec::new(), result))
    }

    /// No axes mean all of them.
    fn reduce(&mut self, kind: &'static str, x: Id, axes: &[i64], keep: bool) -> Built {
        let Shaped { dtype, dims } = self.shaped(x)?;
        let rank = dims.len() as i64;
        let is_reduced = |axis: i64| axes.is_empty() || axes.contains(&axis) || axes.contains(&(axis - rank));
        let dims =
            (0..).zip(dims).filter_map(|(axis, size)| if is_reduced(axis) { keep.then_some(1) } else { Some(size) });
        let mut attrs = vec![("keepdim", keep.into())];
        attrs.extend((kind == "sum").then(|| ("dtype", dtype.into())));
        let axes = self.ints(axes);
        Ok(self.op(kind, &[x, axes], attrs, Shaped { dtype, dims: dims.collect() }))
    }
}

fn broadcast(left: &[i64], right: &[i64]) -> Vec<i64> {
    let size = |dims: &[i64], from_end: usize| dims.iter().rev().nth(from_end).copied().unwrap_or(1);
    let merged = (0..left.len().max(right.len())).rev().map(|at| match (size(left, at), size(right, at)) {
        (1, size) | (size, 1) => size,
        (left, right) => left.max(right),
    });
    merged.collect()
}
