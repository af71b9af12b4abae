//! Quantisers that round many sums. A last bit, which the order of a sum decides, can move a result by a whole step.

use crate::{
    engine::Legalizer,
    program::Op,
    report::{Rule, Severity},
    target::Tool,
};

pub static RULE: Rule = Rule {
    id: "device-rounding",
    summary: "A deployment tool rounds a few activations of a large quantised model to the next step",
    explanation: "OpenVINO and ONNX Runtime add the terms of a convolution in another order than Paddle, so its last \
        bit differs. A quantiser turns that into a whole step for about one value in a million, and the layers after \
        it spread the difference. progmig blocks a model that quantises more than 32,768 results of layers for each \
        sample, where more than one run in a hundred can differ.",
    advice: "pass `--allow device-rounding`, and compare the model's accuracy on the tool instead of its outputs",
    allowable: true,
};

const MOST_VALUES: i64 = 1 << 15;
/// What a dynamic size other than the batch counts as.
const SMALL_SIZE: i64 = 32;

pub fn judge(run: &mut Legalizer) {
    let (site, Some(tool @ (Tool::OpenVino | Tool::Paddle2Onnx))) = (&run.site, run.site.target.tool()) else { return };
    let is_quantiser = |op: &&Op| {
        op.kind() == "quantize_linear" && op.flag("only_observer") != Some(true)
            || op.kind().starts_with("fake_quantize")
    };
    let mut count = 0i64;
    let too_many = site.program.ops().filter(is_quantiser).find(|op| {
        let computed = op.input("X").filter(|x| !site.is_weight(x) && !site.comes_from(op, "X", &["feed"]));
        let sizes = computed.map_or(vec![0, 0], |x| site.declared_dims(&x)).into_iter().skip(1);
        count = count
            .saturating_add(sizes.map(|size| if size < 0 { SMALL_SIZE } else { size }).fold(1, i64::saturating_mul));
        count > MOST_VALUES
    });
    if too_many.is_some() {
        let message = format!("{tool} rounds a few of this model's quantised activations to another step than Paddle");
        run.report(&RULE, Severity::Blocking, message, too_many);
    }
}
