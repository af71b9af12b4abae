//! Writes a formula as ops. Each method emits one and returns the variable that holds its result.

use super::{
    access::{ints, result, result_slot},
    site::Site,
    step::{Done, Term},
};
use crate::{
    ops::{self, Fact},
    program::{DType, Name, Op, Scalar, constant::UNIFIED},
    target::Release,
};

impl Site<'_> {
    /// The release whose ranks the ops to come have.
    fn dialect(&self) -> Release {
        if self.pads_scalars && !self.emits_ranked { Release::V2_6 } else { self.release() }
    }

    /// Emits `op` with a new main result, which holds `dtype`. Inference tells the rest, unless it is not of `dims`.
    fn give(&mut self, op: Op, dtype: DType, dims: Option<&[i64]>) -> Name {
        let (slot, name) = (result_slot(&op), self.graph.fresh_name());
        let op = op.with_output(slot, &name);
        let inferred = ops::infer(&op, self.dialect(), &|operand| match self.fact(operand) {
            fact if fact.shape.is_some() => fact.into_owned(),
            fact => {
                self.dtype(&operand.into()).map_or(fact.into_owned(), |it| Fact::of(it, &self.dims(&operand.into())))
            }
        });
        let inferred = inferred.into_iter().find(|(of, _)| *of == name).map(|(_, fact)| fact);
        let mut fact = inferred.unwrap_or_default();
        if fact.dtype != Some(dtype) {
            let shape = fact.shape.take();
            fact = Fact::of(dtype, &[]);
            fact.shape = shape;
        }
        if let Some(dims) = dims.filter(|dims| fact.dims().as_deref() != Some(dims)) {
            fact = Fact::of(dtype, dims);
        }
        self.emit(op);
        self.tensor(dtype, fact)
    }

    pub fn produce(&mut self, op: Op, dtype: DType, dims: &[i64]) -> Name {
        self.give(op, dtype, Some(dims))
    }

    /// `op`, or a changed copy of it, with a new main result that is like its own.
    pub fn again(&mut self, op: Op) -> Term {
        let out = result(&op)?;
        let dtype = self.dtype(&out)?;
        if self.fact(&out).rank().is_some() {
            return Ok(self.produce(op, dtype, &self.dims(&out)));
        }
        // The declaration fits only some of the values that a branch or a loop gives the variable.
        let inferred = ops::infer(&op, self.dialect(), &|operand| self.fact(operand).into_owned());
        if let Some(dims) = inferred.iter().find(|(of, _)| *of == out).and_then(|(_, fact)| fact.dims()) {
            return Ok(self.produce(op, dtype, &dims));
        }
        let (slot, own) = (result_slot(&op), self.variable(self.fact(&out).into_owned(), &out)?);
        self.emit(op.with_output(slot, &own));
        Ok(own)
    }

    /// Feeds `x` to `op`, which gives a tensor of the same dtype.
    pub fn derive(&mut self, op: Op, x: &Name) -> Term {
        Ok(self.give(op.with_input("X", x), self.dtype(x)?, None))
    }

    /// `derive` for an op that gives the shape `dims`.
    pub fn shaped(&mut self, op: Op, x: &Name, dims: &[i64]) -> Term {
        Ok(self.produce(op.with_input("X", x), self.dtype(x)?, dims))
    }

    /// `derive` for an op that keeps the shape.
    pub fn apply(&mut self, op: Op, x: &Name) -> Term {
        self.shaped(op, x, &self.dims(x))
    }

    pub fn unary(&mut self, kind: &str, x: &Name) -> Term {
        self.apply(Op::new(kind), x)
    }

    /// A test of each element, such as `isnan_v2`.
    pub fn test(&mut self, kind: &str, x: &Name) -> Name {
        self.produce(Op::new(kind).with_input("X", x), DType::BOOL, &self.dims(x))
    }

    /// `x * factor + bias`.
    pub fn scale(&mut self, x: &Name, factor: f32, bias: f32) -> Term {
        let op = Op::new("scale").with_attr("scale", factor).with_attr("bias", bias);
        self.apply(op.with_attr("bias_after_scale", true), x)
    }

    /// An `elementwise_` op, a comparison or a `logical_` op.
    pub fn binary(&mut self, kind: &str, x: &Name, y: &Name) -> Term {
        let mut op = Op::new(kind).with_input("X", x).with_input("Y", y);
        if !kind.starts_with("logical_") {
            op = op.with_attr("axis", -1);
        }
        let dtype = if kind.starts_with("elementwise_") { self.dtype(x)? } else { DType::BOOL };
        Ok(self.give(op, dtype, None))
    }

    /// `binary` with a number on the right, which unlike an attribute keeps all its digits.
    pub fn with_number(&mut self, kind: &str, x: &Name, number: f64) -> Term {
        let dims: &[i64] = if self.rank(x) == 0 && self.dialect() >= Release::V2_5 { &[] } else { &[1] };
        let number = self.full(number, self.dtype(x)?, dims);
        self.binary(kind, x, &number)
    }

    pub fn matmul(&mut self, x: &Name, y: &Name, transposes_y: bool) -> Term {
        let op = Op::new("matmul_v2").with_input("Y", y).with_attr("trans_x", false);
        self.derive(op.with_attr("trans_y", transposes_y), x)
    }

    pub fn cast(&mut self, x: &Name, to: DType) -> Term {
        let from = self.dtype(x)?;
        if from == to {
            return Ok(x.clone());
        }
        let op = Op::new("cast").with_input("X", x).with_attr("in_dtype", from).with_attr("out_dtype", to);
        Ok(self.produce(op, to, &self.dims(x)))
    }

    pub fn full(&mut self, number: f64, dtype: DType, dims: &[i64]) -> Name {
        // `value` is a float32. The text carries what that cannot.
        let text = if dtype.is_integer() {
            (number as i64).to_string()
        } else if f64::from(number as f32) == number || number.is_nan() {
            String::new()
        } else {
            format!("{number:e}")
        };
        let op = Op::new("fill_constant").with_attr("dtype", dtype).with_attr("shape", dims.to_vec());
        self.produce(op.with_attr("value", number as f32).with_attr("str_value", text.as_str()), dtype, dims)
    }

    pub fn full_like(&mut self, x: &Name, number: f32) -> Term {
        self.apply(Op::new("fill_any_like").with_attr("value", number).with_attr("dtype", self.dtype(x)?), x)
    }

    /// A constant tensor.
    pub fn table(&mut self, dtype: DType, shape: &[i64], values: impl Iterator<Item = Scalar>) -> Name {
        let op = Op::new("assign_value").with_attr("dtype", dtype).with_attr("shape", ints(shape));
        self.produce(op.with_scalars(UNIFIED, values), dtype, shape)
    }

    /// `kind` is one of the `reduce_` ops. Without `axes` it reduces all.
    pub fn reduced(&mut self, kind: &str, x: &Name, axes: &[i64], keeps: bool) -> Term {
        let (rank, is_full) = (self.rank(x) as i64, axes.is_empty() || axes.len() == self.rank(x));
        let listed = if axes.is_empty() { Vec::from_iter(0..rank.max(1)) } else { axes.to_vec() };
        let op = Op::new(kind).with_attr("dim", ints(&listed)).with_attr("keep_dim", keeps);
        self.derive(op.with_attr("reduce_all", is_full), x)
    }

    /// In `shape`, 0 keeps the size of that axis, and one -1 takes what is left.
    pub fn reshape(&mut self, x: &Name, shape: &[i64]) -> Term {
        self.derive(Op::new("reshape2").with_attr("shape", ints(shape)), x)
    }

    pub fn permuted(&mut self, x: &Name, order: &[usize]) -> Term {
        if order.len() != self.rank(x) {
            return Err("an operand has too few axes".into());
        }
        self.derive(Op::new("transpose2").with_attr("axis", Vec::from_iter(order.iter().map(|axis| *axis as i32))), x)
    }

    pub fn squeeze(&mut self, x: &Name, axis: usize) -> Term {
        let kept = self.dims(x).into_iter().enumerate().filter(|(at, _)| *at != axis).map(|(_, size)| size);
        self.shaped(Op::new("squeeze2").with_attr("axes", vec![axis as i32]), x, &Vec::from_iter(kept))
    }

    /// `axes` ascend.
    pub fn unsqueeze(&mut self, x: &Name, axes: &[i64]) -> Term {
        if axes.is_empty() {
            Ok(x.clone())
        } else {
            self.derive(Op::new("unsqueeze2").with_attr("axes", ints(axes)), x)
        }
    }

    /// The `axis` of a binary `op` lines `small` up with an inner axis of `large`. This gives `small` the trailing
    /// axes that make it broadcast in the usual way.
    pub fn aligned(&mut self, op: &Op, large: &Name, small: &Name) -> Term {
        let (large_rank, rank) = (self.rank(large) as i64, self.rank(small) as i64);
        match op.int("axis") {
            Some(axis @ 0..) if rank > 0 => self.unsqueeze(small, &Vec::from_iter(rank..large_rank - axis)),
            _ => Ok(small.clone()),
        }
    }

    /// The sizes of `x` at run time, as int32.
    pub fn shape_of(&mut self, x: &Name) -> Name {
        self.produce(Op::new("shape").with_input("Input", x), DType::INT32, &[self.rank(x) as i64])
    }

    /// The size of one axis of `x`, as a tensor of shape `[1]`.
    pub fn size_of(&mut self, x: &Name, axis: usize, dtype: DType) -> Term {
        // Paddle's predictor takes inputs of other sizes than the declared ones, whereas the tools do best with constants.
        let is_fixed = self.target.tool().is_some() || self.is_weight(x);
        if let Some(size) = self.dims(x).get(axis).filter(|size| is_fixed && **size > 0) {
            return Ok(self.full(*size as f64, dtype, &[1]));
        }
        let sizes = self.shape_of(x);
        let size = self.slice(&sizes, 0, axis as i64, axis as i64 + 1)?;
        self.cast(&size, dtype)
    }

    /// The bounds may count from the end.
    pub fn slice(&mut self, x: &Name, axis: usize, start: i64, end: i64) -> Term {
        if axis >= self.rank(x) {
            return Err("an operand has too few axes".into());
        }
        let op = Op::new("slice").with_input("Input", x).with_attr("axes", vec![axis as i32]);
        let op =
            op.with_attr("starts", ints(&[start])).with_attr("ends", ints(&[end])).with_attr("infer_flags", vec![1]);
        Ok(self.give(op.with_attr("decrease_axis", Vec::<i32>::new()), self.dtype(x)?, None))
    }

    /// Merges the axes from `first` to `last`.
    pub fn flatten(&mut self, x: &Name, first: usize, last: usize) -> Term {
        if first == last {
            return Ok(x.clone());
        }
        if last >= self.rank(x) {
            return Err("an operand has too few axes".into());
        }
        let op = Op::new("flatten_contiguous_range").with_attr("start_axis", first as i32);
        self.derive(op.with_attr("stop_axis", last as i32), x)
    }

    /// A `reshape2` or an `expand_v2` that gives `x` the shape that `model` has.
    fn conform(&mut self, kind: &str, x: &Name, model: &Name) -> Term {
        let dims = self.dims(model);
        let op = match dims.iter().all(|size| *size > 0) {
            true => Op::new(kind).with_attr("shape", ints(&dims)),
            false => Op::new(kind).with_input("Shape", &self.shape_of(model)).with_attr("shape", vec![-1; dims.len()]),
        };
        self.shaped(op, x, &dims)
    }

    pub fn reshape_as(&mut self, x: &Name, model: &Name) -> Term {
        self.conform("reshape2", x, model)
    }

    /// Broadcasts `x` to the shape that `model` has.
    pub fn expand_as(&mut self, x: &Name, model: &Name) -> Term {
        if self.rank(model) == 0 && self.fact(x).rank().is_none() {
            return Err("an operand is declared as 0-D, and may have axes at run time".into());
        }
        if self.rank(model) == 0 || self.fact(x).has_shape_of(&self.fact(model)) {
            return Ok(x.clone());
        }
        self.conform("expand_v2", x, model)
    }

    /// All three must have one shape.
    pub fn select(&mut self, condition: &Name, if_true: &Name, if_false: &Name) -> Term {
        self.apply(Op::new("where").with_input("Condition", condition).with_input("Y", if_false), if_true)
    }

    /// Ends a formula by making `term` land in `out`.
    pub fn finish(&mut self, term: &Name, out: &Name) {
        let is_temp = self.program.var(self.block, term).is_none();
        match self.emitted.pop_if(|op| is_temp && op.writes().any(|name| name == term.as_bytes())) {
            Some(last) => self.emit(last.renamed(|name| (name == term.as_bytes()).then_some(out))),
            None => self.emit(Op::new("assign").with_input("X", term).with_output("Out", out)),
        }
    }

    /// Lets `term` stand for the main result of `op`.
    pub fn conclude(&mut self, op: &Op, term: &Name) -> Done {
        self.finish(term, &result(op)?);
        Ok(())
    }
}
