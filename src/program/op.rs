//! One op, kept as the bytes it was read from. Getters decode what is asked for, and setters splice.

use std::{fmt, sync::Arc};

use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use prost::Message;

use super::{AttrType, DType, Form, Name, Scalar, Value, proto, wire};

pub(super) const INPUTS: u32 = 1;
pub(super) const OUTPUTS: u32 = 2;
pub(super) const TYPE: u32 = 3;
pub(super) const ATTRS: u32 = 4;
/// The first field of a slot and of an attribute.
pub(super) const NAME: u32 = 1;
pub(super) const ARGUMENTS: u32 = 2;
pub(super) const ATTR_TYPE: u32 = 2;
const TEXT: u32 = 5;
pub(super) const SCALARS: u32 = 21;

/// Where an op stood in the file that the user has. Findings point there, whatever was rewritten since.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub block: u32,
    pub index: u32,
    pub kind: Arc<str>,
}

#[derive(Clone)]
pub(crate) struct Op {
    pub(super) encoded: Bytes,
    pub(super) kind: Arc<str>,
    pub origin: Option<Origin>,
    /// Whether a rule added it to stand in for the op at `origin`.
    pub is_stand_in: bool,
    pub(super) layout: Layout,
}

/// Offsets into an encoded op, which spare a walk over its slots the attributes, and the reverse.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub slots_end: u32,
    pub form_start: u32,
    pub form: Option<Form>,
}

impl Layout {
    const ANYWHERE: Self = Self { slots_end: u32::MAX, form_start: 0, form: None };
}

/// A named list of variables that an op reads or writes.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub name: &'a [u8],
    encoded: &'a [u8],
}

impl<'a> Slot<'a> {
    pub fn arguments(self) -> impl Iterator<Item = &'a [u8]> {
        wire::children(self.encoded, ARGUMENTS)
    }

    pub fn is_empty(self) -> bool {
        self.arguments().next().is_none()
    }
}

/// An attribute whose value is not decoded yet.
#[derive(Clone, Copy)]
pub(crate) struct Attr<'a> {
    pub name: &'a [u8],
    encoded: &'a [u8],
}

impl<'a> Attr<'a> {
    /// The name as text.
    pub fn label(self) -> String {
        String::from_utf8_lossy(self.name).into_owned()
    }

    pub fn attr_type(self) -> AttrType {
        // Paddle writes the type straight after a short name.
        if let [0x0a, length @ 0..0x80, rest @ ..] = self.encoded
            && let Some([0x10, number @ 0..0x80, ..]) = rest.get(usize::from(*length)..)
        {
            return AttrType((*number).into());
        }
        let field = wire::fields(self.encoded).find(|field| field.number == ATTR_TYPE);
        AttrType(field.and_then(wire::Field::int32).unwrap_or(-1))
    }

    pub fn value(self) -> Value {
        proto::Attr::decode(self.encoded).map_or_else(|_| Value::Unknown(self.attr_type()), Value::from_message)
    }

