//! Values of a JSON program that a predictor lets share memory.
//!
//! Paddle 3 runs an op in place when its operand has no other reader. It does not see that the plain copy of a oneDNN
//! result shares that result's memory.

use std::hash::BuildHasher;

use foldhash::{HashMap, HashSet, fast::FixedState};

use super::{counterpart::Counterpart, signature::Signature, view::PASSING};
use crate::{
    engine::{Detour, Done, Pattern, Site, data, result},
    program::{DType, Name, Op},
    recipes::slices::split_into_slices,
    rules::legalize::context::neighbours::listed,
    rules::legalize::predictor::{
        self,
        detours::{self, copy_last},
        overwrites::{ON_ONEDNN, is_on_onednn},
    },
};

pub(super) const ROWS: &[Pattern] = &[
    predictor::onednn(&[], "would overwrite a oneDNN result that is read again")
        .rewrite(copy_first)
        .proof("predictors/two_readers_331_json"),
    predictor::onednn(ON_ONEDNN, "gives a branch or a loop a tensor in the layout of oneDNN")
        .when(is_on_onednn)
        .rewrite(|site, op| {
            let passed = site.once(Passed::of);
            match op.writes().any(|name| passed.0.contains(name)) {
                true if op.kind() == "split" => split_into_slices(site, op),
                true => copy_last(site, op, detours::copy),
                false => Ok(()),
            }
        })
        .proof("predictors/branch_result_331_json"),
    predictor::onednn(ON_ONEDNN, "is given to oneDNN, since its operand is wrongly declared as float32")
        .when(|site, op| {
            let is_misdeclared = |x: Name| {
                let declared = site.var(&x).and_then(|var| var.dtype());
                declared == Some(DType::FLOAT32) && site.fact(&x).dtype.is_some_and(|it| !it.is_float())
            };
            op.kind() != "cast" && data(op).is_ok_and(is_misdeclared)
        })
        .proof("refused/misdeclared_331_json"),
    predictor::onednn(ON_ONEDNN, "changes only a copy of the tensor that it should overwrite, under oneDNN")
        .when(|site, op| {
            let is_needed = |x: Name| site.is_weight(&x) || site.usage(&x).reads > 1;
            is_in_place(op)
                && !op.is_stand_in
                && op.kind() != "batch_norm"
                && is_on_onednn(site, op)
                && data(op).is_ok_and(is_needed)
        })
        .rewrite(detours::widen)
        .proof("predictors/while_overwrites_331_json"),
];

pub(super) fn is_in_place(op: &Op) -> bool {
    op.origin.as_ref().is_some_and(|origin| origin.kind.ends_with('_'))
}

/// Whether the op, in place, changes no element but hands the same memory on.
fn is_view(site: &Site, op: &Op) -> bool {
    matches!(op.kind(), "assign" | "unsqueeze2")
        || op.kind() == "cast" && op.dtype("out_dtype") == site.dtype_in(op, "X")
}

/// The variables that several ops read, whether or not Paddle merges the ops that are alike.
struct Shared {
    all: HashSet<Name>,
    /// Those that several plain kernels read. They share one copy, so a oneDNN op between them seems the last reader.
    copied: HashSet<Name>,
}

