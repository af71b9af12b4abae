//! Why a file, or one tensor in it, cannot be read.

use std::{
    fmt,
    path::{Path, PathBuf},
};

/// A tensor file, or one tensor in it, could not be read.
#[derive(Debug, Clone, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    tensor: Option<String>,
    cause: String,
}

impl Error {
    pub(crate) fn new(path: &Path, tensor: Option<&str>, cause: impl ToString) -> Self {
        Self { path: path.to_owned(), tensor: tensor.map(str::to_owned), cause: cause.to_string() }
    }

    /// The file that was being read.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The tensor at fault, unless it is the file as a whole.
    pub fn tensor(&self) -> Option<&str> {
        self.tensor.as_deref()
    }

    /// What is wrong, without the file's and the tensor's name.
    pub fn cause(&self) -> &str {
        &self.cause
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path.display())?;
        if let Some(name) = &self.tensor {
            write!(f, "tensor `{}`: ", name.escape_debug())?;
        }
        f.write_str(&self.cause)
    }
}

/// Readers report bad content as `io::Error`, so that it passes through `Read` adapters unchanged.
macro_rules! invalid {
    ($($message:tt)+) => {
        ::std::io::Error::new(::std::io::ErrorKind::InvalidData, format!($($message)+))
    };
}

macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::weights::error::invalid!($($message)+))
    };
}

macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            $crate::weights::error::bail!($($message)+);
        }
    };
}

pub(crate) use {bail, ensure, invalid};
