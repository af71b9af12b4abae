//! The rules under which a report tells of the edits.

use crate::finding::Rule;

pub(super) static SHAPE: Rule = Rule {
    id: "edit-shape",
    summary: "An input gets the fixed sizes that `--shape` gives",
    explanation: "progmig carries the sizes through the program and declares each tensor with them. It folds the \
        `shape` ops, their arithmetic and the branches that they decide, and removes what is then dead. The result \
        takes inputs of those sizes alone.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) static CUT: Rule = Rule {
    id: "edit-cut",
    summary: "The program is cut where `--stop-at` or `--start-at` says",
    explanation: "The named tensors become the outputs or inputs, and the ops and inputs that no output depends on \
        go. Every weight stays declared, so the weights file loads as it is.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) static RENAME: Rule = Rule {
    id: "edit-rename",
    summary: "An input or output gets the name that `--rename` gives",
    explanation: "The order of the inputs and outputs stays. A weight's name cannot be taken, since the weights file \
        is read in the order of the names.",
    advice: "migrate the model",
    allowable: false,
};

pub(crate) static RULES: [&Rule; 3] = [&SHAPE, &CUT, &RENAME];
