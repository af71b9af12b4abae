//! Ops that a oneDNN pass fuses with the one before them, without asking whether that keeps their meaning.

use foldhash::HashSet;

use super::{detours::apart, onednn, onednn_desc, onednn_json};
use crate::{
    engine::{Done, Pattern, Site, data, has_any, input, is_copy, is_set, list, result},
    program::{DType, Name, Op},
    rules::legalize::context::{
        neighbours::{
            ACTIVATIONS, CONVOLUTIONS, PRODUCTS, fusable, head, is_factor, is_single, listed, source, source_among,
        },
        origins::{Origins, has_smaller_dividend},
    },
    target::Release,
};

const ADD: &[&str] = &["elementwise_add"];
const ARITHMETIC: &[&str] = &["elementwise_add", "elementwise_div", "elementwise_mul", "elementwise_sub"];
/// What passes fold into a convolution before they look at what follows it.
const FOLDED: &[&str] = &["batch_norm", "elementwise_add", "scale"];

pub(super) const ROWS: &[Pattern] = &[
    onednn(&[], "is fused under oneDNN, which has no kernel for its dtype")
        .on_forms(|site, op| !partners(site, op).is_empty())
        .rewrite(|site, op| apart(site, op, |site, x| lacks_a_fused_kernel(site, op, x)))
        .proof("predictors/integer_sum_262"),
    onednn(ACTIVATIONS, "is lost, or replaces another, when oneDNN fuses it with a layer")
        .rewrite(|site, op| {
            apart(site, op, |site, x| {
                let is_second = |first: &Op| {
                    follows_a_linear_layer(site, first) || !site.is_json && follows_a_convolution(site, first)
                };
                fusable(site, x, ACTIVATIONS).is_some_and(is_second) || has_no_fused_kernel(site, op, x)
            })
        })
        .proof("predictors/two_activations_331_json"),
    onednn(&["dropout", "scale"], "is lost after a linear layer under oneDNN")
        .rewrite(|site, op| {
            apart(site, op, |site, x| is_factor(op) && (site.is_json || !is_copy(op)) && loses_a_factor(site, op, x))
        })
        .proof("predictors/scaled_linear_262"),
    onednn(ACTIVATIONS, "is moved into the convolutions before a `concat` under oneDNN")
        .rewrite(|site, op| apart(site, op, joins_convolutions))
        .proof("predictors/joined_convolutions_331_json"),
    onednn(&["clip"], "loses the bounds that it takes from tensors under oneDNN")
        .when(|_, op| has_any(op, &["Min", "Max"]))
        .rewrite(|site, op| apart(site, op, |site, x| source(site, x).is_some_and(takes_an_activation)))
        .proof("predictors/clip_by_tensors_262"),
    onednn(ADD, "is fused with a product or a convolution that has another shape under oneDNN")
        .rewrite(broadcast_sum)
        .proof("predictors/larger_addend_262"),
    onednn(ADD, "is fused with a product across a `reshape2` under oneDNN")
        .rewrite(residual_of_attention)
        .proof("predictors/attention_residual_331_json"),
    onednn(&["unsqueeze2"], "puts its axes elsewhere when oneDNN fuses it")
        .when(|site, op| {
            matches!(&list(op, "axes")[..], axes @ [first, _, ..] if *first < 0 || !axes.is_sorted_by(|a, b| a < b))
                || site.dims_in(op, "X").is_empty()
        })
        .rewrite(|site, op| apart(site, op, |site, x| fusable(site, x, &["elementwise_mul", "transpose2"]).is_some()))
        .proof("predictors/unsqueeze_twice_331_json"),
    onednn(&["matmul", "matmul_v2"], "misreads the memory that a convolution leaves under oneDNN")
        .rewrite(plain_operands)
        .proof("predictors/non_local_262"),
    onednn(&["cast"], "copies only a part of the memory that a convolution leaves under oneDNN")
        .when(|site, op| {
            let is_copy = op.dtype("out_dtype") == Some(DType::FLOAT32) && is_single(site, op);
            site.release() >= Release::V3_0 && is_copy && data(op).is_ok_and(|x| is_reordered(site, &x))
        })
        .rewrite(|site, op| site.conclude(op, &data(op)?))
        .proof("predictors/idle_cast_262"),
    onednn(&["matmul", "matmul_v2"], "is fused into an attention that needs AVX-512, whatever its axes")
        .rewrite(|site, op| apart(site, op, |site, x| ends_packed_attention(site, op, x)))
        .proof("predictors/packed_attention_262"),
    onednn_desc(&["matmul", "matmul_v2"], "loses its second operand when oneDNN fuses the first, which is the same")
        .when(|_, op| op.input("X") == op.input("Y"))
        .rewrite(|site, op| apart(site, op, |site, x| source_among(site, x, &["transpose2"]).is_some()))
        .proof("predictors/gram_262"),
    onednn_json(&[], "is fused under oneDNN with a division, which then swaps its operands")
        .when(|_, op| ACTIVATIONS.contains(&op.kind()) || op.kind() == "scale" && is_factor(op))
        .rewrite(|site, op| {
            let division = fusable(site, &data(op)?, &["elementwise_div"]).cloned();
            let is_swapped = division.is_some_and(|it| has_smaller_dividend(site, &it));
            apart(site, op, |_, _| is_swapped)
        })
        .proof("predictors/scaled_quotient_331_json"),
    onednn_json(&["leaky_relu"], "crashes when oneDNN fuses it with a convolution")
        .rewrite(|site, op| apart(site, op, |site, x| head(site, x, &[FOLDED], CONVOLUTIONS).is_some()))
        .proof("predictors/conv_leaky_331_json"),
    onednn_json(&["batch_norm"], "is folded wrongly into this convolution under oneDNN")
        .rewrite(|site, op| {
            let is_grouped = |it: &Op| it.kind().ends_with("transpose") && it.int("groups") > Some(1);
            let origins = site.once(Origins::of);
            let is_fixed = !is_set(op, "trainable_statistics")
                && ["Scale", "Bias"].iter().filter_map(|slot| op.input(slot)).all(|it| !origins.varies(site, &it));
            apart(site, op, |site, x| {
                let is_no_bias = |add: &Op| site.dims_in(add, "Y").len() == 3;
                head(site, x, &[ADD], CONVOLUTIONS)
                    .is_some_and(|it| is_grouped(it) || !is_fixed || source_among(site, x, ADD).is_some_and(is_no_bias))
            })
        })
        .proof("predictors/grouped_transposed_331_json"),
    onednn_json(&["reshape2"], "is taken for a channel shuffle under oneDNN")
        .rewrite(|site, op| apart(site, op, |site, x| is_no_shuffle(site, op, x)))
        .proof("predictors/no_shuffle_331_json"),
    onednn_json(&["reshape2"], "keeps the type of its operand when oneDNN fuses it, which a list does not take")
        .when(|_, op| op.reads().count() == 1 && !list(op, "shape").contains(&0))
        .rewrite(|site, op| {
            let is_listed = site.once(Listed::of).0.contains(&result(op)?);
            apart(site, op, |site, x| {
                is_listed && (fusable(site, x, &["transpose2"]).is_some() || is_linear_layer(site, x))
            })
        })
        .proof("predictors/reshaped_parts_331_json"),
    onednn(&["transpose2"], "is fused under oneDNN with a `squeeze` that may remove nothing")
        .rewrite(|site, op| {
            let is_idle = |squeeze: &Op| {
                let ranks = [squeeze.input("X"), squeeze.output("Out")].map(|name| site_rank(site, name));
                ranks[0].zip(ranks[1]).is_none_or(|(before, after)| after + list(squeeze, "axes").len() > before)
            };
            let x = data(op)?;
            let is_fused = fusable(site, &x, &["squeeze2"]).is_some_and(is_idle);
            apart(site, op, |_, _| is_fused)
        })
        .proof("predictors/idle_squeeze_331_json"),
];

