//! Where the values and the dynamic sizes of a tensor come from.

use foldhash::{HashMap, HashSet};

use super::{bounds::elements, neighbours::in_order};
use crate::{
    engine::Site,
    ops::{self, Dim, Element},
    program::{Name, Op},
};

/// Set for what changes though no input does: a random tensor, or one that is written again.
const RESTLESS: u64 = 1 << 63;

/// The inputs of PaddleDetection that have a row for each image of the batch.
const PER_IMAGE: [&[u8]; 2] = [b"im_shape", b"scale_factor"];

/// Ops that make an axis whose size has nothing to do with that of any other.
#[rustfmt::skip]
const CUTTERS: &[&str] = &[
    "concat", "expand_v2", "fill_constant", "gather", "index_select", "masked_select", "range", "select_input", "slice",
    "split", "strided_slice", "tile", "top_k_v2", "unique", "where_index",
];

#[derive(Default)]
pub struct Origins {
    /// A bit for each input of the model on which a variable depends.
    inputs: HashMap<Name, u64>,
    cut: HashSet<u32>,
}

/// The variables of the file from which a repair has computed `name`, or itself if it is one.
pub fn ancestors(site: &Site, name: &Name) -> Vec<Name> {
    const MOST: usize = 64;
    let (mut pending, mut found) = (vec![name.clone()], Vec::new());
    for _ in 0..MOST {
        match pending.pop() {
            Some(name) if site.program.var(site.block, &name).is_some() => found.push(name),
            Some(name) => pending.extend(site.writer(&name).into_iter().flat_map(Op::reads).map(Name::from)),
            None => break,
        }
    }
    found
}

pub fn symbols(site: &Site, name: &[u8]) -> Vec<u32> {
    let symbol = |size: &Dim| if let Dim::Symbol(symbol) = size { Some(*symbol) } else { None };
    site.fact(name).shape.iter().flatten().filter_map(symbol).collect()
}

/// A slice such as `mask[:length, :length]`, which cuts a table to the sizes of another tensor.
fn fits_to_sizes(site: &Site, op: &Op) -> bool {
    let ends = || elements(site, op, ["EndsTensor", "EndsTensorList"], "ends");
    op.kind() == "slice"
        && op.input("Input").is_some_and(|table| site.dims(&table).iter().all(|size| *size > 0))
        && ends().iter().all(|end| matches!(end, Element::Size(_)))
}

pub fn has_smaller_dividend(site: &mut Site, division: &Op) -> bool {
    let Some((x, y)) = division.input("X").zip(division.input("Y")) else { return false };
    division.int("axis").is_none_or(|axis| axis < 0) && !site.once(Origins::of).stretched(site, &x, &y).is_empty()
}

impl Origins {
    pub fn of(site: &mut Site) -> Self {
        let (mut origins, mut seen, mut feeds) = (Self::default(), HashSet::default(), 0);
        in_order(site, &mut |site, op| {
            let mut inputs = op.reads().filter_map(|name| origins.inputs.get(name)).fold(0, |all, bits| all | bits);
            if op.kind() == "feed" && op.writes().any(|name| PER_IMAGE.contains(&name)) {
                inputs = !RESTLESS;
            } else if op.kind() == "feed" {
                (inputs, feeds) = (1 << (feeds % 63), feeds + 1);
            } else if matches!(op.kind(), "pd_op" | "pd_op.passing") || ops::is_random(op) {
                inputs |= RESTLESS;
            }
            for name in op.writes() {
                let is_restless = site.usage(name).writes > 1 && !site.is_weight(name);
                *origins.inputs.entry(name.into()).or_default() |= inputs | if is_restless { RESTLESS } else { 0 };
                let fresh = symbols(site, name).into_iter().filter(|symbol| seen.insert(*symbol));
                origins.cut.extend(fresh.filter(|_| CUTTERS.contains(&op.kind()) && !fits_to_sizes(site, op)));
            }
        });
        origins
    }

    fn inputs_of(&self, site: &Site, name: &Name) -> u64 {
        ancestors(site, name).iter().filter_map(|name| self.inputs.get(name)).fold(0, |all, bits| all | bits)
    }

    /// Whether the tensor may be another in the next run.
    pub fn varies(&self, site: &Site, name: &Name) -> bool {
        self.inputs_of(site, name) != 0
    }

    /// The axes, counted from the last, on which `x` may have the size 1, or be absent, while `y` has another.
    ///
    /// Two dynamic sizes that inference cannot tell to be equal are most often equal all the same, as those of two
    /// branches of a network are. So they count only if they come from different inputs, or if an op has cut one.
    pub fn stretched(&self, site: &Site, x: &Name, y: &Name) -> Vec<usize> {
        let sizes =
            |name: &Name| site.fact(name).shape.clone().unwrap_or_else(|| vec![Dim::Unknown; site.rank(name)].into());
        let (ours, theirs) = (sizes(x), sizes(y));
        let is_cut = |size: Dim| matches!(size, Dim::Symbol(symbol) if self.cut.contains(&symbol));
        let (our_inputs, their_inputs) = (self.inputs_of(site, x), self.inputs_of(site, y));
        let are_unrelated = our_inputs & their_inputs == 0;
        let is_stretched = |(axis, other): &(usize, Dim)| match (ours.iter().rev().nth(*axis).copied(), *other) {
            (_, Dim::Fixed(1)) => false,
            (None | Some(Dim::Fixed(1)), _) => true,
            (Some(Dim::Fixed(_)), _) => false,
            (Some(size), other) if size.is(other) => false,
            (Some(size), Dim::Fixed(_)) => is_cut(size) || are_unrelated && their_inputs != 0,
            (Some(size), other) => is_cut(size) || is_cut(other) || are_unrelated,
        };
        theirs.iter().rev().copied().enumerate().filter(is_stretched).map(|(axis, _)| axis).collect()
    }
}
