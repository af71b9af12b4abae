//! What stands before an op by the time a pass looks at it.

use crate::{
    engine::{Site, data, is_copy, list},
    program::{DType, Name, Op, Value},
};

/// What oneDNN can apply to the result of another op.
#[rustfmt::skip]
pub const ACTIVATIONS: &[&str] = &[
    "abs", "clip", "gelu", "hard_sigmoid", "hard_swish", "leaky_relu", "mish", "relu", "relu6", "sigmoid", "sqrt",
    "swish", "tanh",
];
pub const CONVOLUTIONS: &[&str] =
    &["conv2d", "conv2d_transpose", "conv3d", "depthwise_conv2d", "depthwise_conv2d_transpose"];
pub const PRODUCTS: &[&str] = &["matmul", "matmul_v2", "mul"];

/// No pass fuses a longer run of ops.
const LONGEST_CHAIN: usize = 6;

pub fn is_single(site: &Site, op: &Op) -> bool {
    data(op).is_ok_and(|x| site.tensor_dtype(x.as_bytes()) == Some(DType::FLOAT32))
}

/// Whether the first passes remove the op.
fn vanishes(site: &Site, op: &Op) -> bool {
    match op.kind() {
        "dropout" => op.text("dropout_implementation").is_some_and(|it| it == "upscale_in_train"),
        "cast" => site.is_json && op.dtype("out_dtype") == site.dtype_in(op, "X"),
        "concat" => site.is_json && op.inputs("X").len() == 1,
        "transpose2" => site.is_json && list(op, "axis").into_iter().zip(0..).all(|(axis, at)| axis == at),
        _ => site.is_json && is_copy(op),
    }
}

/// The op that writes `name`, past those that vanish.
pub fn source<'a>(site: &'a Site, name: &Name) -> Option<&'a Op> {
    let writers = std::iter::successors(site.writer(name), |op| site.writer(&op.input("X")?));
    writers.take(LONGEST_CHAIN).find(|op| !vanishes(site, op))
}

/// `source`, if it is of one of these types. An idle `transpose2` may also be fused before it vanishes.
pub fn source_among<'a>(site: &'a Site, name: &Name, kinds: &[&str]) -> Option<&'a Op> {
    let transpose = site.writer(name).filter(|op| op.kind() == "transpose2");
    source(site, name).into_iter().chain(transpose).find(|op| kinds.contains(&op.kind()))
}

/// `source_among`, where nothing else reads the tensor, which most fusions ask for.
pub fn fusable<'a>(site: &'a Site, name: &Name, kinds: &[&str]) -> Option<&'a Op> {
    source_among(site, name, kinds).filter(|_| site.usage(name).reads <= 1)
}

/// The ops that lead up to `name`, the last first, each by its main operand.
pub fn chain<'a>(site: &'a Site, name: &Name) -> impl Iterator<Item = &'a Op> {
    std::iter::successors(source(site, name), |op| source(site, &data(op).ok()?)).take(LONGEST_CHAIN)
}

/// The op among `heads` into which other passes fold the `folded` ops between it and `name`.
pub fn head<'a>(site: &'a Site, name: &Name, folded: &[&[&str]], heads: &[&str]) -> Option<&'a Op> {
    let is_folded = |op: &Op| folded.iter().any(|kinds| kinds.contains(&op.kind()));
    chain(site, name).find(|op| !is_folded(op)).filter(|op| heads.contains(&op.kind()))
}

/// A `scale` that a pass takes for a mere factor.
pub fn is_factor(op: &Op) -> bool {
    matches!(op.kind(), "dropout" | "scale") && op.real("bias").is_none_or(|bias| bias.abs() <= 1e-5)
}

/// Calls `visit` with each op in the order of a run, and with the site in its block.
pub fn in_order<'a>(site: &mut Site<'a>, visit: &mut impl FnMut(&Site<'a>, &'a Op)) {
    let program = site.program;
    let (mut open, mut is_seen) = (vec![(0, 0)], vec![false; program.blocks.len()]);
    while let Some((block, index)) = open.pop() {
        let Some(op) = program.blocks[block].ops.get(index) else { continue };
        open.push((block, index + 1));
        site.block = block;
        match op.value("sub_block") {
            Some(Value::Block(inner)) => {
                let inner = usize::try_from(inner).ok().filter(|inner| is_seen.get(*inner) == Some(&false));
                open.extend(inner.inspect(|inner| is_seen[*inner] = true).map(|inner| (inner, 0)));
            }
            _ => visit(site, op),
        }
    }
}

/// The variables that an op takes as items of a list.
pub fn listed(op: &Op) -> impl Iterator<Item = &[u8]> {
    op.input_slots().filter(|slot| slot.arguments().nth(1).is_some()).flat_map(|slot| slot.arguments())
}