/// The variables that an op takes as items of a list.
struct Listed(HashSet<Name>);

impl Listed {
    fn of(site: &mut Site) -> Self {
        Self(site.program.ops().flat_map(listed).map(Name::from).collect())
    }
}

fn site_rank(site: &Site, name: Option<Name>) -> Option<usize> {
    site.fact(name?).rank()
}

fn takes_an_activation(op: &Op) -> bool {
    [ARITHMETIC, CONVOLUTIONS, PRODUCTS, &["batch_norm", "concat", "softplus"]].iter().any(|it| it.contains(&op.kind()))
}

/// The ops into which oneDNN's passes fuse `op`.
fn partners(site: &Site, op: &Op) -> &'static [&'static [&'static str]] {
    match op.kind() {
        kind if ACTIVATIONS.contains(&kind) => {
            &[ARITHMETIC, CONVOLUTIONS, PRODUCTS, &["batch_norm", "linear_v2", "softplus"]]
        }
        "matmul" | "matmul_v2" => &[&["scale", "transpose2"]],
        _ if !site.is_json => &[],
        "scale" => &[ARITHMETIC, PRODUCTS, &["linear_v2"]],
        "elementwise_add" => &[CONVOLUTIONS, PRODUCTS],
        "reshape2" => &[&["transpose2"]],
        "transpose2" => &[PRODUCTS, &["squeeze2"]],
        "unsqueeze2" => &[&["elementwise_mul", "transpose2"]],
        _ => &[],
    }
}

