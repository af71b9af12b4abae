//! What patterns need to know of an op's surroundings, beyond the facts of its tensors.

pub mod bounds;
pub mod emptiness;
pub mod neighbours;
pub mod origins;
pub mod shrinking;
