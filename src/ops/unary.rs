//! Ops on each element of one tensor.

use super::{Call, Class::Broadcasts, Element, Entry, Fact, Infer, arithmetic::unless_wrapped, like_operand, op};
use crate::{
    program::{DType, Scalar},
    target::Release,
};

const fn each(kinds: &'static str, infer: Infer) -> Entry {
    op(kinds, infer).class(Broadcasts)
}

pub(super) const OPS: &[Entry] = &[
    each("acos acosh asin asinh atan atanh cos cosh sin sinh tan tanh stanh tanh_shrink", of_floats),
    each("digamma erf erfinv lgamma logit reciprocal rsqrt sqrt", of_floats),
    each("i0 i0e i1 i1e", of_floats).slots("x", "out"),
    each("brelu celu elu gelu hard_shrink hard_sigmoid hard_swish leaky_relu logsigmoid mish relu relu6", of_floats),
    each("selu sigmoid silu softplus softshrink softsign swish thresholded_relu", of_floats),
    each("exp expm1 log log10 log1p log2", exponential),
    each("bitwise_not conj fill_any sign square", like_operand),
    each("trunc", |call| rounded(call, f64::trunc)),
    each("round", round),
    op("polygamma", like_operand).slots("x", "out"),
    each("rint", like_operand).slots("x", "out"),
    each("floor", |call| rounded(call, f64::floor)),
    each("ceil", |call| rounded(call, f64::ceil)),
    each("pow", like_operand).numbers(&["FactorTensor"]),
    each("clip", clip).numbers(&["Min", "Max"]),
    each("dropout", like_operand),
    each("assign memcpy share_data", |call| call.x()),
    each("print", |call| call.x()).slots("In", "Out"),
    each("abs", absolute),
    each("real imag", real_part),
    each("angle", |call| real_part(call).filter(|it| it.dtype.is_some_and(DType::is_float))),
    each("isfinite_v2 isinf_v2 isnan_v2", |call| Some(call.x()?.of_dtype(Some(DType::BOOL)))),
    each("logical_not", logical_not),
    each("cast", |call| Some(cast(&call.x()?, call.dtype("out_dtype")?))),
    each("scale", scale).numbers(&["ScaleTensor", "BiasTensor"]),
    each("increment", |call| Some(affine(&call.x()?, 1.into(), call.element("step", 1), true))),
    op("bernoulli poisson rrelu soft_relu", like_operand),
];

/// Releases that take integers here disagree on the dtype that they give.
fn of_floats(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(x.of_dtype(x.dtype.filter(|dtype| dtype.is_float() || dtype.is_complex())))
}

fn exponential(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(x.of_dtype(match x.dtype {
        Some(dtype) if dtype.is_integer() => {
            call.is_since(Release::V2_6).map(|is_new| if is_new { DType::FLOAT32 } else { dtype })
        }
        dtype => dtype,
    }))
}

pub(super) fn real_part(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(x.of_dtype(x.dtype.map(|dtype| match dtype {
        DType::COMPLEX64 => DType::FLOAT32,
        DType::COMPLEX128 => DType::FLOAT64,
        real => real,
    })))
}

fn mapped(x: &Fact, result: Fact, compute: impl Fn(Element) -> Element) -> Fact {
    match x.elements() {
        Some(elements) => result.holding(elements.iter().copied().map(compute)),
        None => result,
    }
}

fn rounded(call: &mut Call, round: fn(f64) -> f64) -> Option<Fact> {
    let x = call.x()?;
    Some(mapped(&x, x.like().bounded(x.magnitude.map(f32::ceil)), |element| match element {
        Element::Number(Scalar::Real(real)) => Element::Number(Scalar::Real(round(real))),
        _ => Element::Unknown,
    }))
}

/// Releases differ on the ties.
fn round(call: &mut Call) -> Option<Fact> {
    let (x, is_whole) = (call.x()?, call.int("decimals", 0)? == 0);
    Some(mapped(&x, x.like(), |element| match element {
        Element::Number(Scalar::Real(real)) if is_whole && real.round() == real.round_ties_even() => {
            Element::Number(Scalar::Real(real.round()))
        }
        _ => Element::Unknown,
    }))
}

