//! The declaration of one variable.

use std::fmt;

use foldhash::HashMap;
use prost::Message;

use super::{DType, Name, Span, proto, wire};

const NAME: u32 = 1;
const TYPE: u32 = 2;
const PERSISTABLE: u32 = 3;
const KIND: u32 = 1;
/// The fields of a `VarType` that may describe a tensor.
const SELECTED_ROWS: u8 = 2;
const DENSE_TENSOR: u8 = 3;
const TENSOR_ARRAY: u8 = 4;
const TENSOR: u32 = 1;
const DATA_TYPE: u32 = 1;
const DIMS: u32 = 2;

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
    pub(super) encoded: Span,
    name: Name,
    traits: Traits,
}

/// What is asked of a variable too often to decode it each time.
#[derive(Clone, Copy)]
struct Traits {
    kind: VarKind,
    dtype: DType,
    rank: u32,
    is_fixed: bool,
    persistable: bool,
    /// The field that describes the tensor. Without one, the dtype and the rank mean nothing.
    holder: Option<u8>,
}

impl Traits {
    fn of(message: proto::VarDesc) -> Option<Self> {
        let persistable = message.persistable();
        let var_type = message.r#type?;
        let kind = VarKind(var_type.r#type?);
        let holder = if var_type.dense_tensor.is_some() { DENSE_TENSOR } else { TENSOR_ARRAY };
        let dense = var_type.dense_tensor.or(var_type.tensor_array).and_then(|dense| dense.tensor);
        let holder = if dense.is_some() { holder } else { SELECTED_ROWS };
        match dense.or(var_type.selected_rows) {
            Some(tensor) => Some(Self::new(kind, persistable).holding(holder, DType(tensor.data_type?), &tensor.dims)),
            None => Some(Self::new(kind, persistable)),
        }
    }

    fn new(kind: VarKind, persistable: bool) -> Self {
        Self { kind, dtype: DType::BOOL, rank: 0, is_fixed: true, persistable, holder: None }
    }

    fn holding(self, holder: u8, dtype: DType, dims: &[i64]) -> Self {
        Self {
            dtype,
            rank: dims.len() as u32,
            is_fixed: dims.iter().all(|size| *size >= 0),
            holder: Some(holder),
            ..self
        }
    }
}

/// Most variables of a network differ from an earlier one only in their name, and what follows it is decoded once.
#[derive(Default)]
pub(super) struct VarDecoder<'a> {
    seen: HashMap<&'a [u8], Traits>,
}

impl<'a> VarDecoder<'a> {
    /// `encoded` is a part of `file`.
    #[inline]
    pub fn decode(&mut self, file: &Span, encoded: &'a [u8]) -> Result<Var, String> {
        let first = wire::fields(encoded).next().filter(|field| field.number == NAME);
        let split = first.and_then(|field| Some((field.delimited()?, &encoded[field.raw.len()..])));
        let (name, traits) = match split.and_then(|(name, rest)| Some((name, *self.seen.get(rest)?))) {
            Some(known) => known,
            None => self.decode_anew(encoded, split)?,
        };
        Ok(Var { encoded: file.part(encoded), name: Name(file.part(name)), traits })
    }

    /// `split` is the name that it starts with, and the rest.
    fn decode_anew(
        &mut self,
        encoded: &'a [u8],
        split: Option<(&[u8], &'a [u8])>,
    ) -> Result<(&'a [u8], Traits), String> {
        let message = proto::VarDesc::decode(encoded).map_err(|error| error.to_string())?;
        let name = wire::children(encoded, NAME).last().ok_or("a variable has no name")?;
        let fault = |what: &str| format!("variable {:?} has {what}", Name::from(name));
        let traits = Traits::of(message).ok_or_else(|| fault("no type"))?;
        if traits.rank as usize > super::MAX_RANK {
            return Err(fault(&format!("more than {} dimensions, which is the limit", super::MAX_RANK)));
        }
        // A second name would overrule the first.
        if let Some((_, rest)) = split.filter(|(first, _)| std::ptr::eq(*first, name)) {
            self.seen.insert(rest, traits);
        }
        Ok((name, traits))
    }
}

/// What a new variable is declared as.
#[derive(Clone, Copy)]
pub(crate) struct VarType<'a> {
    pub kind: VarKind,
    /// For a tensor, or the tensors of an array. -1 is a size known only at run time.
    pub tensor: Option<(DType, &'a [i64])>,
    pub is_persistable: bool,
}

impl VarType<'_> {
    fn holder(self) -> u8 {
        if self.kind == VarKind::TENSOR_ARRAY { TENSOR_ARRAY } else { DENSE_TENSOR }
    }

    pub(super) fn put(self, name: &[u8], out: &mut Vec<u8>) {
        wire::put_child(out, NAME, name);
        wire::put_message(out, TYPE, |out| {
            wire::put_int(out, KIND, self.kind.0);
            let Some((dtype, dims)) = self.tensor else { return };
            wire::put_message(out, self.holder().into(), |out| {
                wire::put_message(out, TENSOR, |out| {
                    wire::put_int(out, DATA_TYPE, dtype.0);
                    dims.iter().for_each(|size| wire::put_int(out, DIMS, *size));
                });
            });
        });
        if self.is_persistable {
            wire::put_int(out, PERSISTABLE, true);
        }
    }

