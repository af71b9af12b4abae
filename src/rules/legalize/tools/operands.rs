//! Tensors that stand in for attributes, which the tools often cannot take.

use super::{
    fault::{EVERY_TOOL, LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, fault},
    integers::{clip_by_extremes, scale_in_steps},
};
use crate::{
    engine::{Done, Pattern, Site, has_any, input},
    program::{DType, Op},
    recipes::{
        decompose,
        operands::{variable_attrs, with_folded, with_inputs_folded},
    },
    target::Tool,
};

const ONLY_NUMBERS: &str = "takes an option only as a number";
const SIZED: &[&str] =
    &["bilinear_interp_v2", "expand_v2", "fill_constant", "nearest_interp_v2", "reshape2", "split", "tile"];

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
    fault(LITE_AND_OPENVINO, SIZED, "reads the sizes in a tensor only as int32")
        .rewrite(narrow_sizes)
        .proof("devices/sizes_in_tensors"),
    fault(LITE, &["gaussian_random"], "takes computed sizes only as a list")
        .when(|_, op| has_any(op, &["ShapeTensor"]))
        .rewrite(list_sizes)
        .proof("sweep/gaussian_by_shape_262"),
    fault(OPENVINO_AND_ONNX, &["fill_constant", "reshape2"], "takes a size only from a tensor of a static shape")
        .when(|site, op| op.inputs(size_list(op)).iter().any(|size| site.dims(size).contains(&-1)))
        .rewrite(|site, op| {
            let sizes =
                op.inputs(size_list(op)).iter().map(|it| site.reshape(it, &[1])).collect::<Result<Vec<_>, _>>()?;
            site.replace_with(op.clone().with_inputs(size_list(op), sizes))
        })
        .proof("devices/odd_sizes"),
];

/// The slot that has a tensor for each size.
fn size_list(op: &Op) -> &'static str {
    if op.kind() == "reshape2" { "ShapeTensor" } else { "ShapeTensorList" }
}

fn list_sizes(site: &mut Site, op: &Op) -> Done {
    let all = input(op, "ShapeTensor")?;
    let [count @ 1..=9] = site.dims(&all)[..] else { return Err("their number is not known".into()) };
    let sizes = (0..count).map(|at| site.slice(&all, 0, at, at + 1)).collect::<Result<Vec<_>, _>>()?;
    let listed = op.clone().without_input("ShapeTensor").with_inputs("ShapeTensorList", sizes);
    site.replace_with(listed.with_attr("shape", vec![-1i64; count as usize]))
}

fn has_variable_attr(site: &Site, op: &Op) -> bool {
    let is_understood = site.target.is_before(Tool::Paddle2Onnx, (2, 0)) && op.kind() == "reduce_sum";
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

/// Lite reads the low half of each entry of a list, which is right. OpenVINO joins the entries, and needs one dtype.
fn narrow_sizes(site: &mut Site, op: &Op) -> Done {
    const SLOTS: [&str; 8] = [
        "RepeatTimes",
        "SectionsTensorList",
        "Shape",
        "ShapeTensor",
        "ShapeTensorList",
        "SizeTensor",
        "expand_shapes_tensor",
        "repeat_times_tensor",
    ];
    let (is_lite, mut narrowed) = (site.target.tool() == Some(Tool::Lite), None);
    for slot in SLOTS {
        let sizes = op.inputs(slot);
        let wide = sizes.iter().filter(|it| site.dtype(it).is_ok_and(|dtype| dtype == DType::INT64)).count();
        let is_misread = match is_lite {
            true => matches!(&sizes[..], [all] if site.dims(all) != [1]) && op.kind() != "reshape2",
            false => wide < sizes.len() || op.kind() == "expand_v2",
        };
        if wide > 0 && is_misread {
            let sizes = sizes.iter().map(|it| site.cast(it, DType::INT32)).collect::<Result<Vec<_>, _>>()?;
            narrowed = Some(narrowed.unwrap_or_else(|| op.clone()).with_inputs(slot, sizes));
        }
    }
    narrowed.map_or(Ok(()), |op| site.replace_with(op))
}