fn lacks_a_fused_kernel(site: &Site, op: &Op, x: &Name) -> bool {
    let is_partner = || partners(site, op).iter().any(|kinds| fusable(site, x, kinds).is_some());
    let is_fused = op.kind() != "scale" || is_factor(op);
    is_fused && site.tensor_dtype(x.as_bytes()).is_some_and(|dtype| dtype != DType::FLOAT32) && is_partner()
}

fn is_linear_layer(site: &Site, x: &Name) -> bool {
    fusable(site, x, &["linear_v2"]).is_some()
        || fusable(site, x, ADD).and_then(|add| fusable(site, &add.input("X")?, PRODUCTS)).is_some()
}

fn follows_a_linear_layer(site: &Site, op: &Op) -> bool {
    data(op).is_ok_and(|x| is_linear_layer(site, &x) || head(site, &x, &[ADD, &["relu"]], PRODUCTS).is_some())
}

fn follows_a_convolution(site: &Site, op: &Op) -> bool {
    data(op).is_ok_and(|x| head(site, &x, &[FOLDED], CONVOLUTIONS).is_some())
}

/// The fused kernel takes neither five axes nor what a convolution leaves. A `relu` alone is part of the plain one.
fn has_no_fused_kernel(site: &Site, op: &Op, x: &Name) -> bool {
    let reads_an_image = || {
        let product = head(site, x, &[ADD], PRODUCTS).and_then(|product| product.input("X"));
        site.rank(x) == 4 && product.is_some_and(|operand| is_reordered(site, &operand))
    };
    !site.is_json && op.kind() != "relu" && is_linear_layer(site, x) && (site.rank(x) >= 5 || reads_an_image())
}

/// With four axes or more, the layer keeps its plain kernel, and is given the factor all the same.
fn loses_a_factor(site: &Site, op: &Op, x: &Name) -> bool {
    let is_removed = op.text("dropout_implementation").is_some_and(|it| it == "upscale_in_train");
    let is_after_relu = || fusable(site, x, &["relu"]).is_some_and(|relu| follows_a_linear_layer(site, relu));
    let is_in_a_layer = |first: &Op| {
        let activation = first.input("X").and_then(|it| fusable(site, &it, ACTIVATIONS));
        follows_a_linear_layer(site, activation.unwrap_or(first))
    };
    match site.is_json {
        _ if is_removed => false,
        true => fusable(site, x, &["scale"]).is_some_and(|it| is_factor(it) && is_in_a_layer(it)),
        false => {
            let is_plain = site.rank(x) >= 4 || site.tensor_dtype(x.as_bytes()) != Some(DType::FLOAT32);
            is_plain && (is_linear_layer(site, x) || is_after_relu())
        }
    }
}

