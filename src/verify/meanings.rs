//! What an input stands for, where uniform noise would not suit the model.

use std::collections::HashSet;

use crate::{operations::Operation, weights::paddle::declared::Declared};

pub(super) enum Meaning {
    /// Ids into a table of so many rows.
    Tokens(u64),
    /// A row for each image: its height and width, and in `im_info` a scale of 1.
    ImageSize([u64; 2]),
    /// How much each image was resized.
    Scale,
}

/// The ops through which an id reaches a table unchanged.
const CARRIERS: [&str; 20] = [
    "assign",
    "builtin.combine",
    "builtin.split",
    "cast",
    "concat",
    "expand",
    "expand_v2",
    "flatten",
    "flatten_contiguous_range",
    "reshape",
    "reshape2",
    "slice",
    "split",
    "squeeze",
    "squeeze2",
    "strided_slice",
    "transpose",
    "transpose2",
    "unsqueeze",
    "unsqueeze2",
];

/// `inputs` have their sizes. PaddleDetection's names are the only sign of what its side inputs mean.
pub(super) fn of(input: &Declared, inputs: &[Declared], operations: &[Operation]) -> Option<Meaning> {
    let image = inputs.iter().find_map(|image| match image.dims[..] {
        [_, height, width, 3] | [_, _, height, width] => Some([height as u64, width as u64]),
        _ => None,
    });
    match (&*input.name, &input.dims[..], image) {
        ("im_shape" | "im_size", [_, 2], Some(size)) | ("im_info", [_, 3], Some(size)) => {
            Some(Meaning::ImageSize(size))
        }
        ("scale_factor", [_, 2], _) => Some(Meaning::Scale),
        _ => table_rows(&input.name, operations).map(Meaning::Tokens),
    }
}

/// The rows of the smallest table that the input looks up.
fn table_rows(input: &str, operations: &[Operation]) -> Option<u64> {
    let (mut ids, mut rows) = (HashSet::from([input]), Vec::new());
    for operation in operations {
        let kind = operation.op_type.trim_end_matches('_');
        if !operation.inputs.iter().any(|port| ids.contains(&*port.name)) {
            continue;
        }
        if matches!(kind, "embedding" | "lookup_table" | "lookup_table_v2") {
            let table = operation.weights.iter().chain(&operation.inputs).find(|port| !ids.contains(&*port.name));
            rows.extend(table.and_then(|table| u64::try_from(*table.shape.first()?).ok()).filter(|rows| *rows > 0));
        } else if CARRIERS.contains(&kind) {
            ids.extend(operation.outputs.iter().map(|port| &*port.name));
        }
    }
    rows.into_iter().min()
}
