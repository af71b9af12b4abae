//! The starts, ends and steps of slices, which come as attributes or as tensors.

use crate::{
    engine::{Done, Obstacle, Site, Term, axis_of, data, ints, list, result},
    program::{DType, Name, Op},
    target::Release,
};

/// One start, end or step.
#[derive(Clone)]
pub(crate) enum Bound {
    Known(i64),
    Computed(Name),
}

/// The bounds of each axis, from whichever of a tensor, a list of tensors and an attribute the op takes them.
pub(crate) fn bounds(site: &mut Site, op: &Op, attr: &str, slot: &str) -> Result<Vec<Bound>, Obstacle> {
    let known = |site: &Site, name: &Name| -> Option<Vec<Bound>> {
        site.constant(name)?.iter().map(|number| number.to_i64().map(Bound::Known)).collect()
    };
    if let Some(all) = op.input(&format!("{slot}Tensor")) {
        let count = op.ints("axes").unwrap_or_default().len() as i64;
        return known(site, &all)
            .map_or_else(|| (0..count).map(|at| site.slice(&all, 0, at, at + 1).map(Bound::Computed)).collect(), Ok);
    }
    let list = op.inputs(&format!("{slot}TensorList"));
    if list.is_empty() {
        return Ok(op.ints(attr).unwrap_or_default().into_iter().map(Bound::Known).collect());
    }
    Ok(list.into_iter().flat_map(|name| known(site, &name).unwrap_or(vec![Bound::Computed(name)])).collect())
}

/// An int64 tensor of shape `[1]`.
pub(crate) fn as_tensor(site: &mut Site, bound: &Bound) -> Term {
    match bound {
        Bound::Known(number) => {
            Ok(site.full((*number).clamp(i32::MIN.into(), i32::MAX.into()) as f64, DType::INT64, &[1]))
        }
        Bound::Computed(name) => {
            let wide = site.cast(name, DType::INT64)?;
            site.reshape(&wide, &[1])
        }
    }
}

/// The starts of a slice, with 0 for each that lies before its axis.
pub(crate) fn clamped_starts(site: &Site, op: &Op) -> Vec<i64> {
    let sizes = site.dims_in(op, "Input");
    let size = |axis| axis_of(axis, sizes.len()).ok().map(|axis| sizes[axis]).filter(|size| *size >= 0);
    let clamp = |(axis, start): (i64, i64)| {
        if start <= -size(axis).map_or(i32::MAX.into(), |size| size.saturating_add(1)) { 0 } else { start }
    };
    list(op, "axes").into_iter().zip(list(op, "starts")).map(clamp).collect()
}

/// The attribute and the slots' stem of the steps.
pub(crate) fn steps_of(op: &Op) -> (&'static str, &'static str) {
    if op.kind() == "strided_slice" { ("strides", "Strides") } else { ("steps", "Steps") }
}

/// `op` with these as its starts, ends or steps.
pub(crate) fn with_bounds(
    site: &mut Site,
    op: Op,
    (attr, slot): (&str, &str),
    bounds: &[Bound],
) -> Result<Op, Obstacle> {
    let known = |bound: &Bound| if let Bound::Known(number) = bound { Some(*number) } else { None };
    let (list, is_narrow) = (format!("{slot}TensorList"), op.kind().ends_with("slice"));
    let plain = op.without_input(format!("{slot}Tensor")).without_input(&list);
    Ok(match bounds.iter().map(known).collect::<Option<Vec<_>>>() {
        Some(numbers) if is_narrow => plain.with_attr(attr, ints(&numbers)),
        Some(numbers) => plain.with_attr(attr, numbers),
        None => {
            let tensors = bounds.iter().map(|bound| as_tensor(site, bound)).collect::<Result<Vec<_>, _>>()?;
            let listed = plain.with_inputs(&list, tensors);
            if is_narrow { listed.with_attr("infer_flags", vec![-1; bounds.len()]) } else { listed }
        }
    })
}

