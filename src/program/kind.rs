//! The types of ops.

use std::{fmt, ops::Deref, sync::Arc};

/// The type of an op, such as `conv2d`. The ops of that type share it, through one word each.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Kind(Arc<Box<str>>);

impl Deref for Kind {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.0
    }
}

impl<Text: Into<Box<str>>> From<Text> for Kind {
    fn from(kind: Text) -> Self {
        Self(Arc::new(kind.into()))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
