//! Ops that move elements: gathers, splits and changes of shape.

use foldhash::HashSet;

use super::fault::{
    EVERY_TOOL, LITE, LITE_AND_ONNX, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, dims, fault,
};
use crate::{
    engine::{
        Done, Obstacle, Pattern, Site, Term, axis_of, data, has_any, input, ints, is_set, is_settled, list, result,
        result_slot, settled,
    },
    ops::{Dim, Fact},
    program::{DType, Name, Op},
    recipes::{
        decompose,
        slices::{Bound, between},
        tensors::{along, concat, gather, positions},
    },
    rules::legalize::context::emptiness::Empty,
    target::{Release, Tool},
};

const ARG_EXTREMES: &[&str] = &["arg_max", "arg_min"];

pub(super) const ROWS: &[Pattern] = &[
    fault(ONNX, &["flip"], "takes only axes of a static size")
        .when(|site, op| {
            let sizes = dims(site, op, "X");
            list(op, "axis").iter().any(|axis| axis_of(*axis, sizes.len()).is_ok_and(|axis| sizes[axis] < 0))
        })
        .rewrite(decompose)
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
        kind if kind != "slice" && is_settled(op) => false,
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
        // Other rows read the mark of a slice.
        let prepared = if op.kind() == "slice" { op.clone() } else { settled(op.clone()) };
        site.emit(prepared.with_output(result_slot(op), &element));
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
    fault(OPENVINO_AND_ONNX, &["scatter"], "does not add up the updates of a row as Paddle does")
        .when(|_, op| op.flag("overwrite") == Some(false))
        .formula(clear_and_add)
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
    fault(ONNX, &["tile"], "takes only one count for each axis of its input")
        .when(|site, op| {
            let (count, rank) = (count_of_counts(site, op), dims(site, op, "X").len());
            count > rank || count < rank && op.reads().count() > 1
        })
        .rewrite(count_each_axis)
        .proof("patterns/tile_262"),
    fault(OPENVINO_AND_ONNX, &["unsqueeze2"], "inserts axes that do not ascend in other places")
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
    fault(LITE, &["crop_tensor"], "takes no size of -1")
        .when(|_, op| list(op, "shape").contains(&-1))
        .proof("json/shape"),
    fault(ONNX, &["unfold"], "ignores a dilation")
        .when(|_, op| list(op, "dilations").iter().any(|dilation| *dilation != 1))
        .proof("json/shape"),
    fault(LITE_AND_OPENVINO, &["sequence_mask"], "gives no bool")
        .when(|_, op| op.int("out_dtype") == Some(0))
        .rewrite(decompose)
        .proof("devices/predicates"),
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
        .rewrite(list_sizes)
        .proof("devices/reshape_by_input_pir"),
    fault(LITE, &["scatter_nd_add"], "takes no vector")
        .when(|site, op| dims(site, op, "X").len() == 1)
        .formula(|site, op| {
            let (column, updates) = (site.unsqueeze(&data(op)?, &[1])?, input(op, "Updates")?);
            let updates = site.unsqueeze(&updates, &[site.rank(&updates) as i64])?;
            let updated = site.apply(op.clone().with_input("Updates", &updates), &column)?;
            site.squeeze(&updated, 1)
        })
        .proof("sweep/index_put_mask_adding_262"),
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
    fault(OPENVINO, &["tril_triu"], "takes only a matrix whose shape it can infer itself")
        .when(|site, op| !site.comes_from(op, "X", &["feed"]) || !matches!(dims(site, op, "X")[..], [(0..), (0..)]))
        .rewrite(triangle_by_mask)
        .proof("devices/causal_mask"),
    fault(ONNX, &["unbind"], "keeps the axis of a single part")
        .when(|_, op| op.outputs("Out").len() == 1)
        .rewrite(unstack_by_slices)
        .proof("devices/degenerate_operands"),
    fault(ONNX, &["unbind"], "renames the outputs of the model")
        .when(|site, op| op.outputs("Out").iter().any(|out| site.usage(out).is_fetched))
        .rewrite(unstack_by_slices)
        .proof("patterns/unbind_last_331_json"),
    fault(LITE, &["tril_triu"], "takes only floats")
        .when(|site, op| site.dtype_in(op, "X").is_some_and(DType::is_integer))
        .rewrite(triangle_by_mask)
        .proof("devices/integer_moves"),
    fault(ONNX, &["roll"], "shifts only by less than a static size")
        .when(|site, op| {
            let (sizes, axes) = (dims(site, op, "X"), list(op, "axis"));
            let size = |at: usize| match axes.get(at) {
                Some(axis) => axis_of(*axis, sizes.len()).map_or(-1, |axis| sizes[axis]),
                None => sizes.iter().fold(1i64, |count, size| count.saturating_mul((*size).max(0))),
            };
            list(op, "shifts").into_iter().enumerate().any(|(at, shift)| shift.saturating_abs() > size(at))
        })
        .rewrite(decompose)
        .proof("devices/reorderings"),
    fault(ONNX, &["repeat_interleave"], "takes only an axis of a static size")
        .when(|site, op| dims(site, op, "X").get(op.int("dim").unwrap_or(0) as usize).is_none_or(|size| *size < 0))
        .rewrite(decompose)
        .proof("devices/reorderings"),
    fault(OPENVINO_AND_ONNX, &["squeeze2"], "fails when an axis of a dynamic size turns out longer than 1")
        .rewrite(|site, op| if may_keep_an_axis(site, op)? { Err("only a run shows the rank".into()) } else { Ok(()) })
        .proof("devices/squeeze_of_any_size"),
    fault(EVERY_TOOL, &["gather_nd"], "gives no zeros of an empty tensor, as Paddle 3 does")
        .when(|site, op| site.producer.newest >= Release::V3_0 && !is_settled(op))
        .rewrite(gather_with_zeros)
        .proof("predictors/empty_gather_nd_331_json"),
    fault(OPENVINO, &["gather_nd"], "gives stray memory for an index of no axis")
        .when(|site, op| site.dims_in(op, "Index").last() == Some(&0))
        .proof("devices/gather_nd_of_no_axis"),
    fault(OPENVINO, &["take_along_axis"], "needs an index as large as its input")
        .when(|site, op| !is_settled(op) && !uncovered_axes(site, op).is_empty())
        .rewrite(|site, op| {
            let (mut x, index) = (data(op)?, input(op, "Index")?);
            for axis in uncovered_axes(site, op) {
                // OpenVINO would take a slice out again.
                let covered = positions(site, &index, axis, DType::INT32)?;
                x = gather(site, &x, &covered, axis)?;
            }
            site.replace_with(settled(op.clone().with_input("Input", &x)))
        })
        .proof("devices/odd_sizes"),
    fault(LITE, &["split"], "takes only one computed section")
        .when(|site, op| op.inputs("SectionsTensorList").iter().filter(|it| site.constant(it).is_none()).count() > 1)
        .rewrite(split_by_computed_slices)
        .proof("devices/odd_sizes"),
    fault(LITE, &["split"], "aborts on an empty section")
        .when(|_, op| list(op, "sections").contains(&0))
        .proof("devices/split_with_nothing"),
    fault(ONNX, &["flatten_contiguous_range"], "cannot infer a size of an empty tensor")
        .when(|site, op| dims(site, op, "X").iter().any(|size| *size <= 0))
        .rewrite(flatten_by_sizes)
        .proof("devices/flatten_of_no_rows"),
];

