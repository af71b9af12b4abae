//! Which ops can tell a 0-D tensor from one of shape `[1]`.

use crate::program::Op;

/// Whether the slot takes a size, an axis, a bound or the like, of which the op reads only the one element.
pub(super) fn takes_a_number(kind: &str, slot: &[u8]) -> bool {
    let names_a_tensor = slot.windows(5).any(|part| part == b"ensor");
    match (kind, slot) {
        ("conditional_block" | "conditional_block_infer" | "while" | "assert", _) => true,
        ("select_input" | "select_output", b"Mask") => true,
        (_, b"Scale") => kind.contains("_interp"),
        _ => {
            names_a_tensor
                || matches!(
                    slot,
                    b"Axis"
                        | b"K"
                        | b"I"
                        | b"Min"
                        | b"Max"
                        | b"Start"
                        | b"End"
                        | b"Step"
                        | b"Stop"
                        | b"Num"
                        | b"Base"
                        | b"Rtol"
                        | b"Atol"
                )
        }
    }
}

/// The variables of the op whose shape matters to it.
pub(super) fn operands(op: &Op) -> impl Iterator<Item = &[u8]> {
    op.input_slots().filter(|slot| !takes_a_number(op.kind(), slot.name)).flat_map(|slot| slot.arguments())
}

/// Whether the op works on each element alone and broadcasts its operands, so that 0-D ones give a 0-D result, and
/// `[1]` in their place gives `[1]`.
pub(super) fn broadcasts(kind: &str) -> bool {
    const FAMILIES: [&str; 3] = ["elementwise_", "logical_", "bitwise_"];
    #[rustfmt::skip]
    const OPS: &[&str] = &[
        "abs", "acos", "acosh", "angle", "asin", "asinh", "assign", "atan", "atanh", "brelu", "cast", "ceil", "celu",
        "clip", "complex", "conj", "copysign", "cos", "cosh", "digamma", "dropout", "elu", "equal", "erf", "erfinv",
        "exp", "expm1", "fill_any", "fill_any_like", "fill_zeros_like", "floor", "gelu", "greater_equal",
        "greater_than", "hard_shrink", "hard_sigmoid", "hard_swish", "i0", "i0e", "i1", "i1e", "imag", "increment",
        "isfinite_v2", "isinf_v2", "isnan_v2", "leaky_relu", "lerp", "less_equal", "less_than", "lgamma", "log",
        "log10", "log1p", "log2", "logit", "logsigmoid", "memcpy", "mish", "nextafter", "not_equal", "pow", "print",
        "real", "reciprocal", "relu", "relu6", "round", "rsqrt", "scale", "select_input", "select_output", "selu",
        "share_data", "sigmoid", "sign", "silu", "sin", "sinh", "softplus", "softshrink", "softsign", "sqrt",
        "square", "stanh", "swish", "tan", "tanh", "tanh_shrink", "thresholded_relu", "trunc",
    ];
    OPS.binary_search(&kind).is_ok() || FAMILIES.iter().any(|family| kind.starts_with(family))
}

/// Whether the op reads only the elements of an operand that has one, whatever its rank.
pub(super) fn flattens(kind: &str) -> bool {
    matches!(kind, "reshape2" | "reshape" | "size" | "mean" | "is_empty" | "meshgrid")
}

/// The attribute that keeps reduced axes, and the one that lists them, of an op that reduces.
pub(super) fn reduction(kind: &str) -> Option<(&'static str, &'static str)> {
    match kind {
        "logsumexp" => Some(("keepdim", "axis")),
        "frobenius_norm" | "reduce_sum" | "reduce_mean" | "reduce_prod" | "reduce_max" | "reduce_min"
        | "reduce_amax" | "reduce_amin" | "reduce_all" | "reduce_any" => Some(("keep_dim", "dim")),
        _ => None,
    }
}

/// Whether the op, where later releases give a 0-D result, gives `[1]` up to Paddle 2.4.
pub(super) fn pads_scalar_results(op: &Op) -> bool {
    #[rustfmt::skip]
    const OPS: &[&str] = &[
        "accuracy", "allclose", "auc", "determinant", "dist", "dot", "equal_all", "identity_loss", "is_empty",
        "kldiv_loss", "l1_norm", "lod_array_length", "matmul", "matmul_v2", "matrix_rank", "mean", "multi_dot",
        "nanmedian", "nll_loss", "p_norm", "size", "slice", "squared_l2_norm", "strided_slice", "trace",
    ];
    match op.kind() {
        "arg_max" | "arg_min" => op.flag("flatten") == Some(true),
        kind => OPS.contains(&kind) || reduction(kind).is_some(),
    }
}
