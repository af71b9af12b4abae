//! The rules about a ProgramDesc that goes to Paddle 3.

use crate::{
    finding::{Finding, Rule, Severity},
    target::Target,
};

pub(super) static TRANSLATION: Rule = Rule {
    id: "pdmodel-to-json",
    summary: "A `.pdmodel` is to be written as JSON",
    explanation: "With `--as json`, or an output named `NAME.json`, progmig writes the same computation as Paddle 3 \
        would export it, branches and loops included. The weights file serves both as it is. An op that JSON has no \
        form of, such as one on LoD sequences or a gradient, blocks the model.",
    advice: "keep the `.pdmodel`, which Paddle 3's predictor loads, or export the model again with Paddle 3",
    allowable: false,
};

static LOADERS: Rule = Rule {
    id: "pdmodel-loaders",
    summary: "Some loaders of Paddle 3 open only JSON",
    explanation: "`create_predictor` loads a `.pdmodel` on every release. From Paddle 3.0, `paddle.jit.load` and \
        `paddle.static.load_inference_model` look for JSON instead, unless `FLAGS_enable_pir_api=0` is set. Paddle2ONNX 2 \
        has Paddle save a `.pdmodel` as JSON first, which numbers its outputs anew. This is said, and is no failure.",
    advice: "pass `--as json`",
    allowable: false,
};

pub(crate) static TRANSLATION_RULES: [&Rule; 2] = [&TRANSLATION, &LOADERS];

/// For a ProgramDesc that has become JSON.
pub(crate) fn translated() -> Finding {
    let message = "the program is a ProgramDesc, and JSON is asked for";
    Finding::new(&TRANSLATION, Severity::Repaired, message.to_owned(), None)
}

/// For a ProgramDesc that stays one on a target that reads JSON.
pub(crate) fn for_old_loaders(target: Target) -> Finding {
    let message = match target.tool() {
        Some(_) => {
            "Paddle2ONNX 2 calls the outputs of a .pdmodel with weights `fetch_name_0` and so on, whereas those of JSON keep their names"
        }
        None => "Paddle 3's predictor loads a .pdmodel, whereas `jit.load` and `load_inference_model` need JSON",
    };
    Finding::new(&LOADERS, Severity::Info, message.to_owned(), None)
}

/// For a model that has a file for each weight.
pub(crate) fn untranslatable() -> Finding {
    let message = "each weight has a file of its own, and the loaders of JSON read one `.pdiparams`";
    Finding::new(&TRANSLATION, Severity::Blocking, message.to_owned(), None)
}
