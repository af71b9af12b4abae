//! Moves sizes, axes and bounds that have become constant from an op's tensors to its attributes, where converters
//! look for them.

use crate::{
    engine::{has_any, ints, list},
    ops::{Fact, RESIZES},
    program::{AttrType, DType, Name, Op, Scalar, Value},
    target::Release,
};

type Known<'a> = dyn Fn(&Name) -> Option<&'a Fact> + 'a;

/// Ops, one of their attributes, and the slots that overrule it. The first slot that an op has counts.
const OVERRULED: &[(&[&str], &str, &[&str])] = &[
    (&["affine_grid"], "output_shape", &["OutputShape"]),
    (&["clip"], "max", &["Max"]),
    (&["clip"], "min", &["Min"]),
    (&["concat", "split"], "axis", &["AxisTensor"]),
    (&["crop_tensor"], "offsets", &["Offsets", "OffsetsTensor"]),
    (&["crop_tensor"], "shape", &["ShapeTensor", "Shape"]),
    (CREATORS, "shape", &["ShapeTensor", "ShapeTensorList"]),
    (&["expand"], "expand_times", &["ExpandTimes", "expand_times_tensor"]),
    (&["expand_v2"], "shape", &["Shape", "expand_shapes_tensor"]),
    (&["gather"], "axis", &["Axis"]),
    (&["one_hot", "one_hot_v2"], "depth", &["depth_tensor"]),
    (&["pad2d", "pad3d"], "paddings", &["Paddings"]),
    (&["pow"], "factor", &["FactorTensor"]),
    (&["reshape", "reshape2"], "shape", &["ShapeTensor", "Shape"]),
    (&["roll"], "shifts", &["ShiftsTensor"]),
    (&["scale"], "scale", &["ScaleTensor"]),
    (&["sequence_mask"], "maxlen", &["MaxLenTensor"]),
    (SLICES, "ends", &["EndsTensor", "EndsTensorList"]),
    (SLICES, "starts", &["StartsTensor", "StartsTensorList"]),
    (&["set_value"], "steps", &["StepsTensorList"]),
    (&["split"], "sections", &["SectionsTensorList"]),
    (&["strided_slice"], "strides", &["StridesTensor", "StridesTensorList"]),
    (&["tile"], "repeat_times", &["RepeatTimes", "repeat_times_tensor"]),
    (&["top_k", "top_k_v2"], "k", &["K"]),
    (&["unsqueeze", "unsqueeze2"], "axes", &["AxesTensorList", "AxesTensor"]),
];
const CREATORS: &[&str] = &["empty", "fill_constant", "gaussian_random", "randint", "uniform_random"];
const SLICES: &[&str] = &["set_value", "slice", "strided_slice"];

pub(super) fn as_attributes<'a>(mut op: Op, known: &Known<'a>) -> Op {
    let was_computed = has_any(&op, BOUNDS) || list(&op, "infer_flags").contains(&-1);
    for (kinds, attr, slots) in OVERRULED {
        if kinds.contains(&op.kind())
            && let Some(value) = overruling(&op, attr, slots, known)
        {
            op = slots.iter().fold(op, Op::without_input).with_attr(attr, value);
        }
    }
    for (attr, names) in Vec::from_iter(op.attrs().filter_map(|attr| Some((attr.label(), attr.variables()?)))) {
        if let Some(value) = numbers(&names, known).and_then(|numbers| stored(&op, &attr, numbers, known)) {
            op = op.with_attr(&attr, value);
        }
    }
    match op.kind() {
        "slice" | "strided_slice" if was_computed && !has_any(&op, BOUNDS) => with_static_bounds(op),
        "fill_constant" => with_fill_value(&op, known).unwrap_or(op),
        kind if RESIZES.iter().any(|resize| resize.strip_suffix("_v2") == Some(kind.trim_end_matches("_v2"))) => {
            with_output_size(&op, known).or_else(|| with_factors(&op, known)).unwrap_or(op)
        }
        _ => op,
    }
}

fn numbers<'a>(tensors: &[Name], known: &Known<'a>) -> Option<Vec<Scalar>> {
    Some(tensors.iter().map(|name| known(name)?.constant()).collect::<Option<Vec<_>>>()?.concat())
}

fn overruling<'a>(op: &Op, attr: &str, slots: &[&str], known: &Known<'a>) -> Option<Value> {
    let tensors = slots.iter().map(|slot| op.inputs(slot)).find(|tensors| !tensors.is_empty())?;
    let numbers = numbers(&tensors, known).or_else(|| with_one_open(op, &tensors, known))?;
    stored(op, attr, numbers, known)
}

