//! The rules that only a JSON program can break, and the list that collects what they find.

use super::{
    document::{Document, Op, RELEASES},
    signature::{self, Signature},
};
use crate::finding::{Finding, Rule, Severity};

pub(crate) static FORMAT: Rule = Rule {
    id: "json-format",
    summary: "The target reads ProgramDesc files, not Paddle 3 JSON",
    explanation: "Paddle 3 exports a JSON program, which no earlier release can load. progmig writes the same \
        computation as a `.pdmodel`. The weights file serves both as it is.",
    advice: "migrate the model, and keep its `.pdiparams` file beside the result",
    allowable: false,
};

pub(super) static VERSION: Rule = Rule {
    id: "json-version",
    summary: "The JSON is in another version of the format",
    explanation: "Paddle 3.0 to 3.3 write versions 1 to 4. Each release since 3.0 has widened some attributes, such \
        as the `strides` of `pool2d`, and an older release fails or crashes on the wider form. A newer release \
        patches most of the narrow forms as it loads them, and crashes on the rest, such as `leaky_relu_`. The betas \
        of 3.0 write other forms of `mean` and `histogram`, and builds from source write version 0, which only \
        3.1.1 loads. progmig writes each op as the target reads it. A version after 4 may mean anything, so it is refused.",
    advice: "export the model with Paddle 3.3 or earlier, or use a newer progmig",
    allowable: false,
};

pub(super) static TRAINING: Rule = Rule {
    id: "json-training",
    summary: "The JSON program computes gradients or updates weights",
    explanation: "Gradient ops, optimizers and the stacks that carry values to a backward pass are not converted.",
    advice: "export the forward pass alone, with `paddle.jit.save` after `model.eval()`",
    allowable: false,
};

pub(super) static UNPROVEN_OP: Rule = Rule {
    id: "json-op",
    summary: "A JSON op has no proven counterpart in the target",
    explanation: "An op is converted only after a real runtime has given the same outputs for it. Some ops that the \
        target lacks, such as `masked_fill`, are rebuilt from older ones.",
    advice: "write that step of the model with other ops and export it again",
    allowable: false,
};

pub(super) static FORM: Rule = Rule {
    id: "json-op-form",
    summary: "A JSON op is used in a way that the target cannot express",
    explanation: "The op has an attribute, an operand or a dtype that progmig or the target does not know, or it \
        computes at run time what the target needs as a constant. Leaving that out could change the outputs.",
    advice: "export the model again without the option that is named, or, on Paddle itself, aim at a later release",
    allowable: false,
};

pub(super) static BEHAVIOUR: Rule = Rule {
    id: "json-behaviour",
    summary: "Another Paddle 3 release computes the same JSON op differently",
    explanation: "From 3.1 `round` takes ties to the even number, where 3.0 takes them away from zero. progmig \
        rebuilds such an op so that the target gives what the exporting release gave.",
    advice: "run the model on the release that exported it",
    allowable: true,
};

pub(super) static NAN: Rule = Rule {
    id: "json-nan",
    summary: "A constant is NaN, which Paddle 3 saves in a spelling that it cannot load",
    explanation: "Paddle writes `NaN` and reads only `NAN`, so loading fails with \"key 'D' not found\". progmig \
        writes the spelling that loads.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) static MISSING_KEY: Rule = Rule {
    id: "json-missing-key",
    summary: "The JSON lacks a key without which Paddle 3 does not load it",
    explanation: "Paddle needs the `args` and the `#` of each block, and reads a weight from the weights file only if \
        its `OA` says so. progmig writes them.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) static ALIAS: Rule = Rule {
    id: "json-alias",
    summary: "The exporting release overwrites a value that the program still needs",
    explanation: "After `y = x` in a branch or a loop, the two share their memory in Paddle 3. When its executor then \
        computes from `y` in place, it changes `x` too, and a predictor with oneDNN does not. So the model has no one \
        result to keep. With `--allow`, a `.pdmodel` computes what the program says.",
    advice: "write `y = x.clone()` in the branch or the loop and export again",
    allowable: true,
};

pub(super) static LOOP_START: Rule = Rule {
    id: "json-loop-start",
    summary: "A loop frees a value that is read after it",
    explanation: "After `y = x` and a loop that changes `y`, Paddle 3 may free `x`, and its next reader fails with \
        \"Tensor holds no memory\". progmig starts the loop from a copy. An `add_n` leaves the freed term out instead, \
        so the model has no one result to keep. With `--allow`, it adds them all.",
    advice: "write `y = x.clone()` before the loop and export again",
    allowable: true,
};

pub(super) static SHARED_NAME: Rule = Rule {
    id: "json-shared-name",
    summary: "An output has the name of an input, which no predictor loads",
    explanation: "When Paddle 3 saves a model that returns one of its inputs, it names the output after it. The executor \
        runs that, and `create_predictor` fails with \"More than one shadow output\". Another name would change the \
        model's interface.",
    advice: "return `x.clone()` and export again",
    allowable: true,
};

pub(crate) static RULES: [&Rule; 11] = [
    &ALIAS,
    &LOOP_START,
    &SHARED_NAME,
    &MISSING_KEY,
    &FORMAT,
    &VERSION,
    &TRAINING,
    &UNPROVEN_OP,
    &FORM,
    &BEHAVIOUR,
    &NAN,
];

#[derive(Default)]
pub(super) struct Findings(pub Vec<Finding>);

impl Findings {
    pub fn add(&mut self, rule: &'static Rule, severity: Severity, op: &Op, message: String) {
        self.0.push(Finding::new(rule, severity, message, Some(op.place())));
    }

    pub fn block(&mut self, rule: &'static Rule, op: &Op, message: String) {
        self.add(rule, Severity::Blocking, op, message);
    }

    pub fn check_version(&mut self, document: &Document) {
        let (version, newest) = (document.version, RELEASES.len() as u64);
        if version > newest {
            let message = format!("the file has JSON version {version}, and the newest that progmig knows is {newest}");
            self.0.push(Finding::new(&VERSION, Severity::Blocking, message, None));
        }
    }

    /// The signature of an op that is fit to convert. Otherwise says why not, under `unknown` if no release has it.
    pub fn admit(&mut self, op: &Op, document: &Document, unknown: &'static Rule) -> Option<Signature> {
        if signature::is_for_training(&op.kind) {
            self.block(&TRAINING, op, format!("`{}` belongs to a training program", op.kind));
            return None;
        }
        match Signature::fitting(op, document.release()) {
            Ok(signature) => return Some(signature),
            Err(misfits) if misfits.is_empty() => self.block(unknown, op, format!("`{}` is an unknown op", op.kind)),
            Err(misfits) => misfits.into_iter().for_each(|misfit| self.block(&FORM, op, misfit)),
        }
        None
    }
}
