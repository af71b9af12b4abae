//! Ops on the matching elements of tensors that broadcast.

use std::cmp::Ordering;

use super::{Call, Class::Broadcasts, Dim, Element, Entry, Fact, Infer, Shape, call::first_of, like_operand, op};
use crate::{
    program::{DType, Scalar},
    target::Release,
};

const fn each(kinds: &'static str, infer: Infer) -> Entry {
    op(kinds, infer).class(Broadcasts)
}

pub(super) const OPS: &[Entry] = &[
    each("elementwise_add", |call| compute(call, ADD)),
    each("elementwise_sub", |call| compute(call, SUBTRACT)),
    each("elementwise_mul", |call| compute(call, MULTIPLY)),
    each("elementwise_div", divide),
    each("elementwise_floordiv", floor_divide),
    each("elementwise_mod", |call| compute(call, REMAINDER)),
    each("elementwise_max", |call| compute(call, MAXIMUM)),
    each("elementwise_min", |call| compute(call, MINIMUM)),
    each("elementwise_pow elementwise_fmax elementwise_fmin elementwise_heaviside", of_one_dtype),
    each("bitwise_and bitwise_or bitwise_xor", of_one_dtype),
    each("bitwise_left_shift bitwise_right_shift", of_one_dtype).slots("x", "out"),
    each("copysign nextafter", |call| of_one_dtype(call).filter(is_float)).slots("x", "out"),
    each("trunc_divide", of_one_dtype).slots("x", "out"),
    op("masked_fill", |call| Some(broadcast(&call.x()?, &call.input("mask")?, -1).of_dtype(call.x()?.dtype)))
        .slots("x", "out"),
    op("swiglu", swiglu).slots("x", "out"),
    each("equal", |call| compare(call, Ordering::is_eq)),
    each("not_equal", |call| compare(call, Ordering::is_ne)),
    each("less_than", |call| compare(call, Ordering::is_lt)),
    each("less_equal", |call| compare(call, Ordering::is_le)),
    each("greater_than", |call| compare(call, Ordering::is_gt)),
    each("greater_equal", |call| compare(call, Ordering::is_ge)),
    each("logical_and", |call| connect(call, |a, b| a && b)),
    each("logical_or", |call| connect(call, |a, b| a || b)),
    each("logical_xor", |call| connect(call, |a, b| a != b)),
    each("complex", complex),
    each("lerp", |call| Some(broadcast(&of_one_dtype(call)?, &call.input("Weight")?, -1))),
    op("atan2", |call| Some(broadcast(&call.x()?, &call.input("X2")?, -1)).filter(is_float)).slots("X1", "Out"),
    op("isclose", |call| Some(broadcast(&call.x()?, &call.input("Other")?, -1).of_dtype(Some(DType::BOOL))))
        .slots("Input", "Out")
        .numbers(&["Rtol", "Atol"]),
    op("where", select),
    op("sum", |call| call.inputs("X").reduce(|a, b| a.join(&b)).map(|all| all.like())),
    op("prelu", like_operand),
];

/// Larger magnitudes may overflow an int32.
const SAFE: f32 = 65536.0;

/// The magnitude of a result that was computed in its dtype.
pub(super) fn unless_wrapped(result: &Fact, magnitude: Option<f32>) -> Option<f32> {
    let is_wide = matches!(result.dtype?, DType::INT32 | DType::INT64 | DType::FLOAT32 | DType::FLOAT64);
    magnitude.filter(|magnitude| is_wide && *magnitude <= SAFE)
}

fn is_float(fact: &Fact) -> bool {
    fact.dtype.is_some_and(DType::is_float)
}

/// How one arithmetic op acts on what is known of its operands.
#[derive(Clone, Copy)]
pub(super) struct Operation {
    ints: fn(i64, i64) -> Option<i64>,
    /// Computing a float32 in float64 and rounding once gives the same bits for these.
    reals: fn(f64, f64) -> Option<f64>,
    /// The right operand that changes nothing, and whether it may as well be the left one.
    neutral: Option<(i64, bool)>,
    magnitude: fn(&Fact, &Fact) -> Option<f32>,
}

