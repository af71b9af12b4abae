//! The rules about a program's file and the weights beside it. They need more than the program, so
//! `weights` and `bundle` apply them.

use crate::finding::Rule;

pub(crate) static MISMATCH: Rule = Rule {
    id: "weights-mismatch",
    summary: "The weights are truncated, damaged or another model's",
    explanation: "A weights file has no names and no checksum, and Paddle loads one that is cut short or whose records \
        have other shapes without complaint. progmig reads the header of each record, and holds their count, dtypes, \
        shapes and lengths against the program.",
    advice: "download or export the model again",
    allowable: true,
};

pub(crate) static POINTER: Rule = Rule {
    id: "weights-pointer",
    summary: "A Git LFS pointer stands in for the weights",
    explanation: "A checkout without Git LFS holds a few lines of text in place of each large file.",
    advice: "run `git lfs pull`, or pass `--allow weights-pointer` to judge the program alone",
    allowable: true,
};

pub(crate) static MISSING: Rule = Rule {
    id: "weights-missing",
    summary: "No weights lie beside the program",
    explanation: "No migration changes the weights, so a program can be judged and migrated without them. This is said, \
        and is no failure. A folder or an archive is written only with them, since it could not be loaded.",
    advice: "put the weights beside the program, write the program alone, or pass `--allow weights-missing`",
    allowable: true,
};

pub(crate) static FILE_NAME: Rule = Rule {
    id: "file-name",
    summary: "The name of the program file says one format, and its content another",
    explanation: "Paddle picks its reader by the name, so renaming `inference.json` to `inference.pdmodel` gives a file \
        that no release loads. A migration writes the program under a name that fits.",
    advice: "end the name of a JSON program in `.json`, and that of any other in `.pdmodel`",
    allowable: false,
};

pub(crate) static RULES: [&Rule; 4] = [&MISMATCH, &POINTER, &MISSING, &FILE_NAME];
