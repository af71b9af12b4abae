//! Ops that move elements: slices, gathers, splits and changes of shape.

use super::{
    Done, EVERY_TOOL, Fault, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX,
    assignment::slice_between, dims, has_any, is_set, list, says,
};
use crate::{
    program::{DType, Name, Op},
    rules::{
        devices::{axis_of, data, result, result_slot},
        formula::{Term, ints},
        site::{Site, input},
    },
};

const ARG_EXTREMES: &[&str] = &["arg_max", "arg_min"];

pub(super) const FAULTS: &[Fault] = &[
    Fault {
        tools: EVERY_TOOL,
        ops: &["strided_slice"],
        symptom: "gets the bounds of a backward slice wrong",
        strikes: |site, op| {
            let tensors = [op.inputs("StridesTensor"), op.inputs("StridesTensorList")].concat();
            let constants = tensors.iter().filter_map(|name| site.flow().constant(name)).flatten();
            let strides =
                if tensors.is_empty() { list(op, "strides") } else { constants.filter_map(|it| it.to_i64()).collect() };
            strides.iter().any(|stride| *stride < 0)
        },
        detour: Some(slice_flipped),
    },
    Fault {
        tools: OPENVINO_AND_ONNX,
        ops: &["slice"],
        symptom: "finds nothing at a computed index of -1",
        strikes: |site, op| !signed_indices(site, op).is_empty(),
        detour: Some(end_past_the_last),
    },
    Fault {
        tools: ONNX,
        ops: &["flip"],
        symptom: "takes only axes of a static size",
        strikes: |site, op| {
            let sizes = dims(site, op, "X");
            list(op, "axis").iter().any(|axis| axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0))
        },
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["roll"],
        symptom: "rolls only along axes that it is given",
        strikes: |_, op| list(op, "axis").is_empty(),
        detour: Some(|site, op| {
            let flat = site.reshape(&data(op)?, &[-1])?;
            let rolled = site.apply(op.clone().with_attr("axis", vec![0i64]), &flat)?;
            let shaped = site.reshape_as(&rolled, &data(op)?)?;
            site.conclude(op, &shaped)
        }),
    },
    Fault {
        tools: LITE,
        ops: ARG_EXTREMES,
        symptom: "ignores `flatten`",
        strikes: |_, op| is_set(op, "flatten"),
        detour: Some(|site, op| {
            let (flat, out) = (site.reshape(&data(op)?, &[-1])?, result(op)?);
            let search = op.clone().with_input("X", &flat).with_attr("flatten", false).with_attr("axis", 0i64);
            let position = site.produce(search.with_attr("keepdims", true), site.dtype(&out)?, &[1]);
            let shaped = site.reshape(&position, &vec![1; site.rank(&out).max(1)])?;
            site.conclude(op, &shaped)
        }),
    },
    Fault {
        tools: OPENVINO,
        ops: ARG_EXTREMES,
        symptom: "takes no negative axis",
        strikes: |_, op| !is_set(op, "flatten") && op.int("axis").is_some_and(|axis| axis < 0),
        detour: Some(|site, op| {
            let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&data(op)?))?;
            site.emit(op.clone().with_attr("axis", axis as i64));
            Ok(())
        }),
    },
    Fault {
        tools: ONNX,
        ops: &["arg_max", "arg_min", "matmul_v2", "size", "slice"],
        symptom: "gives a single element no axis, where Paddle 2.4 gives it one",
        strikes: |site, op| match op.kind() {
            _ if result(op).is_ok_and(|out| site.rank(&out) == 0) => false,
            "size" => true,
            "slice" => list(op, "decrease_axis").len() == dims(site, op, "Input").len().max(2),
            "matmul_v2" => dims(site, op, "X").len() == 1 && dims(site, op, "Y").len() == 1,
            _ => !is_set(op, "keepdims") && (is_set(op, "flatten") || dims(site, op, "X").len() == 1),
        },
        detour: Some(|site, op| {
            let element = site.temp(site.dtype(&result(op)?)?, &[]);
            site.emit(op.clone().with_output(result_slot(op), &element));
            let vector = site.reshape(&element, &[1])?;
            site.conclude(op, &vector)
        }),
    },
    Fault {
        tools: LITE,
        ops: &["top_k_v2"],
        symptom: "ignores `largest`",
        strikes: |_, op| op.flag("largest") == Some(false),
        detour: Some(|site, op| {
            let (negated, largest) = (site.scale(&data(op)?, -1.0, -0.0)?, site.temp_like(&result(op)?)?);
            site.emit(op.clone().with_input("X", &negated).with_attr("largest", true).with_output("Out", &largest));
            let smallest = site.scale(&largest, -1.0, -0.0)?;
            site.conclude(op, &smallest)
        }),
    },
    Fault {
        tools: OPENVINO_AND_ONNX,
        ops: &["gather"],
        symptom: "keeps the second axis of an index column",
        strikes: |site, op| matches!(dims(site, op, "Index")[..], [_, 1]),
        detour: Some(|site, op| {
            let index = site.reshape(&input(op, "Index")?, &[-1])?;
            site.emit(op.clone().with_input("Index", &index));
            Ok(())
        }),
    },
    Fault {
        tools: OPENVINO,
        ops: &["scatter"],
        symptom: "does not add up updates of one row",
        strikes: |_, op| op.flag("overwrite") == Some(false),
        detour: None,
    },
    Fault {
        tools: LITE_AND_ONNX,
        ops: &["split"],
        symptom: "cannot infer a section on an axis of a dynamic size",
        strikes: |site, op| {
            let sizes = dims(site, op, "X");
            let is_dynamic = axis_of(op.int("axis").unwrap_or(0), sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            is_dynamic && list(op, "sections").contains(&-1) && !has_any(op, &["SectionsTensorList"])
        },
        detour: Some(split_by_slices),
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["split"],
        symptom: "cannot infer a section beside computed ones",
        strikes: |site, op| {
            let sections: Vec<_> = op.inputs("SectionsTensorList").iter().map(|it| site.flow().constant(it)).collect();
            sections.contains(&None) && sections.iter().flatten().flatten().any(|size| size.to_i64() == Some(-1))
        },
        detour: None,
    },
    Fault {
        tools: OPENVINO,
        ops: &["unstack"],
        symptom: "takes only a static shape",
        strikes: |site, op| dims(site, op, "X").iter().any(|size| *size < 0),
        detour: Some(unstack_by_slices),
    },
    Fault {
        tools: LITE,
        ops: &["unbind"],
        symptom: "writes past its results",
        strikes: |_, _| true,
        detour: Some(unstack_by_slices),
    },
    Fault {
        tools: ONNX,
        ops: &["tile"],
        symptom: "takes no more counts than its input has axes",
        strikes: |site, op| list(op, "repeat_times").len() > dims(site, op, "X").len(),
        detour: Some(|site, op| {
            let missing = list(op, "repeat_times").len() - site.rank(&data(op)?);
            let lifted = site.unsqueeze(&data(op)?, &Vec::from_iter(0..missing as i64))?;
            site.emit(op.clone().with_input("X", &lifted));
            Ok(())
        }),
    },
    Fault {
        tools: ONNX,
        ops: &["unsqueeze2"],
        symptom: "inserts axes that do not ascend in other places",
        strikes: |_, op| {
            let axes = list(op, "axes");
            axes.len() > 1 && (axes[0] < 0 || !axes.is_sorted_by(|a, b| a < b))
        },
        detour: Some(|site, op| {
            let mut term = data(op)?;
            for axis in list(op, "axes") {
                term = site.unsqueeze(&term, &[axis_of(axis, site.rank(&term) + 1)? as i64])?;
            }
            site.conclude(op, &term)
        }),
    },
    Fault {
        tools: ONNX,
        ops: &["squeeze2"],
        symptom: "fails on an axis that is longer than 1",
        strikes: |site, op| squeezed_axes(site, op).len() < list(op, "axes").len(),
        detour: Some(|site, op| {
            match squeezed_axes(site, op) {
                axes if axes.is_empty() => return site.conclude(op, &data(op)?),
                axes => site.emit(op.clone().with_attr("axes", ints(&axes))),
            }
            Ok(())
        }),
    },
    Fault {
        tools: ONNX,
        ops: &["expand_as_v2"],
        symptom: "takes only a static shape",
        strikes: |_, op| list(op, "target_shape").contains(&-1),
        detour: Some(|site, op| {
            let expanded = site.expand_as(&data(op)?, &input(op, "Y")?)?;
            site.conclude(op, &expanded)
        }),
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["pad3d"],
        symptom: "has no circular mode",
        strikes: |_, op| says(op, "mode", "circular"),
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["crop_tensor"],
        symptom: "takes no size of -1",
        strikes: |_, op| list(op, "shape").contains(&-1),
        detour: None,
    },
    Fault {
        tools: ONNX,
        ops: &["unfold"],
        symptom: "ignores a dilation",
        strikes: |_, op| list(op, "dilations").iter().any(|dilation| *dilation != 1),
        detour: None,
    },
    Fault {
        tools: LITE_AND_OPENVINO,
        ops: &["sequence_mask"],
        symptom: "gives no bool",
        strikes: |_, op| op.int("out_dtype") == Some(0),
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["strided_slice"],
        symptom: "reads before its input when a start lies there",
        strikes: |site, op| op.reads().count() == 1 && clamped_starts(site, op) != list(op, "starts"),
        detour: Some(|site, op| {
            site.emit(op.clone().with_attr("starts", ints(&clamped_starts(site, op))));
            Ok(())
        }),
    },
    Fault {
        tools: LITE,
        ops: &["squeeze2"],
        symptom: "crashes on a 0-D result that is used further",
        strikes: |site, op| {
            let is_inner = |out: Name| site.rank(&out) == 0 && !site.flow().is_fetched(&out);
            let sizes = dims(site, op, "X");
            !sizes.is_empty() && sizes.iter().all(|size| *size == 1) && op.output("Out").is_some_and(is_inner)
        },
        detour: Some(|site, op| {
            let (vector, out) = (site.reshape(&data(op)?, &[1])?, result(op)?);
            site.redeclare(&out, site.dtype(&out)?, &[1]);
            site.conclude(op, &vector)
        }),
    },
    Fault {
        tools: LITE,
        ops: &["reshape2"],
        symptom: "keeps the shape of its first run",
        strikes: |site, op| op.input("Shape").is_some_and(|shape| is_fed(site, &shape)),
        detour: None,
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["gather"],
        symptom: "takes a negative axis otherwise than Paddle",
        strikes: |_, op| op.int("axis").is_some_and(|axis| axis < 0) && !has_any(op, &["Axis"]),
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["scatter_nd_add"],
        symptom: "takes no vector",
        strikes: |site, op| dims(site, op, "X").len() == 1,
        detour: None,
    },
    Fault {
        tools: LITE,
        ops: &["pad3d"],
        symptom: "pads only with 0",
        strikes: |_, op| says(op, "mode", "constant") && op.real("value").is_some_and(|value| value != 0.0),
        detour: None,
    },
    Fault {
        tools: OPENVINO,
        ops: ARG_EXTREMES,
        symptom: "ignores `keepdims`",
        strikes: |site, op| is_set(op, "keepdims") && !is_set(op, "flatten") && dims(site, op, "X").len() > 1,
        detour: Some(|site, op| {
            let (mut sizes, axis) = (dims(site, op, "X"), op.int("axis").unwrap_or(0));
            sizes.remove(axis_of(axis, sizes.len())?);
            let positions = site.produce(op.clone().with_attr("keepdims", false), site.dtype(&result(op)?)?, &sizes);
            let kept = site.unsqueeze(&positions, &[axis])?;
            site.conclude(op, &kept)
        }),
    },
    Fault {
        tools: OPENVINO,
        ops: &["tril_triu"],
        symptom: "takes only a shape that it can infer itself",
        strikes: |site, op| {
            let is_input = op.input("X").and_then(|x| site.flow().writer(&x)).is_some_and(|it| it.kind() == "feed");
            !is_input || dims(site, op, "X").iter().any(|size| *size < 0)
        },
        detour: Some(triangle_by_mask),
    },
    Fault {
        tools: ONNX,
        ops: &["unbind"],
        symptom: "renames the outputs of the model",
        strikes: |site, op| op.outputs("Out").iter().any(|out| site.flow().is_fetched(out)),
        detour: Some(unstack_by_slices),
    },
];

