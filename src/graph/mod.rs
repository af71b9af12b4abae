//! What can be told about a program as a whole.

mod declared;
mod facts;
#[cfg(test)]
mod tests;

pub(crate) use self::facts::Facts;
