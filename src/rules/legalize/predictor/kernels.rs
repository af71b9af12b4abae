//! Uses of an op that its oneDNN kernel fails on or gets wrong.

use foldhash::{HashMap, HashSet};

use super::{
    detours::{apart, widen},
    onednn, onednn_desc, onednn_json,
};
use crate::{
    engine::{Done, Pattern, Site, data, has_any, input, is_copy, is_scaled, is_set, list, result, says},
    program::{DType, Name, Op, Scalar},
    recipes::{
        axes::axes_from_the_front,
        images::{channels_first, lacks_affine, layout_attr, with_neutral_affine},
        operands::variable_attrs,
        resampling::repeats_evenly,
        slices::split_into_slices,
    },
    rules::legalize::context::{
        bounds::{elements, keeps_a_size_among_new_axes, may_start_too_early},
        neighbours::{CONVOLUTIONS, in_order, is_single},
        origins::{Origins, has_smaller_dividend},
    },
    target::{Behaviour, Release},
};

/// Those that take any rank.
#[rustfmt::skip]
const ANY_RANK: &[&str] = &[
    "abs", "clip", "concat", "elementwise_add", "elementwise_div", "elementwise_mul", "elementwise_sub", "exp",
    "expand_v2", "flatten_contiguous_range", "gelu", "leaky_relu", "reduce_max", "reduce_mean", "reduce_min",
    "reduce_sum", "relu", "reshape2", "scale", "sigmoid", "slice", "softmax", "sqrt", "squeeze2", "stack", "tanh",
    "transpose2",
];

/// Those whose kernel is cached by the names of their input and their weight.
const CACHED: &[&str] = &["conv2d", "conv2d_transpose", "conv3d", "depthwise_conv2d", "matmul", "matmul_v2", "mul"];

