//! What can be told about a program as a whole.

mod declared;
mod facts;

#[allow(unused_imports)]
pub(crate) use self::facts::Facts;