    /// `encoded` is what `put` wrote.
    pub(super) fn into_var(self, name: Name, encoded: Span) -> Var {
        let bare = Traits::new(self.kind, self.is_persistable);
        let traits = self.tensor.map_or(bare, |(dtype, dims)| bare.holding(self.holder(), dtype, dims));
        Var { encoded, name, traits }
    }
}

impl Var {
    fn new(name: Name, kind: VarKind, tensor: Option<(DType, &[i64])>) -> Self {
        let (of_type, mut encoded) = (VarType { kind, tensor, is_persistable: false }, Vec::with_capacity(64));
        of_type.put(name.as_bytes(), &mut encoded);
        of_type.into_var(name, encoded.into())
    }

    /// A variable that is no tensor, such as the `feed` list or the scopes of a loop.
    pub fn holder(name: Name, kind: VarKind) -> Self {
        Self::new(name, kind, None)
    }

    /// -1 in `dims` is a size known only at run time.
    pub fn tensor(name: Name, dtype: DType, dims: &[i64]) -> Self {
        Self::new(name, VarKind::TENSOR, Some((dtype, dims)))
    }

    pub fn name(&self) -> &Name {
        &self.name
    }

    pub fn kind(&self) -> VarKind {
        self.traits.kind
    }

    pub fn dtype(&self) -> Option<DType> {
        self.traits.holder.map(|_| self.traits.dtype)
    }

    pub fn rank(&self) -> usize {
        self.traits.rank as usize
    }

    /// Whether no size is declared as dynamic.
    pub fn is_fixed(&self) -> bool {
        self.traits.is_fixed
    }

    pub fn is_persistable(&self) -> bool {
        self.traits.persistable
    }

    fn var_type(&self) -> proto::VarType {
        proto::VarDesc::decode(&self.encoded[..]).ok().and_then(|message| message.r#type).unwrap_or_default()
    }

    /// The declared sizes, read in place. Protobuf merges the occurrences of a message, so their lists are joined.
    pub fn sizes(&self) -> impl Iterator<Item = i64> {
        let holder = self.traits.holder.unwrap_or(SELECTED_ROWS);
        let holders = wire::children(&self.encoded, TYPE).flat_map(move |it| wire::children(it, holder.into()));
        let tensors = holders.flat_map(move |it| {
            let (own, inner) = if holder == SELECTED_ROWS { (Some(it), &[][..]) } else { (None, it) };
            own.into_iter().chain(wire::children(inner, TENSOR))
        });
        tensors.flat_map(|tensor| wire::numbers(tensor, DIMS, wire::Width::Varint)).map(|size| size as i64)
    }

    pub fn dims(&self) -> Vec<i64> {
        self.sizes().collect()
    }

    /// Sets the elements of a tensor, or of the tensors in an array.
    pub fn with_tensor(self, dtype: DType, dims: &[i64]) -> Self {
        let mut var_type = self.var_type();
        let is_array = self.kind() == VarKind::TENSOR_ARRAY;
        let dense = if is_array { &mut var_type.tensor_array } else { &mut var_type.dense_tensor };
        dense.get_or_insert_default().tensor =
            Some(proto::TensorDesc { data_type: Some(dtype.0), dims: dims.to_vec() });
        let encoded = wire::splice(&self.encoded, TYPE, |_| true, &[&var_type.encode_to_vec()]).into();
        let holder = if is_array { TENSOR_ARRAY } else { DENSE_TENSOR };
        Self { encoded, traits: self.traits.holding(holder, dtype, dims), ..self }
    }

    /// `with_tensor` that leaves the bytes alone if they say so already.
    pub fn with_sizes(self, dtype: DType, dims: &[i64]) -> Self {
        if self.sizes().eq(dims.iter().copied()) { self } else { self.with_tensor(dtype, dims) }
    }

    pub fn named(self, name: Name) -> Self {
        Self { encoded: wire::splice(&self.encoded, NAME, |_| true, &[name.as_bytes()]).into(), name, ..self }
    }

    /// Of two values for one field, protobuf keeps the later.
    fn with_flags(self, flags: proto::VarDesc) -> Self {
        let traits = Traits { persistable: flags.persistable.unwrap_or(self.is_persistable()), ..self.traits };
        Self { encoded: [&self.encoded[..], &flags.encode_to_vec()].concat().into(), traits, ..self }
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
        match (self.dtype(), self.kind()) {
            (Some(dtype), VarKind::TENSOR_ARRAY) => write!(f, "array of {dtype}{:?}", self.dims()),
            (Some(dtype), _) => write!(f, "{dtype}{:?}", self.dims()),
            (None, kind) => write!(f, "kind {}", kind.0),
        }?;
        if self.is_persistable() { f.write_str(" persistable") } else { Ok(()) }
    }
}