pub(super) const ROWS: &[Pattern] = &[
    onednn(&[], "has the channels last, for which oneDNN turns the axes of every op")
        .when(|_, op| layout_attr(op).is_some())
        .rewrite(channels_first)
        .by_form()
        .proof("predictors/channels_last_331_json"),
    onednn(&["batch_norm", "layer_norm"], "needs both a scale and a bias under oneDNN")
        .when(|site, op| {
            lacks_affine(op) && (op.kind() == "batch_norm" || has_any(op, &["Scale", "Bias"])) && is_single(site, op)
        })
        .rewrite(with_neutral_affine)
        .proof("predictors/norm_without_bias_262"),
    onednn(&["transpose2"], "takes no negative axis under oneDNN")
        .when(|_, op| list(op, "axis").iter().any(|axis| *axis < 0))
        .rewrite(axes_from_the_front)
        .by_form()
        .proof("predictors/transpose_negative_262"),
    onednn(&["split"], "misreads a -1 before its last section under oneDNN")
        .when(|site, op| {
            let sections = elements(site, op, ["SectionsTensorList"; 2], "sections");
            sections.iter().rev().skip(1).any(|size| size.number().is_some_and(|it| it.to_f64() < 0.0))
                && is_single(site, op)
        })
        .rewrite(split_into_slices)
        .proof("predictors/split_262"),
    onednn(&["reduce_sum"], "ignores its dtype under oneDNN")
        .when(|site, op| {
            is_single(site, op) && result(op).is_ok_and(|out| site.dtype(&out).ok() != Some(DType::FLOAT32))
        })
        .rewrite(|site, op| {
            let terms = site.cast(&data(op)?, site.dtype(&result(op)?)?)?;
            site.replace_with(op.clone().with_input("X", &terms))
        })
        .proof("predictors/sum_as_integer_262"),
    onednn_desc(&["fill_constant"], "gives a 0-D tensor that oneDNN cannot broadcast")
        .when(|site, op| op.dtype("dtype") == Some(DType::FLOAT32) && fills_a_scalar(site, op))
        .rewrite(without_filling)
        .proof("predictors/scalar_constant_262"),
    onednn_desc(&["elementwise_div"], "swaps its operands under oneDNN when the first is the smaller")
        .when(is_single)
        .rewrite(|site, op| if has_smaller_dividend(site, op) { widen(site, op) } else { Ok(()) })
        .proof("predictors/smaller_dividend_262"),
    onednn(CONVOLUTIONS, "keeps the filter of its first run under oneDNN")
        .when(|site, op| op.input("Filter").is_some_and(|filter| !site.is_weight(filter)) && is_single(site, op))
        .rewrite(
            |site, op| {
                if site.once(Origins::of).varies(site, &input(op, "Filter")?) { widen(site, op) } else { Ok(()) }
            },
        )
        .proof("predictors/computed_filter_262"),
    onednn_desc(CACHED, "gets the cached kernel of another op with its input and weight under oneDNN")
        .when(|site, op| weight(op).is_some_and(|weight| site.usage(weight).reads > 1) && is_single(site, op))
        .rewrite(|site, op| {
            let (x, is_twin) = (data(op)?, site.once(Twins::of).0.contains(&result(op)?));
            apart(site, op, |site, name| is_twin && *name == x && site.program.var(site.block, name).is_some())
        })
        .proof("predictors/one_filter_twice_262"),
    onednn(&["matmul_v2"], "gives stray memory under oneDNN when it transposes an operand with one column")
        .when(|site, op| {
            let may_be_column = matches!(site.dims_in(op, "Y")[..], [.., _, 1 | -1]);
            site.release() >= Release::V3_0 && is_set(op, "trans_y") && may_be_column && is_single(site, op)
        })
        .rewrite(|site, op| {
            let y = input(op, "Y")?;
            let mut order = Vec::from_iter(0..site.rank(&y));
            order.swap(site.rank(&y) - 1, site.rank(&y) - 2);
            let rows = site.permuted(&y, &order)?;
            site.replace_with(op.clone().with_input("Y", &rows).with_attr("trans_y", false))
        })
        .proof("predictors/outer_product_262"),
    onednn(&["matmul_v2"], "fails to transpose a vector under oneDNN")
        .when(|site, op| turned_vectors(site, op).next().is_some() && is_single(site, op))
        .rewrite(|site, op| {
            let plain = turned_vectors(site, op).fold(op.clone(), |op, flag| op.with_attr(flag, false));
            site.replace_with(plain)
        })
        .proof("predictors/vectors_turned_242"),
    onednn(&["nearest_interp_v2"], "picks other pixels under oneDNN")
        .when(|site, op| is_single(site, op) && !enlarges_evenly(site, op))
        .rewrite(widen)
        .proof("predictors/nearest_uneven_262"),
    onednn(&["pad"], "crashes under oneDNN").when(is_single).rewrite(widen).proof("predictors/pad_262"),
    onednn(&["pad3d"], "takes no negative padding under oneDNN")
        .when(|site, op| list(op, "paddings").iter().any(|padding| *padding < 0) && is_single(site, op))
        .rewrite(widen)
        .proof("predictors/pad_negative_331_json"),
    onednn(&["pool2d"], "adapts wrongly to a second size under oneDNN")
        .when(|site, op| is_single(site, op) && adapts_to_any_size(site, op))
        .rewrite(widen)
        .proof("predictors/adaptive_262"),
    onednn(&["pool2d"], "counts what lies past the padding under oneDNN")
        .when(|site, op| is_inclusive_average(op) && is_single(site, op) && may_overhang(site, op))
        .rewrite(widen)
        .proof("predictors/inclusive_average_262"),
    onednn(&["pool2d"], "takes no window that lies wholly in the padding under oneDNN")
        .when(|site, op| is_set(op, "ceil_mode") && is_single(site, op) && may_pad_a_whole_window(site, op))
        .rewrite(widen)
        .proof("predictors/avg_pool2d_ceil_padded_262"),
    onednn(&["pool2d"], "miscounts the windows when `ceil_mode` meets uneven padding under oneDNN")
        .when(|site, op| is_set(op, "ceil_mode") && is_padded_unevenly(op) && is_single(site, op))
        .rewrite(widen)
        .proof("predictors/pool_sided_and_ceil_262"),
    onednn(&["layer_norm"], "gives no mean and no variance under oneDNN")
        .when(|site, op| is_single(site, op) && ["Mean", "Variance"].iter().any(|slot| site.is_used(op, slot)))
        .proof("refused/layer_norm_statistics_262"),
    onednn(&["conv2d_transpose"], "takes no size from a tensor under oneDNN")
        .when(|site, op| site.release() >= Release::V3_0 && variable_attrs(op).next().is_some() && is_single(site, op))
        .rewrite(widen)
        .proof("predictors/transpose_to_size_331_json"),
    onednn_desc(&["cast"], "rounds to bfloat16 under oneDNN, where the plain kernel cuts off")
        .when(|site, op| {
            site.release() < Release::V3_0 && op.dtype("out_dtype") == Some(DType::BFLOAT16) && is_single(site, op)
        })
        .formula(|site, op| {
            let wide = site.cast(&data(op)?, DType::FLOAT64)?;
            site.cast(&wide, DType::BFLOAT16)
        })
        .proof("predictors/cast_through_bfloat16_262"),
    onednn(&["round"], "takes ties to even under oneDNN")
        .when(|site, op| is_single(site, op) && !site.target.has(Behaviour::TIES_TO_EVEN))
        .rewrite(widen)
        .proof("predictors/round_262"),
    onednn(&["mish", "softplus"], "ignores `threshold` under oneDNN")
        .when(|site, op| is_single(site, op) && site.number(op, "threshold") < 15.0)
        .rewrite(widen)
        .proof("predictors/softplus_262"),
    onednn(&["log_softmax"], "goes below -64 under oneDNN")
        .when(is_single)
        .rewrite(widen)
        .proof("predictors/log_softmax_262"),
    onednn(&["matmul", "matmul_v2", "slice"], "gives no 0-D result under oneDNN")
        .when(|site, op| is_single(site, op) && may_give_a_scalar(site, op))
        .rewrite(widen)
        .proof("predictors/slice_to_0d_262"),
    onednn(&["flatten_contiguous_range", "squeeze2", "sum"], "takes no 0-D tensor under oneDNN")
        .when(|site, op| is_single(site, op) && op.input("X").is_some_and(|x| may_be_a_scalar(site, &x)))
        .rewrite(widen)
        .proof("predictors/sum_of_scalars_262"),
    onednn(&["slice"], "may start before its axis, which oneDNN does not take")
        .when(is_single)
        .rewrite(|site, op| if may_start_too_early(site, op) { widen(site, op) } else { Ok(()) })
        .proof("predictors/last_rows_262"),
    onednn(&["expand_v2"], "misplaces a -1 among added axes under oneDNN")
        .when(|site, op| is_single(site, op) && keeps_a_size_among_new_axes(site, op))
        .rewrite(widen)
        .proof("predictors/expand_262"),
    onednn(ANY_RANK, "takes at most six axes under oneDNN")
        .when(|site, op| is_single(site, op) && [data(op), result(op)].iter().flatten().any(|it| site.rank(it) > 6))
        .rewrite(|site, op| match op.kind() == "scale" && is_scaled(&result(op)?) && site.release() < Release::V3_0 {
            true => Err("`jit.load` drops an output that another op ends".into()),
            false => widen(site, op),
        })
        .proof("predictors/seven_axes_262"),
    onednn(&["layer_norm"], "takes at most five axes, and in JSON normalizes only the last, under oneDNN")
        .when(|site, op| {
            let rank = site.dims_in(op, "X").len();
            is_single(site, op) && (rank > 5 || site.is_json && site.number(op, "begin_norm_axis") as usize + 1 < rank)
        })
        .rewrite(widen)
        .proof("predictors/layer_norm_331_json"),
    onednn(&["elementwise_add", "elementwise_mul", "elementwise_sub", "scale"], "saturates bytes under oneDNN")
        .when(|site, op| matches!(site.dtype_in(op, "X"), Some(DType::INT8 | DType::UINT8)) && !is_copy(op))
        .rewrite(widen)
        .proof("predictors/bytes_331_json"),
    onednn_json(&["bilinear_interp_v2", "nearest_interp_v2"], "cannot read its own factors under oneDNN")
        .when(|site, op| is_single(site, op) && site.release() >= Release::V3_3)
        .rewrite(widen)
        .proof("predictors/nearest_doubled_331_json"),
    onednn_json(&["bilinear_interp_v2"], "samples elsewhere under oneDNN")
        .when(|site, op| {
            is_single(site, op)
                && (is_set(op, "align_corners") || op.int("align_mode") != Some(0) || has_uneven_factor(op))
        })
        .rewrite(widen)
        .proof("predictors/corners_331_json"),
];