    /// The numbers of any type that holds some, one at a time and without an allocation.
    pub fn numbers(self) -> Option<impl Iterator<Item = Scalar> + 'a> {
        use wire::Width::{Fixed32, Fixed64, Varint};
        let int: fn(u64) -> Scalar = |bits| Scalar::Int((bits as i32).into());
        let long: fn(u64) -> Scalar = |bits| Scalar::Int(bits as i64);
        let boolean: fn(u64) -> Scalar = |bits| Scalar::Bool(bits != 0);
        let float: fn(u64) -> Scalar = |bits| Scalar::Real(f32::from_bits(bits as u32).into());
        let float64: fn(u64) -> Scalar = |bits| Scalar::Real(f64::from_bits(bits));
        // The numbers are those of `Attr` in proto/program.proto.
        let (field, width, scalar, is_list) = match self.attr_type() {
            AttrType::INT => (3, Varint, int, false),
            AttrType::FLOAT => (4, Fixed32, float, false),
            AttrType::INTS => (6, Varint, int, true),
            AttrType::FLOATS => (7, Fixed32, float, true),
            AttrType::BOOLEAN => (10, Varint, boolean, false),
            AttrType::BOOLEANS => (11, Varint, boolean, true),
            AttrType::LONG => (13, Varint, long, false),
            AttrType::LONGS => (15, Varint, long, true),
            AttrType::FLOAT64S => (16, Fixed64, float64, true),
            AttrType::FLOAT64 => (19, Fixed64, float64, false),
            _ => return None,
        };
        let mut all = wire::numbers(self.encoded, field, width);
        // Of two values for one field, protobuf keeps the later, and none is 0.
        let only = (!is_list).then(|| all.by_ref().last().unwrap_or(0));
        Some(only.into_iter().chain(all).map(scalar))
    }

    pub fn text(self) -> Option<&'a [u8]> {
        (self.attr_type() == AttrType::STRING).then(|| wire::children(self.encoded, TEXT).last().unwrap_or_default())
    }

    /// False for an empty list.
    pub(super) fn has_payload(self) -> bool {
        wire::fields(self.encoded).any(|field| field.number > ATTR_TYPE && field.delimited() != Some(&[]))
    }

    /// How many numbers it holds.
    pub(super) fn count(self) -> usize {
        match self.attr_type() {
            AttrType::SCALARS => {
                let (head, reals) = Scalar::split_reals(self.encoded);
                wire::children(head, SCALARS).count() + reals.len()
            }
            _ => self.numbers().map_or(0, Iterator::count),
        }
    }

    /// The elements of a SCALARS attribute, one at a time: decoded together they take six times the file's size.
    pub fn scalars(self) -> impl Iterator<Item = Scalar> + Clone + 'a {
        let (head, reals) = Scalar::split_reals(self.encoded);
        wire::children(head, SCALARS).filter_map(Scalar::decode).chain(reals)
    }
}

#[inline]
fn name_of(encoded: &[u8]) -> &[u8] {
    wire::children(encoded, NAME).next().unwrap_or_default()
}

/// Paddle writes a short name first, and its length tells most from the wanted one.
#[inline(always)]
fn is_named(encoded: &[u8], name: &str) -> bool {
    match (encoded, name.as_bytes()) {
        ([0x0a, length @ ..0x80, ..], _) if usize::from(*length) != name.len() => false,
        ([0x0a, 1, letter, ..], [wanted]) => letter == wanted,
        _ => name_of(encoded) == name.as_bytes(),
    }
}

