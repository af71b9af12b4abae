//! Tensors that stand in for attributes, which the tools often cannot take.

use super::fault::{EVERY_TOOL, LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, fault};
use crate::{
    engine::{Done, Pattern, Site, data, has_any, input},
    program::Op,
    recipes::operands::{variable_attrs, with_folded, with_inputs_folded},
    target::Tool,
};

const ONLY_NUMBERS: &str = "takes an option only as a number";

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &[], ONLY_NUMBERS)
        .when(has_variable_attr)
        .rewrite(fold_attrs)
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
        .proof("patterns/roll_by_tensor_242"),
    fault(LITE, &["scale"], "takes no tensor as its factor")
        .when(|_, op| has_any(op, &["ScaleTensor"]))
        .rewrite(scale_by_tensor)
        .proof("patterns/scale_by_0d_331_json"),
    fault(OPENVINO, &["clip"], "ignores bounds that are tensors")
        .when(|_, op| has_any(op, &["Min", "Max"]))
        .rewrite(clip_by_tensors)
        .proof("patterns/clip_by_0d_262"),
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

fn scale_by_tensor(site: &mut Site, op: &Op) -> Done {
    let (mut term, bias) = (data(op)?, op.real("bias").unwrap_or(0.0) as f32);
    let factor = site.cast(&input(op, "ScaleTensor")?, site.dtype(&term)?)?;
    let is_bias_first = op.flag("bias_after_scale") == Some(false);
    if bias != 0.0 && is_bias_first {
        term = site.scale(&term, 1.0, bias)?;
    }
    term = site.binary("elementwise_mul", &term, &factor)?;
    if bias != 0.0 && !is_bias_first {
        term = site.scale(&term, 1.0, bias)?;
    }
    site.conclude(op, &term)
}

fn clip_by_tensors(site: &mut Site, op: &Op) -> Done {
    let mut term = data(op)?;
    for (slot, attr, kind) in [("Min", "min", "elementwise_max"), ("Max", "max", "elementwise_min")] {
        term = match (op.input(slot), op.real(attr)) {
            (Some(bound), _) => {
                let bound = site.cast(&bound, site.dtype(&term)?)?;
                site.binary(kind, &term, &bound)?
            }
            (None, Some(bound)) => site.with_number(kind, &term, bound)?,
            (None, None) => term,
        };
    }
    site.conclude(op, &term)
}