fn turned_vectors(site: &Site, op: &Op) -> impl Iterator<Item = &'static str> {
    let is_turned = |(slot, flag): &(&str, &str)| is_set(op, flag) && site.dims_in(op, slot).len() == 1;
    [("X", "trans_x"), ("Y", "trans_y")].into_iter().filter(is_turned).map(|(_, flag)| flag)
}

fn weight(op: &Op) -> Option<Name> {
    op.input("Filter").or_else(|| op.input("Y"))
}

/// The results of the ops that have the input and the weight of an earlier one.
struct Twins(HashSet<Name>);

impl Twins {
    fn of(site: &mut Site) -> Self {
        let (mut seen, ops) = (HashSet::default(), site.program.ops().filter(|op| CACHED.contains(&op.kind())));
        let is_twin = |op: &&Op| {
            weight(op).is_some_and(|it| {
                (op.input("Filter").is_some() || site.is_weight(&it)) && !seen.insert((data(op).ok(), it))
            })
        };
        Self(ops.filter(is_twin).filter_map(|op| result(op).ok()).collect())
    }
}

fn is_scalar(site: &Site, name: Option<Name>) -> bool {
    name.is_some_and(|name| site.fact(name).rank() == Some(0))
}

/// A loop may give the variable axes later, and a loop without rounds leaves it as it is.
fn fills_a_scalar(site: &Site, op: &Op) -> bool {
    let is_kept = |out: Name| site.usage(&out).writes > 1 && !site.usage(&out).leaves_a_branch;
    let has_no_axes =
        op.reads().next().is_none() && list(op, "shape").is_empty() && site.producer.newest >= Release::V2_5;
    is_scalar(site, op.output("Out")) || has_no_axes && op.output("Out").is_some_and(is_kept)
}