pub(super) const ADD: Operation = Operation {
    ints: i64::checked_add,
    reals: |a, b| Some(a + b),
    neutral: Some((0, true)),
    magnitude: |x, y| {
        // Counting in ones does not overflow in the time of a run, and so the counter of a loop keeps its sign.
        let counts = y.small_count() == Some(1) && first_of(y).number().is_some() && y.magnitude? <= 1.0;
        unless_wrapped(x, Some(if counts { x.magnitude?.max(1.0) } else { x.magnitude? + y.magnitude? }))
    },
};
pub(super) const MULTIPLY: Operation = Operation {
    ints: i64::checked_mul,
    reals: |a, b| Some(a * b),
    neutral: Some((1, true)),
    magnitude: |x, y| unless_wrapped(x, Some(x.magnitude? * y.magnitude?)),
};
const SUBTRACT: Operation =
    Operation { ints: i64::checked_sub, reals: |a, b| Some(a - b), neutral: Some((0, false)), magnitude: |_, _| None };
/// Of the operands for which flooring and truncating agree.
const QUOTIENT: Operation = Operation {
    ints: |a, b| (a >= 0 && b > 0).then(|| a / b),
    reals: |_, _| None,
    neutral: Some((1, false)),
    magnitude: |x, y| y.magnitude.and(x.magnitude).map(|it| if is_float(x) { f32::INFINITY } else { it }),
};
const REMAINDER: Operation = Operation {
    ints: |a, b| (b > 0).then(|| a.rem_euclid(b)),
    reals: |_, _| None,
    neutral: None,
    magnitude: |_, y| y.magnitude,
};
pub(super) const MAXIMUM: Operation = Operation {
    ints: |a, b| Some(a.max(b)),
    reals: |a, b| a.partial_cmp(&b).filter(|order| order.is_ne()).map(|_| a.max(b)),
    neutral: None,
    magnitude: |x, y| Some(x.magnitude?.max(y.magnitude?)),
};
pub(super) const MINIMUM: Operation = Operation {
    ints: |a, b| Some(a.min(b)),
    reals: |a, b| a.partial_cmp(&b).filter(|order| order.is_ne()).map(|_| a.min(b)),
    ..MAXIMUM
};

impl Operation {
    /// Adds what is known of the elements to `result`.
    pub fn apply(self, x: &Fact, y: &Fact, result: Fact) -> Fact {
        let magnitude = result.dtype.and((self.magnitude)(x, y));
        let is_neutral = |element: Element| self.neutral.is_some_and(|(neutral, _)| element == neutral.into());
        paired(x, y, result.bounded(magnitude), |a, b| match (a.number(), b.number()) {
            (Some(Scalar::Int(a)), Some(Scalar::Int(b))) => (self.ints)(a, b).map(Scalar::Int).into(),
            (Some(Scalar::Real(a)), Some(Scalar::Real(b))) => {
                // A predictor flushes subnormal numbers to zero, and the sign of a NaN is not defined.
                let is_plain = |real: &f64| *real == 0.0 || real.abs() >= f32::MIN_POSITIVE.into();
                (self.reals)(a, b).filter(|it| [a, b, *it].iter().all(is_plain)).map(Scalar::Real).into()
            }
            _ if is_neutral(b) => a,
            _ if is_neutral(a) && self.neutral.is_some_and(|(_, commutes)| commutes) => b,
            _ => Element::Unknown,
        })
    }
}

/// Fills `result` when each operand has one element or all.
fn paired(x: &Fact, y: &Fact, result: Fact, compute: impl Fn(Element, Element) -> Element) -> Fact {
    let fits = |elements: &&[Element]| elements.len() == 1 || Some(elements.len()) == result.small_count();
    match x.elements().filter(fits).zip(y.elements().filter(fits)) {
        Some((a, b)) => result.holding(a.iter().cycle().zip(b.iter().cycle()).map(|(a, b)| compute(*a, *b))),
        None => result,
    }
}

/// Lines the shorter shape up with `axis` of the longer one, or with its end if `axis` is negative.
pub(super) fn broadcast_shapes(a: &[Dim], b: &[Dim], axis: i64) -> Shape {
    let (long, short) = if a.len() >= b.len() { (a, b) } else { (b, a) };
    let spare = long.len() - short.len();
    let mut shape = Shape::from_slice(long);
    for (size, other) in shape.iter_mut().skip(usize::try_from(axis).unwrap_or(spare).min(spare)).zip(short) {
        *size = match (*size, *other) {
            (Dim::ONE, size) | (size, Dim::ONE) => size,
            (size @ Dim::Fixed(_), _) | (_, size @ Dim::Fixed(_)) => size,
            (size, other) if size == other => size,
            _ => Dim::Unknown,
        };
    }
    shape
}

