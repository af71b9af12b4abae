//! What an op is: its traits, and what its results are given its operands.
//!
//! Each family of ops has a file with a list of entries. An op without an entry has no trait, and keeps its declared
//! type as far as that can be trusted.

mod arithmetic;
mod call;
mod control;
mod creation;
mod decompositions;
mod detection;
mod element;
mod fact;
mod images;
mod indexing;
mod joining;
mod layers;
mod layout;
mod linalg;
mod misfit;
mod reductions;
mod signals;
mod slicing;
mod unary;

use std::sync::LazyLock;

use foldhash::HashMap;

use self::call::Call;
pub(crate) use self::{
    element::Element,
    fact::{Dim, Fact, Shape},
    misfit::misfit,
};
use crate::{
    program::{Name, Op},
    target::{Producer, Release},
};

const FAMILIES: [&[Entry]; 15] = [
    arithmetic::OPS,
    control::OPS,
    creation::OPS,
    decompositions::OPS,
    detection::OPS,
    images::OPS,
    indexing::OPS,
    joining::OPS,
    layers::OPS,
    layout::OPS,
    linalg::OPS,
    reductions::OPS,
    signals::OPS,
    slicing::OPS,
    unary::OPS,
];

/// The ops that resize an image, a volume or a line.
pub(crate) const RESIZES: &[&str] =
    &["bicubic_interp_v2", "bilinear_interp_v2", "linear_interp_v2", "nearest_interp_v2", "trilinear_interp_v2"];

/// Gives the main result. `None` leaves every result to its declaration.
type Infer = fn(&mut Call) -> Option<Fact>;

/// Ops that have all of this in common.
struct Entry {
    /// Separated by spaces.
    kinds: &'static str,
    infer: Infer,
    class: Class,
    /// The slots of the main operand and the main result.
    operand: &'static str,
    result: &'static str,
    /// The slots that take a size, an axis, a bound or the like.
    numbers: &'static [&'static str],
}

/// How an op treats tensors without axes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Other,
    Broadcasts,
    Flattens,
    /// Gives `[1]` for a 0-D result up to Paddle 2.4.
    Pads,
    FlattensAndPads,
    /// Pads when its `flatten` attribute is set, and is exact otherwise.
    FindsExtreme,
    /// Pads, and has these attributes to keep the reduced axes and to list them.
    Reduces(&'static str, &'static str),
    Exact,
    Creates,
    RunsBlock,
}

const fn op(kinds: &'static str, infer: Infer) -> Entry {
    Entry { kinds, infer, class: Class::Other, operand: "X", result: "Out", numbers: &[] }
}

impl Entry {
    const fn class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    const fn slots(self, operand: &'static str, result: &'static str) -> Self {
        Self { operand, result, ..self }
    }

    const fn numbers(self, numbers: &'static [&'static str]) -> Self {
        Self { numbers, ..self }
    }

    fn all() -> impl Iterator<Item = (&'static str, &'static Self)> {
        FAMILIES
            .into_iter()
            .flatten()
            .flat_map(|entry| entry.kinds.split_ascii_whitespace().map(move |kind| (kind, entry)))
    }

    fn of(kind: &str) -> Option<&'static Self> {
        static ENTRIES: LazyLock<HashMap<&str, &Entry>> =
            LazyLock::new(|| Vec::from_iter(Entry::all()).into_iter().collect());
        ENTRIES.get(kind).copied()
    }

    fn takes_a_number(&self, slot: &[u8]) -> bool {
        self.class == Class::RunsBlock || self.numbers.iter().any(|number| number.as_bytes() == slot)
    }
}

/// For an entry that has only traits.
fn as_declared(_: &mut Call) -> Option<Fact> {
    None
}

/// A result of the dtype and shape of the main operand.
fn like_operand(call: &mut Call) -> Option<Fact> {
    Some(call.x()?.like())
}

fn class(kind: &str) -> Class {
    Entry::of(kind).map_or(Class::Other, |entry| entry.class)
}

#[cfg(test)]
pub(crate) fn has_entry(kind: &str) -> bool {
    Entry::of(kind).is_some()
}

/// The results of one op that can be told from its operands, with the meaning that it has in `release`.
pub(crate) fn infer(op: &Op, release: Release, operand: &dyn Fn(&[u8]) -> Fact) -> Vec<(Name, Fact)> {
    let mut results = Vec::new();
    infer_each(op, Producer::exactly(release), operand, &mut |name, fact| {
        results.extend(fact.map(|fact| (name.into(), fact)));
    });
    results
}