/// A `strided_slice` or `set_value` that steps only forwards, over flipped axes. Flipping takes the index `i` to
/// `-1 - i`, from whichever end it counts. Up to Paddle 2.6, and so unless `is_python`, an end of -1 means all the way.
pub(crate) fn forwards(site: &mut Site, op: &Op, is_python: bool) -> Term {
    let (x, (attr, slot)) = (data(op)?, steps_of(op));
    let (mut starts, mut ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    let (mut steps, mut flipped) = (bounds(site, op, attr, slot)?, Vec::new());
    for (axis, ((start, end), step)) in
        list(op, "axes").into_iter().zip(starts.iter_mut().zip(&mut ends).zip(&mut steps))
    {
        match step {
            Bound::Known(0..) => continue,
            Bound::Known(step) => *step = step.saturating_neg(),
            Bound::Computed(_) => return Err("its step is computed at run time".into()),
        }
        flipped.push(axis_of(axis, site.rank(&x))? as i32);
        if !is_python {
            *start = within(site, &x, axis_of(axis, site.rank(&x))?, start)?;
        }
        *start = mirrored(site, start)?;
        *end = match &*end {
            Bound::Known(-1) if !is_python => Bound::Known(i32::MAX.into()),
            Bound::Computed(name) if !is_python && !site.fact(name).is_non_negative() => {
                return Err("its end is computed at run time".into());
            }
            end => mirrored(site, end)?,
        };
    }
    if flipped.is_empty() {
        return Err("it has no negative step".into());
    }
    let flip = Op::new("flip").with_attr("axis", flipped);
    let mut forward = op.clone().with_input("Input", &site.apply(flip.clone(), &x)?);
    for (names, bounds) in [(("starts", "Starts"), starts), (("ends", "Ends"), ends), ((attr, slot), steps)] {
        forward = with_bounds(site, forward, names, &bounds)?;
    }
    let result = site.again(forward)?;
    if op.kind() == "set_value" { site.apply(flip, &result) } else { Ok(result) }
}

/// `forwards` for an op whose bounds are in the terms of the target.
pub(crate) fn only_forwards(site: &mut Site, op: &Op) -> Term {
    forwards(site, op, site.release() >= Release::V3_0)
}

/// Up to Paddle 2.6, a start before the axis is its first element.
fn within(site: &mut Site, x: &Name, axis: usize, start: &Bound) -> Result<Bound, Obstacle> {
    Ok(match (start, site.dims(x)[axis]) {
        (Bound::Known(start), size @ 1..) => Bound::Known((*start).max(-size)),
        (Bound::Known(-1..), _) => start.clone(),
        (Bound::Computed(name), _) if site.fact(name).is_non_negative() => start.clone(),
        _ => {
            let (start, size) = (as_tensor(site, start)?, site.size_of(x, axis, DType::INT64)?);
            let first = site.scale(&size, -1.0, 0.0)?;
            Bound::Computed(site.binary("elementwise_max", &start, &first)?)
        }
    })
}

fn mirrored(site: &mut Site, bound: &Bound) -> Result<Bound, Obstacle> {
    Ok(match bound {
        Bound::Known(number) => Bound::Known(!number),
        Bound::Computed(name) => Bound::Computed(site.scale(name, -1.0, -1.0)?),
    })
}

/// A slice of one axis.
pub(crate) fn between(site: &mut Site, x: &Name, axis: usize, start: &Bound, end: &Bound) -> Term {
    let mut dims = site.dims(x);
    let size = dims.get_mut(axis).ok_or("an operand has too few axes")?;
    *size = match (start, end) {
        (Bound::Known(start @ 0..), Bound::Known(end @ 0..)) if *size >= 0 => (*end.min(size) - start).max(0),
        _ => -1,
    };
    let mut op = Op::new("slice").with_input("Input", x).with_attr("axes", vec![axis as i32]);
    let mut flag = 1;
    for (bound, attr, slot) in [(start, "starts", "StartsTensorList"), (end, "ends", "EndsTensorList")] {
        op = match bound {
            Bound::Known(number) => op.with_attr(attr, ints(&[*number])),
            Bound::Computed(name) => {
                flag = -1;
                op.with_input(slot, &site.cast(name, DType::INT32)?).with_attr(attr, vec![-1])
            }
        };
    }
    let op = op.with_attr("infer_flags", vec![flag]).with_attr("decrease_axis", Vec::<i32>::new());
    Ok(site.produce(op, site.dtype(x)?, &dims))
}

/// A `split` as one slice for each part. Those after a -1 count from the end.
pub(crate) fn split_into_slices(site: &mut Site, op: &Op) -> Done {
    let (x, parts) = (data(op)?, op.outputs("Out"));
    let axis = match op.input("AxisTensor") {
        Some(axis) => site.constant(&axis).and_then(|all| all.first()?.to_i64()).ok_or("its axis is not constant")?,
        None => op.int("axis").unwrap_or(0),
    };
    let axis = axis_of(axis, site.rank(&x))?;
    let sizes = Vec::from_iter(parts.iter().map(|part| site.dims(part).get(axis).copied().unwrap_or(-1)));
    if sizes.iter().filter(|size| **size < 0).count() > 1 {
        return Err("the sizes of its parts are not constant".into());
    }
    let edge = |at: usize| match sizes[..at].contains(&-1) {
        true if at == sizes.len() => i32::MAX.into(),
        true => -sizes[at..].iter().fold(0, |sum: i64, size| sum.saturating_add(*size)),
        false => sizes[..at].iter().fold(0, |sum: i64, size| sum.saturating_add(*size)),
    };
    for (at, part) in parts.iter().enumerate() {
        let slice = site.slice(&x, axis, edge(at), edge(at + 1))?;
        site.finish(&slice, part);
    }
    Ok(())
}

/// A `set_value` that neither drops nor adds an axis, with its value shaped to fit.
pub(crate) fn with_every_axis(site: &mut Site, op: &Op) -> Result<Op, Obstacle> {
    let (rank, dropped, added) = (site.rank(&data(op)?), list(op, "decrease_axes"), list(op, "none_axes"));
    let whole = op.clone().with_attr("decrease_axes", Vec::<i64>::new()).with_attr("none_axes", Vec::<i64>::new());
    let value = op.input("ValueTensor");
    let sizes = value.as_ref().map_or_else(|| list(op, "shape"), |value| site.dims(value));
    if sizes.iter().all(|size| *size == 1) {
        return Ok(whole);
    }
    // The axis of the operand behind each axis of the range, from the last. An added axis has none.
    let mut behind = Vec::new();
    for axis in 0..=rank as i64 {
        behind.extend(added.iter().filter(|at| (**at).min(rank as i64) == axis).map(|_| None));
        behind.extend((axis < rank as i64 && !dropped.contains(&axis)).then_some(Some(axis)));
    }
    let own = Vec::from_iter(behind.into_iter().rev().chain(std::iter::repeat(None)).take(sizes.len()));
    let position = |axis: i64| own.iter().position(|it| *it == Some(axis)).map(|at| sizes.len() - 1 - at);
    let Some(mut value) = value else {
        let shape = (0..rank as i64).map(|axis| position(axis).map_or(1, |at| sizes[at]));
        return Ok(whole.with_attr("shape", Vec::from_iter(shape)));
    };
    for (at, _) in own.iter().enumerate().filter(|(_, axis)| axis.is_none()) {
        value = site.squeeze(&value, sizes.len() - 1 - at)?;
    }
    let value = site.unsqueeze(&value, &Vec::from_iter((0..rank as i64).filter(|axis| position(*axis).is_none())))?;
    Ok(whole.with_input("ValueTensor", &value))
}

/// For a `strided_slice` that drops axes. A `slice` does that, and like it takes the range from -1 to 0 of such an axis
/// for its last element.
pub(crate) fn stride_and_index(site: &mut Site, op: &Op) -> Term {
    let (x, axes, dropped) = (data(op)?, list(op, "axes"), list(op, "decrease_axis"));
    let mut strided = op.clone().with_attr("decrease_axis", Vec::<i32>::new());
    let indexed = Vec::from_iter(axes.iter().copied().filter(|axis| dropped.contains(axis)));
    let mut index = Op::new("slice").with_attr("axes", ints(&indexed)).with_attr("decrease_axis", ints(&dropped));
    for (names, whole) in [(("starts", "Starts"), 0), (("ends", "Ends"), i32::MAX.into())] {
        let (mut all, mut taken) = (bounds(site, op, names.0, names.1)?, Vec::new());
        for (bound, _) in all.iter_mut().zip(&axes).filter(|(_, axis)| dropped.contains(axis)) {
            taken.push(std::mem::replace(bound, Bound::Known(whole)));
        }
        // Paddle2ONNX would find nothing before this end.
        for bound in taken.iter_mut().filter(|bound| whole > 0 && matches!(bound, Bound::Known(0))) {
            *bound = Bound::Known(whole);
        }
        (strided, index) = (with_bounds(site, strided, names, &all)?, with_bounds(site, index, names, &taken)?);
    }
    let kept = site.produce(strided, site.dtype(&x)?, &vec![-1; site.rank(&x)]);
    let index = index.with_attr("infer_flags", vec![-1; indexed.len()]).with_input("Input", &kept);
    Ok(site.produce(index, site.dtype(&x)?, &site.dims(&result(op)?)))
}
