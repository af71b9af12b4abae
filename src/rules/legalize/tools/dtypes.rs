//! Dtypes that a deployment tool does not compute in.

use super::fault::{EVERY_TOOL, LITE};
use crate::{
    engine::{
        Obstacle, On, Pattern, Route, Site, Step, UNTOUCHED, blocked, data, input, is_copy, is_settled, output,
        repaired,
    },
    ops,
    program::{DType, Name, Op, Scalar, constant::Constant},
    recipes::widen,
    report::Rule,
    target::{Float64, Tool},
};

pub static RULE: Rule = Rule {
    id: "device-dtype",
    summary: "A deployment tool does not compute an op in this dtype",
    explanation: "Paddle Lite reads the bytes of any tensor as float32 where it has no other kernel. OpenVINO computes \
        float64 in float32 and int64 in int32, and Paddle2ONNX casts many ops to float32. Where the result is exactly \
        the same, progmig casts to a dtype that the tool takes, and back.",
    advice: "compute this part of the model in float32 or int32, and export again",
    allowable: true,
};

const LITE_DTYPES: &[DType] = &[DType::FLOAT32, DType::INT32, DType::INT64, DType::BOOL];

/// Float32 arithmetic inside a model that gives no float64 is rounding like any other.
pub fn gives_float64(site: &mut Site) -> bool {
    struct GivesFloat64(bool);
    let found = site.once(|site| {
        site.block = 0;
        GivesFloat64(site.program.fetches().iter().any(|name| site.dtype(name).is_ok_and(|it| it == DType::FLOAT64)))
    });
    found.0
}

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&RULE, On::Where(is_computed), &[], kernel).proof("devices/cast_bool_to_uint8"),
    Pattern::check(&RULE, On::Tools(EVERY_TOOL), &["cast"], cast).proof("devices/cast_bool_to_uint8"),
    Pattern::check(&RULE, On::Tools(LITE), &["feed", "fetch"], lite_interface).proof("upgrade/av_bool_242"),
];

fn is_computed(route: Route, kind: &str) -> bool {
    let is_on_tool = route.target.tool().is_some() && route.target.runs(kind);
    is_on_tool && !ops::runs_a_block(kind) && !matches!(kind, "feed" | "fetch" | "cast")
}

fn dtype_of(site: &Site, op: &Op) -> Option<DType> {
    let fills = op.kind().starts_with("fill_") || op.reads().next().is_none() || op.kind() == "linspace";
    let name = data(op).ok().filter(|_| !fills).or_else(|| op.output("Out"))?;
    site.tensor_dtype(name.as_bytes())
}

fn kernel(site: &mut Site, op: &Op) -> Step {
    let (kind, target) = (op.kind(), site.target);
    let Some((support, dtype)) = target.support(kind).zip(dtype_of(site, op)) else { return UNTOUCHED };
    let lacks = || format!("{} has no sound kernel of `{kind}` for {dtype}", target.name());
    let is_passed_on = || target.is_before(Tool::Paddle2Onnx, (2, 0)) && (is_copy(op) || is_plain_fill(op));
    match (dtype, support.float64) {
        (DType::FLOAT64, Float64::Fails) => return blocked(lacks()),
        (DType::FLOAT64, Float64::Narrowed) if !is_passed_on() && gives_float64(site) => {
            return blocked(format!("{} computes `{kind}` on float64 in float32", target.name()));
        }
        _ if dtype.is_complex() || dtype == DType::BFLOAT16 => return blocked(lacks()),
        _ if dtype == DType::FLOAT64 || support.dtypes.is_empty() || support.dtypes.contains(&dtype) => {
            return UNTOUCHED;
        }
        _ => {}
    }
    let is_done = match kind {
        "assign_value" => as_integers(site, op, dtype)?,
        _ if support.dtypes == [DType::BOOL] => on_truths(site, op)?,
        _ => widen::exactly(site, op, dtype, &support.dtypes)?,
    };
    if is_done { repaired(lacks()) } else { blocked(lacks()) }
}