/// Operands of two dtypes are promoted in ways that differ between releases.
pub(super) fn broadcast(x: &Fact, y: &Fact, axis: i64) -> Fact {
    let dtype = x.dtype.filter(|_| x.dtype == y.dtype);
    x.axes().zip(y.axes()).map_or(Fact::unranked(dtype), |(a, b)| Fact::new(dtype, broadcast_shapes(a, b, axis)))
}

/// The two operands and the result.
fn pair(call: &Call) -> Option<(Fact, Fact, Fact)> {
    let (x, y) = (call.x()?, call.input("Y").or_else(|| call.input("y"))?);
    let result = broadcast(&x, &y, if x.rank() == y.rank() { -1 } else { call.int("axis", -1)? });
    Some((x, y, result))
}

fn of_one_dtype(call: &mut Call) -> Option<Fact> {
    pair(call).map(|(.., result)| result)
}

/// Without a second operand, the halves of the first take the place of both.
fn swiglu(call: &mut Call) -> Option<Fact> {
    let (x, last) = (call.x()?, call.x()?.axis(-1)?);
    if call.has("y") { of_one_dtype(call) } else { Some(x.sized(x.resized(last, x.dim(last).over(2))?)) }
}

fn compute(call: &mut Call, operation: Operation) -> Option<Fact> {
    pair(call).map(|(x, y, result)| operation.apply(&x, &y, result))
}

fn divide(call: &mut Call) -> Option<Fact> {
    compute(call, Operation { reals: |a, b| Some(a / b), magnitude: |_, _| None, ..QUOTIENT })
}

fn floor_divide(call: &mut Call) -> Option<Fact> {
    let floors = Operation { ints: |a, b| (b > 0).then(|| a.div_euclid(b)), ..QUOTIENT };
    compute(call, if call.is_since(Release::V2_5) == Some(true) { floors } else { QUOTIENT })
}

fn test(call: &mut Call, holds: impl Fn(Element, Element) -> Option<bool>) -> Option<Fact> {
    let (x, y, result) = pair(call)?;
    Some(paired(&x, &y, result.of_dtype(Some(DType::BOOL)), |a, b| holds(a, b).map(Scalar::Bool).into()))
}

/// Releases differ in how near two reals must be to count as equal, so those that are merely near are left out.
fn compare(call: &mut Call, holds: fn(Ordering) -> bool) -> Option<Fact> {
    test(call, |a, b| match (a.number()?, b.number()?) {
        (Scalar::Int(a), Scalar::Int(b)) => Some(holds(a.cmp(&b))),
        (Scalar::Bool(a), Scalar::Bool(b)) => Some(holds(a.cmp(&b))),
        (Scalar::Real(a), Scalar::Real(b)) if a - b == 0.0 || (a - b).abs() > 1e-6 => a.partial_cmp(&b).map(holds),
        _ => None,
    })
}

fn connect(call: &mut Call, holds: fn(bool, bool) -> bool) -> Option<Fact> {
    test(call, |a, b| Some(holds(a.number()?.to_bool(), b.number()?.to_bool())))
}

fn complex(call: &mut Call) -> Option<Fact> {
    let parts = of_one_dtype(call)?;
    Some(parts.of_dtype(parts.dtype.map(|it| if it == DType::FLOAT64 { DType::COMPLEX128 } else { DType::COMPLEX64 })))
}

fn select(call: &mut Call) -> Option<Fact> {
    let ((x, y, result), condition) = (pair(call)?, call.input("Condition")?);
    let result = broadcast(&result, &condition, -1).of_dtype(result.dtype).bounded((MAXIMUM.magnitude)(&x, &y));
    let (Some(flags), Some(a), Some(b)) = (condition.elements(), x.elements(), y.elements()) else {
        return Some(result);
    };
    let choose = |(flag, (a, b)): (&Element, (&Element, &Element))| match flag.number() {
        Some(flag) => *if flag.to_bool() { a } else { b },
        None => Element::Unknown,
    };
    Some(result.holding(flags.iter().zip(a.iter().zip(b)).map(choose)))
}