/// The rank of what a `squeeze`, a branch or a loop gives may be known only at run time.
fn may_be_a_scalar(site: &Site, name: &Name) -> bool {
    site.rank(name) <= usize::from(site.fact(name).rank().is_none())
}

fn may_give_a_scalar(site: &Site, op: &Op) -> bool {
    let may_be_one = op.output("Out").is_some_and(|out| may_be_a_scalar(site, &out));
    let is_dot = op.kind() != "slice" && ["X", "Y"].iter().all(|slot| site.dims_in(op, slot).len() == 1);
    is_scalar(site, op.output("Out")) || may_be_one && (is_dot || !list(op, "decrease_axis").is_empty())
}

/// The variables that only plain kernels read, and only to broadcast them against a tensor with axes.
struct Thresholds(HashSet<Name>);

impl Thresholds {
    fn of(site: &mut Site) -> Self {
        #[rustfmt::skip]
        const PLAIN: &[&str] = &[
            "elementwise_floordiv", "elementwise_max", "elementwise_min", "elementwise_mod", "elementwise_pow", "equal",
            "greater_equal", "greater_than", "less_equal", "less_than", "not_equal",
        ];
        let mut is_threshold = HashMap::<Name, bool>::default();
        in_order(site, &mut |site, op| {
            // On another release, a repair may put arithmetic in the place of any but these.
            let is_kept = site.is_home() || op.kind().starts_with("greater") || op.kind().starts_with("less");
            let is_plain =
                PLAIN.contains(&op.kind()) && is_kept && op.reads().any(|name| site.fact(name).rank() > Some(0));
            op.reads().for_each(|name| *is_threshold.entry(name.into()).or_insert(true) &= is_plain);
        });
        Self(is_threshold.into_iter().filter_map(|(name, is_one)| is_one.then_some(name)).collect())
    }
}