/// Whether the values are those of an input, in its dtype or another.
fn is_fed(site: &Site, name: &Name) -> bool {
    let writer = |name: &Name| site.flow().writer(name);
    let uncast = writer(name).filter(|op| op.kind() == "cast").and_then(|op| op.input("X"));
    writer(uncast.as_ref().unwrap_or(name)).is_some_and(|op| op.kind() == "feed")
}

/// Where among its bounds a slice picks one element by an index that may turn out to be -1.
fn signed_indices(site: &Site, op: &Op) -> Vec<usize> {
    let (dropped, flow) = (list(op, "decrease_axis"), site.flow());
    let bounds = op.inputs("StartsTensorList").into_iter().zip(op.inputs("EndsTensorList"));
    // The end is the index plus 1, unless `end_past_the_last` has made it a sum with a product.
    let is_product = |name: Name| flow.writer(&name).is_some_and(|it| it.kind() == "elementwise_mul");
    let is_plain = |end: &Op| end.kind() != "fill_constant" && !end.input("Y").is_some_and(is_product);
    let is_signed =
        |(start, end): &(Name, Name)| !flow.is_non_negative(start) && flow.writer(end).is_some_and(is_plain);
    let axes = list(op, "axes").into_iter().zip(bounds).enumerate();
    axes.filter(|(_, (axis, bounds))| dropped.contains(axis) && is_signed(bounds)).map(|(at, _)| at).collect()
}

