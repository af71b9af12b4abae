//! Moves constants between typed arrays and the list of scalars.

use std::iter;

use crate::{
    engine::{Obstacle, On, Pattern, Site, Step, UNTOUCHED, repaired_unless},
    program::{
        DType, Op, Scalar, Value,
        constant::{self, ARRAYS, Constant, UNIFIED},
    },
    report::Rule,
    target::{Release, Tool},
};

pub static RULE: Rule = Rule {
    id: "constant-form",
    summary: "A constant is stored in a form that the target does not read",
    explanation: "Up to Paddle 2.4, `set_value` and its gradient keep their numbers in one typed array for each dtype. \
        From 2.5 they keep a single list of scalars, which earlier releases cannot parse. `assign_value` made the \
        same move in 3.0. progmig chooses the array by the op's dtype and casts each number as the kernel would. \
        Paddle's own converter chooses by the first scalar, which 2.2 reads as zeros.",
    advice: "give the constant a value that its dtype can hold",
    allowable: false,
};

/// The first release in which the op keeps its numbers as scalars.
fn unified_since(kind: &str) -> Release {
    if kind == "assign_value" { Release::V3_0 } else { Release::V2_5 }
}

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Every, &constant::OPS, |site, op| match Constant::of(op) {
        Some(constant) if site.release() >= unified_since(op.kind()) => to_unified(site, op, constant),
        Some(constant) => to_legacy(site, op, constant),
        None => UNTOUCHED,
    })
    .proof("upgrade/av_bool_242")];

fn without_values(op: &Op) -> Op {
    op.clone().without_attrs(&[UNIFIED].into_iter().chain(ARRAYS.map(|(_, name)| name)).collect::<Vec<_>>())
}

/// The typed array of `dtype`.
fn array(dtype: DType, values: impl Iterator<Item = Scalar>) -> Result<Value, Obstacle> {
    let unfit = |value: Scalar| format!("the constant {value} has no defined value as {dtype}");
    Ok(match dtype {
        DType::BOOL => Value::Ints(values.map(|value| value.to_bool().into()).collect()),
        DType::INT64 => Value::Longs(values.map(|it| it.to_i64().ok_or_else(|| unfit(it))).collect::<Result<_, _>>()?),
        DType::FLOAT64 => Value::Float64s(gathered(values.map(Scalar::to_f64))),
        DType::FLOAT32 | DType::FLOAT16 => Value::Floats(gathered(values.map(Scalar::to_f32))),
        _ => Value::Ints(values.map(|it| it.to_i32().ok_or_else(|| unfit(it))).collect::<Result<_, _>>()?),
    })
}

/// `collect` would step through every layer of the iterator for each element.
fn gathered<T>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut all = Vec::with_capacity(items.size_hint().1.unwrap_or(0));
    items.for_each(|item| all.push(item));
    all
}

/// `array` in pieces that fit the cache, so that a large constant is never held twice.
fn pieces(dtype: DType, mut values: impl Iterator<Item = Scalar>) -> impl Iterator<Item = Result<Value, Obstacle>> {
    const PIECE: usize = 1023;
    iter::from_fn(move || {
        let first = values.next()?;
        Some(array(dtype, [first].into_iter().chain(values.by_ref().take(PIECE))))
    })
}

fn to_legacy(site: &mut Site, op: &Op, constant: Constant) -> Step {
    let (dtype, holder) = (constant.dtype(), constant.holder());
    // A gradient op has no schema of its own, and takes the attributes of its forward op.
    let Some(schema) = site.schema(op.kind().trim_end_matches("_grad")) else { return UNTOUCHED };
    let arrays: Vec<_> = ARRAYS.into_iter().filter(|(_, name)| schema.attr(name).is_some()).collect();
    let own = arrays.iter().find(|(of, _)| *of == dtype).map(|(_, name)| *name);
    if holder.is_some() && own.is_none() || !constant.has_unified_form() && (holder.is_none() || holder == own) {
        // Either it is in order, or the rule for the dtype has already blocked it.
        return UNTOUCHED;
    }
    let mut legacy = without_values(op);
    for (of, name) in arrays.iter().filter(|(of, _)| *of != dtype) {
        legacy = legacy.with_attr(name, array(*of, iter::empty())?);
    }
    if let Some(own) = own {
        legacy = legacy.with_list(own, array(dtype, iter::empty())?, pieces(dtype, constant.values()))?;
    }
    site.emit(legacy);
    let (kind, release) = (op.kind(), site.release());
    match holder.filter(|_| !constant.has_unified_form()).zip(own) {
        // From 2.3 the kernel of `set_value` takes whichever array is filled.
        Some((holder, own)) => repaired_unless(
            kind != "assign_value"
                && release >= Release::V2_3
                && site.target.tool().is_none()
                && schema.attr(holder).is_some(),
            format!("`{kind}` keeps its {dtype} constant in `{holder}`, and it belongs in `{own}`"),
        ),
        None => repaired_unless(
            site.target.tool().is_some_and(|tool| tool_reads_scalars(tool, kind, constant)),
            format!("`{kind}` keeps its constant as scalars, and Paddle {release} reads typed arrays"),
        ),
    }
}

/// The tools pass over an attribute that they cannot parse, and two of them read some scalars.
fn tool_reads_scalars(tool: Tool, kind: &str, constant: Constant) -> bool {
    let is_of_its_dtype = |value: Scalar| match constant.dtype() {
        DType::FLOAT32 => matches!(value, Scalar::Real(_)),
        DType::INT32 | DType::INT64 => matches!(value, Scalar::Int(_)),
        _ => false,
    };
    let reads_them = tool == Tool::OpenVino || tool == Tool::Paddle2Onnx && kind == "assign_value";
    constant.holder().is_none() || reads_them && constant.values().all(is_of_its_dtype)
}

fn to_unified(site: &mut Site, op: &Op, constant: Constant) -> Step {
    if !constant.has_legacy_form() {
        return UNTOUCHED;
    }
    let (kind, release) = (op.kind(), site.release());
    let values = constant.values().map(|value| match constant.holder() {
        Some("bool_values") => Scalar::Bool(value.to_bool()),
        _ => value,
    });
    site.emit(without_values(op).with_scalars(UNIFIED, values));
    // A loader converts the arrays itself when the op version map tells it that they are there.
    let loader_converts = match (kind, site.program.op_version(kind.trim_end_matches("_grad"))) {
        ("assign_value", None | Some(0)) => constant.holder() != Some("fp64_values"),
        ("assign_value", Some(_)) => false,
        (_, Some(version)) => version < 4,
        (_, None) => release >= Release::V3_0,
    };
    let copes = match constant.holder() {
        None => true,
        Some(UNIFIED) => false,
        Some(_) => loader_converts,
    };
    repaired_unless(copes, format!("`{kind}` keeps its constant in typed arrays, and Paddle {release} reads scalars"))
}
