//! One op, kept as the bytes it was read from. A getter decodes what is asked for.

use std::{fmt, hint::black_box};

use foldhash::HashMap;

use super::{
    Attr, AttrType, DType, Form, Kind, Name, Scalar, Span, Value,
    fields::{ARGUMENTS, ATTRS, INPUTS, OUTPUTS, is_named, lone_argument, name_of},
    wire,
};

/// Where an op stood in the file that the user has. Findings point there, whatever was rewritten since.
#[derive(Clone, Debug)]
pub(crate) struct Origin {
    pub block: u32,
    pub index: u32,
    pub kind: Kind,
}

#[derive(Clone)]
pub(crate) struct Op {
    pub(super) encoded: Span,
    pub(super) kind: Kind,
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
    pub const ANYWHERE: Self = Self { slots_end: u32::MAX, form_start: 0, form: None };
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
        self.names(side, slot).map(|name| Name(self.encoded.part(name)))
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

    /// `reads`, and the variables that attributes name.
    pub fn operand_names(&self) -> impl Iterator<Item = Name> {
        let in_slots = self.reads().map(|name| Name(self.encoded.part(name)));
        in_slots.chain(self.attrs().filter_map(Attr::variables).flatten())
    }

    /// The variables of every output slot.
    pub fn writes(&self) -> impl Iterator<Item = &[u8]> {
        self.output_slots().flat_map(Slot::arguments)
    }

    /// Appends `reads` and then `writes` to `names`, and returns how many there are of each.
    #[inline]
    pub fn list_arguments<'a>(&'a self, names: &mut Vec<&'a [u8]>) -> [usize; 2] {
        let (start, mut reads_end) = (names.len(), names.len());
        for field in wire::fields(self.slot_fields()) {
            let (INPUTS | OUTPUTS, Some(slot)) = (field.number, field.delimited()) else { continue };
            let before = names.len();
            match lone_argument(slot) {
                Some((_, argument)) => names.push(argument),
                None => names.extend(wire::children(slot, ARGUMENTS)),
            }
            if field.number == INPUTS {
                // Paddle writes the inputs first, and then nothing moves.
                if reads_end < before {
                    names[reads_end..].rotate_left(before - reads_end);
                }
                reads_end += names.len() - before;
            }
        }
        [reads_end - start, names.len() - reads_end]
    }

    pub fn attrs(&self) -> impl Iterator<Item = Attr<'_>> {
        let form = &self.encoded[self.layout.form_start as usize..];
        wire::children(form, ATTRS).map(Attr::of)
    }

    /// `None` for an op that a rule has made or edited, and for one whose attributes are unlikely to come again.
    pub fn form(&self) -> Option<Form> {
        self.layout.form
    }

    /// Of two attributes with one name, Paddle keeps the later.
    pub fn attr(&self, name: &str) -> Option<Attr<'_>> {
        let all = wire::children(&self.encoded[self.layout.form_start as usize..], ATTRS);
        all.filter(|encoded| is_named(encoded, name)).last().map(Attr::of)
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
        let is_integer =
            |attr: &Attr| matches!(attr.attr_type(), AttrType::INT | AttrType::LONG | AttrType::INTS | AttrType::LONGS);
        Some(self.attr(name).filter(is_integer)?.numbers()?.filter_map(Scalar::to_i64))
    }

    /// A number of any type.
    pub fn real(&self, name: &str) -> Option<f64> {
        self.reals(name).next()
    }

    /// A list of numbers of any type, which is empty if the op has none by that name.
    pub fn reals<'a>(&'a self, name: &str) -> impl Iterator<Item = f64> + use<'a> {
        self.attr(name).and_then(Attr::numbers).into_iter().flatten().map(Scalar::to_f64)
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

/// For a walk over the slots of ops that lie far apart. It touches a batch at a time, so that the waits for memory overlap.
pub(crate) fn prefetched<'a>(ops: &[&'a Op]) -> impl Iterator<Item = &'a Op> {
    let touch = |op: &&Op| _ = black_box([op.slot_fields().first().copied(), op.slot_fields().last().copied()]);
    ops.chunks(32).inspect(move |batch| batch.iter().for_each(touch)).flatten().copied()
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