/// The index -1 comes with the end 0, which only Paddle takes for the end of the axis.
fn end_past_the_last(site: &mut Site, op: &Op) -> Done {
    let mut ends = op.inputs("EndsTensorList");
    for at in signed_indices(site, op) {
        let is_zero = site.with_number("equal", &ends[at], 0.0)?;
        let count = site.cast(&is_zero, site.dtype(&ends[at])?)?;
        let far = site.with_number("elementwise_mul", &count, f64::from(1 << 30))?;
        ends[at] = site.binary("elementwise_add", &ends[at], &far)?;
    }
    site.emit(op.clone().with_inputs("EndsTensorList", &ends));
    Ok(())
}

fn clamped_starts(site: &Site, op: &Op) -> Vec<i64> {
    let sizes = dims(site, op, "Input");
    let size = |axis| axis_of(axis, sizes.len()).ok().map(|axis| sizes[axis]).filter(|size| *size >= 0);
    let clamp = |(axis, start): (i64, i64)| {
        if start <= -size(axis).map_or(i32::MAX.into(), |size| size.saturating_add(1)) { 0 } else { start }
    };
    list(op, "axes").into_iter().zip(list(op, "starts")).map(clamp).collect()
}

/// Paddle passes over an axis that is longer than 1.
fn squeezed_axes(site: &Site, op: &Op) -> Vec<i64> {
    let sizes = dims(site, op, "X");
    list(op, "axes").into_iter().filter(|axis| !axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] > 1)).collect()
}

