//! The values of attributes.

use std::fmt;

use bytes::Bytes;

use super::{DType, Name, Scalar, proto, wire};

/// How an attribute is stored. Numbers from later releases are carried as they are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct AttrType(pub i32);

impl AttrType {
    pub const INT: Self = Self(0);
    pub const FLOAT: Self = Self(1);
    pub const STRING: Self = Self(2);
    pub const INTS: Self = Self(3);
    pub const FLOATS: Self = Self(4);
    pub const STRINGS: Self = Self(5);
    pub const BOOLEAN: Self = Self(6);
    pub const BOOLEANS: Self = Self(7);
    pub const BLOCK: Self = Self(8);
    pub const LONG: Self = Self(9);
    pub const BLOCKS: Self = Self(10);
    pub const LONGS: Self = Self(11);
    pub const FLOAT64S: Self = Self(12);
    pub const VAR: Self = Self(13);
    pub const VARS: Self = Self(14);
    pub const FLOAT64: Self = Self(15);
    pub const SCALAR: Self = Self(16);
    pub const SCALARS: Self = Self(17);

    const NAMES: [&str; 18] = [
        "int", "float", "string", "ints", "floats", "strings", "boolean", "booleans", "block", "long", "blocks",
        "longs", "float64s", "var", "vars", "float64", "scalar", "scalars",
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().position(|known| *known == name).map(|number| Self(number as i32))
    }
}

impl fmt::Display for AttrType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match usize::try_from(self.0).ok().and_then(|number| Self::NAMES.get(number)) {
            Some(name) => f.write_str(name),
            None => write!(f, "type {}", self.0),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Int(i32),
    Float(f32),
    String(Bytes),
    Ints(Vec<i32>),
    Floats(Vec<f32>),
    Strings(Vec<Bytes>),
    Boolean(bool),
    Booleans(Vec<bool>),
    Block(i32),
    Long(i64),
    Blocks(Vec<i32>),
    Longs(Vec<i64>),
    Float64s(Vec<f64>),
    Var(Name),
    Vars(Vec<Name>),
    Float64(f64),
    Scalar(Scalar),
    Scalars(Vec<Scalar>),
    /// A type that no known release has.
    Unknown(AttrType),
}

impl Value {
    /// A number or a list of numbers, whatever its width. Those that an op holds are read in place, by `Attr::numbers`.
    pub fn into_numbers(self) -> Option<Box<dyn Iterator<Item = Scalar>>> {
        let one = |scalar| Box::new(std::iter::once(scalar));
        Some(match self {
            Self::Boolean(value) => one(Scalar::Bool(value)),
            Self::Int(value) => one(Scalar::Int(value.into())),
            Self::Long(value) => one(Scalar::Int(value)),
            Self::Float(value) => one(Scalar::Real(value.into())),
            Self::Float64(value) => one(Scalar::Real(value)),
            Self::Scalar(value) => one(value),
            Self::Booleans(items) => Box::new(items.into_iter().map(Scalar::Bool)),
            Self::Ints(items) => Box::new(items.into_iter().map(|item| Scalar::Int(item.into()))),
            Self::Longs(items) => Box::new(items.into_iter().map(Scalar::Int)),
            Self::Floats(items) => Box::new(items.into_iter().map(|item| Scalar::Real(item.into()))),
            Self::Float64s(items) => Box::new(items.into_iter().map(Scalar::Real)),
            Self::Scalars(items) => Box::new(items.into_iter()),
            _ => return None,
        })
    }