/// The passes on JSON fail on a convolution that is fused already. Those on a ProgramDesc overwrite its activation, and
/// do not ask who else reads it.
fn joins_convolutions(site: &Site, x: &Name) -> bool {
    let Some(parts) = fusable(site, x, &["concat"]).map(|concat| concat.inputs("X")) else { return false };
    let is_spoilt = |part: &Name| site.usage(part).reads > 1 || source_among(site, part, ACTIVATIONS).is_some();
    parts.iter().all(|part| head(site, part, &[FOLDED, ACTIVATIONS], CONVOLUTIONS).is_some())
        && (site.is_json || parts.iter().any(is_spoilt))
}

/// The fused op gives the shape of the product or the convolution. The latter cannot broadcast its addend either.
fn broadcast_sum(site: &mut Site, op: &Op) -> Done {
    let (x, y, origins) = (input(op, "X")?, input(op, "Y")?, site.once(Origins::of));
    let lower = site.rank(&x).abs_diff(site.rank(&y)) as i64;
    if op.int("axis").is_some_and(|axis| (0..lower).contains(&axis)) {
        let is_no_bias = |site: &Site, term: &Name| site.rank(&y) != 1 && fusable(site, term, CONVOLUTIONS).is_some();
        return apart(site, op, |site, term| fusable(site, term, PRODUCTS).is_some() || is_no_bias(site, term));
    }
    apart(site, op, |site, term| {
        let other = if *term == x { &y } else { &x };
        let grows = |small: &Name, large: &Name| !origins.stretched(site, small, large).is_empty();
        let convolution =
            |name: &Name| head(site, name, &[FOLDED], CONVOLUTIONS).filter(|_| site.usage(name).reads <= 1);
        if let Some(product) = fusable(site, term, PRODUCTS).or_else(|| scaled_product(site, term)) {
            let ranks = ["X", "Y"].map(|slot| site.dims_in(product, slot).len());
            let is_weight = |slot| product.input(slot).is_some_and(|name| site.is_weight(name));
            // The right operand of an `fc` is reordered once, in the first run.
            let is_frozen = ranks[1] == 2 && product.input("Y").is_some_and(|name| origins.varies(site, &name));
            (site.is_json || ranks[1] != 2 || !is_weight("Y") || is_set(product, "trans_y"))
                && (site.rank(other) > site.rank(term) || grows(term, other) || ranks.contains(&1))
                || site.is_json && is_frozen
        } else if convolution(term).is_some() {
            let is_residual =
                site.declared_dims(term) == site.declared_dims(other) || !site.is_json && convolution(other).is_some();
            let is_taken_for_bias = site.is_json && site.rank(other) == 1 && !origins.varies(site, other);
            is_taken_for_bias || is_residual && (grows(term, other) || grows(other, term))
        } else {
            false
        }
    })
}

fn scaled_product<'a>(site: &'a Site, x: &Name) -> Option<&'a Op> {
    fusable(site, &fusable(site, x, &["scale"]).filter(|scale| is_factor(scale))?.input("X")?, PRODUCTS)
}

fn residual_of_attention(site: &mut Site, op: &Op) -> Done {
    let is_merged = |site: &Site, x: &Name| {
        let before = |op: &Op, kinds| fusable(site, &op.input("X")?, kinds);
        let is_reshaped =
            |product: &Op| product.reads().all(|it| source_among(site, &it.into(), &["reshape2"]).is_some());
        fusable(site, x, &["reshape2"]).is_some_and(|reshape| {
            before(reshape, &["transpose2"]).and_then(|it| before(it, PRODUCTS)).is_some()
                || site.is_json && before(reshape, PRODUCTS).is_some_and(is_reshaped)
        })
    };
    apart(site, op, is_merged)
}

