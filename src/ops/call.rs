//! One op as its inference sees it: facts for operands, and numbers wherever the op takes them from.

use smallvec::SmallVec;

use super::{Dim, Element, Entry, Fact, fact::SMALL};
use crate::{
    program::{Attr, AttrType, DType, Op, Scalar, Value},
    target::{Producer, Release},
};

pub(super) type Elements = SmallVec<[Element; 4]>;
pub(super) type Ints = SmallVec<[i64; 4]>;

pub(super) struct Call<'a> {
    pub op: &'a Op,
    entry: &'static Entry,
    producer: Producer,
    operand: &'a dyn Fn(&[u8]) -> Fact,
    /// Results beside the main one, by slot. The last fact of a slot serves its further variables.
    pub others: Vec<(&'static str, Vec<Fact>)>,
}

impl<'a> Call<'a> {
    pub fn new(op: &'a Op, entry: &'static Entry, producer: Producer, operand: &'a dyn Fn(&[u8]) -> Fact) -> Self {
        Self { op, entry, producer, operand, others: Vec::new() }
    }

    pub fn kind(&self) -> &'a str {
        self.op.kind()
    }

    /// Whether the op has the meaning of `release` or a later one. `None` when that is in doubt.
    pub fn is_since(&self, release: Release) -> Option<bool> {
        self.producer.is_since(release)
    }

    pub fn inputs(&self, slot: &str) -> impl Iterator<Item = Fact> {
        self.op.input_names(slot).map(self.operand)
    }

    pub fn input(&self, slot: &str) -> Option<Fact> {
        self.inputs(slot).next()
    }

    pub fn has(&self, slot: &str) -> bool {
        self.op.input_names(slot).next().is_some()
    }

    /// The main operand.
    pub fn x(&self) -> Option<Fact> {
        self.input(self.entry.operand)
    }

    /// How many variables the main result has.
    pub fn result_count(&self) -> usize {
        self.op.output_names(self.entry.result).count()
    }

    pub fn also(&mut self, slot: &'static str, fact: Fact) {
        self.others.push((slot, vec![fact]));
    }

    /// The elements of a list, which may be held by the attribute or by variables that it names. An absent attribute is
    /// an empty list. `None` when the length is unknown.
    pub fn list(&self, name: &str) -> Option<Elements> {
        let Some(attr) = self.op.attr(name) else { return Some(Elements::new()) };
        match attr.attr_type() {
            AttrType::VAR | AttrType::VARS => match attr.value() {
                Value::Var(name) => elements_of(&(self.operand)(name.as_bytes())),
                Value::Vars(names) => one_of_each(names.iter().map(|name| (self.operand)(name.as_bytes()))),
                _ => None,
            },
            _ => at_most_small(attr.numbers()?.map(Element::Number)),
        }
    }

    /// A list from the first of `slots` that the op has, or else from the attribute.
    pub fn list_from(&self, slots: &[Source], attr: &str) -> Option<Elements> {
        match slots.iter().find(|(Source::Whole(slot) | Source::Each(slot))| self.has(slot)) {
            Some(Source::Whole(slot)) => elements_of(&self.input(slot)?),
            Some(Source::Each(slot)) => one_of_each(self.inputs(slot)),
            None => self.list(attr),
        }
    }

    pub fn ints(&self, name: &str) -> Option<Ints> {
        self.list(name)?.into_iter().map(Element::int).collect()
    }

    /// A number of the attribute, or `default` if the op lacks it.
    pub fn element(&self, name: &str, default: i64) -> Element {
        let Some(attr) = self.op.attr(name) else { return default.into() };
        match attr.numbers() {
            Some(mut numbers) => numbers.next().map_or(default.into(), Element::Number),
            None => self.list(name).and_then(|list| list.first().copied()).unwrap_or(Element::Unknown),
        }
    }

    /// `element`, unless the op has a tensor in `slot` for it.
    pub fn element_from(&self, slot: &str, attr: &str, default: i64) -> Element {
        self.input(slot).map_or_else(|| self.element(attr, default), |tensor| first_of(&tensor))
    }

    pub fn int(&self, name: &str, default: i64) -> Option<i64> {
        self.element(name, default).int()
    }

    pub fn size(&self, name: &str) -> Dim {
        self.element(name, -1).dim()
    }

    pub fn flag_or(&self, name: &str, default: bool) -> bool {
        self.element(name, default.into()).number().is_some_and(Scalar::to_bool)
    }

    pub fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    /// Empty when the op lacks the attribute.
    pub fn text(&self, name: &str) -> &'a [u8] {
        self.op.attr(name).and_then(Attr::text).unwrap_or_default()
    }

    /// `None` when the attribute is absent or negative, which leaves the choice to the op.
    pub fn dtype(&self, name: &str) -> Option<DType> {
        i32::try_from(self.int(name, -1)?).ok().filter(|number| *number >= 0).map(DType)
    }

    /// A result without axes, which had the shape `[1]` before `release`.
    pub fn scalar_since(&self, release: Release, of: &Fact) -> Fact {
        match self.is_since(release) {
            Some(true) => of.reshaped([]),
            Some(false) => of.reshaped([Dim::ONE]),
            None => of.scattered(),
        }
    }

    /// `result`, or `[1]` in place of a 0-D one up to Paddle 2.4.
    pub fn padded(&self, result: Fact) -> Fact {
        if result.rank() == Some(0) { self.scalar_since(Release::V2_5, &result) } else { result }
    }
}

/// An input slot that overrules a list attribute.
pub(super) enum Source {
    /// One tensor holds the whole list.
    Whole(&'static str),
    /// One tensor for each element.
    Each(&'static str),
}

pub(super) fn first_of(tensor: &Fact) -> Element {
    tensor.elements().and_then(|elements| elements.first().copied()).unwrap_or(Element::Unknown)
}

pub(super) fn elements_of(tensor: &Fact) -> Option<Elements> {
    match tensor.elements() {
        Some(elements) => Some(elements.into()),
        None => Some(Elements::from_elem(Element::Unknown, tensor.small_count()?)),
    }
}

fn one_of_each(tensors: impl Iterator<Item = Fact>) -> Option<Elements> {
    at_most_small(tensors.map(|tensor| first_of(&tensor)))
}

fn at_most_small(elements: impl Iterator<Item = Element>) -> Option<Elements> {
    let mut list = Elements::new();
    elements.take(SMALL + 1).for_each(|element| list.push(element));
    (list.len() <= SMALL).then_some(list)
}
