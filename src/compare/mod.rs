//! Differences between tensors, and between training runs.
