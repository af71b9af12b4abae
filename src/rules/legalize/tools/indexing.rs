//! Ops that move elements: slices, gathers, splits and changes of shape.

use super::fault::{
    EVERY_TOOL, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault,
};
use crate::{
    engine::{
        Done, Pattern, Site, Term, axis_of, data, has_any, input, ints, is_set, is_settled, list, result, result_slot,
        says, settled,
    },
    ops::Fact,
    program::{DType, Name, Op},
    recipes::slices::{clamped_starts, forwards},
};

const ARG_EXTREMES: &[&str] = &["arg_max", "arg_min"];

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &["strided_slice"], "gets the bounds of a backward slice wrong")
        .when(|site, op| {
            let tensors = [op.inputs("StridesTensor"), op.inputs("StridesTensorList")].concat();
            let constants = tensors.iter().filter_map(|name| site.constant(name)).flatten();
            let strides =
                if tensors.is_empty() { list(op, "strides") } else { constants.filter_map(|it| it.to_i64()).collect() };
            strides.iter().any(|stride| *stride < 0)
        })
        .formula(|site, op| forwards(site, op, false))
        .proof("patterns/getitem_reversed_part_331_json"),
    fault(OPENVINO_AND_ONNX, &["slice"], "finds nothing at a computed index of -1")
        .when(|site, op| !is_settled(op) && !signed_indices(site, op).is_empty())
        .rewrite(end_past_the_last)
        .proof("devices/getitem_by_negative_0d"),
    fault(ONNX, &["flip"], "takes only axes of a static size")
        .when(|site, op| {
            let sizes = dims(site, op, "X");
            list(op, "axis").iter().any(|axis| axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0))
        })
        .proof("sweep/getitem_reversed_300"),
    fault(LITE, &["roll"], "rolls only along axes that it is given")
        .when(|_, op| list(op, "axis").is_empty())
        .rewrite(|site, op| {
            let flat = site.reshape(&data(op)?, &[-1])?;
            let rolled = site.apply(op.clone().with_attr("axis", vec![0i64]), &flat)?;
            let shaped = site.reshape_as(&rolled, &data(op)?)?;
            site.conclude(op, &shaped)
        })
        .proof("patterns/roll_flat_331_json"),
    fault(LITE, ARG_EXTREMES, "ignores `flatten`")
        .when(|_, op| is_set(op, "flatten"))
        .rewrite(|site, op| {
            let (flat, out) = (site.reshape(&data(op)?, &[-1])?, result(op)?);
            let search = op.clone().with_input("X", &flat).with_attr("flatten", false).with_attr("axis", 0i64);
            let position = site.produce(search.with_attr("keepdims", true), site.dtype(&out)?, &[1]);
            let shaped = site.reshape(&position, &vec![1; site.rank(&out).max(1)])?;
            site.conclude(op, &shaped)
        })
        .proof("patterns/argmax_of_0d_331_json"),
    fault(OPENVINO, ARG_EXTREMES, "takes no negative axis")
        .when(|_, op| !is_set(op, "flatten") && op.int("axis").is_some_and(|axis| axis < 0))
        .rewrite(|site, op| {
            let axis = axis_of(op.int("axis").unwrap_or(-1), site.rank(&data(op)?))?;
            site.replace_with(op.clone().with_attr("axis", axis as i64))
        })
        .proof("patterns/argmax_keep_int32_262"),
    fault(
        ONNX,
        &["arg_max", "arg_min", "matmul_v2", "size", "slice"],
        "gives a single element no axis, where Paddle 2.4 gives it one",
    )
    .when(|site, op| match op.kind() {
        _ if result(op).is_ok_and(|out| site.rank(&out) == 0) => false,
        "size" => true,
        "slice" => list(op, "decrease_axis").len() == dims(site, op, "Input").len().max(2),
        "matmul_v2" => dims(site, op, "X").len() == 1 && dims(site, op, "Y").len() == 1,
        _ if is_set(op, "keepdims") => {
            is_set(op, "flatten") && result(op).is_ok_and(|out| site.rank(&out) < dims(site, op, "X").len())
        }
        _ => is_set(op, "flatten") || dims(site, op, "X").len() == 1,
    })
    .rewrite(|site, op| {
        let element = site.temp(site.dtype(&result(op)?)?, &[]);
        site.emit(op.clone().with_output(result_slot(op), &element));
        let vector = site.reshape(&element, &[1])?;
        site.conclude(op, &vector)
    })
    .proof("patterns/numel_of_0d_262"),
    fault(LITE, &["top_k_v2"], "ignores `largest`")
        .when(|_, op| op.flag("largest") == Some(false))
        .rewrite(|site, op| {
            let (negated, largest) = (site.scale(&data(op)?, -1.0, -0.0)?, site.temp_like(&result(op)?)?);
            site.emit(op.clone().with_input("X", &negated).with_attr("largest", true).with_output("Out", &largest));
            let smallest = site.scale(&largest, -1.0, -0.0)?;
            site.conclude(op, &smallest)
        })
        .proof("patterns/topk_smallest_axis_331_json"),
    fault(OPENVINO_AND_ONNX, &["gather"], "keeps the second axis of an index column")
        .when(|site, op| matches!(dims(site, op, "Index")[..], [_, 1]))
        .rewrite(|site, op| {
            let index = site.reshape(&input(op, "Index")?, &[-1])?;
            site.replace_with(op.clone().with_input("Index", &index))
        })
        .proof("patterns/gather_column_index_262"),
    fault(OPENVINO, &["scatter"], "does not add up updates of one row")
        .when(|_, op| op.flag("overwrite") == Some(false))
        .proof("patterns/scatter_accumulate_242"),
    fault(LITE_AND_ONNX, &["split"], "cannot infer a section on an axis of a dynamic size")
        .when(|site, op| {
            let sizes = dims(site, op, "X");
            let is_dynamic = axis_of(op.int("axis").unwrap_or(0), sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            is_dynamic && list(op, "sections").contains(&-1) && !has_any(op, &["SectionsTensorList"])
        })
        .rewrite(split_by_slices)
        .proof("patterns/split_sections_331_json"),
    fault(EVERY_TOOL, &["split"], "cannot infer a section beside computed ones")
        .when(|site, op| {
            let sections: Vec<_> = op.inputs("SectionsTensorList").iter().map(|it| site.constant(it)).collect();
            sections.contains(&None) && sections.iter().flatten().flatten().any(|size| size.to_i64() == Some(-1))
        })
        .proof("patterns/split_by_sizes_242"),
    fault(OPENVINO, &["unstack"], "takes only a static shape")
        .when(|site, op| dims(site, op, "X").iter().any(|size| *size < 0))
        .rewrite(unstack_by_slices)
        .proof("patterns/unbind_262"),
    fault(LITE, &["unbind"], "writes past its results")
        .rewrite(unstack_by_slices)
        .proof("patterns/unbind_to_0d_331_json"),
    fault(ONNX, &["tile"], "takes no more counts than its input has axes")
        .when(|site, op| list(op, "repeat_times").len() > dims(site, op, "X").len())
        .rewrite(|site, op| {
            let missing = list(op, "repeat_times").len() - site.rank(&data(op)?);
            let lifted = site.unsqueeze(&data(op)?, &Vec::from_iter(0..missing as i64))?;
            site.replace_with(op.clone().with_input("X", &lifted))
        })
        .proof("patterns/tile_262"),
    fault(ONNX, &["unsqueeze2"], "inserts axes that do not ascend in other places")
        .when(|_, op| {
            let axes = list(op, "axes");
            axes.len() > 1 && (axes[0] < 0 || !axes.is_sorted_by(|a, b| a < b))
        })
        .rewrite(|site, op| {
            let mut term = data(op)?;
            for axis in list(op, "axes") {
                term = site.unsqueeze(&term, &[axis_of(axis, site.rank(&term) + 1)? as i64])?;
            }
            site.conclude(op, &term)
        })
        .proof("patterns/unsqueeze_262"),
    fault(ONNX, &["squeeze2"], "fails on an axis that is longer than 1")
        .when(|site, op| squeezed_axes(site, op).len() < list(op, "axes").len())
        .rewrite(|site, op| {
            match squeezed_axes(site, op) {
                axes if axes.is_empty() => return site.conclude(op, &data(op)?),
                axes => site.emit(op.clone().with_attr("axes", ints(&axes))),
            }
            Ok(())
        })
        .proof("patterns/squeeze_longer_axis_262"),
    fault(EVERY_TOOL, &["pad3d"], "has no circular mode")
        .when(|_, op| says(op, "mode", "circular"))
        .proof("patterns/pad_circular_242"),
    fault(LITE, &["crop_tensor"], "takes no size of -1")
        .when(|_, op| list(op, "shape").contains(&-1))
        .proof("json/shape"),
    fault(ONNX, &["unfold"], "ignores a dilation")
        .when(|_, op| list(op, "dilations").iter().any(|dilation| *dilation != 1))
        .proof("json/shape"),
    fault(LITE_AND_OPENVINO, &["sequence_mask"], "gives no bool")
        .when(|_, op| op.int("out_dtype") == Some(0))
        .proof("patterns/sequence_mask_by_size_242"),
    fault(LITE, &["strided_slice"], "reads before its input when a start lies there")
        .when(|site, op| op.reads().count() == 1 && clamped_starts(site, op) != list(op, "starts"))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("starts", ints(&clamped_starts(site, op)))))
        .proof("patterns/getitem_reversed_to_331_json"),
    fault(LITE, &["squeeze2"], "crashes on a 0-D result that is used further")
        .when(|site, op| {
            let is_inner = |out: Name| site.rank(&out) == 0 && !site.usage(&out).is_fetched;
            let sizes = dims(site, op, "X");
            !sizes.is_empty() && sizes.iter().all(|size| *size == 1) && op.output("Out").is_some_and(is_inner)
        })
        .rewrite(|site, op| {
            let (vector, out) = (site.reshape(&data(op)?, &[1])?, result(op)?);
            let dtype = site.dtype(&out)?;
            site.redeclare(&out, Fact::of(dtype, &[1]), |var| var.with_tensor(dtype, &[1]));
            site.conclude(op, &vector)
        })
        .proof("patterns/squeeze_to_0d_331_json"),
    fault(LITE, &["reshape2"], "keeps the shape of its first run")
        .when(|site, op| op.input("Shape").is_some_and(|shape| is_fed(site, &shape)))
        .proof("devices/reshape_by_input_pir"),
    fault(LITE, &["scatter_nd_add"], "takes no vector")
        .when(|site, op| dims(site, op, "X").len() == 1)
        .proof("sweep/index_put_mask_adding_262"),
    fault(LITE, &["pad3d"], "pads only with 0")
        .when(|_, op| says(op, "mode", "constant") && op.real("value").is_some_and(|value| value != 0.0))
        .proof("json/shape"),
    fault(OPENVINO, ARG_EXTREMES, "ignores `keepdims`")
        .when(|site, op| is_set(op, "keepdims") && !is_set(op, "flatten") && dims(site, op, "X").len() > 1)
        .rewrite(|site, op| {
            let (mut sizes, axis) = (dims(site, op, "X"), op.int("axis").unwrap_or(0));
            sizes.remove(axis_of(axis, sizes.len())?);
            let positions = site.produce(op.clone().with_attr("keepdims", false), site.dtype(&result(op)?)?, &sizes);
            let kept = site.unsqueeze(&positions, &[axis])?;
            site.conclude(op, &kept)
        })
        .proof("patterns/argmax_keep_int32_262"),
    fault(OPENVINO, &["tril_triu"], "takes only a shape that it can infer itself")
        .when(|site, op| {
            let is_input = site.comes_from(op, "X", &["feed"]);
            !is_input || dims(site, op, "X").iter().any(|size| *size < 0)
        })
        .rewrite(triangle_by_mask)
        .proof("devices/causal_mask"),
    fault(ONNX, &["unbind"], "renames the outputs of the model")
        .when(|site, op| op.outputs("Out").iter().any(|out| site.usage(out).is_fetched))
        .rewrite(unstack_by_slices)
        .proof("patterns/unbind_last_331_json"),
];

/// Whether the values are those of an input, in its dtype or another.
fn is_fed(site: &Site, name: &Name) -> bool {
    let writer = |name: &Name| site.writer(name);
    let uncast = writer(name).filter(|op| op.kind() == "cast").and_then(|op| op.input("X"));
    writer(uncast.as_ref().unwrap_or(name)).is_some_and(|op| op.kind() == "feed")
}

/// Where among its bounds a slice picks one element by an index that may turn out to be -1.
fn signed_indices(site: &Site, op: &Op) -> Vec<usize> {
    let dropped = list(op, "decrease_axis");
    let bounds = op.inputs("StartsTensorList").into_iter().zip(op.inputs("EndsTensorList"));
    let is_signed = |(start, end): &(Name, Name)| !site.fact(start).is_non_negative() && site.constant(end).is_none();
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
    site.replace_with(settled(op.clone().with_inputs("EndsTensorList", &ends)))
}

/// Paddle passes over an axis that is longer than 1.
fn squeezed_axes(site: &Site, op: &Op) -> Vec<i64> {
    let sizes = dims(site, op, "X");
    list(op, "axes").into_iter().filter(|axis| !axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] > 1)).collect()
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
        let part = site.slice(&x, axis, start, end)?;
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
