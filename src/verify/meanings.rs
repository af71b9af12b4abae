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
    /// An integer that something is divided by.
    Divisor,
    /// An integer that is only computed with, and is never an index, a size or a divisor.
    Number,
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

const DIVISIONS: [&str; 6] =
    ["divide", "elementwise_div", "elementwise_floordiv", "elementwise_mod", "floor_divide", "remainder"];

/// The other ops that take any integer.
const ARITHMETIC: [&str; 10] = [
    "add",
    "assign",
    "cast",
    "elementwise_add",
    "elementwise_mul",
    "elementwise_sub",
    "fetch",
    "multiply",
    "scale",
    "subtract",
];

/// The height and width of the first image among `inputs`, which have their sizes.
pub(super) fn image_size(inputs: &[Declared]) -> Option<[u64; 2]> {
    inputs.iter().find_map(|image| match image.dims[..] {
        [_, height, width, 3] | [_, _, height, width] => Some([height as u64, width as u64]),
        _ => None,
    })
}

/// `operations` are given for an input of integers. PaddleDetection's names are the only sign of what its side inputs mean.
pub(super) fn of(input: &Declared, image: Option<[u64; 2]>, operations: &[Operation]) -> Option<Meaning> {
    match (&*input.name, &input.dims[..], image) {
        ("im_shape" | "im_size", [_, 2], Some(size)) | ("im_info", [_, 3], Some(size)) => {
            Some(Meaning::ImageSize(size))
        }
        ("scale_factor", [_, 2], _) => Some(Meaning::Scale),
        _ => table_rows(&input.name, operations).map(Meaning::Tokens).or_else(|| in_division(&input.name, operations)),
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

/// Zeros and ones would divide by zero, and never show which way a negative quotient is rounded.
fn in_division(input: &str, operations: &[Operation]) -> Option<Meaning> {
    let (mut reached, mut is_divided, mut is_number) = (HashSet::from([input]), false, true);
    for operation in operations {
        let kind = operation.op_type.trim_end_matches('_');
        if !operation.inputs.iter().any(|port| reached.contains(&*port.name)) {
            continue;
        }
        match (DIVISIONS.contains(&kind), operation.inputs.get(1)) {
            (true, Some(divisor)) if divisor.name == input => return Some(Meaning::Divisor),
            (true, Some(divisor)) if reached.contains(&*divisor.name) => is_number = false,
            (true, _) => is_divided = true,
            (false, _) => is_number &= ARITHMETIC.contains(&kind),
        }
        reached.extend(operation.outputs.iter().map(|port| &*port.name));
    }
    (is_divided && is_number).then_some(Meaning::Number)
}