/// A reshape works one size out by itself, such as that of a batch which was left free.
fn with_one_open<'a>(op: &Op, tensors: &[Name], known: &Known<'a>) -> Option<Vec<Scalar>> {
    if !op.kind().starts_with("reshape") {
        return None;
    }
    let dims = known(&op.output("Out")?)?.dims()?;
    let is_one_list = tensors.len() == 1 || tensors.len() == dims.len();
    let is_told = dims.iter().filter(|size| **size < 0).count() <= 1 && !dims.contains(&0);
    (is_one_list && is_told).then(|| dims.into_iter().map(Scalar::Int).collect())
}

/// The numbers as the attribute holds them, if that changes none.
fn stored<'a>(op: &Op, attr: &str, mut numbers: Vec<Scalar>, known: &Known<'a>) -> Option<Value> {
    let own = op.attr(attr).map(|attr| attr.attr_type()).filter(|it| ![AttrType::VAR, AttrType::VARS].contains(it));
    let usual = || Release::V2_6.by_distance().find_map(|it| Some(it.table().schema(op.kind())?.attr(attr)?.attr_type));
    let of_type = own.or_else(usual)?;
    if matches!(attr, "starts" | "ends") && of_type == AttrType::INTS {
        let far = i64::from(i32::MAX);
        numbers =
            numbers.into_iter().map(|it| Some(Scalar::Int(it.to_i64()?.clamp(-far, far)))).collect::<Option<_>>()?;
    }
    // A kernel on integers or float64 takes all the digits of a tensor, and those of a float32 from an attribute.
    if of_type == AttrType::FLOAT && known(&op.input("X")?)?.dtype != Some(DType::FLOAT32) {
        return None;
    }
    let exact = Value::Scalars(numbers);
    exact.clone().rounded_to(of_type).filter(|value| value.means(&exact))
}

const BOUNDS: &[&str] =
    &["StartsTensor", "StartsTensorList", "EndsTensor", "EndsTensorList", "StridesTensor", "StridesTensorList"];

/// Only with computed bounds does -1 to 0 stand for the last element.
fn with_static_bounds(op: Op) -> Op {
    let (axes, starts, dropped, mut ends) =
        (list(&op, "axes"), list(&op, "starts"), list(&op, "decrease_axis"), list(&op, "ends"));
    for ((axis, start), end) in axes.iter().zip(starts).zip(&mut ends) {
        if dropped.contains(axis) && (start, *end) == (-1, 0) {
            *end = i32::MAX.into();
        }
    }
    op.with_attr("ends", ints(&ends)).with_attr("infer_flags", vec![1; axes.len()])
}

fn with_fill_value<'a>(op: &Op, known: &Known<'a>) -> Option<Op> {
    let [number] = numbers(&op.inputs("ValueTensor"), known)?[..] else { return None };
    let text = match (number, op.dtype("dtype")?) {
        (Scalar::Int(int), DType::INT32 | DType::INT64) => i32::try_from(int).ok()?.to_string(),
        (Scalar::Real(real), DType::FLOAT32) if real.is_finite() => String::new(),
        _ => return None,
    };
    let plain = op.clone().without_input("ValueTensor").with_attr("value", number.to_f32());
    Some(plain.with_attr("str_value", text.as_str()))
}

fn with_output_size<'a>(op: &Op, known: &Known<'a>) -> Option<Op> {
    // Beside `OutSize`, a factor still decides where the kernel samples.
    let has_factor = has_any(op, &["Scale"]) || op.reals("scale").any(|factor| factor > 0.0);
    let slot = if has_any(op, &["SizeTensor"]) || has_factor { "SizeTensor" } else { "OutSize" };
    let sizes = numbers(&op.inputs(slot), known).filter(|sizes| (1..=3).contains(&sizes.len()))?;
    let mut sized = ["SizeTensor", "OutSize", "Scale"].into_iter().fold(op.clone(), Op::without_input);
    for (attr, size) in ["out_w", "out_h", "out_d"].into_iter().zip(sizes.into_iter().rev()) {
        sized = sized.with_attr(attr, size.to_i32().filter(|size| *size > 0)?);
    }
    Some(sized.with_attr("scale", if op.kind().ends_with("_v2") { Value::Floats(Vec::new()) } else { 0f32.into() }))
}

fn with_factors<'a>(op: &Op, known: &Known<'a>) -> Option<Op> {
    let spatial = known(&op.input("X")?)?.rank()?.checked_sub(2).filter(|_| op.kind().ends_with("_v2"))?;
    let factors = Vec::from_iter(numbers(&[op.input("Scale")?], known)?.into_iter().map(Scalar::to_f32));
    let factors = if factors.len() == 1 { factors.repeat(spatial) } else { factors };
    (factors.len() == spatial).then(|| op.clone().without_input("Scale").with_attr("scale", factors))
}