/// Flipping an axis takes the index `i` to `-1 - i`, from either end.
fn slice_flipped(site: &mut Site, op: &Op) -> Done {
    if op.reads().count() > 1 {
        return Err("its bounds are computed at run time".into());
    }
    let (mut starts, mut ends, mut strides) = (list(op, "starts"), list(op, "ends"), list(op, "strides"));
    let mut flipped = Vec::new();
    let axes = list(op, "axes").into_iter().zip(starts.iter_mut().zip(&mut ends).zip(&mut strides));
    for (axis, ((start, end), stride)) in axes.filter(|(_, (_, stride))| **stride < 0) {
        flipped.push(axis_of(axis, site.rank(&data(op)?))? as i32);
        // To Paddle an end of -1 means past the first element.
        (*start, *end, *stride) = (!*start, if *end == -1 { i32::MAX.into() } else { !*end }, stride.saturating_neg());
    }
    let reversed = site.apply(Op::new("flip").with_attr("axis", flipped), &data(op)?)?;
    let forward = op.clone().with_input("Input", &reversed).with_attr("starts", ints(&starts));
    site.emit(forward.with_attr("ends", ints(&ends)).with_attr("strides", ints(&strides)));
    Ok(())
}

/// The sections after the inferred one count from the end.
fn split_by_slices(site: &mut Site, op: &Op) -> Done {
    let (x, sections) = (data(op)?, list(op, "sections"));
    let axis = axis_of(op.int("axis").unwrap_or(0), site.rank(&x))?;
    let mut start = 0i64;
    for (index, (section, out)) in sections.iter().zip(op.outputs("Out")).enumerate() {
        let end = match *section {
            _ if index + 1 == sections.len() => i32::MAX.into(),
            -1 => sections[index + 1..].iter().fold(0i64, |end, size| end.saturating_sub(*size)),
            size => start.saturating_add(size),
        };
        let part = slice_between(site, &x, axis, start, end)?;
        site.finish(&part, &out);
        start = end;
    }
    Ok(())
}

