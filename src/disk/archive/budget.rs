//! How much an archive may unpack to, with all the archives in it.

use std::{
    fs, io,
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use crate::disk::failure::invalid;

/// An archive may unpack to this many times its own size, or to `ALWAYS_ALLOWED`. Weights barely compress.
const MAX_RATIO: u64 = 100;
const ALWAYS_ALLOWED: u64 = 1 << 30;
const MAX_MEMBERS: u64 = 100_000;

pub(crate) struct Budget {
    pub(super) limit: u64,
    bytes: AtomicU64,
    members: AtomicU64,
}

impl Budget {
    pub fn of(archive: &Path) -> io::Result<Self> {
        let limit = fs::metadata(archive)?.len().saturating_mul(MAX_RATIO).max(ALWAYS_ALLOWED);
        Ok(Self { limit, bytes: 0.into(), members: 0.into() })
    }

    pub(super) fn spend(&self, size: u64) -> io::Result<()> {
        if size <= self.limit && self.bytes.fetch_add(size, Relaxed) + size <= self.limit {
            return Ok(());
        }
        Err(invalid(format!(
            "the archive unpacks to more than {} bytes; the limit is 1 GiB, or {MAX_RATIO} times its own size",
            self.limit
        )))
    }

    pub(super) fn count_member(&self) -> io::Result<()> {
        match self.members.fetch_add(1, Relaxed) {
            MAX_MEMBERS.. => {
                Err(invalid(format!("the archive has more than {MAX_MEMBERS} members, which is the limit")))
            }
            _ => Ok(()),
        }
    }
}
