//! Quantisation ops, which some releases lack, read otherwise or get wrong.

use foldhash::HashSet;

use crate::{
    engine::{
        Done, Obstacle, On, Pattern, Remedy::Formula, Site, Step, Term, UNTOUCHED, input, is_set, repaired, result,
    },
    program::{DType, Name, Op, Program, Var},
    recipes::quantisation::{Grid, dequantised, largest_magnitude, quantised},
    report::Rule,
    target::{Behaviour, Release, Target, Tool},
};

pub static RULE: Rule = Rule {
    id: "quantisation",
    summary: "The target lacks a quantisation op or one of its options, or computes it wrongly",
    explanation: "`quantize_linear` and `round_type` came in Paddle 2.3, and `only_observer` in 2.5. From 3.0 the range \
        is in `qmax` and no longer follows from `bit_length`. Under the new IR, which runs every JSON program, the CPU \
        kernel of `dequantize_linear` quantises again. progmig writes out what Paddle 2.6 computes, and leaves the \
        weights as they are.",
    advice: "quantise the model to whole numbers, and export it in evaluation mode",
    allowable: false,
};

const LINEAR: &[&str] = &["quantize_linear", "dequantize_linear"];
const FAKE: &[&str] = &[
    "fake_channel_wise_quantize_abs_max",
    "fake_channel_wise_quantize_dequantize_abs_max",
    "fake_quantize_abs_max",
    "fake_quantize_dequantize_abs_max",
    "fake_quantize_dequantize_moving_average_abs_max",
    "fake_quantize_moving_average_abs_max",
    "fake_quantize_range_abs_max",
];
/// The ops with results that they write only in training.
const STATEFUL: &[&str] = &[
    "dequantize_linear",
    "fake_quantize_dequantize_moving_average_abs_max",
    "fake_quantize_moving_average_abs_max",
    "fake_quantize_range_abs_max",
    "moving_average_abs_max_scale",
    "quantize_linear",
];
const BEFORE_2_3: On = On::Where(|route, _| route.target.release() < Release::V2_3);
const FROM_3_0: On = On::Where(|route, _| route.target.release() >= Release::V3_0);
const COMPUTES_IN_FLOATS: On = On::Where(|route, _| route.target.tool().is_some());
const BEFORE_2_5: On = On::Where(|route, _| route.target.release() < Release::V2_5);

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(&RULE, On::Every, &["fake_channel_wise_quantize_abs_max"], "reads unwritten scales at inference")
        .when(|site, op| !op.output("OutScale").is_some_and(|scale| site.is_weight(scale)))
        .rewrite(|site, op| quantize(site, &op.clone().with_attr("is_test", false)))
        .proof("quantised/fake_262"),
    Pattern::fault(&RULE, FROM_3_0, FAKE, "needs its `round_type` under the new IR")
        .when(|_, op| op.attr("round_type").is_none())
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("round_type", 1)))
        .proof("quantised/qat_net_242"),
    Pattern::check(&RULE, FROM_3_0, STATEFUL, fold).proof("quantised/float_weights_331_json"),
    Pattern::fault(&RULE, BEFORE_2_5, LINEAR, "cannot pass its input on, as `only_observer` asks")
        .when(|_, op| is_set(op, "only_observer"))
        .formula(|_, op| input(op, "X"))
        .proof("quantised/observer_262"),
    Pattern::fault(&RULE, FROM_3_0, &["dequantize_linear"], "quantises again under the new IR")
        .when(|_, op| !is_set(op, "only_observer"))
        .formula(dequantize_linear)
        .proof("quantised/linear_net_262"),
    Pattern::fault(&RULE, BEFORE_2_3, &["dequantize_linear"], "does not exist")
        .formula(dequantize_linear)
        .proof("quantised/linear_net_262"),
    Pattern::fault(&RULE, BEFORE_2_3, &["quantize_linear"], "does not exist")
        .rewrite(quantize)
        .proof("quantised/forms_262"),
    Pattern::fault(&RULE, BEFORE_2_3, FAKE, "cannot take ties to the even number")
        .when(|_, op| op.int("round_type") == Some(0))
        .rewrite(quantize)
        .proof("quantised/fake_even_262"),
    Pattern::check(&RULE, COMPUTES_IN_FLOATS, LINEAR, for_tool).proof("quantised/float_weights_262"),
    Pattern::fault(&RULE, COMPUTES_IN_FLOATS, FAKE, "does not exist").rewrite(quantize).proof("quantised/qat_net_242"),
    Pattern::change(
        &RULE,
        Behaviour::since(Release::V3_0),
        LINEAR,
        "is told its range",
        [Formula(range_as_bits), Formula(range_as_bounds)],
    )
    .when(|_, op| !is_set(op, "only_observer") && limit_by_bits(op) != Some(stated_limit(op)))
    .proof("quantised/forms_262"),
];

