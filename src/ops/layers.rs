//! Norms, embeddings, recurrent layers and losses.

use super::{Call, Class, Dim, Entry, Fact, as_declared, like_operand, op};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("batch_norm sync_batch_norm inplace_abn", batch_norm).slots("X", "Y").numbers(&["MomentumTensor"]),
    op("layer_norm instance_norm group_norm", like_operand).slots("X", "Y"),
    op("softmax log_softmax gumbel_softmax norm label_smooth clip_by_norm renorm", like_operand),
    op("lookup_table_v2", |call| embed(call, 0)).slots("Ids", "Out"),
    op("lookup_table", |call| embed(call, 1)).slots("Ids", "Out"),
    op("rnn", recur).slots("Input", "Out"),
    op("viterbi_decode", decode_path).slots("Input", "Scores"),
    op("ctc_align", align).slots("Input", "Output"),
    op("edit_distance", edit_distance).slots("Hyps", "Out"),
    op("quantize_linear dequantize_linear", quantize).slots("X", "Y"),
    op(SIMULATED_QUANTISERS, simulate_quantisation),
    op("softmax_with_cross_entropy", cross_entropy).slots("Logits", "Loss"),
    op("log_loss", like_operand).slots("Predicted", "Loss"),
    op("bce_loss sigmoid_cross_entropy_with_logits huber_loss", like_operand),
    op("accuracy auc identity_loss kldiv_loss nll_loss", as_declared).class(Class::Pads),
    op("fused_dropout_add", as_declared).numbers(&["PTensor", "seed_tensor"]),
];

const SIMULATED_QUANTISERS: &str = "fake_channel_wise_dequantize_max_abs fake_channel_wise_quantize_abs_max \
    fake_channel_wise_quantize_dequantize_abs_max fake_dequantize_max_abs fake_quantize_abs_max \
    fake_quantize_dequantize_abs_max fake_quantize_dequantize_moving_average_abs_max \
    fake_quantize_moving_average_abs_max fake_quantize_range_abs_max moving_average_abs_max_scale";

fn simulate_quantisation(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    if call.kind().starts_with("fake_channel_wise_quantize") {
        call.also("OutScale", x.sized([x.dim(x.axis(call.int("quant_axis", 0)?)?)]));
    } else if matches!(call.kind(), "fake_quantize_abs_max" | "fake_quantize_dequantize_abs_max") {
        call.also("OutScale", x.sized([Dim::ONE]));
    }
    Some(x.like())
}

fn cross_entropy(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    call.also("Softmax", x.like());
    Some(x.sized(x.resized(x.axis(call.int("axis", -1)?)?, Dim::ONE)?))
}

/// The running statistics are written back as they are, but for their values.
fn batch_norm(call: &mut Call) -> Option<Fact> {
    call.also("MeanOut", call.input("Mean")?.like());
    call.also("VarianceOut", call.input("Variance")?.like());
    like_operand(call)
}

/// A row of the table takes the place of the last `replaced` axes.
fn embed(call: &mut Call, replaced: usize) -> Option<Fact> {
    let (ids, table) = (call.x()?, call.input("W")?);
    let kept = ids.axes()?.get(..ids.rank()?.checked_sub(replaced)?)?;
    Some(table.sized(kept.iter().copied().chain([table.dim(1)])))
}

fn recur(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    call.others.push(("State", call.inputs("PreState").map(|state| state.like()).collect()));
    let width = call.size("hidden_size").times(Dim::Fixed(1 + i64::from(call.flag("is_bidirec"))));
    Some(x.sized([x.dim(0), x.dim(1), width]))
}

fn decode_path(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    call.also("Path", Fact::new(Some(DType::INT64), [x.dim(0), Dim::Unknown]).counting());
    Some(x.sized([x.dim(0)]))
}

fn align(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    call.also("OutputLength", x.sized([x.dim(0), Dim::ONE]));
    Some(if call.has("InputLength") { x.like() } else { x.sized([Dim::Unknown, Dim::ONE]) })
}

fn edit_distance(call: &mut Call) -> Option<Fact> {
    call.also("SequenceNum", Fact::unranked(Some(DType::INT64)));
    Some(Fact::of(DType::FLOAT32, &[-1, 1]))
}

/// The result of either has the dtype of the scale, whatever that of the quantised numbers.
fn quantize(call: &mut Call) -> Option<Fact> {
    Some(call.x()?.of_dtype(call.input("Scale")?.dtype.filter(|dtype| *dtype == DType::FLOAT32)))
}
