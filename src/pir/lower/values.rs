//! Constants and casts, folded where their values are known.

use super::graph::{Graph, Handle, Node};
use crate::program::{DType, Scalar};

/// A large constant is data, not a shape or an axis. What `stored` gives for 16-bit floats is not yet their value.
fn is_tracked(dtype: DType, elements: usize) -> bool {
    elements <= 64 && !matches!(dtype, DType::FLOAT16 | DType::BFLOAT16)
}

/// The element that a tensor of `dtype` holds when Paddle 3 is given `number`. `None` where C++ defines no result.
pub(in crate::pir) fn stored(number: Scalar, dtype: DType) -> Option<Scalar> {
    Some(match dtype {
        DType::BOOL => Scalar::Bool(number.to_bool()),
        DType::INT32 => Scalar::Int(number.to_i32()?.into()),
        DType::INT64 => Scalar::Int(number.to_i64()?),
        DType::INT16 => Scalar::Int((number.to_i32()? as i16).into()),
        DType::INT8 => Scalar::Int((number.to_i32()? as i8).into()),
        DType::UINT8 => Scalar::Int((number.to_i32()? as u8).into()),
        // Releases differ in how they narrow a float32 further, which is left to the rules.
        DType::FLOAT32 | DType::FLOAT16 | DType::BFLOAT16 => Scalar::Real(number.to_f32().into()),
        DType::FLOAT64 => Scalar::Real(number.to_f64()),
        _ if matches!(number, Scalar::Complex(_)) => number,
        _ => Scalar::Complex(number.to_f64().into()),
    })
}

/// How many elements a shape has, unless it is not a shape.
pub(super) fn element_count(dims: &[i64]) -> Option<usize> {
    dims.iter().try_fold(1usize, |count, size| count.checked_mul(usize::try_from(*size).ok()?))
}

/// Gives a fill op its number. `value` is only a float32, so `str_value` carries the rest of the digits.
pub(super) fn with_fill_value(node: Node, number: Scalar) -> Node {
    let text = match number {
        Scalar::Bool(value) => u8::from(value).to_string(),
        Scalar::Int(value) => value.to_string(),
        _ => format!("{:?}", number.to_f64()).to_lowercase(),
    };
    node.attr("value", number.to_f32()).attr("str_value", text.as_str())
}

impl Graph {
    pub fn scalar_in(&self, handle: Handle) -> Option<Scalar> {
        match self[handle].known.elements.as_deref()? {
            [only] => Some(*only),
            _ => None,
        }
    }

    pub fn ints_in(&self, handle: Handle) -> Option<Vec<i64>> {
        self[handle].known.elements.as_ref()?.iter().map(|element| element.to_i64()).collect()
    }

    /// A `fill_constant` that still lacks its shape.
    pub fn fill_node(&self, number: Scalar, out: Handle) -> Node {
        let node = Node::new("fill_constant").output("Out", out).attr("dtype", self[out].dtype);
        with_fill_value(node.attr("shape", Vec::<i64>::new()).attr("force_cpu", false), number)
    }

    pub fn filled(&mut self, number: Scalar, dtype: DType, dims: Vec<i64>) -> Handle {
        let (element, count) = (stored(number, dtype), element_count(&dims));
        let out = self.tensor(dtype, dims.clone());
        self.push(self.fill_node(element.unwrap_or(number), out).attr("shape", dims));
        self[out].known.elements = element.zip(count).filter(|(_, n)| is_tracked(dtype, *n)).map(|(e, n)| vec![e; n]);
        out
    }

    /// `elements` are as `stored` gives them, and `dims` fit an int32.
    pub fn constant(&mut self, elements: Vec<Scalar>, dtype: DType, dims: Vec<i64>) -> Handle {
        match elements[..] {
            [] => return self.filled(Scalar::Int(0), dtype, dims),
            // An int64 in `str_value` goes through a float64.
            [only @ Scalar::Int(value)] if i32::try_from(value).is_ok() => return self.filled(only, dtype, dims),
            [only @ (Scalar::Bool(_) | Scalar::Real(_))] => return self.filled(only, dtype, dims),
            _ => {}
        }
        let shape: Vec<i32> = dims.iter().map(|size| *size as i32).collect();
        let out = self.tensor(dtype, dims);
        self[out].known.elements = is_tracked(dtype, elements.len()).then(|| elements.clone());
        let node = Node::new("assign_value").output("Out", out).attr("dtype", dtype);
        self.push(node.attr("shape", shape).attr("values", elements));
        out
    }