/// Paddle's tools store int8 weights and declare floats. `dequantize_linear` goes by what is stored, whereas what
/// stands in for it needs to be told.
pub(crate) fn declare_as_stored(program: &mut Program, int8_weights: &[String], target: Target) {
    let is_written_out = matches!(target.tool(), Some(Tool::Lite | Tool::Paddle2Onnx));
    if (Release::V2_3..Release::V3_0).contains(&target.release()) && !is_written_out {
        return;
    }
    for name in int8_weights {
        if let Some(var) = program.var(0, name).filter(|var| var.dtype() != Some(DType::INT8)).cloned() {
            let dims = var.dims();
            program.blocks[0].declare(var.with_tensor(DType::INT8, &dims));
        }
    }
}

/// The variables that no input of the model reaches.
struct Constants(HashSet<Name>);

impl Constants {
    fn of(site: &mut Site) -> Self {
        let weights = site.program.blocks[0].vars().iter().map(Var::name).filter(|name| site.is_weight(name));
        let mut known = HashSet::from_iter(weights.cloned());
        for op in site.program.ops().filter(|op| op.kind() != "feed") {
            if op.reads().all(|name| known.contains(name)) {
                known.extend(op.writes().map(Name::from));
            }
        }
        Self(known)
    }
}

/// A predictor runs an op on weights beforehand, and fails when that leaves a result unwritten.
fn fold(site: &mut Site, op: &Op) -> Step {
    let has_state = op.output("OutState").or(op.output("OutScales")).is_some_and(|state| !site.is_weight(state));
    let x = input(op, "X")?;
    if !has_state || !is_set(op, "is_test") || !site.once(Constants::of).0.contains(&x) {
        return UNTOUCHED;
    }
    match op.kind() {
        kind if is_set(op, "only_observer") || kind == "moving_average_abs_max_scale" => site.conclude(op, &x)?,
        "dequantize_linear" => return UNTOUCHED,
        _ => quantize(site, op)?,
    }
    repaired(format!("the predictor of {} fails to fold a `{}` of weights", site.target.name(), op.kind()))
}

/// Whether every quantiser has the one form that OpenVINO reads: 8 bits of an activation, with one scale.
struct HasPlainQuantisers(bool);

impl HasPlainQuantisers {
    fn of(site: &mut Site) -> Self {
        let is_plain = |op: &Op| {
            let options = (channel_axis(op), limit_by_bits(op), stated_limit(op), op.int("round_type").unwrap_or(0));
            options == (None, Some(127), 127, 0) && !op.input("X").is_some_and(|x| site.is_weight(x))
        };
        Self(site.program.ops().filter(|op| op.kind() == "quantize_linear").all(is_plain))
    }
}

/// A tool converts the two ops as a pair, so either all are written out or none.
fn for_tool(site: &mut Site, op: &Op) -> Step {
    if site.target.tool() == Some(Tool::OpenVino) && site.once(HasPlainQuantisers::of).0 {
        return UNTOUCHED;
    }
    if op.kind() == "quantize_linear" {
        quantize(site, op)?;
    } else {
        let term = dequantize_linear(site, op)?;
        site.conclude(op, &term)?;
    }
    repaired(format!("{} fails on this model's `{}`, or gives other numbers", site.target.name(), op.kind()))
}

