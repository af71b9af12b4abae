//! Chooses the sizes that a model leaves free.

use std::collections::HashMap;

use crate::{edits::Edits, model::Model, weights::paddle::declared::Declared};

/// One choice for every kind of dynamic axis.
#[derive(Clone, Copy)]
struct Choice {
    batch: i64,
    height: i64,
    width: i64,
    /// Of a sequence, or of any axis that is no batch and no side of an image.
    length: i64,
}

const fn choice(batch: i64, height: i64, width: i64, length: i64) -> Choice {
    Choice { batch, height, width, length }
}

/// In the order in which they are tried. The first two suit a stride of 64. The rest are for a network that declares a
/// dynamic size and takes only some: one image at a time, a line of text, or the size that it was trained on.
const CHOICES: [Choice; 12] = [
    choice(1, 128, 192, 16),
    choice(2, 192, 128, 24),
    choice(1, 192, 128, 24),
    choice(1, 224, 224, 8),
    choice(2, 224, 224, 4),
    choice(1, 32, 320, 32),
    choice(2, 32, 256, 64),
    choice(1, 256, 256, 128),
    choice(1, 32, 32, 256),
    choice(1, 384, 384, 512),
    choice(1, 512, 512, 2),
    choice(1, 640, 640, 1),
];
const CHANNELS: i64 = 3;

/// Two shapes for each input, which differ in every kind of size that is free if the network takes that.
///
/// `inputs` are those of `model`, with the sizes that have been given.
pub(super) fn two_sets(model: &Model, inputs: &[Declared]) -> [Vec<Declared>; 2] {
    let all = CHOICES.map(|choice| filled(model, inputs, choice));
    let is_taken = |set: &&Vec<Declared>| {
        let edits = set.iter().fold(Edits::default(), |edits, input| edits.shape(&input.name, &input.dims[..]));
        model.clone().edit(&edits).is_ok()
    };
    let differ = |a: &[Declared], b: &[Declared]| a.iter().zip(b).any(|(a, b)| a.dims != b.dims);
    let first = all.iter().filter(|_| all.iter().any(|set| differ(set, &all[0]))).position(|set| is_taken(&set));
    let [first, second] = match first {
        Some(at) => [&all[at], all[at..].iter().filter(|set| differ(set, &all[at])).find(is_taken).unwrap_or(&all[at])],
        None => [&all[0], &all[1]],
    };
    [first.clone(), second.clone()]
}

/// A size that was given for one input holds for the others too: any batch, and the other axes of its like.
pub(super) fn shared(model: &Model, inputs: &[Declared]) -> Vec<Declared> {
    let declared = model.inputs();
    let like = |own: &Declared, axis: usize| (axis, if axis == 0 { Vec::new() } else { own.dims.clone() });
    let mut given = HashMap::new();
    for (own, input) in declared.iter().zip(inputs) {
        let sizes = own.dims.iter().zip(&input.dims).enumerate();
        for (axis, (_, size)) in sizes.filter(|(_, (own, size))| **own < 0 && **size >= 0) {
            given.entry(like(own, axis)).or_insert(*size);
        }
    }
    let share = |(own, input): (&Declared, &Declared)| {
        let size = |axis: usize| given.get(&like(own, axis)).copied();
        let dims = input.dims.iter().enumerate().map(|(axis, &it)| if it < 0 { size(axis).unwrap_or(it) } else { it });
        Declared { dims: dims.collect(), ..input.clone() }
    };
    declared.iter().zip(inputs).map(share).collect()
}

fn filled(model: &Model, inputs: &[Declared], choice: Choice) -> Vec<Declared> {
    let has_tokens = inputs.iter().any(|input| input.dims.len() == 2 && input.dims[1] < 0);
    let fill = |input: Declared| {
        let dims = &input.dims;
        // Beside tokens, four axes without colours are an attention mask.
        let is_image = dims.len() >= 4 && (!has_tokens || dims.contains(&CHANNELS));
        let free = Vec::from_iter((1..dims.len()).filter(|axis| dims[*axis] < 0));
        let size = |(axis, &size): (usize, &i64)| match axis {
            _ if size >= 0 => size,
            0 => choice.batch,
            _ if !is_image => choice.length,
            1 if free.len() == 1 || free.len() == dims.len() - 1 => CHANNELS,
            _ if free.last() == Some(&axis) => choice.width,
            _ => choice.height,
        };
        Declared { dims: dims.iter().enumerate().map(size).collect(), ..input }
    };
    shared(model, inputs).into_iter().map(fill).collect()
}
