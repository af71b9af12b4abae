//! Ops that make a tensor from numbers, or from no more of an operand than its shape.

use std::iter;

use super::{
    Call, Class, Dim, Element, Entry, Fact,
    call::{Source, first_of},
    op,
};
use crate::{
    program::{DType, Scalar, constant::Constant},
    target::Release,
};

const SHAPES: &[&str] = &["ShapeTensor", "ShapeTensorList"];

pub(super) const OPS: &[Entry] = &[
    op("fill_constant", fill_constant).class(Class::Creates).numbers(&[
        "ShapeTensor",
        "ShapeTensorList",
        "ValueTensor",
    ]),
    op("assign_value", assign_value).class(Class::Creates).numbers(&["ValuesTensor"]),
    op("empty gaussian_random uniform_random truncated_gaussian_random", created).class(Class::Creates).numbers(SHAPES),
    op("randint", |call| Some(created(call)?.of_dtype(call.dtype("dtype")))).class(Class::Creates).numbers(SHAPES),
    op("fill_any_like", fill_like).class(Class::Broadcasts),
    op("fill_zeros_like", |call| Some(filled(call.x()?.like(), 0.into()))).class(Class::Broadcasts),
    op("fill_constant_batch_size_like", batch_size_like).slots("Input", "Out"),
    op("shape", |call| shape(call, DType::INT32)).slots("Input", "Out"),
    op("shape64", |call| shape(call, DType::INT64)).slots("input", "out"),
    op("size", size).class(Class::FlattensAndPads).slots("Input", "Out"),
    op("range range_v2", range).numbers(&["Start", "End", "Step"]),
    op("linspace logspace", |call| Some(Fact::new(call.dtype("dtype"), [first_of(&call.input("Num")?).dim()])))
        .numbers(&["Start", "Stop", "Num", "Base"]),
    op("eye", eye),
    op("histogram", |call| Some(Fact::new(None, [call.element("bins", 100).dim()]))),
    op("multinomial", |call| {
        let x = call.x()?;
        Some(Fact::new(Some(DType::INT64), x.resized(x.axis(-1)?, call.element("num_samples", 1).dim())?).counting())
    }),
    op("randperm", |call| Some(Fact::new(call.dtype("dtype").or(Some(DType::INT64)), [call.size("n")]).counting())),
    op("one_hot_v2", |call| one_hot(call, 0)).numbers(&["depth_tensor"]),
    op("one_hot", |call| one_hot(call, 1)).numbers(&["depth_tensor"]),
    op("sequence_mask", sequence_mask).slots("X", "Y").numbers(&["MaxLenTensor"]),
];

fn created(call: &mut Call) -> Option<Fact> {
    let dtype = call.dtype("dtype").or(Some(DType::FLOAT32));
    let shape = call.list_from(&[Source::Whole("ShapeTensor"), Source::Each("ShapeTensorList")], "shape");
    Some(shape.map_or(Fact::unranked(dtype), |shape| Fact::new(dtype, shape.into_iter().map(Element::dim))))
}

fn filled(tensor: Fact, value: Element) -> Fact {
    let magnitude = tensor.dtype.and_then(|dtype| value.cast(dtype).magnitude());
    tensor.bounded(magnitude).holding(iter::repeat(value))
}

/// The text overrules `value`. Releases read it differently where a float64 is not exact.
fn fill_value(call: &Call, dtype: Option<DType>) -> Element {
    let text = call.text("str_value");
    if text.is_empty() || call.has("ValueTensor") {
        return call.element_from("ValueTensor", "value", 0);
    }
    let real = str::from_utf8(text).ok().and_then(|text| text.parse::<f64>().ok());
    let is_exact = |real: &f64| dtype != Some(DType::INT64) || real.abs() < 2f64.powi(53) && !text.contains(&b'e');
    real.filter(is_exact).map(Scalar::Real).into()
}

fn fill_constant(call: &mut Call) -> Option<Fact> {
    let tensor = created(call)?;
    let value = fill_value(call, tensor.dtype);
    Some(filled(tensor, value))
}

fn fill_like(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(filled(x.of_dtype(call.dtype("dtype").or(x.dtype)), call.element("value", 0)))
}

fn batch_size_like(call: &mut Call) -> Option<Fact> {
    let (x, tensor) = (call.x()?, created(call)?);
    let size = x.dim(x.axis(call.int("input_dim_idx", 0)?)?);
    let shape = tensor.resized(tensor.axis(call.int("output_dim_idx", 0)?)?, size)?;
    Some(filled(tensor.sized(shape), fill_value(call, tensor.dtype)))
}

