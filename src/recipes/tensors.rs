//! Steps that many formulas share: counting along an axis, picking, joining and broadcasting.

use crate::{
    engine::{Done, Obstacle, Site, Term, ints},
    program::{DType, Name, Op, Scalar},
};

/// What stands for the open end of a slice.
pub(crate) const END: i64 = i32::MAX as i64;

/// The whole numbers from 0 up to `count`, which has one element, in its dtype.
pub(crate) fn count_to(site: &mut Site, count: &Name) -> Term {
    let dtype = site.dtype(count)?;
    let length = site.constant(count).and_then(|all| all.first()?.to_i64()).unwrap_or(-1);
    let (start, step) = (site.full(0.0, dtype, &[1]), site.full(1.0, dtype, &[1]));
    let range = Op::new("range").with_input("Start", &start).with_input("End", count).with_input("Step", &step);
    Ok(site.produce(range, dtype, &[length]))
}

/// The positions along one axis of `x`.
pub(crate) fn positions(site: &mut Site, x: &Name, axis: usize, dtype: DType) -> Term {
    let size = site.size_of(x, axis, dtype)?;
    count_to(site, &size)
}

/// Lays a vector along one of `rank` axes, for broadcasting.
pub(crate) fn along(site: &mut Site, vector: &Name, axis: usize, rank: usize) -> Term {
    site.unsqueeze(vector, &Vec::from_iter(1..rank as i64 - axis as i64))
}

pub(crate) fn vector(site: &mut Site, dtype: DType, numbers: &[f64]) -> Name {
    let scalar = |number: &f64| if dtype.is_float() { Scalar::Real(*number) } else { Scalar::Int(*number as i64) };
    site.table(dtype, &[numbers.len() as i64], numbers.iter().map(scalar))
}

/// `index` is a vector.
pub(crate) fn gather(site: &mut Site, x: &Name, index: &Name, axis: usize) -> Term {
    let mut dims = site.dims(x);
    *dims.get_mut(axis).ok_or("an operand has too few axes")? = site.dims(index).first().copied().unwrap_or(-1);
    site.shaped(Op::new("gather").with_input("Index", index).with_attr("axis", axis as i32), x, &dims)
}

pub(crate) fn concat(site: &mut Site, parts: &[Name], axis: usize) -> Term {
    let [first, others @ ..] = parts else { return Err("there is nothing to join".into()) };
    if others.is_empty() {
        return Ok(first.clone());
    }
    let mut dims = site.dims(first);
    let size = |part: &Name| site.dims(part).get(axis).copied().filter(|size| *size >= 0);
    let total = parts.iter().try_fold(0i64, |total, part| total.checked_add(size(part)?));
    *dims.get_mut(axis).ok_or("an operand has too few axes")? = total.unwrap_or(-1);
    let join = Op::new("concat").with_inputs("X", parts).with_attr("axis", axis as i32);
    Ok(site.produce(join, site.dtype(first)?, &dims))
}

/// Repeats one axis as a whole.
pub(crate) fn tile(site: &mut Site, x: &Name, axis: usize, times: i64) -> Term {
    let counts = Vec::from_iter((0..site.rank(x)).map(|at| if at == axis { times } else { 1 }));
    if times == 1 { Ok(x.clone()) } else { site.derive(Op::new("tile").with_attr("repeat_times", ints(&counts)), x) }
}

pub(crate) fn negated(site: &mut Site, x: &Name) -> Term {
    // Adding -0 keeps the sign of a zero.
    site.scale(x, -1.0, -0.0)
}

/// 1 where the `comparison` of `x` with `y` holds, and otherwise 0.
pub(crate) fn indicator(site: &mut Site, comparison: &str, x: &Name, y: &Name, dtype: DType) -> Term {
    let holds = site.binary(comparison, x, y)?;
    site.cast(&holds, dtype)
}

/// `if_true` where the `comparison` of `x` with a number holds. All tensors have one shape.
pub(crate) fn where_it_is(site: &mut Site, x: &Name, test: (&str, f64), if_true: &Name, if_false: &Name) -> Term {
    let holds = site.with_number(test.0, x, test.1)?;
    site.select(&holds, if_true, if_false)
}

/// The tensors, each in the shape that they broadcast to together.
pub(crate) fn broadcast(site: &mut Site, tensors: &[Name]) -> Result<Vec<Name>, Obstacle> {
    let mut common: Option<Name> = None;
    for tensor in tensors {
        let zeros = Op::new("fill_any_like").with_input("X", tensor).with_attr("value", 0f32);
        let zeros = site.produce(zeros.with_attr("dtype", DType::FLOAT32), DType::FLOAT32, &site.dims(tensor));
        common = Some(match common {
            Some(earlier) => site.binary("elementwise_add", &earlier, &zeros)?,
            None => zeros,
        });
    }
    let common = common.ok_or("it has no operand")?;
    tensors.iter().map(|tensor| site.expand_as(tensor, &common)).collect()
}

/// `x` with so many elements of `value` before and after one axis. A negative count takes elements away.
pub(crate) fn padded(site: &mut Site, x: &Name, axis: usize, [before, after]: [i64; 2], value: f32) -> Term {
    let kept = match before < 0 || after < 0 {
        true => site.slice(x, axis, before.min(0).saturating_neg(), if after < 0 { after } else { END })?,
        false => x.clone(),
    };
    if before <= 0 && after <= 0 {
        return Ok(kept);
    }
    let edge = site.slice(x, axis, 0, 1)?;
    let filled = site.full_like(&edge, value)?;
    let mut margin = |count: i64| (count > 0).then(|| tile(site, &filled, axis, count)).transpose();
    let parts = Vec::from_iter([margin(before)?, Some(kept), margin(after)?].into_iter().flatten());
    concat(site, &parts, axis)
}

/// The value at `x` of the polynomial with these coefficients, the constant one first.
pub(crate) fn polynomial(site: &mut Site, x: &Name, coefficients: &[f64]) -> Term {
    let [lower @ .., linear, highest] = coefficients else { return Err("a polynomial has too few terms".into()) };
    let mut sum = site.scale(x, *highest as f32, *linear as f32)?;
    for coefficient in lower.iter().rev() {
        let product = site.binary("elementwise_mul", &sum, x)?;
        sum = site.with_number("elementwise_add", &product, *coefficient)?;
    }
    Ok(sum)
}

/// Gives an `expand_v2` or a `fill_constant` its list of sizes as one tensor.
pub(crate) fn join_sizes(site: &mut Site, op: &Op) -> Done {
    let (list, whole) =
        if op.kind() == "expand_v2" { ("expand_shapes_tensor", "Shape") } else { ("ShapeTensorList", "ShapeTensor") };
    let mut sizes = Vec::new();
    for size in op.inputs(list) {
        let size = site.cast(&size, DType::INT32)?;
        sizes.push(site.reshape(&size, &[1])?);
    }
    let sizes = concat(site, &sizes, 0)?;
    site.replace_with(op.clone().without_input(list).with_input(whole, &sizes))
}

/// A tensor and a mask, each broadcast against the other.
pub(crate) fn with_mask(site: &mut Site, x: &Name, mask: &Name) -> Result<(Name, Name), Obstacle> {
    if site.fact(x).has_shape_of(&site.fact(mask)) {
        return Ok((x.clone(), mask.clone()));
    }
    let truths = site.cast(x, DType::BOOL)?;
    let both = site.binary("logical_or", &truths, mask)?;
    Ok((site.expand_as(x, &both)?, site.expand_as(mask, &both)?))
}