/// Whether a tensor may still lie in memory as oneDNN's convolution left it.
fn is_reordered(site: &Site, x: &Name) -> bool {
    #[rustfmt::skip]
    const KEEP_THE_ORDER: &[&str] = &[
        "batch_norm", "bilinear_interp_v2", "concat", "elu", "exp", "layer_norm", "log_softmax", "nearest_interp_v2",
        "pad3d", "pool2d", "prelu", "reduce_max", "reduce_mean", "reduce_min", "reduce_sum", "round", "scale", "softmax",
        "softplus", "split", "stack", "sum",
    ];
    const MOST: usize = 64;
    let mut pending = vec![x.clone()];
    for _ in 0..MOST {
        let Some(name) = pending.pop() else { return false };
        let Some(op) = source(site, &name).filter(|_| site.rank(&name) >= 3) else { continue };
        if CONVOLUTIONS.contains(&op.kind()) {
            return true;
        }
        if [KEEP_THE_ORDER, ACTIVATIONS, ARITHMETIC].iter().any(|kinds| kinds.contains(&op.kind())) {
            pending.extend(op.inputs("X").into_iter().chain(op.input("Y")));
        }
    }
    // No sequence of tokens is this long a run of such ops with four axes.
    site.rank(x) >= 4
}

/// A `reshape2` and a `transpose2` before the product are fused into it, and so no longer put the memory in order.
fn plain_operands(site: &mut Site, op: &Op) -> Done {
    let y = input(op, "Y")?;
    if !site.is_json && site.is_weight(&y) && site.rank(&y) == 2 && !is_set(op, "trans_y") && !is_set(op, "trans_x") {
        return Ok(());
    }
    apart(site, op, |site, x| {
        let x =
            fusable(site, x, &["scale"]).filter(|it| is_factor(it)).and_then(|it| it.input("X")).unwrap_or(x.clone());
        let reshape = fusable(site, &x, &["transpose2"]).and_then(|it| fusable(site, &it.input("X")?, &["reshape2"]));
        let x = reshape.and_then(|it| it.input("X")).unwrap_or(x);
        site.tensor_dtype(x.as_bytes()) == Some(DType::FLOAT32) && is_reordered(site, &x)
    })
}

/// Queries, keys and values that are slices of one transposed tensor.
fn ends_packed_attention(site: &Site, op: &Op, x: &Name) -> bool {
    let before = |op: &Op, slot, kind| source_among(site, &op.input(slot)?, &[kind]);
    let is_packed = |slice: Option<&Op>| {
        let packed = slice.and_then(|it| before(it, "Input", "transpose2")?.output("Out"));
        packed.is_some_and(|packed| matches!(site.dims(&packed)[..], [3, _, _, _, _]))
    };
    let folded: &[&str] = if site.is_json { &["softmax"] } else { &["scale", "softmax"] };
    let is_fused = |scores: &Op| {
        let keys = before(scores, "Y", "transpose2").and_then(|it| before(it, "X", "slice"));
        is_packed(keys) && !(site.is_json && before(scores, "X", "scale").is_some())
    };
    source_among(site, x, &["softmax"]).is_some()
        && is_packed(before(op, "Y", "slice"))
        && head(site, x, &[folded], PRODUCTS).is_some_and(is_fused)
}

/// The pass gives the result the shape of the first `reshape2`'s operand.
fn is_no_shuffle(site: &Site, op: &Op, x: &Name) -> bool {
    let transpose = fusable(site, x, &["transpose2"]).filter(|it| list(it, "axis") == [0, 2, 1, 3, 4]);
    let Some(first) = transpose.and_then(|it| fusable(site, &it.input("X")?, &["reshape2"])) else { return false };
    let [before, middle, after] = [first.input("X"), first.output("Out"), op.output("Out")]
        .map(|name| name.map(|name| site.dims(&name)).unwrap_or_default());
    let is_shuffle = matches!((&before[..], &middle[..]), (&[n, _, h, w], &[m, _, _, y, x]) if (n, h, w) == (m, y, x));
    let joins_the_groups = matches!((&middle[..], &after[..]), (&[_, a, b, _, _], &[_, c, _, _]) if a.min(b).min(c) < 0 || a.saturating_mul(b) == c);
    before.len() == 4 && joins_the_groups && !(is_shuffle && before == after)
}
