//! What the loader of each release does besides reading the ops that have a signature.

use std::sync::LazyLock;

use crate::target::{Release, tsv};

type Rows = LazyLock<tsv::Index<Vec<&'static str>>>;

static PATCHES: Rows =
    LazyLock::new(|| tsv::Index::new(include_str!("../../tables/pir/patches.tsv"), |rows| rows.collect()));
static OTHERS: Rows =
    LazyLock::new(|| tsv::Index::new(include_str!("../../tables/pir/others.tsv"), |rows| rows.collect()));

/// Whether `release` brings this attribute up to date in a file of an older version. It goes by the name of the op,
/// so a patch does not reach the form in place.
pub(super) fn patches(release: Release, kind: &str, attr: &str) -> bool {
    let mut rows = PATCHES.get(kind).into_iter().flatten().map(|row| tsv::columns(row));
    rows.any(|[name, releases]| name == attr && releases.contains(release.name()))
}

/// Whether `release` has an op that has no signature, such as a gradient or a sparse op.
pub(super) fn has_other(release: Release, kind: &str) -> bool {
    OTHERS.get(kind).into_iter().flatten().any(|releases| releases.contains(release.name()))
}
