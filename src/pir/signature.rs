//! The operands, attributes and results of each op in each release, from tables/pir/signatures.tsv.

use std::sync::LazyLock;

use foldhash::HashMap;

use super::document::{ABSENT, COMBINE, Data, Op, PARAMETER, PICK, SPLIT, YIELD};
use crate::{
    program::DType,
    target::{Release, tsv},
};

/// The rows of a table by their first column. The columns are split only when a row is used.
pub(super) fn index(table: &'static str) -> HashMap<&'static str, Vec<&'static str>> {
    let mut rows = HashMap::<_, Vec<_>>::default();
    for (op, rest) in tsv::rows(table) {
        rows.entry(op).or_default().push(rest);
    }
    rows
}

static ROWS: LazyLock<HashMap<&str, Vec<&str>>> =
    LazyLock::new(|| index(include_str!("../../tables/pir/signatures.tsv")));

/// Attributes that say where an op came from or where it ran. No kernel reads them.
const BOOKKEEPING: [&str; 6] = ["struct_name", "place", "op_callstack", "op_role", "chunk_id", "stop_gradient"];

#[derive(Clone, Copy)]
pub(super) struct Signature {
    releases: &'static str,
    operands: &'static str,
    attrs: &'static str,
    results: &'static str,
    kernels: &'static str,
}

fn names(column: &'static str) -> impl Iterator<Item = &'static str> {
    column.split_ascii_whitespace().map(|word| word.split(['*', '?', '=']).next().unwrap_or(word))
}

impl Signature {
    /// The forms that releases give an op, oldest first.
    pub fn forms(kind: &str) -> impl DoubleEndedIterator<Item = Self> + Clone + use<> {
        let rows = ROWS.get(kind).map_or(&[][..], Vec::as_slice);
        rows.iter().map(|row| {
            let [releases, operands, attrs, results, kernels] = tsv::columns(row);
            Self { releases, operands, attrs, results, kernels }
        })
    }

    pub fn of(kind: &str, release: Release) -> Option<Self> {
        let release = release.to_string();
        Self::forms(kind).find(|form| form.releases.contains(&release))
    }

    pub fn operands(self) -> impl Iterator<Item = &'static str> {
        names(self.operands)
    }

    /// Each operand, and whether it is a list.
    pub fn operand_forms(self) -> impl Iterator<Item = (&'static str, bool)> {
        self.operands().zip(self.operands.split_ascii_whitespace().map(|word| word.contains('*')))
    }

    pub fn results(self) -> impl Iterator<Item = &'static str> {
        names(self.results)
    }

    /// Each name with its type, such as `i32[]`.
    pub fn attrs(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.attrs.split_ascii_whitespace().filter_map(|word| word.split_once(':'))
    }

    pub fn attr_type(self, name: &str) -> Option<&'static str> {
        self.attrs().find(|(known, _)| *known == name).map(|(_, of_type)| of_type)
    }

    /// The positions of each result that takes an operand's storage, and of that operand.
    pub fn overwrites(self) -> impl Iterator<Item = (usize, usize)> {
        let words = self.results.split_ascii_whitespace().enumerate();
        words.filter_map(|(result, word)| Some((result, word.split_once('=')?.1.parse().ok()?)))
    }

    pub fn kernels(self) -> Vec<DType> {
        self.kernels.split(' ').filter_map(DType::named).collect()
    }

    /// Everything in which `op` departs from this form.
    pub fn misfits(self, op: &Op) -> Vec<String> {
        let kind = &op.kind;
        let mut misfits = Vec::new();
        let counts = [("operand", op.operands.len(), self.operands), ("result", op.results.len(), self.results)];
        for (what, found, column) in counts {
            let wanted = column.split_ascii_whitespace().count();
            if found != wanted {
                let plural = if found == 1 { "" } else { "s" };
                misfits.push(format!("`{kind}` has {found} {what}{plural}, where Paddle gives it {wanted}"));
            }
        }
        for (word, id) in self.operands.split_ascii_whitespace().zip(&op.operands) {
            if *id == ABSENT && !word.ends_with('?') {
                misfits.push(format!("`{kind}` lacks its operand `{}`", word.trim_end_matches('*')));
            }
        }
        for (name, of_type) in self.attrs().filter(|(name, _)| !BOOKKEEPING.contains(name)) {
            match op.attr(name) {
                None => misfits.push(format!("`{kind}` lacks its attribute `{name}`")),
                Some(data) if data.any(&|item| *item == Data::Null) => {
                    misfits.push(format!("attribute `{name}` of `{kind}` holds a value that Paddle saved as null"));
                }
                Some(data) if !is_of_type(data, of_type) => {
                    misfits.push(format!("attribute `{name}` of `{kind}` is {data}, where Paddle wants {of_type}"));
                }
                Some(_) => {}
            }
        }
        let is_unknown = |name: &&str| self.attr_type(name).is_none() && !BOOKKEEPING.contains(name);
        let unknown = op.attrs.iter().map(|(name, _)| name.as_ref()).filter(is_unknown);
        misfits.extend(unknown.map(|name| format!("`{kind}` has the unknown attribute `{name}`")));
        misfits
    }

    /// The form that `op` has, or else how it departs from that of `release`. No misfit means no such op.
    pub fn fitting(op: &Op, release: Release) -> Result<Self, Vec<String>> {
        let mut forms = Self::forms(&op.kind);
        let fitting = forms.clone().rfind(|form| form.misfits(op).is_empty());
        fitting.ok_or_else(|| {
            Self::of(&op.kind, release).or_else(|| forms.next_back()).map_or_else(Vec::new, |form| form.misfits(op))
        })
    }
}

fn is_of_type(data: &Data, of_type: &str) -> bool {
    match (data, of_type) {
        (Data::List(items), "intarray") => items.iter().all(|item| is_of_type(item, "i64")),
        (Data::List(items), _) => match of_type.strip_suffix("[]") {
            Some(element) => items.iter().all(|item| is_of_type(item, element)),
            None => of_type == "array",
        },
        (Data::Text(_), _) => matches!(of_type, "str" | "dtype"),
        (Data::Number(_), _) => matches!(of_type, "bool" | "i32" | "i64" | "f32" | "f64" | "scalar"),
        _ => false,
    }
}

/// Whether `kind` is part of the format itself. These ops have no signature.
pub(super) fn is_structural(kind: &str) -> bool {
    matches!(kind, PARAMETER | COMBINE | SPLIT | PICK | YIELD | "if" | "while")
}

pub(super) fn is_for_training(kind: &str) -> bool {
    const OPTIMIZERS: [&str; 14] = [
        "adadelta",
        "adagrad",
        "adam",
        "adamax",
        "adamw",
        "asgd",
        "lamb",
        "merged_adam",
        "merged_momentum",
        "momentum",
        "nadam",
        "radam",
        "rmsprop",
        "sgd",
    ];
    let base = kind.trim_end_matches('_');
    base.ends_with("_grad") || OPTIMIZERS.contains(&base) || (base.starts_with("cf.") && base != YIELD)
}
