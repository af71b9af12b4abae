//! What one release accepts, read from the table that `tools/dump/op_table.py` dumped from it.

use serde_json::Value as Json;

use super::tsv;
use crate::program::{AttrType, DType, Scalar, Value};

pub(crate) struct Table(tsv::Index<Schema>);

impl Table {
    pub(super) fn index(text: &'static str) -> Self {
        Self(tsv::Index::new(text, |rows| Schema::parse(rows.next().unwrap_or_default())))
    }

    pub fn has(&self, op: &str) -> bool {
        self.0.has(op)
    }

    pub fn schema(&self, op: &str) -> Option<&Schema> {
        self.0.get(op)
    }

    pub fn ops(&self) -> impl Iterator<Item = &'static str> {
        self.0.keys()
    }
}

pub(crate) struct Schema {
    /// False for a gradient op, of which a release tells only the kernels.
    pub is_declared: bool,
    pub inputs: Vec<SlotSchema>,
    pub outputs: Vec<SlotSchema>,
    pub attrs: Vec<AttrSchema>,
    /// Attributes that are accepted for some device or library, but that the plain kernel does not read.
    extras: Vec<(&'static str, Option<Value>)>,
    pub cpu_kernels: Vec<DType>,
    pub gpu_kernels: Vec<DType>,
}

pub(crate) struct SlotSchema {
    pub name: &'static str,
    pub is_optional: bool,
}

pub(crate) struct AttrSchema {
    pub name: &'static str,
    pub attr_type: AttrType,
    /// Whether a variable may stand in for the value.
    pub takes_tensor: bool,
    pub default: Option<Value>,
}

impl Schema {
    fn parse(columns: &'static str) -> Self {
        let is_declared = !columns.starts_with('-');
        let mut columns = columns.split('\t');
        let mut column = || columns.next().unwrap_or_default().split_ascii_whitespace().filter(|word| *word != "-");
        let slot = |word: &'static str| SlotSchema {
            name: word.trim_end_matches(['*', '?']),
            is_optional: word.ends_with('?'),
        };
        Self {
            is_declared,
            inputs: column().map(slot).collect(),
            outputs: column().map(slot).collect(),
            attrs: column().filter_map(AttrSchema::parse).collect(),
            extras: column().filter_map(|word| tsv::cut(word, b'=')).map(|(name, json)| (name, parse(json))).collect(),
            cpu_kernels: column().filter_map(DType::named).collect(),
            gpu_kernels: column().filter_map(DType::named).collect(),
        }
    }

    pub fn has_kernels(&self) -> bool {
        !self.cpu_kernels.is_empty() || !self.gpu_kernels.is_empty()
    }

    pub fn input(&self, name: &[u8]) -> Option<&SlotSchema> {
        self.inputs.iter().find(|slot| slot.name.as_bytes() == name)
    }

    pub fn output(&self, name: &[u8]) -> Option<&SlotSchema> {
        self.outputs.iter().find(|slot| slot.name.as_bytes() == name)
    }

    pub fn attr(&self, name: impl AsRef<[u8]>) -> Option<&AttrSchema> {
        self.attrs.iter().find(|attr| attr.name.as_bytes() == name.as_ref())
    }

    /// The extra attributes that have a default.
    pub fn extras(&self) -> impl Iterator<Item = (&'static str, &Value)> {
        self.extras.iter().filter_map(|(name, default)| Some((*name, default.as_ref()?)))
    }

    /// The default of an extra attribute.
    pub fn extra(&self, name: &[u8]) -> Option<&Value> {
        self.extras.iter().find(|(extra, _)| extra.as_bytes() == name)?.1.as_ref()
    }
}

impl AttrSchema {
    fn parse(word: &'static str) -> Option<Self> {
        let (declaration, default) = tsv::cut(word, b'=').map_or((word, None), |(left, json)| (left, parse(json)));
        let (name, attr_type) = tsv::cut(declaration, b':')?;
        let takes_tensor = attr_type.ends_with('@');
        let attr_type = AttrType::named(attr_type.trim_end_matches('@'))?;
        Some(Self { name, attr_type, takes_tensor, default: default.and_then(|value| value.rounded_to(attr_type)) })
    }
}

/// A default in the widest type of its kind.
fn parse(json: &str) -> Option<Value> {
    let number = |json: &Json| match json {
        Json::Bool(value) => Some(Scalar::Bool(*value)),
        _ => json.as_i64().map(Scalar::Int).or(json.as_f64().map(Scalar::Real)),
    };
    let text = |json: &Json| json.as_str().map(|text| text.to_owned().into());
    match serde_json::from_str(json).ok()? {
        Json::String(text) => Some(Value::String(text.into())),
        Json::Array(items) => (items.iter().map(number).collect::<Option<_>>().map(Value::Scalars))
            .or_else(|| items.iter().map(text).collect::<Option<_>>().map(Value::Strings)),
        other => number(&other).map(Value::Scalar),
    }
}

#[cfg(test)]
mod tests {
    use crate::{
        program::{AttrType, DType, Value},
        target::{Release, tsv},
    };

    #[test]
    fn a_row_gives_slots_defaults_and_kernels() {
        let schema = Release::V2_4.table().schema("reduce_sum").unwrap();
        let dim = schema.attr("dim").unwrap();
        assert_eq!((dim.attr_type, dim.takes_tensor), (AttrType::INTS, true));
        assert_eq!(dim.default, Some(Value::Ints(vec![0])));
        assert!(!schema.input(b"X").unwrap().is_optional);
        assert!(schema.cpu_kernels.contains(&DType::INT16) && !schema.cpu_kernels.contains(&DType::BFLOAT16));
        assert!(schema.gpu_kernels.contains(&DType::BFLOAT16));
    }

    #[test]
    fn no_attribute_or_default_is_lost_in_parsing() {
        for release in Release::all() {
            let table = release.table();
            for (op, columns) in tsv::rows(table.0.text) {
                let words = columns.split('\t').nth(2).unwrap_or_default().split(' ');
                let declared: Vec<_> = words
                    .filter(|word| word.contains(':'))
                    .map(|word| word.contains('=') && !word.ends_with("=null"))
                    .collect();
                let parsed: Vec<_> =
                    table.schema(op).unwrap().attrs.iter().map(|attr| attr.default.is_some()).collect();
                assert_eq!(parsed, declared, "{op} of {release}");
            }
        }
    }
}