    /// The nearest value of type `to`. `None` when there is none: text is no number, and a list is not one item.
    pub fn rounded_to(self, to: AttrType) -> Option<Self> {
        fn only<T>(items: Option<Vec<T>>) -> Option<T> {
            <[T; 1]>::try_from(items?).ok().map(|[item]| item)
        }
        let numbers: Vec<_> = match (self, to) {
            (text @ Self::String(_), AttrType::STRING) | (text @ Self::Strings(_), AttrType::STRINGS) => {
                return Some(text);
            }
            (Self::Strings(items), _) if items.is_empty() => Vec::new(),
            (value, _) => value.into_numbers()?.collect(),
        };
        let each = numbers.iter();
        let ints = || each.clone().map(|number| number.to_i64()?.try_into().ok()).collect();
        let longs = || each.clone().map(|number| number.to_i64()).collect();
        let floats = || Some(each.clone().map(|number| number.to_f32()).collect());
        let float64s = || Some(each.clone().map(|number| number.to_f64()).collect());
        let booleans = || Some(each.clone().map(|number| number.to_bool()).collect());
        match to {
            AttrType::INT => only(ints()).map(Self::Int),
            AttrType::LONG => only(longs()).map(Self::Long),
            AttrType::FLOAT => only(floats()).map(Self::Float),
            AttrType::FLOAT64 => only(float64s()).map(Self::Float64),
            AttrType::BOOLEAN => only(booleans()).map(Self::Boolean),
            AttrType::INTS => ints().map(Self::Ints),
            AttrType::LONGS => longs().map(Self::Longs),
            AttrType::FLOATS => floats().map(Self::Floats),
            AttrType::FLOAT64S => float64s().map(Self::Float64s),
            AttrType::BOOLEANS => booleans().map(Self::Booleans),
            AttrType::STRINGS if numbers.is_empty() => Some(Self::Strings(Vec::new())),
            AttrType::BLOCKS => ints().map(Self::Blocks),
            AttrType::SCALAR => only(Some(numbers)).map(Self::Scalar),
            AttrType::SCALARS => Some(Self::Scalars(numbers)),
            _ => None,
        }
    }

    /// Whether both hold the same text or the same numbers, whatever their types.
    pub fn means(&self, other: &Self) -> bool {
        let numbers = |value: &Self| value.clone().rounded_to(AttrType::SCALARS)?.into_numbers().map(Vec::from_iter);
        let same = |(a, b): (&Scalar, &Scalar)| {
            let (real_a, real_b) = (a.to_f64(), b.to_f64());
            (real_a == real_b && a.to_i64() == b.to_i64()) || (real_a.is_nan() && real_b.is_nan())
        };
        self == other
            || numbers(self).zip(numbers(other)).is_some_and(|(a, b)| a.len() == b.len() && a.iter().zip(&b).all(same))
    }