fn absolute(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(mapped(&x, real_part(call)?.bounded(x.magnitude.or(Some(f32::INFINITY))), |element| match element {
        Element::Number(Scalar::Int(int)) => int.checked_abs().map(Scalar::Int).into(),
        Element::Number(Scalar::Real(real)) => Element::Number(Scalar::Real(real.abs())),
        _ => Element::Unknown,
    }))
}

fn logical_not(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    Some(mapped(&x, x.of_dtype(Some(DType::BOOL)), |it| it.number().map(|it| Scalar::Bool(!it.to_bool())).into()))
}

fn clip(call: &mut Call) -> Option<Fact> {
    let (x, [low, high]) =
        (call.x()?, [("Min", "min"), ("Max", "max")].map(|(slot, attr)| call.element_from(slot, attr, -1)));
    let result = x.like().bounded(low.magnitude().zip(high.magnitude()).map(|(low, high)| low.max(high)));
    // A bound is cast to the dtype, which not every float survives.
    let whole = |bound: Element| Element::Number(Scalar::Real(bound.number()?.to_f64())).cast(x.dtype?).int();
    let is_told = ["min", "max"].iter().all(|attr| call.op.attr(attr).is_some());
    let Some((low, high)) = whole(low).zip(whole(high)).filter(|(low, high)| is_told && low <= high) else {
        return Some(result);
    };
    Some(mapped(&x, result, |element| match element {
        Element::Number(Scalar::Int(int)) => int.clamp(low, high).into(),
        _ => Element::Unknown,
    }))
}

pub(super) fn cast(x: &Fact, to: DType) -> Fact {
    let magnitude = if x.dtype == Some(DType::BOOL) { Some(1.0) } else { x.magnitude };
    let result = x.of_dtype(Some(to));
    let magnitude = if to == DType::INT64 || to.is_float() { magnitude } else { unless_wrapped(&result, magnitude) };
    mapped(x, result.bounded(magnitude), |element| element)
}

fn scale(call: &mut Call) -> Option<Fact> {
    let (factor, bias) = (call.element_from("ScaleTensor", "scale", 1), call.element_from("BiasTensor", "bias", 0));
    Some(affine(&call.x()?, factor, bias, call.flag_or("bias_after_scale", true)))
}

/// Whether no element of `x` is rounded when it is multiplied by `factor`, as with a size and a half.
fn is_exact_product(x: &Fact, factor: Element) -> bool {
    let is_short = |real: f64| f64::from(real as f32) == real;
    let is_exact = |element: &Element| {
        let (own, factor) = (element.number()?.to_f64(), factor.number()?.to_f64());
        Some(is_short(own) && is_short(factor) && is_short(own * factor))
    };
    x.elements().is_some_and(|elements| elements.iter().all(|element| is_exact(element) == Some(true)))
}

/// The kernel casts `factor` and `bias` to the dtype of `x` first.
fn affine(x: &Fact, factor: Element, bias: Element, is_bias_last: bool) -> Fact {
    use super::arithmetic::{ADD, MULTIPLY};
    let Some(dtype) = x.dtype.filter(|_| x.magnitude.is_some() || x.elements().is_some()) else { return x.like() };
    let steps = if is_bias_last { [(MULTIPLY, factor), (ADD, bias)] } else { [(ADD, bias), (MULTIPLY, factor)] };
    // A compiler may fuse the two steps of a float, and so round once.
    let rounds_twice = dtype.is_float() && factor.number() != Some(Scalar::Real(1.0)) && bias.magnitude() != Some(0.0);
    let start = if rounds_twice && !is_exact_product(x, factor) { x.like().bounded(x.magnitude) } else { x.clone() };
    steps.into_iter().fold(start, |x, (step, number)| step.apply(&x, &Fact::of(dtype, &[]).holding([number]), x.like()))
}