/// A `fill_constant` whose number a float32 holds.
fn is_plain_fill(op: &Op) -> bool {
    op.kind() == "fill_constant"
        && op.text("str_value").and_then(|text| text.parse().ok()).is_none_or(|exact| Some(exact) == op.real("value"))
}

fn as_integers(site: &mut Site, op: &Op, dtype: DType) -> Result<bool, Obstacle> {
    let Some(constant) = Constant::of(op).filter(|_| dtype == DType::BOOL) else { return Ok(false) };
    let values = constant.values().map(|value| Scalar::Int(value.to_bool().into()));
    let integers = site.table(DType::INT32, &constant.shape(), values);
    let truths = site.cast(&integers, dtype)?;
    site.conclude(op, &truths).map(|()| true)
}

fn on_truths(site: &mut Site, op: &Op) -> Result<bool, Obstacle> {
    let mut changed = op.clone();
    for (slot, name) in ["X", "Y"].into_iter().filter_map(|slot| Some((slot, op.input(slot)?))) {
        changed = changed.with_input(slot, &site.cast(&name, DType::BOOL)?);
    }
    site.emit(changed);
    Ok(true)
}

fn cast(site: &mut Site, op: &Op) -> Step {
    let Some(tool) = site.target.tool() else { return UNTOUCHED };
    let (x, out) = (input(op, "X")?, output(op, "Out")?);
    let (from, to) = (site.dtype(&x)?, op.dtype("out_dtype").ok_or("`cast` has no `out_dtype`")?);
    let lacks = format!("{tool} has no sound cast from {from} to {to}");
    let through = match (tool, from, to) {
        _ if [from, to].iter().any(|dtype| dtype.is_complex() || *dtype == DType::BFLOAT16) => return blocked(lacks),
        (Tool::OpenVino, _, DType::FLOAT64) if from != DType::FLOAT32 && from != DType::BOOL && gives_float64(site) => {
            return blocked(lacks);
        }
        (Tool::OpenVino, DType::FLOAT32 | DType::FLOAT64, DType::FLOAT16) if !is_harmless(site, op, &out) => {
            return blocked(format!("{tool} computes on with the digits that a cast to float16 should drop"));
        }
        (Tool::Lite, DType::INT64, DType::BOOL)
        | (Tool::Lite, DType::UINT8, DType::INT32 | DType::INT64 | DType::BOOL) => DType::FLOAT32,
        (Tool::Lite, DType::BOOL, DType::UINT8) => DType::FLOAT32,
        (Tool::Lite, DType::FLOAT32, DType::UINT8) | (Tool::Lite, DType::INT8 | DType::UINT8, DType::FLOAT32) => {
            return UNTOUCHED;
        }
        (Tool::Lite, ..) if !LITE_DTYPES.contains(&from) || !LITE_DTYPES.contains(&to) => return blocked(lacks),
        _ => return UNTOUCHED,
    };
    let halfway = site.cast(&x, through)?;
    let whole = site.cast(&halfway, to)?;
    site.finish(&whole, &out);
    repaired(lacks)
}

/// Whether a cast makes an output, or undoes a widening, which drops no digit.
fn is_harmless(site: &Site, op: &Op, out: &Name) -> bool {
    let usage = site.usage(out);
    is_settled(op) || usage.is_fetched && usage.reads == 1
}

fn lite_interface(site: &mut Site, op: &Op) -> Step {
    let is_output = op.kind() == "fetch";
    let name = if is_output { input(op, "X")? } else { output(op, "Out")? };
    match site.dtype(&name).ok() {
        Some(DType::BOOL) if is_output && site.dims(&name).iter().any(|size| *size != 1) => {
            blocked("the Python package of Paddle Lite misreads a bool output; its C++ interface is unverified")
        }
        Some(dtype) if !LITE_DTYPES.contains(&dtype) && dtype != DType::UINT8 => {
            blocked(format!("Paddle Lite has no inputs or outputs of {dtype}"))
        }
        _ => UNTOUCHED,
    }
}
