//! Paddle 3 JSON programs, through the library. tools/conformance.py runs the same cases on real releases.

mod convert;
mod reading;
mod releases;
mod rules;
mod support;
