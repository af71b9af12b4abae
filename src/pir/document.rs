//! A Paddle 3 program in memory. Values have numbers instead of names, and operands and results are positional.

use std::{borrow::Cow, collections::BTreeMap, fmt, ops::Range, sync::Arc};

use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

use crate::{
    finding::Place,
    program::{DType, Kind, Origin, Scalar},
    target::{Producer, Release},
};

/// Results count up from 1 and block arguments down from -1.
pub(crate) type Id = i64;
/// An optional operand that is not given, or a result that is not made.
pub(super) const ABSENT: Id = 0;

pub(crate) const PARAMETER: &str = "builtin.parameter";
/// The attribute that names the layer of an op. No runtime reads it.
pub(super) const SCOPE: &str = "struct_name";
pub(super) const COMBINE: &str = "builtin.combine";
pub(super) const SPLIT: &str = "builtin.split";
pub(super) const PICK: &str = "builtin.slice";
pub(super) const YIELD: &str = "cf.yield";

/// The release that writes each version of the format, from version 1.
pub(super) const RELEASES: [Release; 4] = [Release::V3_0, Release::V3_1, Release::V3_2, Release::V3_3];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Shaped {
    pub dtype: DType,
    /// -1 is a size known only at run time.
    pub dims: Vec<i64>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Absent,
    Tensor(Shaped),
    /// A list that grows at run time.
    Array(Shaped),
    /// A list of fixed length.
    List(Vec<Type>),
    /// Such as the stacks of a training program.
    Other(String),
}

/// The value of an attribute. Numbers keep no width, since it differs between versions of the format.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Data {
    Null,
    Number(Scalar),
    Text(String),
    List(Vec<Data>),
    /// A type, or an attribute of a kind that is not understood.
    Tagged(Box<(String, Data)>),
}

impl Data {
    pub fn number(&self) -> Option<Scalar> {
        if let Self::Number(number) = self { Some(*number) } else { None }
    }

    /// A list of numbers, or one number as a list.
    pub fn numbers(&self) -> Option<Vec<Scalar>> {
        match self {
            Self::List(items) => items.iter().map(Self::number).collect(),
            _ => Some(vec![self.number()?]),
        }
    }