fn stated_limit(op: &Op) -> i32 {
    op.int("qmax").and_then(|limit| limit.try_into().ok()).unwrap_or(127)
}

fn limit_by_bits(op: &Op) -> Option<i32> {
    op.int("bit_length").or(Some(8)).filter(|bits| (2..32).contains(bits)).map(|bits| (1 << (bits - 1)) - 1)
}

/// The largest quantised number, as the producer reads it.
fn limit(site: &Site, op: &Op) -> Result<i32, Obstacle> {
    let (stated, by_bits) = (stated_limit(op), limit_by_bits(op));
    let is_stated = LINEAR.contains(&op.kind())
        && (by_bits == Some(stated)
            || site.is_from(Release::V3_0, "where the range of a quantised number is given")?);
    if is_stated { Ok(stated) } else { by_bits.ok_or_else(|| "its `bit_length` is out of range".into()) }
}

/// Bounds such as 448 stand for 8-bit floats.
fn bits_of(limit: i32) -> Result<i32, String> {
    let count = u32::try_from(limit).ok().map(|limit| limit + 1).filter(|count| count.is_power_of_two());
    count.map(|count| count.ilog2() as i32 + 1).ok_or_else(|| format!("no number of bits gives a `qmax` of {limit}"))
}

fn range_as_bits(site: &mut Site, op: &Op) -> Term {
    if op.kind() == "dequantize_linear" {
        return dequantize_linear(site, op);
    }
    site.again(op.clone().without_attrs(&["qmin", "qmax"]).with_attr("bit_length", bits_of(stated_limit(op))?))
}

fn range_as_bounds(site: &mut Site, op: &Op) -> Term {
    let limit = limit(site, op)?;
    site.again(op.clone().with_attr("qmin", -limit - 1).with_attr("qmax", limit))
}

/// The axis that has a scale for each of its positions.
fn channel_axis(op: &Op) -> Option<usize> {
    let has_axis = LINEAR.contains(&op.kind()) || op.kind().contains("channel_wise");
    usize::try_from(op.int("quant_axis").unwrap_or(0)).ok().filter(|_| has_axis)
}

/// No kernel reads `ZeroPoint`.
fn dequantize_linear(site: &mut Site, op: &Op) -> Term {
    let (x, scale) = (input(op, "X")?, input(op, "Scale")?);
    let grid = Grid::new(site, &x, &scale, channel_axis(op), limit(site, op)?)?;
    dequantised(site, &x, &grid)
}

fn quantize(site: &mut Site, op: &Op) -> Done {
    let (x, axis, is_linear) = (input(op, "X")?, channel_axis(op), op.kind() == "quantize_linear");
    if site.dtype(&x)? != DType::FLOAT32 {
        return Err("its stand-in takes only float32".into());
    }
    let is_frozen = op.flag("is_test").unwrap_or(is_linear);
    let stored = match op.kind() {
        "fake_channel_wise_quantize_abs_max" => op.output("OutScale"),
        _ => op.input(if is_linear { "Scale" } else { "InScale" }),
    };
    let scale = match stored {
        Some(scale) if is_frozen => scale,
        Some(_) if axis.is_none() => return Err("it updates its scale on each run, as in training".into()),
        _ => largest_magnitude(site, &x, axis)?,
    };
    if let Some(out) = op.output("OutScale").filter(|out| *out != scale && site.usage(out).is_read) {
        site.emit(Op::new("assign").with_input("X", &scale).with_output("Out", &out));
    }
    let limit = limit(site, op)?;
    bits_of(limit)?;
    let grid = Grid::new(site, &x, &scale, axis, limit)?;
    let mut term = quantised(site, &x, &grid, op.int("round_type").map_or(is_linear, |it| it == 0))?;
    if op.kind().contains("dequantize") {
        term = dequantised(site, &term, &grid)?;
    }
    site.finish(&term, &result(op)?);
    Ok(())
}
