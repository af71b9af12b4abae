//! A model on disk.

mod atomic;

pub(crate) use self::atomic::write_file;