/// The axes, other than the one that it picks along, on which the index of a `take_along_axis` may be the shorter.
fn uncovered_axes(site: &Site, op: &Op) -> Vec<usize> {
    let sizes = |slot| op.input(slot).and_then(|name| site.fact(name).shape.clone()).unwrap_or_default();
    let (own, of_index) = (sizes("Input"), sizes("Index"));
    let picked = axis_of(op.int("Axis").unwrap_or(0), own.len()).ok();
    let pairs = own.into_iter().zip(of_index).enumerate();
    pairs.filter(|(axis, (size, other))| Some(*axis) != picked && !size.is(*other)).map(|(axis, _)| axis).collect()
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

fn split_by_computed_slices(site: &mut Site, op: &Op) -> Done {
    let (x, mut start) = (data(op)?, site.full(0.0, DType::INT32, &[1]));
    let axis = axis_of(op.int("axis").unwrap_or(0), site.rank(&x))?;
    for (section, out) in op.inputs("SectionsTensorList").iter().zip(op.outputs("Out")) {
        let section = site.cast(section, DType::INT32)?;
        let end = site.binary("elementwise_add", &start, &section)?;
        let part = between(site, &x, axis, &Bound::Computed(start), &Bound::Computed(end.clone()))?;
        site.finish(&part, &out);
        start = end;
    }
    Ok(())
}

/// States the static sizes that follow an axis which may be empty.
fn flatten_by_sizes(site: &mut Site, op: &Op) -> Done {
    let (x, rank) = (data(op)?, site.rank(&data(op)?));
    let (first, last) =
        (axis_of(op.int("start_axis").unwrap_or(1), rank)?, axis_of(op.int("stop_axis").unwrap_or(1), rank)?);
    let (empty, sizes) = (site.once(Empty::of).axis(site, &x), site.dims(&x));
    let is_static = sizes[first..].iter().all(|size| *size > 0);
    if first > last || !is_static || empty.is_none() {
        return Ok(());
    }
    let merged = sizes[first..=last].iter().fold(1i64, |count, size| count.saturating_mul(*size));
    let flat = site.reshape(&x, &[&vec![0; first][..], &[merged], &sizes[last + 1..]].concat())?;
    site.conclude(op, &flat)
}

/// `where` keeps an infinity, which a product with the mask would turn into NaN.
fn triangle_by_mask(site: &mut Site, op: &Op) -> Done {
    let x = data(op)?;
    let first = site.rank(&x).checked_sub(2).ok_or("an operand has too few axes")?;
    let (rows, columns) = (positions(site, &x, first, DType::INT32)?, positions(site, &x, first + 1, DType::INT32)?);
    let rows = along(site, &rows, 0, 2)?;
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

/// Lite notes the numbers in a list of sizes, and of a tensor of sizes only how many there are.
fn list_sizes(site: &mut Site, op: &Op) -> Done {
    let Some(shape) = op.input("Shape").filter(|_| !has_any(op, &["ShapeTensor"])) else { return Ok(()) };
    let [count @ 0..=16] = site.dims(&shape)[..] else { return Err("its number of axes is not static".into()) };
    let shape = site.cast(&shape, DType::INT32)?;
    let sizes = (0..count).map(|at| site.slice(&shape, 0, at, at + 1)).collect::<Result<Vec<_>, _>>()?;
    site.replace_with(op.clone().without_input("Shape").with_inputs("ShapeTensor", sizes))
}

fn count_of_counts(site: &Site, op: &Op) -> usize {
    match (op.input("RepeatTimes"), op.inputs("repeat_times_tensor").len()) {
        (Some(all), _) => site.dims(&all).first().map_or(1, |count| (*count).clamp(0, 16) as usize),
        (None, 0) => list(op, "repeat_times").len(),
        (None, count) => count,
    }
}

fn count_each_axis(site: &mut Site, op: &Op) -> Done {
    let (x, count) = (data(op)?, count_of_counts(site, op));
    let rank = site.rank(&x);
    if count > rank {
        let lifted = site.unsqueeze(&x, &Vec::from_iter(0..(count - rank) as i64))?;
        return site.replace_with(op.clone().with_input("X", &lifted));
    }
    let given = op.input("RepeatTimes").map_or_else(|| op.inputs("repeat_times_tensor"), |all| vec![all]);
    let mut counts = vec![site.full(1.0, DType::INT32, &[(rank - count) as i64])];
    for part in given {
        let part = site.cast(&part, DType::INT32)?;
        counts.push(site.reshape(&part, &[-1])?);
    }
    let counts = concat(site, &counts, 0)?;
    if site.dims(&counts) != [rank as i64] {
        return Err("its number of counts is not static".into());
    }
    site.replace_with(op.clone().without_input("repeat_times_tensor").with_input("RepeatTimes", &counts))
}

/// Without `overwrite`, a row that is named becomes the sum of its updates.
fn clear_and_add(site: &mut Site, op: &Op) -> Term {
    let (updates, ids) = (input(op, "Updates")?, site.reshape(&input(op, "Ids")?, &[-1, 1])?);
    let zeros = site.full_like(&updates, 0.0)?;
    let cleared = site.again(op.clone().with_input("Updates", &zeros).with_attr("overwrite", true))?;
    site.apply(Op::new("scatter_nd_add").with_input("Index", &ids).with_input("Updates", &updates), &cleared)
}

/// The sizes that a convolution or a pooling has made.
struct FeatureSizes(HashSet<u32>);

impl FeatureSizes {
    fn of(site: &mut Site) -> Self {
        let is_layer = |op: &&Op| op.kind().contains("conv") || op.kind().contains("pool");
        let sizes = site.program.blocks[0].ops.iter().filter(is_layer).filter_map(|op| result(op).ok());
        site.block = 0;
        let sizes = sizes.flat_map(|out| site.fact(out).shape.clone().unwrap_or_default().into_iter().skip(2));
        Self(sizes.filter_map(|size| if let Dim::Symbol(symbol) = size { Some(symbol) } else { None }).collect())
    }
}

/// A network that squeezes the height of its features, as a text recogniser does, works only where that is 1.
fn may_keep_an_axis(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    let (x, axes) = (data(op)?, list(op, "axes"));
    let Some(sizes) = site.fact(&x).shape.clone() else { return Ok(false) };
    let is_named =
        |at: usize| axes.is_empty() || axes.iter().any(|axis| axis_of(*axis, sizes.len()).is_ok_and(|it| it == at));
    let open = Vec::from_iter(sizes.iter().enumerate().filter(|(at, size)| is_named(*at) && size.fixed().is_none()));
    if open.is_empty() || op.is_stand_in && !axes.is_empty() || is_settled(op) {
        return Ok(false);
    }
    let features = site.once(FeatureSizes::of);
    Ok(axes.is_empty() || !open.iter().all(|(_, size)| matches!(size, Dim::Symbol(it) if features.0.contains(it))))
}

/// A row of zeros after an axis that may be empty is what the first index then picks.
fn gather_with_zeros(site: &mut Site, op: &Op) -> Done {
    let (x, index) = (data(op)?, site.dims_in(op, "Index"));
    let Some((depth, _)) = index.split_last().filter(|(_, rows)| rows.iter().all(|size| *size > 0)) else {
        return Ok(());
    };
    let Some(axis) = site.once(Empty::of).axis(site, &x).filter(|axis| (*axis as i64) < *depth) else { return Ok(()) };
    if site.target.tool() == Some(Tool::Lite) {
        return Err("its input may be empty".into());
    }
    let row = site.reduced("reduce_sum", &x, &[axis as i64], true)?;
    let zeros = site.full_like(&row, 0.0)?;
    let longer = concat(site, &[x, zeros], axis)?;
    site.replace_with(settled(op.clone().with_input("X", &longer)))
}
