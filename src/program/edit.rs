//! Builds and edits ops. Each setter replaces the slot or attribute of that name and copies everything else.

use std::convert::Infallible;

use foldhash::HashSet;

use super::{
    AttrType, Kind, Name, Op, Origin, Scalar, Span, Value,
    fields::{ARGUMENTS, ATTRS, INPUTS, NAME, OUTPUTS, TYPE, is_named, name_of},
    op::Layout,
    wire,
};

pub(super) fn put_slot(out: &mut Vec<u8>, name: &[u8], arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) {
    wire::put_child(out, NAME, name);
    arguments.into_iter().for_each(|argument| wire::put_child(out, ARGUMENTS, argument.as_ref()));
}

/// `slots` are the inputs and the outputs. Returns where they end.
pub(super) fn put_op<'a>(
    out: &mut Vec<u8>,
    kind: &str,
    slots: [impl Iterator<Item = (&'a str, impl IntoIterator<Item = impl AsRef<[u8]>>)>; 2],
    attrs: &[(&str, Value)],
) -> usize {
    for (side, slots) in [INPUTS, OUTPUTS].into_iter().zip(slots) {
        slots.for_each(|(slot, names)| wire::put_message(out, side, |out| put_slot(out, slot.as_bytes(), names)));
    }
    let slots_end = out.len();
    wire::put_child(out, TYPE, kind.as_bytes());
    attrs.iter().for_each(|(name, value)| wire::put_message(out, ATTRS, |out| value.put(name, out)));
    slots_end
}

fn encoded(put: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
    let mut out = Vec::with_capacity(64);
    put(&mut out);
    out
}

impl Op {
    pub(super) fn of(encoded: Span, kind: Kind) -> Self {
        Self { encoded, kind, origin: None, is_stand_in: false, layout: Layout::ANYWHERE }
    }

    pub fn new(kind: &str) -> Self {
        let mut encoded = Vec::new();
        wire::put_child(&mut encoded, TYPE, kind.as_bytes());
        Self::of(encoded.into(), kind.into())
    }

    /// A whole op at once, which is quicker than a setter for each part.
    pub fn from_parts(
        kind: &str,
        inputs: &[(&str, Vec<Name>)],
        outputs: &[(&str, Vec<Name>)],
        attrs: Vec<(&str, Value)>,
    ) -> Self {
        let slots = [inputs, outputs].map(|slots| slots.iter().map(|(slot, names)| (*slot, names)));
        Self::of(encoded(|out| _ = put_op(out, kind, slots, &attrs)).into(), kind.into())
    }

    fn splice(mut self, number: u32, drop: impl Fn(&[u8]) -> bool, new: &[&[u8]]) -> Self {
        (self.encoded, self.layout) = (wire::splice(&self.encoded, number, drop, new).into(), Layout::ANYWHERE);
        self
    }

    fn replace(self, number: u32, name: &str, encoded: &[u8]) -> Self {
        self.splice(number, |child| is_named(child, name), &[encoded])
    }

    pub fn standing_in_for(self, origin: Option<Origin>) -> Self {
        Self { origin, is_stand_in: true, ..self }
    }

    pub fn with_kind(self, kind: &str) -> Self {
        Self { kind: kind.into(), ..self.splice(TYPE, |_| true, &[kind.as_bytes()]) }
    }

    pub fn with_inputs(self, slot: &str, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.replace(INPUTS, slot, &encoded(|out| put_slot(out, slot.as_bytes(), names)))
    }

    pub fn with_input(self, slot: &str, name: &Name) -> Self {
        self.with_inputs(slot, [name])
    }

    pub fn with_outputs(self, slot: &str, names: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        self.replace(OUTPUTS, slot, &encoded(|out| put_slot(out, slot.as_bytes(), names)))
    }

    pub fn with_output(self, slot: &str, name: &Name) -> Self {
        self.with_outputs(slot, [name])
    }

    pub fn with_attr(self, name: &str, value: impl Into<Value>) -> Self {
        self.replace(ATTRS, name, &encoded(|out| value.into().put(name, out)))
    }

    /// `with_attr` for a SCALARS attribute too large to collect first.
    pub fn with_scalars(self, name: &str, mut scalars: impl Iterator<Item = Scalar>) -> Self {
        const PIECE: usize = 1024;
        let piece = || Some(Vec::from_iter(scalars.by_ref().take(PIECE))).filter(|piece| !piece.is_empty());
        let pieces = std::iter::from_fn(piece).map(|piece| Ok::<_, Infallible>(Value::Scalars(piece)));
        let Ok(op) = self.with_list(name, Value::Scalars(Vec::new()), pieces);
        op
    }

    /// `with_attr` for a list that comes in pieces. It is encoded once, and the rest of the op is put around it.
    pub fn with_list<E>(
        self,
        name: &str,
        empty: Value,
        pieces: impl Iterator<Item = Result<Value, E>>,
    ) -> Result<Self, E> {
        let op = self.with_attr(name, empty);
        let is_list =
            |field: &wire::Field| field.number == ATTRS && field.delimited().is_some_and(|it| is_named(it, name));
        let before: usize =
            wire::fields(&op.encoded).take_while(|field| !is_list(field)).map(|field| field.raw.len()).sum();
        let Some(field) = wire::fields(&op.encoded[before..]).next() else { return Ok(op) };
        let (mut whole, mut outcome) = (op.encoded[..before].to_vec(), Ok(()));
        wire::put_message(&mut whole, ATTRS, |out| {
            out.extend_from_slice(field.delimited().unwrap_or_default());
            outcome = { pieces }.try_for_each(|piece| piece.map(|piece| piece.put_payload(out)));
        });
        whole.extend_from_slice(&op.encoded[before + field.raw.len()..]);
        outcome.map(|()| Self { encoded: whole.into(), ..op })
    }

    pub fn without_attrs(self, names: &[impl AsRef<[u8]>]) -> Self {
        self.splice(ATTRS, |child| names.iter().any(|name| name.as_ref() == name_of(child)), &[])
    }

    pub fn without_overruled_attrs(&self) -> Self {
        // A clone shares the bytes, so an address tells one attribute from its twin.
        let overruled: HashSet<_> = self.overruled_attrs().iter().map(|attr| attr.encoded.as_ptr()).collect();
        self.clone().splice(ATTRS, |child| overruled.contains(&child.as_ptr()), &[])
    }

    pub fn without_input(self, slot: impl AsRef<[u8]>) -> Self {
        self.splice(INPUTS, |child| name_of(child) == slot.as_ref(), &[])
    }

    pub fn without_output(self, slot: &str) -> Self {
        self.splice(OUTPUTS, |child| is_named(child, slot), &[])
    }

    /// Swaps the variables for which `rename` has a new name, in slots and in attributes.
    pub fn renamed<'n>(mut self, rename: impl Fn(&[u8]) -> Option<&'n Name>) -> Self {
        let swap = |name: Name| rename(name.as_bytes()).cloned().unwrap_or(name);
        let variables = self.attrs().filter(|attr| matches!(attr.attr_type(), AttrType::VAR | AttrType::VARS));
        for (attr, value) in variables.map(|attr| (attr.label(), attr.value())).collect::<Vec<_>>() {
            self = match value {
                Value::Var(name) => self.with_attr(&attr, Value::Var(swap(name))),
                Value::Vars(names) => self.with_attr(&attr, Value::Vars(names.into_iter().map(swap).collect())),
                _ => self,
            };
        }
        if !self.reads().chain(self.writes()).any(|name| rename(name).is_some()) {
            return self;
        }
        let mut encoded = Vec::with_capacity(self.encoded.len());
        for field in wire::fields(&self.encoded) {
            match (field.number, field.delimited()) {
                (INPUTS | OUTPUTS, Some(slot)) => {
                    let names = wire::children(slot, ARGUMENTS).map(|name| rename(name).map_or(name, Name::as_bytes));
                    wire::put_message(&mut encoded, field.number, |out| put_slot(out, name_of(slot), names));
                }
                _ => encoded.extend_from_slice(field.raw),
            }
        }
        (self.encoded, self.layout) = (encoded.into(), Layout::ANYWHERE);
        self
    }
}
