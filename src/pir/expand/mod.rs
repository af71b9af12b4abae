//! Rebuilds an op from others that Paddle 3.0 has. Lowering and JSON targets share these recipes.

mod recipes;

use foldhash::HashMap;

pub(super) use self::recipes::{for_exact_float64, for_missing_kernel, for_missing_op, round_away, round_to_even};
use super::document::{ABSENT, Data, Document, Id, Op, Shaped, Type};
use crate::program::DType;

/// Returns the value that takes the place of the op's first result, or why there is none.
pub(super) type Recipe = fn(&mut Builder<'_>, &Op) -> Result<Id, String>;

/// Knows the type of every value: those of the document, and those that recipes add.
pub(super) struct Builder<'a> {
    document: &'a Document,
    added: HashMap<Id, Type>,
    last_id: Id,
    steps: Vec<Step>,
}

struct Step {
    kind: &'static str,
    operands: Vec<Id>,
    attrs: Vec<(&'static str, Data)>,
    results: Vec<Id>,
}

impl<'a> Builder<'a> {
    pub fn new(document: &'a Document) -> Self {
        let last_id = document.types.keys().copied().fold(ABSENT, Id::max);
        Self { document, added: HashMap::default(), last_id, steps: Vec::new() }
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
        if op.kind.ends_with('_') {
            value = self.like("assign_out_", &[value, op.operand(0)], Vec::new())?;
        } else if self.steps.last().is_none_or(|step| step.results[0] != value) {
            value = self.unary("assign", value)?;
        }
        let to_op = |step: Step| Op {
            kind: step.kind.into(),
            operands: step.operands,
            results: step.results.into_iter().map(|id| if id == value { op.result(0) } else { id }).collect(),
            attrs: step.attrs.into_iter().map(|(name, data)| (name.into(), data)).collect(),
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
        self.steps.push(Step { kind, operands: operands.to_vec(), attrs, results: vec![id] });
        id
    }

    /// Gives the last op one more result, which nothing reads.
    fn spare_result(&mut self, result: Shaped) {
        let id = self.value(Type::Tensor(result));
        self.steps.last_mut().into_iter().for_each(|step| step.results.push(id));
    }

    /// An op whose result has the type of its first operand.
    fn like(&mut self, kind: &'static str, operands: &[Id], attrs: Vec<(&'static str, Data)>) -> Result<Id, String> {
        let result = self.shaped(operands[0])?;
        Ok(self.op(kind, operands, attrs, result))
    }

    fn unary(&mut self, kind: &'static str, x: Id) -> Result<Id, String> {
        self.like(kind, &[x], Vec::new())
    }

    fn binary(&mut self, kind: &'static str, x: Id, y: Id) -> Result<Id, String> {
        let (left, right) = (self.shaped(x)?, self.shaped(y)?);
        let dtype = if matches!(kind, "equal" | "greater_than") { DType::BOOL } else { left.dtype };
        Ok(self.op(kind, &[x, y], Vec::new(), Shaped { dtype, dims: broadcast(&left.dims, &right.dims) }))
    }

    /// `x` with a number of its own dtype, which unlike an attribute keeps all its digits.
    fn with_number(&mut self, kind: &'static str, x: Id, number: f64) -> Result<Id, String> {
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

    fn filled_like(&mut self, x: Id, number: f64, dtype: DType) -> Result<Id, String> {
        let (value, dims) = (self.number(number, dtype), self.shaped(x)?.dims);
        Ok(self.op("full_like", &[x, value], vec![("dtype", dtype.into())], Shaped { dtype, dims }))
    }

    fn cast(&mut self, x: Id, dtype: DType) -> Result<Id, String> {
        let Shaped { dtype: from, dims } = self.shaped(x)?;
        Ok(if from == dtype { x } else { self.op("cast", &[x], vec![("dtype", dtype.into())], Shaped { dtype, dims }) })
    }

    fn is_nan(&mut self, x: Id) -> Result<Id, String> {
        let dims = self.shaped(x)?.dims;
        Ok(self.op("isnan", &[x], Vec::new(), Shaped { dtype: DType::BOOL, dims }))
    }

    /// All three have one shape.
    fn choose(&mut self, condition: Id, if_true: Id, if_false: Id) -> Result<Id, String> {
        let result = self.shaped(if_false)?;
        Ok(self.op("where", &[condition, if_true, if_false], Vec::new(), result))
    }

    /// No axes mean all of them.
    fn reduce(&mut self, kind: &'static str, x: Id, axes: &[i64], keep: bool) -> Result<Id, String> {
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
