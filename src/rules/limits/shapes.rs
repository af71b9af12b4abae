//! Limits on axes, ranks and broadcasting.

use crate::{
    program::{DType, Op},
    rules::{
        formula::ints,
        run::{Obstacle, Step, UNTOUCHED, repaired},
        site::{Site, input, output},
    },
};

type Rewritten = Result<bool, Obstacle>;

fn replace_with(site: &mut Site, op: Op) -> Rewritten {
    site.emit(op);
    Ok(true)
}

/// LoD follows a tensor through most ops, up to a fetch that then fails. `transpose2` does not pass it on.
pub(super) fn without_lod(site: &mut Site, op: &Op) -> Rewritten {
    let (mut moved, mut copies) = (op.clone(), Vec::new());
    for slot in ["Out", "Index", "RpnRois", "RpnRoiProbs"] {
        let Some(result) = op.output(slot).filter(|name| site.flow().is_read(name.as_bytes())) else { continue };
        let raw = site.temp_like(&result)?;
        moved = moved.with_output(slot, &raw);
        let copy = Op::new("transpose2").with_input("X", &raw).with_output("Out", &result);
        copies.push(copy.with_attr("axis", vec![0, 1]));
    }
    if copies.is_empty() {
        return Ok(false);
    }
    [moved].into_iter().chain(copies).for_each(|op| site.emit(op));
    Ok(true)
}

pub(super) fn gather_axis(site: &mut Site, op: &Op) -> Rewritten {
    let x = input(op, "X")?;
    let given = match op.input("Axis") {
        Some(tensor) => site.flow().constant(&tensor).and_then(|axis| axis.first()?.to_i64()),
        None => op.int("axis"),
    };
    match (given, site.axis(op, "axis", &x), op.input("Axis")) {
        (Some(..0), Some(axis), _) => {
            replace_with(site, op.clone().without_input("Axis").with_attr("axis", axis as i32))
        }
        (None, _, Some(tensor)) if !site.flow().is_non_negative(&tensor) => {
            let axis = site.with_number("elementwise_mod", &tensor, site.rank(&x).max(1) as f64)?;
            replace_with(site, op.clone().with_input("Axis", &axis))
        }
        _ => Ok(false),
    }
}

pub(super) fn transpose_axes(site: &mut Site, op: &Op) -> Rewritten {
    let axes = op.ints("axis").unwrap_or_default();
    if axes.iter().all(|axis| *axis >= 0) {
        return Ok(false);
    }
    let from_front: Vec<_> = axes.iter().map(|axis| axis.rem_euclid(axes.len() as i64)).collect();
    replace_with(site, op.clone().with_attr("axis", ints(&from_front)))
}

pub(super) fn no_new_axes(site: &mut Site, op: &Op) -> Rewritten {
    let is_copy = op.reads().count() == 1 && op.ints("axes").is_some_and(|axes| axes.is_empty());
    if is_copy {
        site.finish(&input(op, "X")?, &output(op, "Out")?);
    }
    Ok(is_copy)
}

pub(super) fn expand_as(site: &mut Site, op: &Op) -> Rewritten {
    let Some(model) = op.input("Y") else { return Ok(false) };
    let is_static = op.ints("target_shape").is_some_and(|shape| shape.iter().all(|size| *size >= 0));
    if is_static && site.schema(op.kind()).is_some_and(|schema| schema.input(b"Y").is_some()) {
        return Ok(false);
    }
    let result = site.expand_as(&input(op, "X")?, &model)?;
    site.finish(&result, &output(op, "Out")?);
    Ok(true)
}

pub(super) fn masked_select(site: &mut Site, op: &Op) -> Rewritten {
    let (x, mask) = (input(op, "X")?, input(op, "Mask")?);
    if site.dims(&x) == site.dims(&mask) {
        return Ok(false);
    }
    let truths = site.cast(&x, DType::BOOL)?;
    let both = site.binary("logical_or", &truths, &mask)?;
    let (x, mask) = (site.expand_as(&x, &both)?, site.expand_as(&mask, &both)?);
    replace_with(site, op.clone().with_input("X", &x).with_input("Mask", &mask))
}

pub(super) fn nextafter(site: &mut Site, op: &Op) -> Rewritten {
    let (x, y) = (input(op, "x")?, input(op, "y")?);
    // Two dynamic sizes may differ at run time.
    if site.dims(&x) == site.dims(&y) && !site.dims(&x).contains(&-1) {
        return Ok(false);
    }
    let both = site.binary("elementwise_add", &x, &y)?;
    let (x, y) = (site.expand_as(&x, &both)?, site.expand_as(&y, &both)?);
    replace_with(site, op.clone().with_input("x", &x).with_input("y", &y))
}

pub(super) fn addmm(site: &mut Site, op: &Op) -> Rewritten {
    let addend = input(op, "Input")?;
    if site.rank(&addend) != 1 {
        return Ok(false);
    }
    let row = site.unsqueeze(&addend, &[0])?;
    replace_with(site, op.clone().with_input("Input", &row))
}

/// With no axis to slice, the op assigns the whole tensor.
pub(super) fn set_scalar(site: &mut Site, op: &Op) -> Rewritten {
    let x = input(op, "Input")?;
    if site.rank(&x) > 0 || !op.ints("axes").unwrap_or_default().is_empty() {
        return Ok(false);
    }
    let vector = site.reshape(&x, &[1])?;
    let whole = op.clone().with_input("Input", &vector).with_attr("none_axes", Vec::<i64>::new());
    let bounds = [("axes", 0i64), ("starts", 0), ("ends", 1), ("steps", 1)];
    let whole = bounds.into_iter().fold(whole, |op, (attr, bound)| op.with_attr(attr, vec![bound]));
    let assigned = site.produce(whole, site.dtype(&x)?, &[1]);
    let result = site.squeeze(&assigned, 0)?;
    site.finish(&result, &output(op, "Out")?);
    Ok(true)
}