impl Shared {
    fn of(site: &mut Site) -> Self {
        let (hasher, mut values, mut readers) =
            (FixedState::default(), HashMap::default(), HashMap::<_, HashSet<_>>::default());
        for (at, op) in site.program.ops().enumerate() {
            let operands = Vec::from_iter(op.reads().map(|name| *values.entry(name).or_insert(hasher.hash_one(name))));
            let attrs = Vec::from_iter(op.attrs().map(|attr| attr.value().to_string()));
            let is_unique = op.origin.is_none() || op.kind() == "feed";
            let computation = hasher.hash_one((op.kind(), &operands, attrs, op.writes().next().filter(|_| is_unique)));
            // Casts that are alike always become one. Other ops may both stay.
            let reader = if op.kind() == "cast" { computation } else { at as u64 };
            let is_plain = !is_on_onednn(site, op) || listed(op).next().is_some();
            operands.into_iter().for_each(|operand| _ = readers.entry(operand).or_default().insert((reader, is_plain)));
            for (position, name) in op.writes().enumerate() {
                values.entry(name).or_insert(hasher.hash_one((computation, position)));
            }
        }
        let with_several = |counts: fn(&&(u64, bool)) -> bool| {
            let has_several = |value| readers.get(value).is_some_and(|all| all.iter().filter(counts).nth(1).is_some());
            values.iter().filter(|(_, value)| has_several(*value)).map(|(name, _)| Name::from(*name)).collect()
        };
        Self { all: with_several(|_| true), copied: with_several(|(_, is_plain)| *is_plain) }
    }
}

/// The slot that the op would overwrite, if it ran in place unseen by other readers.
fn overwritten(site: &mut Site, op: &Op) -> Option<&'static str> {
    // The copy that is to be overwritten may itself be made in place.
    if op.kind() == "assign"
        && op.origin.is_some()
        && result(op).is_ok_and(|out| site.usage(&out).writes > 1 || site.once(Passed::of).0.contains(&out))
    {
        return Some("X");
    }
    let is_copied =
        op.is_stand_in && Detour::of(op).is_none() || data(op).is_ok_and(|x| site.once(Shared::of).copied.contains(&x));
    // These leave their plain kernel only when they are fused.
    let is_unfused = matches!(op.kind(), "elementwise_div" | "hard_sigmoid");
    let is_plain = !is_view(site, op) && (is_unfused || is_copied || !is_on_onednn(site, op));
    let counterpart = Counterpart::behind(op.kind(), &op.origin.as_ref().filter(|_| is_plain)?.kind)?;
    let in_place = Signature::of(&format!("{}_", counterpart.base), site.release())?;
    Some(counterpart.input(in_place.operands().nth(in_place.overwrites().next()?.1)?))
}

/// `shape64`, which Paddle 3 itself exports, has no such kernel.
fn is_onednn_shape(site: &Site, op: &Op) -> bool {
    op.origin.as_ref().is_some_and(|origin| &*origin.kind == "shape")
        && site.dtype_in(op, "Input") == Some(DType::FLOAT32)
}

fn copy_first(site: &mut Site, op: &Op) -> Done {
    let Some((slot, x)) = overwritten(site, op).and_then(|slot| Some((slot, op.input(slot)?))) else { return Ok(()) };
    // An op that the model itself runs in place is meant to overwrite.
    let is_meant = !op.is_stand_in && is_in_place(op);
    if is_meant || site.tensor_dtype(x.as_bytes()).is_none() {
        return Ok(());
    }
    let shared = site.once(Shared::of);
    let viewed = |name: &Name| site.writer(name).filter(|writer| is_view(site, writer))?.input("X");
    let chain = Vec::from_iter(std::iter::successors(Some(x.clone()), viewed).take(16));
    let is_onednn = chain
        .last()
        .and_then(|name| site.writer(name))
        .is_some_and(|it| is_on_onednn(site, it) || is_onednn_shape(site, it));
    // Paddle merges the casts that widen one value. The ops of a repair read their operands again, and are not counted.
    let widened = site.writer(&x).filter(|cast| Detour::of(cast).is_some()).and_then(|cast| cast.input("X"));
    if !is_onednn || !op.is_stand_in && !chain.iter().chain(&widened).any(|name| shared.all.contains(name)) {
        return Ok(());
    }
    let copy = detours::copy(site, &x)?;
    site.replace_with(op.clone().with_input(slot, &copy))
}

/// The variables that decide a branch, go into a loop or come out of a block.
pub(super) struct Passed(pub HashSet<Name>);

impl Passed {
    pub fn of(site: &mut Site) -> Self {
        Self(site.program.ops().filter(|op| op.kind() == PASSING).flat_map(Op::reads).map(Name::from).collect())
    }
}
