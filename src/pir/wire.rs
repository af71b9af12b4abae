//! The header, attributes and types as Paddle writes them, in any order of keys.

use std::{borrow::Cow, fmt};

use num_complex::Complex64;
use serde::{
    Deserialize, Deserializer,
    de::{self, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::value::RawValue;

use super::document::{Data, Shaped, Type};
use crate::program::{DType, Scalar};

/// By the number that stands for each in the names of ops, types and attributes.
pub(super) const DIALECTS: [&str; 5] = ["builtin", "pd_op", "cf", "custom_op", "dist_op"];

pub(super) const ELEMENTS: [(&str, DType); 12] = [
    ("0.t_f32", DType::FLOAT32),
    ("0.t_i64", DType::INT64),
    ("0.t_i32", DType::INT32),
    ("0.t_bool", DType::BOOL),
    ("0.t_f64", DType::FLOAT64),
    ("0.t_f16", DType::FLOAT16),
    ("0.t_bf16", DType::BFLOAT16),
    ("0.t_ui8", DType::UINT8),
    ("0.t_i8", DType::INT8),
    ("0.t_i16", DType::INT16),
    ("0.t_c64", DType::COMPLEX64),
    ("0.t_c128", DType::COMPLEX128),
];

#[derive(Deserialize)]
pub(super) struct File<'a> {
    #[serde(borrow)]
    pub base_code: Option<Header<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Header<'a> {
    pub magic: String,
    #[serde(borrow)]
    pub version: &'a RawValue,
}

#[derive(Deserialize)]
pub(super) struct Attr {
    #[serde(rename = "N")]
    pub name: String,
    #[serde(rename = "AT")]
    pub data: Data,
}

#[derive(Deserialize)]
#[serde(field_identifier)]
enum Key {
    #[serde(rename = "#")]
    Kind,
    D,
    /// Holds the numbers that JSON cannot.
    #[serde(rename = "VD")]
    NonFinite,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

struct DataVisitor;

impl<'de> Visitor<'de> for DataVisitor {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an attribute or a type")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Data, E> {
        Ok(value.into())
    }

    fn visit_i64<E>(self, value: i64) -> Result<Data, E> {
        Ok(value.into())
    }

    fn visit_u64<E>(self, value: u64) -> Result<Data, E> {
        Ok(i64::try_from(value).map_or((value as f64).into(), Data::from))
    }

    fn visit_f64<E>(self, value: f64) -> Result<Data, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Data, A::Error> {
        let items = std::iter::from_fn(|| items.next_element().transpose());
        items.collect::<Result<_, _>>().map(Data::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<Data, A::Error> {
        let (mut kind, mut data) = (None, Data::Null);
        while let Some(key) = fields.next_key()? {
            match key {
                Key::Kind => kind = Some(fields.next_value::<Text<'_>>()?.0),
                Key::D => data = fields.next_value()?,
                Key::NonFinite => {
                    let spelling = fields.next_value::<Text<'_>>()?.0;
                    let number = spelling.parse::<f64>();
                    data = number.map_err(|_| de::Error::custom(format!("{spelling:?} is not a number")))?.into();
                }
                Key::Other => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        Ok(untag(&kind.ok_or_else(|| de::Error::missing_field("#"))?, data))
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(DataVisitor)
    }
}

/// Gives a number the kind that its tag says, since a tool that reformats JSON may write `1.0` as `1`.
fn untag(kind: &str, data: Data) -> Data {
    match (kind, &data) {
        ("0.a_f64", Data::Number(number)) => number.to_f64().into(),
        ("0.a_f32", Data::Number(number)) => f64::from(number.to_f32()).into(),
        ("0.a_bool", Data::Number(number)) => number.to_bool().into(),
        ("0.a_i32" | "0.a_i64" | "0.a_index", Data::Number(Scalar::Int(_)))
        | ("0.a_str" | "1.a_dtype", Data::Text(_))
        | ("0.a_array" | "1.a_intarray" | "1.a_place", Data::List(_)) => data,
        // Paddle writes an infinite part as null, and then the value is lost.
        ("0.a_c64" | "0.a_c128", Data::List(parts)) => match parts[..] {
            [Data::Number(re), Data::Number(im)] => {
                Data::Number(Scalar::Complex(Complex64::new(re.to_f64(), im.to_f64())))
            }
            _ => Data::Null,
        },
        _ => Data::Tagged(Box::new((kind.to_owned(), data))),
    }
}

/// `None` when the data does not have the form of a type.
pub(super) fn to_type(data: &Data) -> Option<Type> {
    let Data::Tagged(tagged) = data else { return None };
    let shaped = |wrap: fn(Shaped) -> Type| {
        let Data::List(parts) = &tagged.1 else { return None };
        let [Data::Tagged(element), dims @ Data::List(_), ..] = &parts[..] else { return None };
        Some(match ELEMENTS.iter().find(|(name, _)| *name == element.0) {
            Some(&(_, dtype)) => wrap(Shaped { dtype, dims: dims.ints()? }),
            None if element.0 == "NULL" => wrap(Shaped { dtype: DType::FLOAT32, dims: dims.ints()? }),
            None => Type::Other(element.0.clone()),
        })
    };
    match (tagged.0.as_str(), &tagged.1) {
        ("NULL", _) => Some(Type::Absent),
        ("0.t_dtensor", _) => shaped(Type::Tensor),
        ("1.t_dense_tensor_array", _) => shaped(Type::Array),
        ("0.t_vec", Data::List(items)) => items.iter().map(to_type).collect::<Option<_>>().map(Type::List),
        (other, _) => Some(Type::Other(other.to_owned())),
    }
}
