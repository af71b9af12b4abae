//! Tensors that stand in for attributes, which the tools often cannot take.

use super::{fault::{EVERY_TOOL, LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, fault}, integers::{clip_by_extremes, scale_in_steps}};
use crate::{
    engine::{Done, Pattern, Site, has_any, input},
    program::{DType, Op},
    recipes::{decompose, operands::{variable_attrs, with_folded, with_inputs_folded}},
    target::Tool,
};

const ONLY_NUMBERS: &str = "takes an option only as a number";

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &[], ONLY_NUMBERS)
        .when(has_variable_attr)
        .rewrite(fold_attrs)
        .rewrite(|site, op| if op.kind() == "eye" { decompose(site, op) } else { Ok(()) })
        .by_form()
        .proof("downgrade/var_attr_262"),
    fault(EVERY_TOOL, &["concat", "split"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("AxisTensor", "axis")]))
        .proof("patterns/concat_axis_tensor_242"),
    fault(OPENVINO_AND_ONNX, &["gather"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("Axis", "axis")]))
        .proof("sweep/gather_negative_on_any_axis_300"),
    fault(LITE_AND_OPENVINO, &["pad3d"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("Paddings", "paddings")]))
        .proof("json/pipelines"),
    fault(LITE, &["strided_slice"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("StridesTensor", "strides"), ("StridesTensorList", "strides")]))
        .proof("patterns/getitem_by_backward_step_242"),
    fault(EVERY_TOOL, &["unsqueeze2"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("AxesTensor", "axes"), ("AxesTensorList", "axes")]))
        .proof("patterns/unsqueeze_by_tensor_242"),
    fault(
        OPENVINO,
        &[
            "bicubic_interp_v2",
            "bilinear_interp",
            "bilinear_interp_v2",
            "linear_interp_v2",
            "nearest_interp",
            "nearest_interp_v2",
            "trilinear_interp_v2",
        ],
        ONLY_NUMBERS,
    )
    .rewrite(|site, op| fold(site, op, &[("Scale", "scale")]))
    .proof("patterns/nearest_by_tensor_242"),
    fault(ONNX, &["roll"], ONLY_NUMBERS)
        .rewrite(|site, op| fold(site, op, &[("ShiftsTensor", "shifts")]))
        .rewrite(|site, op| if has_any(op, &["ShiftsTensor"]) { decompose(site, op) } else { Ok(()) })
        .proof("patterns/roll_by_tensor_242"),
    fault(LITE, &["scale"], "takes no tensor as its factor")
        .when(|_, op| has_any(op, &["ScaleTensor"]))
        .formula(scale_in_steps)
        .proof("patterns/scale_by_0d_331_json"),
    fault(OPENVINO, &["clip"], "ignores bounds that are tensors")
        .when(|_, op| has_any(op, &["Min", "Max"]))
        .formula(clip_by_extremes)
        .proof("patterns/clip_by_0d_262"),
    fault(LITE, &["expand_v2", "fill_constant", "tile"], "reads the sizes in a tensor as int32")
        .when(|site, op| wide_sizes(site, op).is_some())
        .rewrite(|site, op| {
            let slot = wide_sizes(site, op).unwrap_or_default();
            let sizes = site.cast(&input(op, slot)?, DType::INT32)?;
            site.replace_with(op.clone().with_input(slot, &sizes))
        })
        .proof("devices/sizes_in_tensors"),
];

fn has_variable_attr(site: &Site, op: &Op) -> bool {
    let is_understood = site.target.tool() == Some(Tool::Paddle2Onnx) && op.kind() == "reduce_sum";
    !is_understood && variable_attrs(op).next().is_some()
}

fn fold_attrs(site: &mut Site, op: &Op) -> Done {
    site.replace_with(
        variable_attrs(op).try_fold(op.clone(), |op, (attr, names)| with_folded(site, op, &attr, &names))?,
    )
}

fn fold(site: &mut Site, op: &Op, overrides: &[(&str, &str)]) -> Done {
    if overrides.iter().all(|(slot, _)| op.input(slot).is_none()) {
        return Ok(());
    }
    site.replace_with(with_inputs_folded(site, op, overrides)?)
}

fn wide_sizes(site: &Site, op: &Op) -> Option<&'static str> {
    ["RepeatTimes", "Shape", "ShapeTensor"].into_iter().find(|slot| site.dtype_in(op, slot) == Some(DType::INT64))
}
