//! Which dynamic sizes of feature maps come from which others.

use foldhash::{HashMap, HashSet};

use super::{neighbours::in_order, origins::symbols};
use crate::{
    engine::{Site, data, is_set, list, result},
    ops::Dim,
    program::{Name, Op},
};

/// For a size that a layer has made, the size that it has made it of. If that is 1, so is this.
pub struct Shrinking(HashMap<u32, u32>);

impl Shrinking {
    pub fn of(site: &mut Site) -> Self {
        let (mut sources, mut seen) = (HashMap::default(), HashSet::default());
        in_order(site, &mut |site, op| {
            if let Some((x, out)) = data(op).ok().zip(result(op).ok()).filter(|(x, it)| site.rank(x) == site.rank(it)) {
                let kept = (2..site.rank(&x)).filter(|axis| keeps_a_single_row(site, op, *axis));
                let pairs = kept.filter_map(|axis| symbol(site, &out, axis).zip(symbol(site, &x, axis)));
                sources.extend(pairs.filter(|(made, source)| !seen.contains(made) && seen.contains(source)));
            }
            seen.extend(op.writes().flat_map(|name| symbols(site, name)));
        });
        Self(sources)
    }

    /// Whether `small` has a single row along `axis` whenever `large` has.
    pub fn is_single_with(&self, site: &Site, small: &Name, large: &Name, axis: usize) -> bool {
        const DEEPEST: usize = 1 << 10;
        let lineage = std::iter::successors(symbol(site, small, axis), |size| self.0.get(size).copied());
        symbol(site, large, axis).is_some_and(|large| lineage.take(DEEPEST).any(|size| size == large))
    }
}

fn symbol(site: &Site, name: &Name, axis: usize) -> Option<u32> {
    match site.fact(name).shape.as_ref()?.get(axis)? {
        Dim::Symbol(symbol) => Some(*symbol),
        _ => None,
    }
}

fn keeps_a_single_row(site: &Site, op: &Op, axis: usize) -> bool {
    let windows = match op.kind() {
        "conv2d" | "conv3d" | "depthwise_conv2d" => site.dims_in(op, "Filter").into_iter().skip(2).collect(),
        "pool2d" | "pool3d" if !is_set(op, "adaptive") => list(op, "ksize"),
        // Branches that meet have one size.
        kind => return kind.starts_with("elementwise_") || kind == "sum",
    };
    let (at, paddings) = (axis - 2, list(op, "paddings"));
    let sides = if paddings.len() == windows.len() * 2 { [at * 2, at * 2 + 1] } else { [at; 2] };
    let padding: i128 = sides.iter().filter_map(|side| paddings.get(*side)).map(|it| i128::from(*it)).sum();
    let dilation = list(op, "dilations").get(at).map_or(1, |it| i128::from(*it));
    windows.get(at).is_some_and(|window| padding <= dilation * (i128::from(*window) - 1))
}
