//! Tensors that stand in for attributes, which the tools often cannot take.

use super::{Done, EVERY_TOOL, Fault, LITE, LITE_AND_OPENVINO, ONNX, OPENVINO, OPENVINO_AND_ONNX, has_any};
use crate::{
    program::{AttrType, Name, Op, Scalar, Value},
    rules::{
        devices::data,
        run::Obstacle,
        site::{Site, input},
    },
    target::Tool,
};

const ONLY_NUMBERS: &str = "takes an option only as a number";

pub(super) const FAULTS: &[Fault] = &[
    Fault { tools: EVERY_TOOL, ops: &[], symptom: ONLY_NUMBERS, strikes: has_variable_attr, detour: Some(fold_attrs) },
    Fault {
        tools: EVERY_TOOL,
        ops: &["concat", "split"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["AxisTensor"]),
        detour: Some(|site, op| fold(site, op, &[("AxisTensor", "axis")])),
    },
    Fault {
        tools: OPENVINO_AND_ONNX,
        ops: &["gather"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["Axis"]),
        detour: Some(|site, op| fold(site, op, &[("Axis", "axis")])),
    },
    Fault {
        tools: LITE_AND_OPENVINO,
        ops: &["pad3d"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["Paddings"]),
        detour: Some(|site, op| fold(site, op, &[("Paddings", "paddings")])),
    },
    Fault {
        tools: LITE,
        ops: &["strided_slice"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["StridesTensor", "StridesTensorList"]),
        detour: Some(|site, op| fold(site, op, &[("StridesTensor", "strides"), ("StridesTensorList", "strides")])),
    },
    Fault {
        tools: EVERY_TOOL,
        ops: &["unsqueeze2"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["AxesTensor", "AxesTensorList"]),
        detour: Some(|site, op| fold(site, op, &[("AxesTensor", "axes"), ("AxesTensorList", "axes")])),
    },
    Fault {
        tools: OPENVINO,
        ops: super::images::RESIZES,
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["Scale"]),
        detour: Some(|site, op| fold(site, op, &[("Scale", "scale")])),
    },
    Fault {
        tools: ONNX,
        ops: &["roll"],
        symptom: ONLY_NUMBERS,
        strikes: |_, op| has_any(op, &["ShiftsTensor"]),
        detour: Some(|site, op| fold(site, op, &[("ShiftsTensor", "shifts")])),
    },
    Fault {
        tools: LITE,
        ops: &["scale"],
        symptom: "takes no tensor as its factor",
        strikes: |_, op| has_any(op, &["ScaleTensor"]),
        detour: Some(scale_by_tensor),
    },
    Fault {
        tools: OPENVINO,
        ops: &["clip"],
        symptom: "ignores bounds that are tensors",
        strikes: |_, op| has_any(op, &["Min", "Max"]),
        detour: Some(clip_by_tensors),
    },
];

fn has_variable_attr(site: &Site, op: &Op) -> bool {
    let is_understood = site.target.tool() == Some(Tool::Paddle2Onnx) && op.kind() == "reduce_sum";
    !is_understood && op.attrs().any(|attr| matches!(attr.attr_type(), AttrType::VAR | AttrType::VARS))
}

fn with_folded(site: &Site, op: Op, attr: &str, names: &[Name]) -> Result<Op, Obstacle> {
    let numbers: Option<Vec<Vec<Scalar>>> = names.iter().map(|name| site.flow().constant(name)).collect();
    let declared = site.schema(op.kind()).and_then(|schema| schema.attr(attr));
    let attr_type = declared.map_or(AttrType::INT, |declared| declared.attr_type);
    let value = numbers.and_then(|numbers| Value::Scalars(numbers.concat()).rounded_to(attr_type));
    Ok(op.with_attr(attr, value.ok_or_else(|| format!("`{attr}` is computed at run time"))?))
}

fn fold_attrs(site: &mut Site, op: &Op) -> Done {
    let mut folded = op.clone();
    for attr in op.attrs() {
        folded = match attr.value() {
            Value::Var(name) => with_folded(site, folded, &attr.label(), &[name])?,
            Value::Vars(names) => with_folded(site, folded, &attr.label(), &names)?,
            _ => folded,
        };
    }
    site.emit(folded);
    Ok(())
}

/// Turns each input into the attribute that it overrides.
fn fold(site: &mut Site, op: &Op, overrides: &[(&str, &str)]) -> Done {
    let mut folded = op.clone();
    for (slot, attr) in overrides.iter().filter(|(slot, _)| op.input(slot).is_some()) {
        folded = with_folded(site, folded.without_input(slot), attr, &op.inputs(slot))?;
    }
    site.emit(folded);
    Ok(())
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
