//! Ops that a pass of Lite's `opt` fuses with those before them, without asking whether that keeps their meaning.

use super::fault::{LITE, fault, keep_apart, keep_operand_apart};
use crate::{
    engine::{Pattern, Site, data, data_slot, input, is_copy, is_set, list},
    program::{Name, Op},
};

const CONVOLUTIONS: &[&str] = &["conv2d", "conv2d_transpose", "depthwise_conv2d"];
/// What a convolution takes in as its activation.
const ACTIVATIONS: &[&str] = &["hard_swish", "leaky_relu", "relu", "relu6"];
const ARITHMETIC: &[&str] = &["elementwise_add", "elementwise_mul", "elementwise_sub"];
/// No pass looks further back.
const LONGEST_CHAIN: usize = 8;

pub(super) const ROWS: &[Pattern] = &[
    fault(LITE, &["scale"], "is folded into the weights of a convolution, across its activation")
        .when(spoils_a_convolution)
        .rewrite(keep_apart)
        .proof("devices/convolution_chains"),
    fault(LITE, &["batch_norm", "sync_batch_norm"], "is folded into weights that are computed or have another reader")
        .when(|site, op| {
            let is_own = |op: &Op, slot| op.input(slot).is_some_and(|name| is_own_weight(site, &name));
            let folded = layer(site, op).filter(|it| it.activation.is_none() && is_own(op, "Scale"));
            folded.is_some_and(|it| !is_own(it.convolution, "Filter") || !is_own(op, "Bias"))
        })
        .rewrite(keep_apart)
        .proof("devices/convolution_chains"),
    fault(LITE, &["elementwise_add"], "is taken for the bias of a convolution, whatever its axis")
        .when(|site, op| {
            let is_misplaced = !matches!(op.int("axis"), Some(1)) && site.dims_in(op, "Y") != [1];
            is_bias(site, op) && is_misplaced && layer(site, op).is_some_and(|it| it.activation.is_none())
        })
        .rewrite(keep_apart)
        .proof("devices/convolution_chains"),
    fault(LITE, &["conv2d"], "is merged wrongly with the convolution before it")
        .when(starts_the_merging)
        .rewrite(keep_apart)
        .proof("devices/convolution_pairs"),
    fault(LITE, ACTIVATIONS, "replaces the activation of a convolution, or is one that it cannot take")
        .when(|site, op| {
            let is_unknown = |it: &Layer| it.convolution.kind() == "conv2d_transpose" && op.kind() == "hard_swish";
            layer(site, op).is_some_and(|it| it.activation.is_some() || is_unknown(&it))
        })
        .rewrite(keep_apart)
        .proof("devices/convolution_activations"),
    fault(LITE, &["reshape", "reshape2"], "is taken for the end of a channel shuffle")
        .when(is_no_shuffle)
        .rewrite(keep_apart)
        .proof("devices/near_shuffles"),
    fault(LITE, &["transpose", "transpose2"], "is taken to undo the one before a `softmax`")
        .when(|site, op| {
            let softmax = before(site, op, &["softmax"]).filter(|it| it.int("axis").unwrap_or(-1) == -1);
            softmax.and_then(|it| before(site, it, &[op.kind()])).is_some_and(|first| {
                let there = list(first, "axis");
                !(0..).zip(list(op, "axis")).all(|(at, back)| there.get(back as usize) == Some(&at))
            })
        })
        .rewrite(keep_apart)
        .proof("devices/near_shuffles"),
    fault(LITE, &["elementwise_add"], "is fused with a product that is no plain linear layer")
        .when(|site, op| odd_linear_layer(site, op).is_some())
        .rewrite(|site, op| keep_operand_apart(site, op, odd_linear_layer(site, op).unwrap_or("X")))
        .proof("devices/first_products"),
    fault(LITE, &["matmul"], "is fused with a `reshape2` that does more than drop two axes")
        .when(|site, op| {
            before(site, op, &["reshape2"]).is_some_and(|reshape| {
                let (whole, rows) = (site.dims_in(reshape, "X"), site.dims_in(op, "X"));
                matches!(whole[..], [_, width, 1, 1] if rows.len() == 2 && (width < 0 || width != rows[1]))
            })
        })
        .rewrite(keep_apart)
        .proof("devices/first_products"),
    fault(LITE, &["abs"], "is fused with the op before it into one that x86 lacks")
        .when(|site, op| {
            let mut writers = std::iter::successors(sole_writer(site, op, "X"), |op| sole_writer(site, op, "X"));
            let first = writers.by_ref().take(LONGEST_CHAIN).find(|op| !is_copy(op));
            !site.target.is_arm() && first.is_some_and(|op| ARITHMETIC.contains(&op.kind()))
        })
        .rewrite(keep_apart)
        .proof("patterns/rint_331_json"),
    fault(LITE, &["pad3d"], "is fused with the ops around it into a wrong `pad2d`")
        .when(|site, op| site.comes_from(op, "X", &["unsqueeze2"]))
        .rewrite(keep_apart)
        .proof("patterns/pad_reflect_262"),
];

/// The op that writes an input which nothing else reads, as a fusion asks.
fn sole_writer<'a>(site: &'a Site, op: &Op, slot: &str) -> Option<&'a Op> {
    op.input(slot).filter(|name| site.usage(name).reads <= 1).and_then(|name| site.writer(&name))
}

fn before<'a>(site: &'a Site, op: &Op, kinds: &[&str]) -> Option<&'a Op> {
    sole_writer(site, op, data_slot(op)).filter(|writer| kinds.contains(&writer.kind()))
}

