//! The declaration of one variable.

use std::fmt;

use bytes::Bytes;
use prost::Message;

use super::{DType, Name, proto, wire};

const TYPE: u32 = 2;

/// What a variable holds, by its number in a ProgramDesc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct VarKind(pub i32);

impl VarKind {
    pub const TENSOR: Self = Self(7);
    pub const FEED_LIST: Self = Self(9);
    pub const FETCH_LIST: Self = Self(10);
    pub const STEP_SCOPES: Self = Self(11);
    pub const TENSOR_ARRAY: Self = Self(13);
}

#[derive(Clone)]
pub(crate) struct Var {
    pub(super) encoded: Bytes,
    name: Name,
    kind: VarKind,
    dtype: Option<DType>,
    rank: usize,
    persistable: bool,
}

fn tensor_of(var_type: proto::VarType) -> Option<proto::TensorDesc> {
    var_type.dense_tensor.or(var_type.tensor_array).and_then(|dense| dense.tensor).or(var_type.selected_rows)
}

impl Var {
    pub(super) fn decode(encoded: Bytes) -> Result<Self, String> {
        let message = proto::VarDesc::decode(encoded.clone()).map_err(|error| error.to_string())?;
        let persistable = message.persistable();
        let name = Name(message.name.ok_or("a variable has no name")?);
        let untyped = || format!("variable {name:?} has no type");
        let var_type = message.r#type.ok_or_else(untyped)?;
        let kind = VarKind(var_type.r#type.ok_or_else(untyped)?);
        let (dtype, rank) = match tensor_of(var_type) {
            Some(tensor) => (Some(DType(tensor.data_type.ok_or_else(untyped)?)), tensor.dims.len()),
            None => (None, 0),
        };
        Ok(Self { encoded, name, kind, dtype, rank, persistable })
    }

    /// A variable that is no tensor, such as the `feed` list or the scopes of a loop.
    pub fn holder(name: Name, kind: VarKind) -> Self {
        let var_type = proto::VarType { r#type: Some(kind.0), ..Default::default() };
        let message = proto::VarDesc { name: Some(name.0.clone()), r#type: Some(var_type), ..Default::default() };
        Self { encoded: message.encode_to_vec().into(), name, kind, dtype: None, rank: 0, persistable: false }
    }

    /// -1 in `dims` is a size known only at run time.
    pub fn tensor(name: Name, dtype: DType, dims: &[i64]) -> Self {
        Self::holder(name, VarKind::TENSOR).with_tensor(dtype, dims)
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn kind(&self) -> VarKind {
        self.kind
    }

    pub fn dtype(&self) -> Option<DType> {
        self.dtype
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn is_persistable(&self) -> bool {
        self.persistable
    }

    fn var_type(&self) -> proto::VarType {
        proto::VarDesc::decode(self.encoded.clone()).ok().and_then(|message| message.r#type).unwrap_or_default()
    }

    pub fn dims(&self) -> Vec<i64> {
        tensor_of(self.var_type()).unwrap_or_default().dims
    }

    /// Sets the elements of a tensor, or of the tensors in an array.
    pub fn with_tensor(self, dtype: DType, dims: &[i64]) -> Self {
        let mut var_type = self.var_type();
        let is_array = self.kind == VarKind::TENSOR_ARRAY;
        let dense = if is_array { &mut var_type.tensor_array } else { &mut var_type.dense_tensor };
        dense.get_or_insert_default().tensor =
            Some(proto::TensorDesc { data_type: Some(dtype.0), dims: dims.to_vec() });
        let encoded = wire::splice(&self.encoded, TYPE, |_| true, &[&var_type.encode_to_vec()]).into();
        Self { encoded, dtype: Some(dtype), rank: dims.len(), ..self }
    }

    /// Of two values for one field, protobuf keeps the later.
    fn with_flags(self, flags: proto::VarDesc) -> Self {
        let persistable = flags.persistable.unwrap_or(self.persistable);
        Self { encoded: [&self.encoded[..], &flags.encode_to_vec()].concat().into(), persistable, ..self }
    }

    /// A weight, or the `feed` or `fetch` list.
    pub fn persistable(self) -> Self {
        self.with_flags(proto::VarDesc { persistable: Some(true), ..Default::default() })
    }

    /// Whether the runtime holds a fed tensor against this declaration.
    pub fn with_feed_check(self, check: bool) -> Self {
        self.with_flags(proto::VarDesc { need_check_feed: Some(check), ..Default::default() })
    }
}

impl fmt::Display for Var {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.name.to_string().escape_debug())?;
        match (self.dtype, self.kind) {
            (Some(dtype), VarKind::TENSOR_ARRAY) => write!(f, "array of {dtype}{:?}", self.dims()),
            (Some(dtype), _) => write!(f, "{dtype}{:?}", self.dims()),
            (None, kind) => write!(f, "kind {}", kind.0),
        }?;
        if self.persistable { f.write_str(" persistable") } else { Ok(()) }
    }
}
