//! numpy arrays: `.npy`, `.npz`, and the memory layouts that pickles share with them.

pub(super) mod layout;
pub(super) mod npy;
pub(super) mod npz;
pub(crate) mod savez;
