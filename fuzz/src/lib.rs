//! What the fuzz targets share.

use std::{fs, sync::LazyLock};

use progmig::{
    Model, Options, Target,
    compare::{Tolerance, diff},
    weights::Weights,
};
use tempfile::TempDir;

/// Stands between the files of one input. `seed.sh` writes it too.
const SEPARATOR: &[u8] = b"<next file>";
/// A few bytes may validly declare a filled tensor that takes seconds to read through.
const MAX_STREAMED_BYTES: u64 = 1 << 16;

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a temporary folder"));

/// Cuts `data` into files with these names, opens the first, and reads it in every way.
pub fn read_tensors(names: &[&str], mut data: &[u8]) {
    for name in names {
        let end = data.windows(SEPARATOR.len()).position(|window| window == SEPARATOR).unwrap_or(data.len());
        fs::write(FOLDER.path().join(name), &data[..end]).expect("room for the input");
        data = data.get(end + SEPARATOR.len()..).unwrap_or_default();
    }
    let Ok(weights) = Weights::open(FOLDER.path().join(names[0])) else { return };
    let is_small = weights.byte_len() <= MAX_STREAMED_BYTES;
    let mut is_sound = true;
    for name in weights.names() {
        let Ok(tensor) = weights.tensor(name) else {
            is_sound = false;
            continue;
        };
        let last = tensor.value(tensor.element_count().saturating_sub(1));
        if is_small && tensor.summary().is_ok() {
            assert!(last.is_ok() || tensor.element_count() == 0, "{tensor:?} streams, but has no last element");
            assert!(tensor.iter().take(64).all(|value| value.is_ok()));
        } else {
            is_sound = false;
        }
    }
    if is_small && let Ok(diff) = diff(&weights, &weights, Tolerance::WEIGHTS) {
        assert!(diff.is_equal() || !is_sound, "a file differs from itself: {diff:?}");
    }
}

/// Reads a program, migrates it to a target that its length picks, and reads the result back.
pub fn migrate(data: &[u8]) {
    let Ok(model) = Model::from_bytes(data) else { return };
    model.summary();
    let targets: Vec<_> = Target::all().collect();
    let target = targets[data.len() % targets.len()];
    let Ok(migration) = model.migrate(target, &Options::default()) else { return };
    if let Some(output) = migration.output() {
        Model::from_bytes(output).expect("what was written can be read");
    }
}