    pub fn ints(&self) -> Option<Vec<i64>> {
        let items = if let Self::List(items) = self { items } else { std::slice::from_ref(self) };
        items.iter().map(|item| item.number()?.to_i64()).collect()
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    pub fn any(&self, holds: &impl Fn(&Self) -> bool) -> bool {
        if let Self::List(items) = self { items.iter().any(|item| item.any(holds)) } else { holds(self) }
    }
}

impl From<bool> for Data {
    fn from(value: bool) -> Self {
        Self::Number(Scalar::Bool(value))
    }
}

impl From<i64> for Data {
    fn from(value: i64) -> Self {
        Self::Number(Scalar::Int(value))
    }
}

impl From<f64> for Data {
    fn from(value: f64) -> Self {
        Self::Number(Scalar::Real(value))
    }
}

impl From<&str> for Data {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<DType> for Data {
    fn from(dtype: DType) -> Self {
        Self::Text(dtype.to_string())
    }
}

impl From<&[i64]> for Data {
    fn from(values: &[i64]) -> Self {
        Self::List(values.iter().copied().map(Self::from).collect())
    }
}

impl fmt::Display for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => write!(f, "{text:?}"),
            Self::Tagged(tagged) => write!(f, "of kind {:?}", tagged.0),
            Self::List(items) if items.len() > 8 => write!(f, "a list of {}", items.len()),
            Self::List(items) => write!(f, "[{}]", items.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}

/// A name and a value, which the ops that have both share.
pub(super) type Attr = Arc<(Cow<'static, str>, Data)>;

#[derive(Clone)]
pub(crate) struct Op {
    /// Such as `conv2d`. An op of another dialect than `pd_op` keeps its prefix, as in `cf.yield`.
    pub kind: Kind,
    pub operands: SmallVec<[Id; 2]>,
    pub results: SmallVec<[Id; 2]>,
    pub(super) attrs: SmallVec<[Attr; 2]>,
    pub blocks: Vec<Block>,
    /// Whether the weights file holds its result.
    pub is_persistable: bool,
    /// For an op that stands in for another, these two are the other's.
    pub origin: Origin,
    pub span: Range<usize>,
}

impl Op {
    /// An op that has no text yet.
    pub(super) fn new(
        kind: &str,
        origin: &Origin,
        operands: impl IntoIterator<Item = Id>,
        results: impl IntoIterator<Item = Id>,
        attrs: impl IntoIterator<Item = (&'static str, Data)>,
    ) -> Self {
        Self {
            kind: kind.into(),
            operands: operands.into_iter().collect(),
            results: results.into_iter().collect(),
            attrs: attrs.into_iter().map(|(name, data)| (name.into(), data).into()).collect(),
            blocks: Vec::new(),
            is_persistable: false,
            origin: origin.clone(),
            span: 0..0,
        }
    }

    pub(super) fn input(name: &str, Shaped { dtype, dims }: &Shaped, origin: &Origin, id: Id) -> Self {
        Self::new(
            "data",
            origin,
            [],
            [id],
            [("name", name.into()), ("shape", dims[..].into()), ("dtype", (*dtype).into())],
        )
    }

    /// The op no longer has a text.
    pub(super) fn set_attr(&mut self, name: &'static str, data: Data) {
        self.attrs.retain(|attr| attr.0 != name);
        self.attrs.push((name.into(), data).into());
        self.span = 0..0;
    }
}

/// Each getter's error is the message of a finding.
impl Op {
    /// The kind without the underscore that marks the in-place form.
    pub fn base(&self) -> &str {
        self.kind.strip_suffix('_').unwrap_or(&self.kind)
    }

    pub fn attrs(&self) -> impl Iterator<Item = (&str, &Data)> {
        self.attrs.iter().map(|attr| (&*attr.0, &attr.1))
    }

    pub fn attr(&self, name: &str) -> Option<&Data> {
        self.attrs().find(|(known, _)| *known == name).map(|(_, data)| data)
    }

    fn typed<'a, T>(&'a self, name: &str, what: &str, read: impl Fn(&'a Data) -> Option<T>) -> Result<T, String> {
        let data = self.attr(name).ok_or_else(|| format!("`{}` lacks its attribute `{name}`", self.kind))?;
        read(data).ok_or_else(|| format!("attribute `{name}` of `{}` is {data}, which is not {what}", self.kind))
    }

    pub fn number(&self, name: &str) -> Result<Scalar, String> {
        self.typed(name, "a number", Data::number)
    }

    pub fn numbers(&self, name: &str) -> Result<Vec<Scalar>, String> {
        self.typed(name, "a list of numbers", Data::numbers)
    }

    pub fn flag(&self, name: &str) -> Result<bool, String> {
        self.number(name).map(Scalar::to_bool)
    }

    pub fn int(&self, name: &str) -> Result<i64, String> {
        self.typed(name, "an integer", |data| data.number()?.to_i64())
    }

    pub fn ints(&self, name: &str) -> Result<Vec<i64>, String> {
        self.typed(name, "a list of integers", Data::ints)
    }

    pub fn text(&self, name: &str) -> Result<&str, String> {
        self.typed(name, "text", Data::text)
    }

    pub fn operand(&self, position: usize) -> Id {
        self.operands.get(position).copied().unwrap_or(ABSENT)
    }

    pub fn result(&self, position: usize) -> Id {
        self.results.get(position).copied().unwrap_or(ABSENT)
    }

    pub fn place(&self) -> Place {
        let Origin { block, index, kind } = &self.origin;
        Place { block: *block as usize, op_index: *index as usize, op_type: kind.to_string(), writes: None }
    }
}

#[derive(Clone)]
pub(crate) struct Block {
    pub arguments: Vec<Id>,
    pub ops: Vec<Op>,
}

impl Block {
    /// Visits every op, each before those that it holds.
    pub fn walk<'a>(&'a self, visit: &mut impl FnMut(&'a Op)) {
        for op in &self.ops {
            visit(op);
            op.blocks.iter().for_each(|block| block.walk(visit));
        }
    }
}

/// Every operand is a value that is defined earlier, in the same block or one around it.
#[derive(Clone)]
pub(crate) struct Document {
    pub version: u64,
    pub(super) version_span: Range<usize>,
    pub(crate) main: Block,
    pub(super) types: HashMap<Id, Arc<Type>>,
    /// The values that some op reads.
    pub(super) used: HashSet<Id>,
    pub(super) omissions: Vec<Omission>,
}

/// A key that Paddle needs and that the meaning does not depend on.
#[derive(Clone)]
pub(super) struct Omission {
    /// That of the closing brace of the object that lacks it.
    pub offset: usize,
    pub holder: &'static str,
    pub key: &'static str,
    /// In JSON.
    pub value: &'static str,
}

impl Document {
    /// The release that writes its version. Version 0, which any build from source writes, counts as 1.
    pub fn release(&self) -> Release {
        RELEASES[(self.version.clamp(1, RELEASES.len() as u64) - 1) as usize]
    }

    pub fn may_be_from(&self, named: Producer) -> bool {
        if self.version == 0 { named.oldest >= Release::V3_0 } else { named.is_exactly(self.release()) }
    }

    /// The name and type of each input, in the order in which they are fed.
    pub fn inputs(&self) -> Vec<(&str, Option<&Shaped>)> {
        let ops = self.main.ops.iter().filter(|op| matches!(&*op.kind, "data" | "feed") && !op.is_persistable);
        ops.map(|op| self.port(op, op.result(0))).collect()
    }

    /// The name and type of each output, in the order in which they are fetched.
    pub fn outputs(&self) -> Vec<(&str, Option<&Shaped>)> {
        let mut ops: Vec<_> = self.main.ops.iter().filter(|op| &*op.kind == "fetch").collect();
        ops.sort_by_key(|op| op.int("col").ok());
        ops.into_iter().map(|op| self.port(op, op.operand(0))).collect()
    }

    pub fn port<'a>(&'a self, op: &'a Op, id: Id) -> (&'a str, Option<&'a Shaped>) {
        let tensor = if let Type::Tensor(shaped) = self.type_of(id) { Some(shaped) } else { None };
        (op.text("name").unwrap_or_default(), tensor)
    }

    /// The values after it are free.
    pub(super) fn last_id(&self) -> Id {
        self.types.keys().copied().fold(ABSENT, Id::max)
    }

    pub fn is_read(&self, id: Id) -> bool {
        self.used.contains(&id)
    }

    pub fn block_count(&self) -> usize {
        let mut count = 1;
        self.main.walk(&mut |op| count += op.blocks.len());
        count
    }

    pub fn op_counts(&self) -> BTreeMap<String, usize> {
        let mut counts = BTreeMap::new();
        self.main.walk(&mut |op| *counts.entry(op.kind.to_string()).or_default() += 1);
        counts
    }

    pub(crate) fn type_of(&self, id: Id) -> &Type {
        self.types.get(&id).map_or(&Type::Absent, Arc::as_ref)
    }
}
