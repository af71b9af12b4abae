//! The operands, attributes and results of each op in each release, from tables/pir/signatures.tsv.

use std::sync::LazyLock;

use super::document::{ABSENT, COMBINE, Data, Op, PARAMETER, PICK, SPLIT, YIELD};
use crate::{
    program::DType,
    target::{Release, tsv},
};

static ROWS: LazyLock<tsv::Index<Vec<Form>>> = LazyLock::new(|| {
    tsv::Index::new(include_str!("../../tables/pir/signatures.tsv"), |rows| rows.map(Form::parse).collect())
});

/// Attributes that say where an op came from or where it ran. No kernel reads them.
const BOOKKEEPING: [&str; 6] = ["struct_name", "place", "op_callstack", "op_role", "chunk_id", "stop_gradient"];

#[derive(Clone, Copy)]
pub(super) struct Signature(&'static Form);

struct Form {
    releases: &'static str,
    /// Each name, and the marks that follow it.
    operands: Vec<(&'static str, &'static str)>,
    results: Vec<(&'static str, &'static str)>,
    attrs: Vec<(&'static str, &'static str)>,
    kernels: &'static str,
}

impl Form {
    fn parse(row: &'static str) -> Self {
        let [releases, operands, attrs, results, kernels] = tsv::columns(row);
        let marked = |word: &'static str| word.split_at(word.find(['*', '?', '=']).unwrap_or(word.len()));
        let [operands, results] = [operands, results].map(|it| it.split_ascii_whitespace().map(marked).collect());
        let attrs = attrs.split_ascii_whitespace().filter_map(|word| tsv::cut(word, b':')).collect();
        Self { releases, operands, results, attrs, kernels }
    }
}

impl Signature {
    /// The forms that releases give an op, oldest first.
    pub fn forms(kind: &str) -> impl DoubleEndedIterator<Item = Self> + Clone + use<> {
        ROWS.get(kind).map_or(&[][..], Vec::as_slice).iter().map(Self)
    }

    pub fn of(kind: &str, release: Release) -> Option<Self> {
        Self::forms(kind).find(|form| form.0.releases.contains(release.name()))
    }

    /// Whether any release gives the op other attributes than this form has.
    pub fn has_changed(self, kind: &str) -> bool {
        Self::forms(kind).any(|form| form.0.attrs != self.0.attrs)
    }

    pub fn operands(self) -> impl Iterator<Item = &'static str> {
        self.0.operands.iter().map(|(name, _)| *name)
    }

    /// Each operand, and whether it is a list.
    pub fn operand_forms(self) -> impl Iterator<Item = (&'static str, bool)> {
        self.0.operands.iter().map(|(name, marks)| (*name, marks.contains('*')))
    }

    pub fn results(self) -> impl Iterator<Item = &'static str> {
        self.0.results.iter().map(|(name, _)| *name)
    }

    /// Each result, and whether it is a list.
    pub fn result_forms(self) -> impl Iterator<Item = (&'static str, bool)> {
        self.0.results.iter().map(|(name, marks)| (*name, marks.contains('*')))
    }

    /// Each name with its type, such as `i32[]`.
    pub fn attrs(self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.0.attrs.iter().copied()
    }

    pub fn attr_type(self, name: &str) -> Option<&'static str> {
        self.attrs().find(|(known, _)| *known == name).map(|(_, of_type)| of_type)
    }

    /// The positions of each result that takes an operand's storage, and of that operand.
    pub fn overwrites(self) -> impl Iterator<Item = (usize, usize)> {
        let marked = self.0.results.iter().enumerate().filter(|(_, (_, marks))| !marks.is_empty());
        marked.filter_map(|(result, (_, marks))| Some((result, marks.split_once('=')?.1.parse().ok()?)))
    }

    pub fn kernels(self) -> Vec<DType> {
        self.0.kernels.split(' ').filter_map(DType::named).collect()
    }

    /// Everything in which `op` departs from this form.
    pub fn misfits(self, op: &Op) -> Vec<String> {
        let kind = &op.kind;
        let mut misfits = Vec::new();
        let counts = [("operand", op.operands.len(), &self.0.operands), ("result", op.results.len(), &self.0.results)];
        for (what, found, listed) in counts {
            let wanted = listed.len();
            if found != wanted {
                let plural = if found == 1 { "" } else { "s" };
                misfits.push(format!("`{kind}` has {found} {what}{plural}, where Paddle gives it {wanted}"));
            }
        }
        for ((name, marks), id) in self.0.operands.iter().zip(&op.operands) {
            if *id == ABSENT && !marks.ends_with('?') {
                misfits.push(format!("`{kind}` lacks its operand `{name}`"));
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
        let unknown = op.attrs().map(|(name, _)| name).filter(is_unknown);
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
