//! Moves PaddlePaddle models between format versions and checks them before deployment.

pub mod compare;
#[allow(dead_code, unused_imports)]
mod program;
pub mod verify;
pub mod weights;