    pub fn cast(&mut self, x: Handle, dtype: DType) -> Handle {
        let (from, dims) = (self[x].dtype, self[x].dims.clone());
        if from == dtype {
            return x;
        }
        if let (DType::INT32, Some(narrow)) = (dtype, self[x].known.as_int32) {
            return narrow;
        }
        let is_plain = matches!(dtype, DType::INT32 | DType::INT64 | DType::FLOAT32 | DType::BOOL);
        if let Some(elements) = self[x].known.elements.as_ref().filter(|_| is_plain && !from.is_complex())
            && let Some(elements) = elements.iter().map(|element| stored(*element, dtype)).collect()
        {
            return self.constant(elements, dtype, dims);
        }
        let out = self.tensor(dtype, dims);
        self.push(Node::new("cast").input("X", x).output("Out", out).attr("in_dtype", from).attr("out_dtype", dtype));
        if from.is_integer() && dtype == DType::INT64 {
            self[out].known.parts = self[x].known.parts.clone();
            self[out].known.as_int32 = (from == DType::INT32).then_some(x);
        }
        out
    }

    /// The shape of `x`, as int32.
    pub fn shape(&mut self, x: Handle) -> Handle {
        let out = self.tensor(DType::INT32, vec![self[x].dims.len() as i64]);
        self.push(Node::new("shape").input("Input", x).output("Out", out));
        out
    }

    /// An elementwise op of which `x` has the result's shape.
    pub fn binary(&mut self, kind: &'static str, x: Handle, y: Handle) -> Handle {
        let out = self.like(x);
        self.push(Node::new(kind).input("X", x).input("Y", y).output("Out", out).attr("axis", -1));
        out
    }

    pub fn scale(&mut self, x: Handle, factor: f32, bias: f32) -> Handle {
        let out = self.like(x);
        let node = Node::new("scale").input("X", x).output("Out", out).attr("scale", factor).attr("bias", bias);
        self.push_with_twin(node.attr("bias_after_scale", true));
        out
    }

    /// The elements of a vector as tensors of their own, if its length is known.
    pub fn elements_of(&mut self, vector: Handle) -> Option<Vec<Handle>> {
        let (dtype, known) = (self[vector].dtype, self[vector].known.clone());
        if let Some(elements) = known.elements {
            return Some(elements.into_iter().map(|element| self.constant(vec![element], dtype, vec![1])).collect());
        }
        let length = match self[vector].dims[..] {
            _ if known.parts.is_some() => return known.parts,
            [] | [1] => return Some(vec![vector]),
            [length @ 0..=64] => length as i32,
            _ => return None,
        };
        let element = |at: i32| {
            let out = self.tensor(dtype, vec![1]);
            let node = Node::new("slice").input("Input", vector).output("Out", out).attr("axes", vec![0]);
            let node = node.attr("starts", vec![at]).attr("ends", vec![at + 1]).attr("infer_flags", vec![1]);
            self.push_with_twin(node.attr("decrease_axis", Vec::<i32>::new()));
            out
        };
        Some((0..length).map(element).collect())
    }

    /// Paddle 3 computes with shapes in int64, and ProgramDesc ops take them as int32. So an op on a shape is
    /// also made in int32, which wraps just as a final cast would. Whichever of the two nothing reads is dropped.
    pub fn push_with_twin(&mut self, node: Node) {
        let is_data = |slot: &str| matches!(slot, "X" | "Y" | "Input");
        let data = || node.inputs.iter().filter(|(slot, _)| is_data(slot)).flat_map(|(_, handles)| handles);
        let is_shape = |handle: &Handle| self[*handle].known.as_int32.is_some();
        let wraps = match node.kind {
            "slice" | "concat" | "stack" | "elementwise_add" | "elementwise_sub" | "elementwise_mul" => true,
            "scale" => {
                let numbers = node.attrs.iter().filter_map(|(_, value)| value.clone().into_numbers()).flatten();
                node.inputs.len() == 1 && numbers.map(Scalar::to_i32).all(|number| number.is_some())
            }
            _ => false,
        };
        if wraps
            && data().any(is_shape)
            && data().all(|handle| is_shape(handle) || self[*handle].known.elements.is_some())
            && let [(slot, outputs)] = &node.outputs[..]
            && let [wide] = outputs[..]
            && self[wide].dims.len() <= 1
        {
            let narrow = self.tensor(DType::INT32, self[wide].dims.clone());
            let mut twin = node.clone().output(slot, narrow);
            for (_, handles) in twin.inputs.iter_mut().filter(|(slot, _)| is_data(slot)) {
                handles.iter_mut().for_each(|handle| *handle = self.cast(*handle, DType::INT32));
            }
            self.push(twin);
            self[wide].known.as_int32 = Some(narrow);
        }
        self.push(node);
    }
}
