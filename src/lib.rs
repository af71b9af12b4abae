//! Moves PaddlePaddle models between format versions and checks them before deployment.

pub mod compare;
pub mod verify;
pub mod weights;
