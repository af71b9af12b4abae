//! One attribute of an op, read in place.

use prost::Message;

use super::{
    AttrType, Name, Scalar, Value,
    fields::{ATTR_TYPE, SCALARS, TEXT, name_of},
    proto, wire,
};

/// An attribute whose value is not decoded yet.
#[derive(Clone, Copy)]
pub(crate) struct Attr<'a> {
    pub name: &'a [u8],
    pub(super) encoded: &'a [u8],
}

impl<'a> Attr<'a> {
    #[inline]
    pub(super) fn of(encoded: &'a [u8]) -> Self {
        Self { name: name_of(encoded), encoded }
    }

    pub fn bytes(self) -> &'a [u8] {
        self.encoded
    }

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

    /// The numbers of any type that holds some, one at a time: decoded together they take six times the file's size.
    #[inline]
    pub fn numbers(self) -> Option<impl Iterator<Item = Scalar> + 'a> {
        use wire::Width::{Fixed32, Fixed64, Varint};
        let int: fn(u64) -> Scalar = |bits| Scalar::Int((bits as i32).into());
        let long: fn(u64) -> Scalar = |bits| Scalar::Int(bits as i64);
        let boolean: fn(u64) -> Scalar = |bits| Scalar::Bool(bits != 0);
        let float: fn(u64) -> Scalar = |bits| Scalar::Real(f32::from_bits(bits as u32).into());
        let float64: fn(u64) -> Scalar = |bits| Scalar::Real(f64::from_bits(bits));
        let list = |field, width, scalar| Numbers::List(wire::numbers(self.encoded, field, width), scalar);
        // Of two values for one field, protobuf keeps the later, and none is 0.
        let one = |field, width, scalar: fn(u64) -> Scalar| {
            Numbers::One(Some(scalar(wire::numbers(self.encoded, field, width).last().unwrap_or(0))))
        };
        // The numbers are those of `Attr` in proto/program.proto.
        Some(match self.attr_type() {
            AttrType::INT => one(3, Varint, int),
            AttrType::FLOAT => one(4, Fixed32, float),
            AttrType::INTS => list(6, Varint, int),
            AttrType::FLOATS => list(7, Fixed32, float),
            AttrType::BOOLEAN => one(10, Varint, boolean),
            AttrType::BOOLEANS => list(11, Varint, boolean),
            AttrType::LONG => one(13, Varint, long),
            AttrType::LONGS => list(15, Varint, long),
            AttrType::FLOAT64S => list(16, Fixed64, float64),
            AttrType::FLOAT64 => one(19, Fixed64, float64),
            AttrType::SCALAR => match self.value() {
                Value::Scalar(scalar) => Numbers::One(Some(scalar)),
                _ => return None,
            },
            AttrType::SCALARS => Numbers::Scalars(self.encoded),
            _ => return None,
        })
    }

    /// The variables that stand in for its value, if some do.
    pub fn variables(self) -> Option<Vec<Name>> {
        match matches!(self.attr_type(), AttrType::VAR | AttrType::VARS).then(|| self.value())? {
            Value::Var(name) => Some(vec![name]),
            Value::Vars(names) => Some(names),
            _ => None,
        }
    }

    pub fn text(self) -> Option<&'a [u8]> {
        (self.attr_type() == AttrType::STRING).then(|| wire::children(self.encoded, TEXT).last().unwrap_or_default())
    }

    /// False for an empty list.
    pub(super) fn has_payload(self) -> bool {
        wire::fields(self.encoded).any(|field| field.number > ATTR_TYPE && field.delimited() != Some(&[]))
    }
}

enum Numbers<'a> {
    One(Option<Scalar>),
    /// The bits of each number, and what they stand for.
    List(wire::Numbers<'a>, fn(u64) -> Scalar),
    /// The fields that are left.
    Scalars(&'a [u8]),
}

impl Iterator for Numbers<'_> {
    type Item = Scalar;

    #[inline(always)]
    fn next(&mut self) -> Option<Scalar> {
        match self {
            Self::One(number) => number.take(),
            Self::List(bits, scalar) => bits.next().map(scalar),
            Self::Scalars(rest) => Scalar::take(rest),
        }
    }

    fn count(self) -> usize {
        match self {
            Self::One(number) => number.iter().len(),
            Self::List(bits, _) => bits.count(),
            Self::Scalars(rest) => {
                let (others, reals) = Scalar::split_reals(rest);
                wire::children(others, SCALARS).count() + reals.len()
            }
        }
    }
}
