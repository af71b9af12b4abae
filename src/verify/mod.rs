//! Runs models on the user's own Paddle.
