//! Paddle's inference models: weights, which only the program names, and the program's own constants.

pub(crate) mod constant;
pub(crate) mod declared;
pub(crate) mod desc;
pub(crate) mod json;
mod model;
pub(crate) mod program;
mod records;
pub(crate) mod storage;
