//! Values of an attribute that Paddle reads and a tool does not.

use super::fault::{OPENVINO, OPENVINO_AND_ONNX, dims, fault};
use crate::{
    engine::{Done, Pattern, Site, Term, axis_of, data, has_any, list, says},
    program::{DType, Op},
    recipes::{
        decompose,
        gates::{gated, has_gate_options},
        tensors::concat,
        widen::made_as_float32,
    },
};

const CONVOLUTIONS: &[&str] = &["conv2d", "conv2d_transpose", "depthwise_conv2d", "depthwise_conv2d_transpose"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, CONVOLUTIONS, "does not know `AnyLayout`")
        .when(|_, op| says(op, "data_format", "AnyLayout"))
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("data_format", "NCHW")))
        .by_form()
        .proof("devices/unstated_options"),
    fault(OPENVINO, &["arg_max", "arg_min", "fill_any_like"], "needs its dtype stated")
        .when(|_, op| op.int("dtype").is_none_or(|code| code < 0))
        .rewrite(|site, op| {
            let dtype = if op.kind() == "fill_any_like" { site.dtype(&data(op)?)? } else { DType::INT64 };
            site.replace_with(op.clone().with_attr("dtype", dtype))
        })
        .proof("devices/unstated_options"),
    fault(OPENVINO_AND_ONNX, &["eye"], "needs its columns stated")
        .when(|_, op| op.int("num_columns").is_none_or(|count| count < 0))
        .rewrite(|site, op| {
            let rows = op.int("num_rows").filter(|count| *count >= 0).ok_or("it has no count of rows")?;
            site.replace_with(op.clone().with_attr("num_columns", rows))
        })
        .proof("devices/unstated_options"),
    fault(OPENVINO, &["box_coder"], "needs variances")
        .when(|_, op| !has_any(op, &["PriorBoxVar"]) && op.reals("variance").next().is_none())
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("variance", vec![1f32; 4])))
        .proof("devices/unstated_options"),
    fault(OPENVINO, &["flatten_contiguous_range"], "takes no `stop_axis` of -1")
        .when(|site, op| op.int("stop_axis") == Some(-1) && !dims(site, op, "X").is_empty())
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("stop_axis", site.rank(&data(op)?) as i32 - 1)))
        .proof("devices/odd_options"),
    fault(OPENVINO_AND_ONNX, &["flip"], "takes no axis twice")
        .when(|site, op| {
            let rank = dims(site, op, "X").len();
            let axes = Vec::from_iter(list(op, "axis").into_iter().filter_map(|axis| axis_of(axis, rank).ok()));
            axes.iter().enumerate().any(|(at, axis)| axes[..at].contains(axis))
        })
        .rewrite(flip_each_once)
        .proof("devices/odd_options"),
    fault(OPENVINO_AND_ONNX, &["one_hot_v2"], "is sound only for a float32 result")
        .when(|_, op| op.dtype("dtype").is_some_and(|dtype| dtype != DType::FLOAT32))
        .formula(made_as_float32)
        .proof("devices/odd_options"),
    fault(
        OPENVINO_AND_ONNX,
        &["fill_constant_batch_size_like"],
        "fills only with a number that is written in plain digits",
    )
    .when(|_, op| {
        let is_plain = |it: char| it.is_ascii_digit() || matches!(it, '-' | '.');
        op.dtype("dtype") == Some(DType::BOOL) || op.text("str_value").is_some_and(|it| !it.chars().all(is_plain))
    })
    .rewrite(decompose)
    .proof("devices/odd_options"),
    fault(OPENVINO, &["hard_swish"], "takes its options only at their defaults")
        .when(|_, op| has_gate_options(op))
        .formula(gated)
        .by_form()
        .proof("devices/hard_swish_options"),
    fault(
        OPENVINO_AND_ONNX,
        &["partial_concat", "partial_sum"],
        "takes only two operands, a start from the front and a length",
    )
    .when(|site, op| {
        op.inputs("X").len() != 2 || ["length", "start_index"].iter().any(|attr| site.number(op, attr) < 0.0)
    })
    .formula(of_columns)
    .proof("devices/odd_options"),
];

/// Paddle flips an axis once, however often it is named.
fn flip_each_once(site: &mut Site, op: &Op) -> Done {
    let rank = site.rank(&data(op)?);
    let mut axes = list(op, "axis").into_iter().map(|it| axis_of(it, rank)).collect::<Result<Vec<_>, _>>()?;
    axes.sort_unstable();
    axes.dedup();
    site.replace_with(op.clone().with_attr("axis", Vec::from_iter(axes.into_iter().map(|axis| axis as i32))))
}

/// Joins or adds the same columns of each operand.
fn of_columns(site: &mut Site, op: &Op) -> Term {
    let (start, length) = (op.int("start_index").unwrap_or(0), op.int("length").unwrap_or(-1));
    let end = start.saturating_add(length);
    let end = if length < 0 || start < 0 && end >= 0 { i32::MAX.into() } else { end };
    let parts = op.inputs("X").iter().map(|x| site.slice(x, 1, start, end)).collect::<Result<Vec<_>, _>>()?;
    match &parts[..] {
        [first, rest @ ..] if op.kind() == "partial_sum" => {
            rest.iter().try_fold(first.clone(), |total, part| site.binary("elementwise_add", &total, part))
        }
        _ => concat(site, &parts, 1),
    }
}