/// Calls `result` for every variable that the op writes, after the last call of `operand`. Does nothing and returns
/// false when there is no inference for the op in this form.
pub(crate) fn infer_each<'a>(
    op: &'a Op,
    producer: Producer,
    operand: &dyn Fn(&[u8]) -> Fact,
    result: &mut dyn FnMut(&'a [u8], Option<Fact>),
) -> bool {
    let Some(entry) = Entry::of(op.kind()) else { return false };
    let mut call = Call::new(op, entry, producer, operand);
    let Some(main) = (entry.infer)(&mut call) else { return false };
    for slot in op.output_slots() {
        let facts = match call.others.iter().find(|(name, _)| name.as_bytes() == slot.name) {
            Some((_, facts)) => facts.as_slice(),
            None if slot.name == entry.result.as_bytes() => std::slice::from_ref(&main),
            None => &[],
        };
        for (index, name) in slot.arguments().enumerate() {
            result(name, facts.get(index).or(facts.last()).cloned());
        }
    }
    true
}

/// Whether the slot takes a size, an axis, a bound or the like, of which the op reads only the one element.
pub(crate) fn takes_a_number(kind: &str, slot: &[u8]) -> bool {
    Entry::of(kind).is_some_and(|entry| entry.takes_a_number(slot))
}

/// The variables of the op whose shape matters to it.
pub(crate) fn operands(op: &Op) -> impl Iterator<Item = &[u8]> {
    let entry = Entry::of(op.kind());
    let slots = op.input_slots().filter(move |slot| !entry.is_some_and(|entry| entry.takes_a_number(slot.name)));
    slots.flat_map(|slot| slot.arguments())
}

/// Whether the op works on each element alone and broadcasts its operands, so that 0-D ones give a 0-D result, and
/// `[1]` in their place gives `[1]`.
pub(crate) fn broadcasts(kind: &str) -> bool {
    class(kind) == Class::Broadcasts
}

/// Whether the op reads only the elements of an operand that has one, whatever its rank.
pub(crate) fn flattens(kind: &str) -> bool {
    matches!(class(kind), Class::Flattens | Class::FlattensAndPads)
}

/// The attribute that keeps reduced axes, and the one that lists them, of an op that reduces.
pub(crate) fn reduction(kind: &str) -> Option<(&'static str, &'static str)> {
    match class(kind) {
        Class::Reduces(keep, axes) => Some((keep, axes)),
        _ => None,
    }
}

/// Whether the op, where later releases give a 0-D result, gives `[1]` up to Paddle 2.4.
pub(crate) fn pads_scalar_results(op: &Op) -> bool {
    match class(op.kind()) {
        Class::FindsExtreme => op.flag("flatten") == Some(true),
        class => matches!(class, Class::Pads | Class::FlattensAndPads | Class::Reduces(..)),
    }
}

/// Whether the op lists what its block reads and writes, without touching it itself.
pub(crate) fn runs_a_block(kind: &str) -> bool {
    class(kind) == Class::RunsBlock
}

/// Whether the op makes a tensor of the shape in its `shape` attribute.
pub(crate) fn is_creator(kind: &str) -> bool {
    class(kind) == Class::Creates
}

/// Whether the op gives a true 0-D result on every release, when its operands have axes.
pub(crate) fn is_exact(kind: &str) -> bool {
    matches!(class(kind), Class::Exact | Class::FindsExtreme)
}

/// Whether two runs of the op may give different results for the same operands.
pub(crate) fn is_random(op: &Op) -> bool {
    match op.kind() {
        "bernoulli" | "binomial" | "dirichlet" | "exponential" | "gumbel_softmax" | "multinomial" | "poisson" => true,
        "sampling_id" | "shuffle_batch" | "standard_gamma" => true,
        "dropout" | "dropout_nd" | "rrelu" => op.flag("is_test") != Some(true),
        kind => kind.contains("rand"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_op_has_one_entry_whose_slots_some_release_has() {
        for (kind, entry) in Entry::all() {
            assert!(Entry::of(kind).is_some_and(|found| std::ptr::eq(found, entry)), "{kind} has two entries");
            let schemas: Vec<_> = Release::all().filter_map(|release| release.table().schema(kind)).collect();
            assert!(!schemas.is_empty(), "no release has {kind}");
            let has_result = schemas.iter().any(|schema| schema.output(entry.result.as_bytes()).is_some());
            let has_inference = !std::ptr::fn_addr_eq(entry.infer, as_declared as Infer);
            assert!(has_result || !has_inference, "{kind} has no output {}", entry.result);
        }
    }
}