fn put_slot(out: &mut Vec<u8>, name: &[u8], arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) {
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

/// Reading.
impl Op {
    /// The op's type, such as `conv2d`.
    pub fn kind(&self) -> &str {
        &self.kind
    }

    fn slot_fields(&self) -> &[u8] {
        self.encoded.get(..self.layout.slots_end as usize).unwrap_or(&self.encoded)
    }

    fn slots(&self, side: u32) -> impl Iterator<Item = Slot<'_>> {
        wire::children(self.slot_fields(), side).map(|encoded| Slot { name: name_of(encoded), encoded })
    }

    fn names(&self, side: u32, slot: &str) -> wire::Children<'_> {
        let found = wire::children(self.slot_fields(), side).find(|encoded| is_named(encoded, slot));
        wire::children(found.unwrap_or_default(), ARGUMENTS)
    }

    fn arguments(&self, side: u32, slot: &str) -> impl Iterator<Item = Name> {
        self.names(side, slot).map(|name| Name(self.encoded.slice_ref(name)))
    }

    pub fn input_names<'a>(&'a self, slot: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.names(INPUTS, slot)
    }

    pub fn output_names<'a>(&'a self, slot: &str) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        self.names(OUTPUTS, slot)
    }

    pub fn input_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.slots(INPUTS)
    }

    pub fn output_slots(&self) -> impl Iterator<Item = Slot<'_>> {
        self.slots(OUTPUTS)
    }

    pub fn input(&self, slot: &str) -> Option<Name> {
        self.arguments(INPUTS, slot).next()
    }

    pub fn inputs(&self, slot: &str) -> Vec<Name> {
        self.arguments(INPUTS, slot).collect()
    }

    pub fn output(&self, slot: &str) -> Option<Name> {
        self.arguments(OUTPUTS, slot).next()
    }

    pub fn outputs(&self, slot: &str) -> Vec<Name> {
        self.arguments(OUTPUTS, slot).collect()
    }

    /// The variables of every input slot.
    pub fn reads(&self) -> impl Iterator<Item = &[u8]> {
        self.input_slots().flat_map(Slot::arguments)
    }

    /// The variables of every output slot.
    pub fn writes(&self) -> impl Iterator<Item = &[u8]> {
        self.output_slots().flat_map(Slot::arguments)
    }

    pub fn attrs(&self) -> impl Iterator<Item = Attr<'_>> {
        let form = &self.encoded[self.layout.form_start as usize..];
        wire::children(form, ATTRS).map(|encoded| Attr { name: name_of(encoded), encoded })
    }

    /// `None` for an op that a rule has made or edited, and for one whose attributes are unlikely to come again.
    pub fn form(&self) -> Option<Form> {
        self.layout.form
    }

    /// Of two attributes with one name, Paddle keeps the later.
    pub fn attr(&self, name: &str) -> Option<Attr<'_>> {
        let all = wire::children(&self.encoded[self.layout.form_start as usize..], ATTRS);
        all.filter(|encoded| is_named(encoded, name)).last().map(|encoded| Attr { name: name_of(encoded), encoded })
    }

    /// The attributes that a later one of the same name overrules.
    pub fn overruled_attrs(&self) -> Vec<Attr<'_>> {
        let mut latest = HashMap::default();
        self.attrs().filter_map(|attr| latest.insert(attr.name, attr)).collect()
    }

    pub fn value(&self, name: &str) -> Option<Value> {
        self.attr(name).map(Attr::value)
    }

    /// An integer or a list of them, of either width.
    pub fn ints(&self, name: &str) -> Option<Vec<i64>> {
        Some(self.each_int(name)?.collect())
    }

    pub fn int(&self, name: &str) -> Option<i64> {
        self.each_int(name)?.next()
    }

    fn each_int(&self, name: &str) -> Option<impl Iterator<Item = i64>> {
        let attr = self.attr(name)?;
        let is_integer = matches!(attr.attr_type(), AttrType::INT | AttrType::LONG | AttrType::INTS | AttrType::LONGS);
        Some(attr.numbers().filter(|_| is_integer)?.filter_map(Scalar::to_i64))
    }

    /// A number of any type.
    pub fn real(&self, name: &str) -> Option<f64> {
        let attr = self.attr(name)?;
        attr.numbers().map_or_else(|| attr.value().into_numbers()?.next(), |mut all| all.next()).map(Scalar::to_f64)
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.real(name).map(|value| value != 0.0)
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(String::from_utf8_lossy(self.attr(name)?.text()?).into_owned())
    }

    pub fn dtype(&self, name: &str) -> Option<DType> {
        self.int(name)?.try_into().ok().map(DType)
    }
}

/// Building and editing. Each setter replaces the slot or attribute of that name and copies everything else.
impl Op {
    pub(super) fn of(encoded: Bytes, kind: Arc<str>) -> Self {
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
    pub fn with_scalars(self, name: &str, scalars: impl Iterator<Item = Scalar>) -> Self {
        let mut attr = encoded(|out| Value::Scalars(Vec::new()).put(name, out));
        scalars.for_each(|scalar| wire::put_message(&mut attr, SCALARS, |out| scalar.put(out)));
        self.replace(ATTRS, name, &attr)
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

/// Attributes that record how and where a program was built. No kernel reads them.
pub(crate) fn is_bookkeeping(attr: &[u8]) -> bool {
    matches!(attr, b"op_role" | b"op_role_var" | b"op_namescope" | b"op_callstack" | b"op_device" | b"with_quant_attr")
}

/// One line, without empty slots and bookkeeping: `relu(X=[a]) -> Out=[b] {name:type=value}`.
impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).escape_debug().to_string();
        let side = |side| {
            let slots = self.slots(side).filter(|slot| !slot.is_empty()).map(|slot| {
                format!("{}=[{}]", text(slot.name), slot.arguments().map(text).collect::<Vec<_>>().join(", "))
            });
            slots.collect::<Vec<_>>().join(", ")
        };
        write!(f, "{}({}) -> {}", self.kind.escape_debug(), side(INPUTS), side(OUTPUTS))?;
        let attrs = self.attrs().filter(|attr| !is_bookkeeping(attr.name));
        let attrs: Vec<_> =
            attrs.map(|attr| format!("{}:{}={}", text(attr.name), attr.attr_type(), attr.value())).collect();
        if attrs.is_empty() { Ok(()) } else { write!(f, " {{{}}}", attrs.join(", ")) }
    }
}
