//! The faults of the oneDNN kernels and fusions, which a predictor with no settings uses from Paddle 2.6.

use crate::{
    engine::{On, Pattern, Route, Site, Term, data, data_slot, has_any, is_set, list, result, says},
    program::{DType, Name, Op},
    report::Rule,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "onednn-fault",
    summary: "A predictor with no settings fails on this use of an op, or computes it wrongly",
    explanation: "From Paddle 2.6, `create_predictor` turns oneDNN on by default, and some of its kernels and passes \
        differ from the plain ones, even for a model of the same release. progmig runs such an op in float64, for \
        which oneDNN has no kernel, or puts a copy between two ops that it would fuse or let share memory.",
    advice: "pass `--no-onednn` if the deployment calls `disable_mkldnn()`",
    allowable: true,
};

pub fn is_on(route: Route, _: &str) -> bool {
    route.has_onednn && route.target.tool().is_none() && route.target.release() >= Release::V2_6
}

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(is_on), ops, symptom)
}

/// For both formats.
pub const ROWS: &[Pattern] = &[
    fault(&["nearest_interp_v2"], "picks other pixels under oneDNN")
        .when(|site, op| is_single(site, op) && !enlarges_evenly(site, op))
        .formula(widen)
        .proof("predictors/nearest_uneven_262"),
    fault(&["pad"], "crashes under oneDNN").when(is_single).formula(widen).proof("predictors/pad_262"),
    fault(&["pool2d"], "adapts wrongly to a second size under oneDNN")
        .when(|site, op| is_single(site, op) && adapts_to_any_size(site, op))
        .formula(widen)
        .proof("predictors/adaptive_262"),
    fault(&["round"], "takes ties to even under oneDNN")
        .when(|site, op| is_single(site, op) && !site.target.has(Behaviour::TIES_TO_EVEN))
        .formula(widen)
        .proof("predictors/round_262"),
    fault(&["slice"], "gives no 0-D result under oneDNN")
        .when(|site, op| is_single(site, op) && op.output("Out").is_some_and(|out| site.fact(out).rank() == Some(0)))
        .formula(widen)
        .proof("predictors/slice_to_0d_262"),
    fault(&["softplus"], "ignores `threshold` under oneDNN")
        .when(|site, op| is_single(site, op) && site.number(op, "threshold") < 15.0)
        .formula(widen)
        .proof("predictors/softplus_262"),
];

/// Paddle 3 takes a JSON program through other passes than a ProgramDesc.
pub const JSON_ROWS: &[Pattern] = &[
    fault(&["bilinear_interp_v2", "nearest_interp_v2"], "cannot read its own factors under oneDNN")
        .when(|site, op| is_single(site, op) && site.release() >= Release::V3_3)
        .formula(widen)
        .proof("predictors/nearest_doubled_331_json"),
    fault(&["bilinear_interp_v2"], "samples elsewhere under oneDNN")
        .when(|site, op| {
            is_single(site, op)
                && (is_set(op, "align_corners") || op.int("align_mode") != Some(0) || has_uneven_factor(op))
        })
        .formula(widen)
        .proof("predictors/corners_331_json"),
    fault(&["layer_norm"], "takes only one axis under oneDNN")
        .when(|site, op| {
            is_single(site, op) && site.number(op, "begin_norm_axis") as usize + 1 < site.dims_in(op, "X").len()
        })
        .formula(widen)
        .proof("predictors/layer_norm_331_json"),
    fault(&["leaky_relu"], "crashes when oneDNN fuses it with a convolution")
        .when(follows_a_convolution)
        .rewrite(|site, op| {
            let apart = site.unary("assign", &data(op)?)?;
            site.replace_with(op.clone().with_input("X", &apart))
        })
        .proof("predictors/conv_leaky_331_json"),
];

fn is_single(site: &Site, op: &Op) -> bool {
    site.dtype_in(op, data_slot(op)) == Some(DType::FLOAT32)
}

/// Runs the op in float64, which leaves it to the plain kernel.
fn widen(site: &mut Site, op: &Op) -> Term {
    let mut wide = op.clone();
    let weights: &[_] = if op.kind() == "layer_norm" { &["Scale", "Bias"] } else { &[] };
    for (slot, name) in [data_slot(op)].iter().chain(weights).filter_map(|slot| Some((slot, op.input(slot)?))) {
        wide = wide.with_input(slot, &site.cast(&name, DType::FLOAT64)?);
    }
    let wide = site.produce(wide, DType::FLOAT64, &site.dims(&result(op)?));
    site.cast(&wide, DType::FLOAT32)
}

fn factors(op: &Op) -> Vec<f64> {
    op.reals("scale").filter(|_| !has_any(op, &["OutSize", "SizeTensor", "Scale"])).collect()
}

/// oneDNN samples by the ratio of the two sizes, which is the factor only when that leaves no fraction.
fn has_uneven_factor(op: &Op) -> bool {
    has_any(op, &["Scale"]) || factors(op).iter().any(|factor| factor.fract() != 0.0)
}

/// The sizes of the two image axes of a tensor.
fn sides(site: &Site, op: &Op, name: Option<Name>) -> Vec<i64> {
    let is_last = ["data_layout", "data_format"].iter().any(|attr| says(op, attr, "NHWC"));
    name.map(|name| site.dims(&name))
        .unwrap_or_default()
        .into_iter()
        .skip(if is_last { 1 } else { 2 })
        .take(2)
        .collect()
}

fn enlarges_evenly(site: &Site, op: &Op) -> bool {
    let mut sizes = sides(site, op, op.input("X")).into_iter().zip(sides(site, op, op.output("Out")));
    let is_whole = match factors(op).is_empty() {
        true => sizes.all(|(before, after)| before == 1 || before > 0 && after > 0 && after % before == 0),
        false => !has_uneven_factor(op),
    };
    is_whole && !is_set(op, "align_corners")
}

/// The kernel is chosen at the first run, and oneDNN's takes only sizes that divide evenly.
fn adapts_to_any_size(site: &Site, op: &Op) -> bool {
    let mut bins = sides(site, op, op.input("X")).into_iter().zip(list(op, "ksize"));
    is_set(op, "adaptive") && !is_set(op, "global_pooling") && bins.any(|(size, count)| count > 1 && size < 0)
}

/// Other passes first fold what lies between the two into the convolution.
fn follows_a_convolution(site: &Site, op: &Op) -> bool {
    const LONGEST_CHAIN: usize = 4;
    let mut writers = std::iter::successors(Some(op), |op| site.writer(&op.input("X")?)).skip(1).take(LONGEST_CHAIN);
    let first = writers.find(|op| !matches!(op.kind(), "batch_norm" | "concat" | "elementwise_add" | "scale"));
    first.is_some_and(|op| matches!(op.kind(), "conv2d" | "depthwise_conv2d"))
}
