//! Tensor files, one reader per format.
