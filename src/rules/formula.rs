//! Writes a formula as ops. Each method emits one and returns the variable that holds its result.

use super::{run::Obstacle, site::Site};
use crate::{
    program::{DType, Name, Op, Var},
    target::Release,
};

pub(super) type Term = Result<Name, Obstacle>;

/// The shape that numpy's broadcasting gives.
pub(super) fn broadcast(a: &[i64], b: &[i64]) -> Vec<i64> {
    let size = |dims: &[i64], from_end: usize| dims.len().checked_sub(from_end).map_or(1, |axis| dims[axis]);
    let sizes = (1..=a.len().max(b.len())).rev().map(|from_end| (size(a, from_end), size(b, from_end)));
    sizes.map(|(a, b)| if a == 1 || (a < 0 && b != 1) { b } else { a }).collect()
}

/// The INTS form of a shape or of axes. No tensor has a dimension past `i32` on the releases that need it.
pub(super) fn ints(values: &[i64]) -> Vec<i32> {
    values.iter().map(|value| (*value).clamp(i32::MIN.into(), i32::MAX.into()) as i32).collect()
}

impl Site<'_> {
    /// Gives `op` a new output `Out`.
    pub fn produce(&mut self, op: Op, dtype: DType, dims: &[i64]) -> Name {
        let result = self.temp(dtype, dims);
        self.emit(op.with_output("Out", &result));
        result
    }

    /// Feeds `x` to `op`, which gives a tensor of the same dtype and of shape `dims`.
    pub fn shaped(&mut self, op: Op, x: &Name, dims: &[i64]) -> Term {
        Ok(self.produce(op.with_input("X", x), self.dtype(x)?, dims))
    }

    /// Feeds `x` to `op`, which keeps dtype and shape.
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
        Ok(self.produce(op, dtype, &broadcast(&self.dims(x), &self.dims(y))))
    }

    /// `binary` with a number on the right.
    pub fn with_number(&mut self, kind: &str, x: &Name, number: f64) -> Term {
        let dims: &[i64] =
            if self.rank(x) == 0 && self.release().max(self.producer.newest) >= Release::V2_5 { &[] } else { &[1] };
        let number = self.full(number, self.dtype(x)?, dims);
        self.binary(kind, x, &number)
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

    /// `full_like` for any number, which the op's own attribute does not take on every release.
    pub fn spread(&mut self, number: f64, like: &Name) -> Term {
        let zeros = self.full_like(like, 0.0)?;
        self.with_number("elementwise_add", &zeros, number)
    }

    /// In `shape`, 0 keeps the size of that axis, and one -1 takes what is left.
    pub fn reshape(&mut self, x: &Name, shape: &[i64]) -> Term {
        let before = self.dims(x);
        let size =
            |(axis, size): (usize, &i64)| if *size == 0 { before.get(axis).map_or(-1, |kept| *kept) } else { *size };
        let dims: Vec<_> = shape.iter().enumerate().map(size).collect();
        self.shaped(Op::new("reshape2").with_attr("shape", ints(shape)), x, &dims)
    }

    pub fn permuted(&mut self, x: &Name, order: &[usize]) -> Term {
        let sizes = self.dims(x);
        let dims: Option<Vec<_>> = order.iter().map(|axis| sizes.get(*axis).copied()).collect();
        let op = Op::new("transpose2").with_attr("axis", order.iter().map(|axis| *axis as i32).collect::<Vec<_>>());
        self.shaped(op, x, &dims.ok_or("an operand has too few axes")?)
    }

    pub fn squeeze(&mut self, x: &Name, axis: usize) -> Term {
        let dims: Vec<_> =
            self.dims(x).into_iter().enumerate().filter(|(at, _)| *at != axis).map(|(_, size)| size).collect();
        self.shaped(Op::new("squeeze2").with_attr("axes", vec![axis as i32]), x, &dims)
    }

    /// `axes` ascend.
    pub fn unsqueeze(&mut self, x: &Name, axes: &[i64]) -> Term {
        if axes.is_empty() {
            return Ok(x.clone());
        }
        let mut dims = self.dims(x);
        for axis in axes {
            dims.insert((*axis as usize).min(dims.len()), 1);
        }
        self.shaped(Op::new("unsqueeze2").with_attr("axes", ints(axes)), x, &dims)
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
        // Beside an unknown size, a declared one may have been computed from a -1. And Paddle's predictor takes inputs
        // of other sizes than the declared ones, whereas the tools do best with constants.
        let dims = self.dims(x);
        let is_fixed = self.target.tool().is_some() || self.var(x).is_some_and(Var::is_persistable);
        if let Some(size) = dims.get(axis).filter(|_| is_fixed && dims.iter().all(|size| *size > 0)) {
            return Ok(self.full(*size as f64, dtype, &[1]));
        }
        let sizes = self.shape_of(x);
        let size = self.slice(&sizes, 0, axis as i64, axis as i64 + 1)?;
        self.cast(&size, dtype)
    }

    /// `start` and `end` count from the front.
    pub fn slice(&mut self, x: &Name, axis: usize, start: i64, end: i64) -> Term {
        let mut dims = self.dims(x);
        *dims.get_mut(axis).ok_or("an operand has too few axes")? = end - start;
        let op = Op::new("slice").with_input("Input", x).with_attr("axes", vec![axis as i32]);
        let op =
            op.with_attr("starts", ints(&[start])).with_attr("ends", ints(&[end])).with_attr("infer_flags", vec![1]);
        Ok(self.produce(op.with_attr("decrease_axis", Vec::<i32>::new()), self.dtype(x)?, &dims))
    }

    /// Merges the axes from `first` to `last`.
    pub fn flatten(&mut self, x: &Name, first: usize, last: usize) -> Term {
        if first == last {
            return Ok(x.clone());
        }
        let mut dims = self.dims(x);
        let merged = dims.get(first..=last).ok_or("an operand has too few axes")?;
        let size = merged.iter().try_fold(1i64, |count, size| count.checked_mul(*size).filter(|_| *size >= 0));
        dims.splice(first..=last, [size.unwrap_or(-1)]);
        let op = Op::new("flatten_contiguous_range").with_attr("start_axis", first as i32);
        self.shaped(op.with_attr("stop_axis", last as i32), x, &dims)
    }

    /// `op`, a `reshape2` or an `expand_v2`, gives `x` the shape that `model` has.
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
        let dims = self.dims(model);
        if dims.is_empty() || self.dims(x) == dims && dims.iter().all(|size| *size >= 0) {
            return Ok(x.clone());
        }
        self.conform("expand_v2", x, model)
    }

    /// All three must have one shape.
    pub fn select(&mut self, condition: &Name, if_true: &Name, if_false: &Name) -> Term {
        self.apply(Op::new("where").with_input("Condition", condition).with_input("Y", if_false), if_true)
    }

    /// Ends a formula by making `result` land in `out`.
    pub fn finish(&mut self, result: &Name, out: &Name) {
        let is_last_output = |op: &mut Op| op.writes().any(|name| name == result.as_bytes());
        let is_temp = self.program.var(self.block, result).is_none();
        match self.emitted.pop_if(|op| is_temp && is_last_output(op)) {
            Some(last) => {
                self.declared.remove(result);
                self.emit(last.renamed(|name| (name == result.as_bytes()).then_some(out)));
            }
            None => self.emit(Op::new("assign").with_input("X", result).with_output("Out", out)),
        }
    }
}
