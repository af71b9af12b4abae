//! The literal of a `set_value`, `set_value_grad` or `assign_value` op, in either of its two forms.
//!
//! The legacy form has one typed array for each dtype, of which one is filled. The unified form has `values`, a
//! list of scalars. The form is read from the attributes alone: version stamps lie.

use super::{AttrType, DType, Op, Scalar};

pub(crate) const OPS: [&str; 3] = ["set_value", "set_value_grad", "assign_value"];
pub(crate) const UNIFIED: &str = "values";

/// The arrays of the legacy form, each with the dtype that it is meant for.
pub(crate) const ARRAYS: [(DType, &str); 7] = [
    (DType::BOOL, "bool_values"),
    (DType::INT32, "int32_values"),
    (DType::INT64, "int64_values"),
    (DType::FLOAT32, "fp32_values"),
    (DType::FLOAT64, "fp64_values"),
    (DType::FLOAT16, "fp16_values"),
    (DType::INT8, "int8_values"),
];

#[derive(Clone, Copy)]
pub(crate) struct Constant<'a> {
    op: &'a Op,
}

impl<'a> Constant<'a> {
    pub fn of(op: &'a Op) -> Option<Self> {
        OPS.contains(&op.kind()).then_some(Self { op })
    }

    /// The dtype of the tensor that the values fill.
    pub fn dtype(self) -> DType {
        self.op.dtype("dtype").unwrap_or(DType::FLOAT32)
    }

    pub fn shape(self) -> Vec<i64> {
        self.op.ints("shape").unwrap_or_default()
    }

    pub fn has_unified_form(self) -> bool {
        self.op.attr(UNIFIED).is_some()
    }

    pub fn has_legacy_form(self) -> bool {
        self.op.attrs().any(|attr| ARRAYS.iter().any(|(_, name)| name.as_bytes() == attr.name))
    }

    /// The name of the attribute that holds the values. `None` when all are empty, as when a tensor gives the value.
    pub fn holder(self) -> Option<&'static str> {
        let own = ARRAYS.iter().filter(|(dtype, _)| *dtype == self.dtype());
        let mut candidates = [UNIFIED].into_iter().chain(own.chain(&ARRAYS).map(|(_, name)| *name));
        candidates.find(|name| self.op.attr(name).is_some_and(|attr| attr.has_payload()))
    }

    fn held(self) -> Option<impl Iterator<Item = Scalar> + 'a> {
        self.op.attr(self.holder()?).filter(|attr| attr.attr_type() != AttrType::SCALAR)?.numbers()
    }

    /// The values as stored. A kernel casts each to `dtype`.
    pub fn values(self) -> impl Iterator<Item = Scalar> + 'a {
        // `flatten` would ask in each step whether a further list follows.
        let mut held = self.held();
        std::iter::from_fn(move || held.as_mut()?.next())
    }

    /// Whether the kernel would read past the values that the op holds.
    pub(super) fn lacks_values(&self) -> bool {
        let needs_values = match self.op.kind() {
            "set_value" => self.op.input("ValueTensor").is_none(),
            kind => kind == "assign_value",
        };
        let needed = self.shape().iter().fold(1i64, |count, size| count.saturating_mul(*size));
        needs_values && (self.held().map_or(0, Iterator::count) as i64) < needed
    }
}