pub(super) fn einsum_diagonal(_: &mut Site, op: &Op) -> Rewritten {
    let equation = op.text("equation").unwrap_or_default();
    let repeats =
        |term: &str| term.char_indices().any(|(at, label)| label.is_alphabetic() && term[..at].contains(label));
    let mut terms = equation.split("->").take(1).flat_map(|operands| operands.split(','));
    if terms.any(repeats) { Err(format!("the equation is `{equation}`").into()) } else { Ok(false) }
}

/// An axis of size 1 that broadcasts can go, along with its label.
pub(super) fn einsum_broadcast(site: &mut Site, op: &Op) -> Rewritten {
    let equation = op.text("equation").unwrap_or_default();
    let Some((terms, result)) = equation.split_once("->").filter(|_| !equation.contains('.')) else { return Ok(false) };
    let mut operands: Vec<_> =
        terms.split(',').map(|term| Vec::from_iter(term.chars())).zip(op.inputs("Operands")).collect();
    let sizes = operands.iter().flat_map(|(labels, x)| labels.iter().copied().zip(site.dims(x)));
    let longer: Vec<char> = sizes.filter(|(_, size)| *size != 1).map(|(label, _)| label).collect();
    for (labels, x) in &mut operands {
        for (axis, size) in site.dims(x).into_iter().enumerate().take(labels.len()).rev() {
            if size == 1 && labels.len() > 1 && longer.contains(&labels[axis]) {
                labels.remove(axis);
                *x = site.squeeze(x, axis)?;
            }
        }
    }
    let (terms_left, names): (Vec<String>, Vec<_>) =
        operands.into_iter().map(|(labels, x)| (String::from_iter(labels), x)).unzip();
    if terms_left.join(",") == terms {
        return Ok(false);
    }
    let equation = format!("{}->{result}", terms_left.join(","));
    replace_with(site, op.clone().with_inputs("Operands", names).with_attr("equation", equation.as_str()))
}

/// Releases disagree on `...`, and some crash on it. Letters mean the same everywhere.
pub(super) fn einsum_ellipsis(site: &mut Site, op: &Op) -> Step {
    let equation = op.text("equation").unwrap_or_default().replace(' ', "");
    let Some((operands, result)) = equation.split_once("->").filter(|_| equation.contains("...")) else {
        return UNTOUCHED;
    };
    let terms = operands.split(',').zip(op.inputs("Operands"));
    let hidden: Vec<_> = terms.map(|(term, x)| (term, (site.rank(&x) + 3).saturating_sub(term.len()))).collect();
    let most = hidden.iter().filter(|(term, _)| term.contains("...")).map(|(_, count)| *count).max().unwrap_or(0);
    let spare: String = ('a'..='z').filter(|letter| !equation.contains(*letter)).take(most).collect();
    if spare.len() < most {
        return UNTOUCHED;
    }
    let spelt: Vec<_> =
        hidden.iter().map(|(term, count)| term.replace("...", &spare[most.saturating_sub(*count)..])).collect();
    // An axis of size 1 broadcasts under `...`, and not under a letter.
    let hidden_dims = hidden.iter().zip(op.inputs("Operands")).filter_map(|((term, count), x)| {
        Some(site.dims(&x).into_iter().skip(term.find("...")?).take(*count).rev().collect::<Vec<_>>())
    });
    let hidden_dims: Vec<_> = hidden_dims.collect();
    if hidden_dims.windows(2).any(|pair| pair[0].iter().zip(&pair[1]).any(|(a, b)| a != b && (*a == 1 || *b == 1))) {
        return UNTOUCHED;
    }
    site.emit(
        op.clone().with_attr("equation", format!("{}->{}", spelt.join(","), result.replace("...", &spare)).as_str()),
    );
    repaired("releases read the `...` of an `einsum` differently")
}

pub(super) fn volume(site: &mut Site, op: &Op) -> Rewritten {
    if site.rank(&input(op, "X")?) == 5 { Err("the input has 5 axes".into()) } else { Ok(false) }
}

pub(super) fn empty_result(site: &mut Site, op: &Op) -> Rewritten {
    let out = output(op, "Out")?;
    if site.is_empty(&out) { Err(format!("the result has shape {:?}", site.dims(&out)).into()) } else { Ok(false) }
}

pub(super) fn crossed_bounds(site: &mut Site, op: &Op) -> Rewritten {
    if op.ints("starts") == op.ints("ends") { Ok(false) } else { empty_result(site, op) }
}

pub(super) fn early_start(site: &mut Site, op: &Op) -> Rewritten {
    let dims = site.dims(&input(op, "Input")?);
    let (axes, starts) = (op.ints("axes").unwrap_or_default(), op.ints("starts").unwrap_or_default());
    let clamp = |(axis, start): (&i64, &i64)| match dims.get(*axis as usize) {
        Some(size @ 0..) if *start < -size => 0,
        _ => *start,
    };
    let clamped: Vec<_> = axes.iter().zip(&starts).map(clamp).collect();
    if clamped == starts { Ok(false) } else { replace_with(site, op.clone().with_attr("starts", ints(&clamped))) }
}
