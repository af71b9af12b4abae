//! Results of oneDNN that are written again. A plain kernel then sees a copy, which does not follow the original.

use super::{
    detours::{copy, copy_last},
    onednn,
};
use crate::{
    engine::{Pattern, Site, data, result},
    program::{DType, Name, Op},
};

/// The ops that Paddle 3.3 has a oneDNN kernel of, and `hard_sigmoid`, which it fuses into some of those.
#[rustfmt::skip]
pub const ON_ONEDNN: &[&str] = &[
    "abs", "batch_norm", "bilinear_interp_v2", "cast", "clip", "concat", "conv2d", "conv2d_transpose", "conv3d",
    "depthwise_conv2d", "elementwise_add", "elementwise_div", "elementwise_mul", "elementwise_sub", "elu", "exp",
    "expand_v2", "fill_constant", "flatten_contiguous_range", "gelu", "hard_sigmoid", "hard_swish", "layer_norm",
    "leaky_relu", "linear_v2", "log_softmax", "matmul_v2", "mish", "nearest_interp_v2", "pad", "pad3d", "pool2d",
    "prelu", "reduce_max", "reduce_mean", "reduce_min", "reduce_sum", "relu", "relu6", "reshape2", "round", "scale",
    "shuffle_channel", "sigmoid", "slice", "softmax", "softplus", "split", "sqrt", "squeeze2", "stack", "sum", "swish",
    "tanh", "transpose2",
];

pub(super) const ROWS: &[Pattern] =
    &[onednn(ON_ONEDNN, "gives a tensor of which only a copy is overwritten, under oneDNN")
        .when(|site, op| {
            let is_changed =
                |out: Name| site.usage(&out).writes > 1 && site.usage(&out).reads > 1 && !site.is_weight(&out);
            is_on_onednn(site, op) && op.kind() != "split" && result(op).is_ok_and(is_changed)
        })
        .rewrite(|site, op| copy_last(site, op, copy))
        .proof("predictors/inplace_keeps_copy_331_json")];

pub fn is_on_onednn(site: &Site, op: &Op) -> bool {
    let dtype = data(op).or_else(|_| result(op)).ok().and_then(|name| site.tensor_dtype(name.as_bytes()));
    ON_ONEDNN.contains(&op.kind()) && dtype == Some(DType::FLOAT32) && op.kind() != "fill_constant"
}