fn is_own_weight(site: &Site, name: &Name) -> bool {
    site.is_weight(name) && site.usage(name).reads <= 1
}

fn is_bias(site: &Site, op: &Op) -> bool {
    op.kind() == "elementwise_add" && op.input("Y").is_some_and(|y| is_own_weight(site, &y) && site.rank(&y) == 1)
}

/// A convolution, with what the passes have made part of it.
struct Layer<'a> {
    convolution: &'a Op,
    has_bias: bool,
    activation: Option<&'a Op>,
}

/// The layer that gives `op` its data.
fn layer<'a>(site: &'a Site, op: &Op) -> Option<Layer<'a>> {
    let activation = before(site, op, ACTIVATIONS);
    let (mut last, mut has_bias) = (activation.unwrap_or(op), false);
    for _ in 0..LONGEST_CHAIN {
        if let Some(convolution) = before(site, last, CONVOLUTIONS) {
            return Some(Layer { convolution, has_bias: has_bias || convolution.input("Bias").is_some(), activation });
        }
        let folded = before(site, last, &["batch_norm", "elementwise_add", "sync_batch_norm"]);
        (last, has_bias) = (folded.filter(|it| it.kind() != "elementwise_add" || is_bias(site, it))?, true);
    }
    None
}

/// A run of `scale` ops is merged first. A positive factor alone passes through a `relu`.
fn spoils_a_convolution(site: &Site, op: &Op) -> bool {
    let first = std::iter::successors(Some(op), |op| before(site, op, &["scale"])).take(LONGEST_CHAIN).last();
    let Some(Layer { convolution, has_bias: true, activation }) = first.and_then(|first| layer(site, first)) else {
        return false;
    };
    let (factor, bias) = (site.number(op, "scale"), site.number(op, "bias"));
    let commutes = |it: &Op| matches!(it.kind(), "leaky_relu" | "relu") && factor > 0.0 && bias == 0.0;
    let is_foldable = activation.is_none_or(commutes)
        && (bias == 0.0 || op.flag("bias_after_scale") != Some(false))
        && input(convolution, "Filter").is_ok_and(|filter| is_own_weight(site, &filter));
    convolution.kind() != "conv2d_transpose" && !is_copy(op) && !is_foldable
}

/// One pair that is worth merging makes the pass merge every pair of the model.
fn starts_the_merging(site: &Site, op: &Op) -> bool {
    let first = layer(site, op).filter(|it| it.activation.is_none() && it.convolution.kind() == "conv2d");
    let Some(Layer { convolution: first, .. }) = first else { return false };
    let (&[middle, before, ..], &[after, _, 1, 1]) =
        (&site.dims_in(first, "Filter")[..], &site.dims_in(op, "Filter")[..])
    else {
        return false;
    };
    let [before, middle, after] = [before, middle, after].map(i128::from);
    [first, op].iter().all(|it| it.int("groups").unwrap_or(1) == 1)
        && (1..=middle * after).contains(&(before * (after - middle)))
}

fn is_no_shuffle(site: &Site, op: &Op) -> bool {
    let is_swap = |it: &&Op| matches!(list(it, "axis")[..], [_, 2, 1, _, _, ..]);
    let Some(transpose) = before(site, op, &["transpose", "transpose2"]).filter(is_swap) else { return false };
    let Some(first) = before(site, transpose, &[op.kind()]) else { return false };
    let is_fused = matches!(list(first, "shape")[..], [_, (1..), _, _, _, ..]) && list(op, "shape").len() >= 4;
    let [whole, grouped] = [first, transpose].map(|it| data(it).map(|x| site.dims(&x)).unwrap_or_default());
    let is_shuffle = match (&whole[..], &grouped[..]) {
        (&[_, channels @ (1..), height @ (1..), width @ (1..)], &[_, groups, each, rows, columns]) => {
            groups.checked_mul(each) == Some(channels)
                && (rows, columns) == (height, width)
                && list(transpose, "axis") == [0, 2, 1, 3, 4]
                && op.output("Out").is_some_and(|out| site.dims(&out).get(1..) == whole.get(1..))
        }
        _ => false,
    };
    is_fused && first.reads().count() == 1 && op.reads().count() == 1 && !is_shuffle
}

/// The slot by which a sum takes a product that would become an `fc`, although it is none.
fn odd_linear_layer(site: &Site, op: &Op) -> Option<&'static str> {
    let is_odd = |(slot, other): &(&str, &str)| {
        let addend = op.input(other).filter(|name| site.is_weight(name));
        let Some((product, addend)) = sole_writer(site, op, slot).zip(addend) else { return false };
        let Some(matrix) = product.input("Y") else { return false };
        match product.kind() {
            "matmul" if site.is_weight(&matrix) => {
                let is_turned = is_set(product, "transpose_Y");
                let width = site.dims(&matrix).get(usize::from(!is_turned)).copied();
                is_set(product, "transpose_X")
                    || site.rank(&matrix) != 2
                    || site.dims(&addend) != Vec::from_iter(width)
                    || is_turned && !is_own_weight(site, &matrix)
            }
            // The `fc` of ARM packs its weights once.
            "matmul" | "matmul_v2" | "mul" => {
                site.target.is_arm() && !site.is_weight(&matrix) && site.rank(&matrix) == 2
            }
            _ => false,
        }
    };
    [("X", "Y"), ("Y", "X")].into_iter().find(is_odd).map(|(slot, _)| slot)
}