    pub(super) fn from_message(attr: proto::Attr) -> Self {
        let attr_type = AttrType(attr.r#type());
        match attr_type {
            AttrType::INT => Self::Int(attr.i()),
            AttrType::FLOAT => Self::Float(attr.f()),
            AttrType::STRING => Self::String(attr.s.unwrap_or_default()),
            AttrType::INTS => Self::Ints(attr.ints),
            AttrType::FLOATS => Self::Floats(attr.floats),
            AttrType::STRINGS => Self::Strings(attr.strings),
            AttrType::BOOLEAN => Self::Boolean(attr.b()),
            AttrType::BOOLEANS => Self::Booleans(attr.bools),
            AttrType::BLOCK => Self::Block(attr.block_idx()),
            AttrType::LONG => Self::Long(attr.l()),
            AttrType::BLOCKS => Self::Blocks(attr.blocks_idx),
            AttrType::LONGS => Self::Longs(attr.longs),
            AttrType::FLOAT64S => Self::Float64s(attr.float64s),
            AttrType::VAR => Self::Var(Name(attr.var_name.unwrap_or_default().into())),
            AttrType::VARS => Self::Vars(attr.vars_name.into_iter().map(|name| Name(name.into())).collect()),
            AttrType::FLOAT64 => Self::Float64(attr.float64()),
            AttrType::SCALAR => {
                attr.scalar.as_ref().and_then(Scalar::from_message).map_or(Self::Unknown(attr_type), Self::Scalar)
            }
            AttrType::SCALARS => Self::Scalars(attr.scalars.iter().filter_map(Scalar::from_message).collect()),
            _ => Self::Unknown(attr_type),
        }
    }

    /// Writes the fields of an attribute. Their numbers are those of `Attr` in proto/program.proto.
    pub(super) fn put(&self, name: &str, out: &mut Vec<u8>) {
        wire::put_child(out, 1, name.as_bytes());
        wire::put_int(out, 2, self.attr_type().0);
        self.put_payload(out);
    }

    /// Those of two lists, one after the other, are that of the joined list.
    pub(super) fn put_payload(&self, out: &mut Vec<u8>) {
        use wire::{Width, put_child, put_int, put_message, put_number};
        let float = |out: &mut _, field, value: &f32| put_number(out, field, Width::Fixed32, value.to_bits().into());
        let float64 = |out: &mut _, field, value: &f64| put_number(out, field, Width::Fixed64, value.to_bits());
        match self {
            Self::Int(value) => put_int(out, 3, *value),
            Self::Float(value) => float(out, 4, value),
            Self::String(text) => put_child(out, 5, text),
            Self::Ints(items) => items.iter().for_each(|item| put_int(out, 6, *item)),
            Self::Floats(items) => wire::put_floats(out, 7, items),
            Self::Strings(items) => items.iter().for_each(|item| put_child(out, 8, item)),
            Self::Boolean(value) => put_int(out, 10, *value),
            Self::Booleans(items) => items.iter().for_each(|item| put_int(out, 11, *item)),
            Self::Block(index) => put_int(out, 12, *index),
            Self::Long(value) => put_int(out, 13, *value),
            Self::Blocks(items) => items.iter().for_each(|item| put_int(out, 14, *item)),
            Self::Longs(items) => items.iter().for_each(|item| put_int(out, 15, *item)),
            Self::Float64s(items) => items.iter().for_each(|item| float64(out, 16, item)),
            Self::Var(name) => put_child(out, 17, name.as_bytes()),
            Self::Vars(names) => names.iter().for_each(|name| put_child(out, 18, name.as_bytes())),
            Self::Float64(value) => float64(out, 19, value),
            Self::Scalar(value) => put_message(out, 20, |out| value.put(out)),
            Self::Scalars(items) => items.iter().for_each(|item| put_message(out, 21, |out| item.put(out))),
            Self::Unknown(_) => {}
        }
    }

    fn attr_type(&self) -> AttrType {
        match self {
            Self::Int(_) => AttrType::INT,
            Self::Float(_) => AttrType::FLOAT,
            Self::String(_) => AttrType::STRING,
            Self::Ints(_) => AttrType::INTS,
            Self::Floats(_) => AttrType::FLOATS,
            Self::Strings(_) => AttrType::STRINGS,
            Self::Boolean(_) => AttrType::BOOLEAN,
            Self::Booleans(_) => AttrType::BOOLEANS,
            Self::Block(_) => AttrType::BLOCK,
            Self::Long(_) => AttrType::LONG,
            Self::Blocks(_) => AttrType::BLOCKS,
            Self::Longs(_) => AttrType::LONGS,
            Self::Float64s(_) => AttrType::FLOAT64S,
            Self::Var(_) => AttrType::VAR,
            Self::Vars(_) => AttrType::VARS,
            Self::Float64(_) => AttrType::FLOAT64,
            Self::Scalar(_) => AttrType::SCALAR,
            Self::Scalars(_) => AttrType::SCALARS,
            Self::Unknown(attr_type) => *attr_type,
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value)
            }
        }
    )*};
}
value_from!(i32 => Int, i64 => Long, f32 => Float, f64 => Float64, bool => Boolean);
value_from!(Vec<i32> => Ints, Vec<i64> => Longs, Vec<f32> => Floats, Vec<f64> => Float64s, Vec<Scalar> => Scalars);

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::String(Bytes::copy_from_slice(text.as_bytes()))
    }
}

impl From<DType> for Value {
    fn from(dtype: DType) -> Self {
        Self::Int(dtype.0)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn list(f: &mut fmt::Formatter<'_>, items: impl ExactSizeIterator<Item = String>) -> fmt::Result {
            const SHOWN: usize = 16;
            let more = items.len().saturating_sub(SHOWN);
            let shown = items.take(SHOWN).chain((more > 0).then(|| format!("... {more} more")));
            write!(f, "[{}]", shown.collect::<Vec<_>>().join(", "))
        }
        fn debug(item: &impl fmt::Debug) -> String {
            format!("{item:?}")
        }
        match self {
            Self::Int(value) | Self::Block(value) => write!(f, "{value}"),
            Self::Long(value) => write!(f, "{value}"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Float64(value) => write!(f, "{value:?}"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Scalar(value) => write!(f, "{value}"),
            Self::String(text) => write!(f, "{:?}", String::from_utf8_lossy(text)),
            Self::Var(name) => write!(f, "{name:?}"),
            Self::Ints(items) | Self::Blocks(items) => list(f, items.iter().map(debug)),
            Self::Longs(items) => list(f, items.iter().map(debug)),
            Self::Floats(items) => list(f, items.iter().map(debug)),
            Self::Float64s(items) => list(f, items.iter().map(debug)),
            Self::Booleans(items) => list(f, items.iter().map(debug)),
            Self::Vars(items) => list(f, items.iter().map(debug)),
            Self::Scalars(items) => list(f, items.iter().map(Scalar::to_string)),
            Self::Strings(items) => list(f, items.iter().map(|text| debug(&String::from_utf8_lossy(text)))),
            Self::Unknown(attr_type) => write!(f, "<{attr_type}>"),
        }
    }
}
