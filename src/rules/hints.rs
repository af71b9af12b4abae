//! Attributes that leave what an op computes as it is, whatever their value.

use crate::program::is_bookkeeping;

/// Whether the attribute only picks a library, tunes it, or matters in training alone.
pub(crate) fn is_hint(kind: &str, attr: &[u8]) -> bool {
    let picks_a_library = matches!(
        attr,
        b"use_mkldnn"
            | b"use_onednn"
            | b"use_cudnn"
            | b"mkldnn_data_type"
            | b"onednn_data_type"
            | b"use_quantizer"
            | b"exhaustive_search"
            | b"workspace_size_MB"
            | b"use_addto"
            | b"force_cpu"
            | b"x_data_format"
            | b"y_data_format"
    );
    let guides_the_executor = matches!(
        attr,
        b"skip_eager_deletion_vars"
            | b"@ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE@"
            | b"ALL_KERNELS_MUST_COMPUTE_RUNTIME_SHAPE"
            | b"@ENABLE_CACHE_RUNTIME_CONTEXT@"
            | b"name"
    );
    // An op whose result depends on `is_test` declares it in every release.
    let is_for_training = matches!(attr, b"is_test" | b"is_sparse" | b"is_distributed" | b"remote_prefetch");
    // The quantization tools note ranges on float ops, for the device tools to read.
    let notes_a_range = attr.ends_with(b"_threshold")
        || matches!(attr, b"quantization_type" | b"activation_bits" | b"weight_bits" | b"skip_quant");
    let is_particular = matches!(
        (kind, attr),
        ("gather", b"overwrite")
            | ("dropout" | "dropout_nd", b"seed" | b"fix_seed")
            | ("softmax" | "transpose2" | "transpose", b"data_format")
            | ("unpool3d", b"unpooling_type")
            | ("repeat_interleave", b"output_size")
            | ("quantize_linear" | "dequantize_linear", b"moving_rate")
    );
    is_bookkeeping(attr) || picks_a_library || guides_the_executor || is_for_training || notes_a_range || is_particular
}