fn without_filling(site: &mut Site, op: &Op) -> Done {
    if site.once(Thresholds::of).0.contains(&result(op)?) {
        return Ok(());
    }
    let number = site.constant(&result(op)?).and_then(|all| all.first().copied());
    let scalar = match (number, op.input("ValueTensor")) {
        (_, Some(value)) => {
            let value = site.cast(&value, DType::FLOAT32)?;
            site.reshape(&value, &[])?
        }
        (Some(number), _) => site.table(DType::FLOAT32, &[], [number].into_iter()),
        _ => site.table(DType::FLOAT32, &[], [Scalar::Real(site.number(op, "value"))].into_iter()),
    };
    site.conclude(op, &scalar)
}

/// The padding of an axis of the image, before it and after it.
fn padding(op: &Op, axis: usize) -> [i64; 2] {
    let paddings = list(op, "paddings");
    [0, 1].map(|end| paddings.get(if paddings.len() == 4 { 2 * axis + end } else { axis }).copied().unwrap_or(0))
}

fn is_padded_unevenly(op: &Op) -> bool {
    (0..2).map(|axis| padding(op, axis)).any(|[before, after]| before != after)
}

fn is_inclusive_average(op: &Op) -> bool {
    let is_inclusive = says(op, "pooling_type", "avg") && op.flag("exclusive") == Some(false);
    is_inclusive && !is_set(op, "adaptive") && !is_set(op, "global_pooling")
}

fn may_overhang(site: &Site, op: &Op) -> bool {
    let mut windows = list(op, "ksize").into_iter().zip(sides(site, op, op.input("X"))).enumerate();
    let sticks_out = |(axis, (window, side)): (usize, (i64, i64))| {
        let [before, after] = padding(op, axis);
        after > before || side >= 0 && window > side.saturating_add(before).saturating_add(after)
    };
    is_set(op, "ceil_mode") || says(op, "padding_algorithm", "SAME") || windows.any(sticks_out)
}

fn may_pad_a_whole_window(site: &Site, op: &Op) -> bool {
    let windows = list(op, "ksize").into_iter().zip(list(op, "strides")).zip(sides(site, op, op.input("X")));
    windows.enumerate().any(|(axis, ((window, stride), side))| {
        let [before, after] = padding(op, axis);
        let short = window.saturating_sub(side).saturating_sub(before).saturating_sub(after);
        let overhang = if side < 0 { stride.saturating_sub(1) } else { short.rem_euclid(stride.max(1)) };
        after.saturating_add(overhang) >= window
    })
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
    let repeats = |before: i64, after: i64| after % before == 0 && repeats_evenly((after / before) as f32);
    let is_whole = match factors(op).is_empty() {
        true => sizes.all(|(before, after)| before == 1 || before > 0 && after > 0 && repeats(before, after)),
        false => !has_uneven_factor(op) && factors(op).iter().all(|factor| repeats_evenly(*factor as f32)),
    };
    is_whole && !is_set(op, "align_corners")
}

/// The kernel is chosen at the first run, and oneDNN's takes only sizes that divide evenly.
fn adapts_to_any_size(site: &Site, op: &Op) -> bool {
    let mut bins = sides(site, op, op.input("X")).into_iter().zip(list(op, "ksize"));
    is_set(op, "adaptive") && !is_set(op, "global_pooling") && bins.any(|(size, count)| count > 1 && size < 0)
}