fn assign_value(call: &mut Call) -> Option<Fact> {
    let tensor = created(call)?;
    if call.has("ValuesTensor") {
        return Some(tensor);
    }
    let (dtype, values) = (tensor.dtype?, Constant::of(call.op)?.values().map(Element::Number));
    if tensor.small_count().is_some() {
        return Some(tensor.holding(values));
    }
    let mut magnitudes = values.map(|value| value.cast(dtype).magnitude());
    Some(tensor.bounded(magnitudes.try_fold(0f32, |largest, it| Some(largest.max(it?)))))
}

fn shape(call: &mut Call, dtype: DType) -> Option<Fact> {
    let x = call.x()?;
    let Some(dims) = x.axes() else { return Some(Fact::of(dtype, &[-1]).counting()) };
    Some(Fact::of(dtype, &[dims.len() as i64]).counting().holding(dims.iter().map(|dim| Element::from(*dim))))
}

fn size(call: &mut Call) -> Option<Fact> {
    let count = Fact::of(DType::INT64, &[]).counting().holding([call.x()?.count().into()]);
    Some(call.scalar_since(Release::V2_5, &count))
}

fn range(call: &mut Call) -> Option<Fact> {
    let [start, end, step] = [call.input("Start")?, call.input("End")?, call.input("Step")?];
    let dtype = start.dtype.filter(|_| start.dtype == end.dtype && start.dtype == step.dtype);
    // A range that counts up stays above its start, whatever its end.
    let ceiling = end.magnitude.or(step.magnitude.map(|_| f32::INFINITY));
    let magnitude = start.magnitude.zip(ceiling).map(|(start, end)| start.max(end));
    let result = |count: Dim| Fact::new(dtype, [count]).bounded(magnitude);
    Some(match [&start, &end, &step].map(first_of) {
        [start, end @ Element::Size(_), step] if start == 0.into() && step == 1.into() => result(end.dim()),
        bounds => match bounds.map(|bound| bound.number().and_then(whole)) {
            [Some(start), Some(end), Some(step)] if step != 0 && (end - start).signum() != -step.signum() => {
                let count = (end - start).unsigned_abs().div_ceil(step.unsigned_abs()) as i64;
                result(count.into()).holding((0..count).map(|index| (start + index * step).into()))
            }
            _ => result(fractional_count(bounds).map_or(Dim::Unknown, Dim::from)),
        },
    })
}

/// The length of a range of floats, where it is the same whether a release divides in float32 or in float64.
fn fractional_count(bounds: [Element; 3]) -> Option<i64> {
    let [Some(Scalar::Real(start)), Some(Scalar::Real(end)), Some(Scalar::Real(step))] = bounds.map(Element::number)
    else {
        return None;
    };
    let (wide, narrow) = (((end - start) / step).ceil(), ((end as f32 - start as f32) / step as f32).ceil());
    (wide == f64::from(narrow) && (1.0..1e7).contains(&wide)).then_some(wide as i64)
}

/// An integer that every dtype of a range computes with exactly.
fn whole(number: Scalar) -> Option<i64> {
    number.to_i64().filter(|int| *int as f64 == number.to_f64() && int.unsigned_abs() < 1 << 23)
}

fn eye(call: &mut Call) -> Option<Fact> {
    let (rows, columns) = (call.size("num_rows"), call.element("num_columns", -1));
    let columns = if columns == (-1).into() { rows } else { columns.dim() };
    Some(Fact::new(call.dtype("dtype").or(Some(DType::FLOAT32)), [rows, columns]))
}

/// The depth takes the place of the last `replaced` axes.
fn one_hot(call: &mut Call, replaced: usize) -> Option<Fact> {
    let (x, depth) = (call.x()?, call.element_from("depth_tensor", "depth", -1).dim());
    let kept = x.axes()?.get(..x.rank()?.checked_sub(replaced)?)?;
    Some(Fact::new(call.dtype("dtype").or(Some(DType::FLOAT32)), kept.iter().copied().chain([depth])))
}

fn sequence_mask(call: &mut Call) -> Option<Fact> {
    let (x, length) = (call.x()?, call.element_from("MaxLenTensor", "maxlen", -1).dim());
    Some(Fact::new(call.dtype("out_dtype"), x.axes()?.iter().copied().chain([length])))
}