/// `where` keeps an infinity, which a product with the mask would turn into NaN.
fn triangle_by_mask(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let first = site.rank(&x).checked_sub(2).ok_or("an operand has too few axes")?;
    let mut positions = |axis| {
        let (start, end) = (site.full(0.0, DType::INT32, &[1]), site.size_of(&x, axis, DType::INT32)?);
        let range = Op::new("range").with_input("Start", &start).with_input("End", &end);
        let step = site.full(1.0, DType::INT32, &[1]);
        Term::Ok(site.produce(range.with_input("Step", &step), DType::INT32, &[-1]))
    };
    let (rows, columns) = (positions(first)?, positions(first + 1)?);
    let rows = site.unsqueeze(&rows, &[1])?;
    let offsets = site.binary("elementwise_sub", &columns, &rows)?;
    let side = if is_set(op, "lower") { "less_equal" } else { "greater_equal" };
    let is_kept = site.with_number(side, &offsets, op.int("diagonal").unwrap_or(0) as f64)?;
    let (is_kept, zeros) = (site.expand_as(&is_kept, &x)?, site.full_like(&x, 0.0)?);
    let triangle = site.select(&is_kept, &x, &zeros)?;
    site.conclude(op, &triangle)
}

fn unstack_by_slices(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let axis = axis_of(op.int("axis").unwrap_or(0), site.rank(&x))?;
    for (index, out) in (0..).zip(op.outputs(result_slot(op))) {
        let slice = Op::new("slice").with_input("Input", &x).with_attr("axes", vec![axis as i32]);
        let slice = slice.with_attr("starts", vec![index]).with_attr("ends", vec![index + 1]);
        site.emit(slice.with_attr("decrease_axis", vec![axis as i32]).with_output("Out", &out));
    }
    Ok(())
}
