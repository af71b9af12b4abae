//! Uses of an op that its mapper fails on or gets wrong.

use super::{fault, scalars::copy_by_cast};
use crate::{
    engine::{Done, Pattern, Site, axis_of, data, has_any, is_copy, is_settled, list, result, settled},
    program::{DType, Op},
    recipes::{
        axes::axes_from_the_front,
        decompose,
        operands::with_inputs_folded,
        slices::{Bound, between},
    },
    rules::legalize::tools::{
        fault::{dims, keep_operand_apart},
        loops::body,
    },
};

/// Of the two, Paddle goes by the later.
const DRAWN_SIZES: &[(&str, &str)] = &[("ShapeTensorList", "shape"), ("ShapeTensor", "shape")];

pub const ROWS: &[Pattern] = &[
    fault(&["scale"], "copies through float32")
        .when(|site, op| is_copy(op) && site.dtype_in(op, "X") != Some(DType::FLOAT32))
        .formula(|_, op| data(op))
        .proof("devices/large_integers"),
    fault(&["assign"], "takes neither bytes nor float16")
        .when(|site, op| {
            data(op).is_ok_and(|x| matches!(site.tensor_dtype(x.as_bytes()), Some(DType::UINT8 | DType::FLOAT16)))
        })
        .rewrite(copy_by_cast)
        .proof("devices/cast_bool_to_uint8"),
    fault(&["cast", "feed"], "has no int16")
        .when(|site, op| op.writes().any(|name| site.tensor_dtype(name) == Some(DType::INT16)))
        .proof("sweep/cast_through_int16_262"),
    fault(&["transpose2"], "takes no negative axis")
        .when(|_, op| list(op, "axis").iter().any(|axis| *axis < 0))
        .rewrite(axes_from_the_front)
        .proof("predictors/transpose_negative_262"),
    fault(&["brelu"], "ignores its bounds").rewrite(decompose).proof("sweep/hardtanh_options_float32_262"),
    fault(&["dot"], "keeps the axis that it sums").rewrite(decompose).proof("sweep/dot_batched_262"),
    fault(&["expand_as_v2"], "takes only a static shape with axes")
        .when(|_, op| list(op, "target_shape").is_empty() || list(op, "target_shape").contains(&-1))
        .rewrite(decompose)
        .proof("sweep/expand_as_dynamic_262"),
    fault(&["fft_r2c"], "gives pairs of reals for complex numbers").proof("patterns/rfft_331_json"),
    fault(&["conditional_block"], "takes the first of a list of results for its condition")
        .when(|site, op| site.comes_from(op, "Cond", &["meshgrid", "split", "unbind", "unstack"]))
        .rewrite(|site, op| keep_operand_apart(site, op, "Cond"))
        .proof("devices/branch_on_a_part"),
    fault(&["conditional_block"], "mixes up the variables of a loop under a constant condition, which `--shape` folds")
        .when(|site, op| {
            let condition = op.input("Cond").and_then(|it| site.constant(&it));
            condition.is_some_and(|all| all.iter().all(|it| it.to_bool()))
                && body(site, op).iter().any(|inner| inner.kind() == "while")
        })
        .proof("refused/branch_that_counts_262"),
    fault(&["stack"], "joins tensors of one element without a new axis")
        .when(|site, op| {
            let sizes = site.dims_in(op, "X");
            !is_settled(op) && !sizes.is_empty() && sizes.iter().all(|size| *size == 1)
        })
        .formula(|site, op| {
            let joined = site.again(settled(op.clone()))?;
            site.reshape(&joined, &site.dims(&result(op)?))
        })
        .proof("sweep/stack_of_ones_262"),
    fault(&["empty"], "takes only constant sizes")
        .when(|_, op| op.reads().next().is_some())
        .rewrite(|site, op| site.replace_with(op.clone().with_kind("fill_constant").with_attr("value", 0f32)))
        .proof("sweep/empty_shape_262"),
    fault(&["gaussian_random", "uniform_random"], "fails on constant sizes that are tensors")
        .rewrite(|site, op| match with_inputs_folded(site, op, DRAWN_SIZES) {
            Ok(folded) if op.reads().next().is_some() => site.replace_with(folded),
            _ => Ok(()),
        })
        .proof("sweep/gaussian_by_a_constant_262"),
    fault(&["uniform_random"], "draws one number, where its sizes are computed")
        .when(|_, op| op.reads().next().is_some())
        .rewrite(decompose)
        .proof("sweep/uniform_by_shape_262"),
    fault(&["yolo_box"], "misleads ONNX Runtime about its sizes, unless its grid is static")
        .when(|site, op| dims(site, op, "X").iter().skip(1).any(|size| *size < 0))
        .proof("devices/oblong_grid"),
    fault(&["split"], "makes equal parts only of a static size")
        .when(|site, op| {
            let sizes = dims(site, op, "X");
            let is_dynamic = axis_of(op.int("axis").unwrap_or(0), sizes.len()).is_ok_and(|axis| sizes[axis] < 0);
            is_dynamic && list(op, "sections").is_empty() && !has_any(op, &["SectionsTensorList"])
        })
        .rewrite(equal_slices)
        .proof("sweep/chunk_262"),
];

fn equal_slices(site: &mut Site, op: &Op) -> Done {
    let (x, parts) = (data(op)?, op.outputs("Out"));
    let axis = axis_of(op.int("axis").unwrap_or(0), site.rank(&x))?;
    let (size, mut start) = (site.size_of(&x, axis, DType::INT32)?, Bound::Known(0));
    let width = site.with_number("elementwise_floordiv", &size, parts.len() as f64)?;
    for (count, part) in (1..).zip(&parts) {
        let end = Bound::Computed(site.with_number("elementwise_mul", &width, f64::from(count))?);
        let slice = between(site, &x, axis, &start, &end)?;
        site.finish(&slice, part);
        start = end;
    }
    Ok(())
}
