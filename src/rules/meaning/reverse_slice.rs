//! The end of a slice that steps backwards, which releases read in several ways.

use crate::{
    engine::{Obstacle, On, Pattern, Route, Site, Step, Term, UNTOUCHED, axis_of, input, list, repaired},
    program::{DType, Name, Op},
    recipes::slices::{Bound, as_tensor, bounds, forwards, steps_of, with_bounds},
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "reverse-slice",
    summary: "A slice with a negative step ends elsewhere on the target",
    explanation: "Up to Paddle 2.6, `x[::-1]` is written with an end of -1. From 3.0, -1 means the last element, as in \
        Python, and the slice is written with a very negative end. Each side reads the other's as a shorter or empty \
        slice, with no error. progmig works out where the slice ends and writes that in the target's terms.",
    advice: "migrate the model",
    allowable: false,
};

/// Before the start of any axis.
const FAR_BACK: i64 = -(1 << 30);

/// How a release reads a negative end. The result is the index at which the slice stops, so -1 takes in element 0.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// Every negative end is -1.
    AllTheWay,
    /// -1 stays, and the others count from the end down to this bound.
    Marker(i64),
    Python,
}

impl Reading {
    fn of(release: Release, kind: &str) -> Self {
        match kind {
            _ if release >= Release::V3_0 => Self::Python,
            "strided_slice" => Self::Marker(if release >= Release::V2_3 { 0 } else { FAR_BACK }),
            _ if release >= Release::V2_3 => Self::Marker(-1),
            _ => Self::AllTheWay,
        }
    }

    /// `None` when it depends on a size that is not known.
    fn stop(self, end: i64, size: Option<i64>) -> Option<i64> {
        let from_end =
            |bound| size.map(|size| size.saturating_add(end).max(bound)).or((end <= FAR_BACK).then_some(bound));
        match self {
            _ if end >= 0 => Some(end),
            Self::AllTheWay => Some(-1),
            Self::Marker(_) if end == -1 => Some(-1),
            Self::Marker(bound) => from_end(bound),
            Self::Python => from_end(-1),
        }
    }

    /// The end that takes in element 0.
    fn all_the_way(self) -> i64 {
        if self == Self::Python { -i64::from(i32::MAX) } else { -1 }
    }
}

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Where(may_differ), &["strided_slice", "set_value", "set_value_grad"], repair)
        .proof("sweep/getitem_reversed_300")];

fn may_differ(Route { producer, target, .. }: Route, kind: &str) -> bool {
    [producer.oldest, producer.newest].iter().any(|it| Reading::of(*it, kind) != Reading::of(target.release(), kind))
}

fn repair(site: &mut Site, op: &Op) -> Step {
    let (kind, axes) = (op.kind(), op.ints("axes").unwrap_or_default());
    let steps = bounds(site, op, steps_of(op).0, steps_of(op).1)?;
    let mut ends = bounds(site, op, "ends", "Ends")?;
    let is_at_risk =
        |end: &Bound, step: &Bound| !matches!((end, step), (Bound::Known(0..), _) | (_, Bound::Known(0..)));
    let starts = bounds(site, op, "starts", "Starts")?;
    if !ends.iter().zip(&steps).chain(starts.iter().zip(&steps)).any(|(bound, step)| is_at_risk(bound, step)) {
        return UNTOUCHED;
    }
    let x = op.input("Out@GRAD").map_or_else(|| input(op, "Input"), Ok)?;
    let (oldest, theirs) = (Reading::of(site.producer.oldest, kind), Reading::of(site.producer.newest, kind));
    let ours = Reading::of(site.release(), kind);
    let message = format!("Paddle {} would end this backward `{kind}` elsewhere", site.release());
    // No tool steps backwards, so there the end need not be put in other terms first.
    if site.target.tool().is_some() && oldest == Reading::Python && steps.iter().all(|it| matches!(it, Bound::Known(_)))
    {
        let result = forwards(site, op, true)?;
        site.conclude(op, &result)?;
        return repaired(message);
    }
    let mut is_changed = false;
    for ((axis, end), step) in axes.iter().zip(&mut ends).zip(&steps).filter(|((_, end), step)| is_at_risk(end, step)) {
        let axis = axis.rem_euclid(site.rank(&x).max(1) as i64) as usize;
        let size = site.dims(&x).get(axis).copied().filter(|size| *size >= 0);
        let stop = |reading: Reading| match (&*end, step) {
            (Bound::Known(end), Bound::Known(_)) => reading.stop(*end, size),
            _ => None,
        };
        if oldest != theirs && (stop(oldest).is_none() || stop(oldest) != stop(theirs)) {
            let change = if theirs == Reading::Python { Release::V3_0 } else { Release::V2_3 };
            site.is_from(change, "where a backward slice ends")?;
        }
        *end = match stop(theirs) {
            Some(wanted) if stop(ours) == Some(wanted) => continue,
            Some(-1) => Bound::Known(ours.all_the_way()),
            Some(wanted) => Bound::Known(wanted),
            None => {
                let (end, step) = (as_tensor(site, end)?, as_tensor(site, step)?);
                let size = site.size_of(&x, axis, DType::INT64)?;
                Bound::Computed(translate(site, [&end, &step, &size], theirs, ours)?)
            }
        };
        is_changed = true;
    }
    let mut rewritten = is_changed.then(|| with_bounds(site, op.clone(), ("ends", "Ends"), &ends)).transpose()?;
    if ours == Reading::Python
        && theirs != ours
        && let Some(starts) = within_the_axes(site, op, &x, starts, &steps)?
    {
        rewritten = Some(with_bounds(site, rewritten.unwrap_or_else(|| op.clone()), ("starts", "Starts"), &starts)?);
    }
    let Some(rewritten) = rewritten else { return UNTOUCHED };
    site.emit(rewritten);
    repaired(message)
}

/// From a start before its axis, Paddle 3 takes nothing, and earlier releases take the first element.
fn within_the_axes(
    site: &mut Site,
    op: &Op,
    x: &Name,
    mut starts: Vec<Bound>,
    steps: &[Bound],
) -> Result<Option<Vec<Bound>>, Obstacle> {
    let mut is_changed = false;
    for ((axis, start), step) in list(op, "axes").into_iter().zip(&mut starts).zip(steps) {
        let axis = axis_of(axis, site.rank(x))?;
        let size = site.dims(x)[axis];
        *start = match (&*start, step) {
            (_, Bound::Known(0..)) => continue,
            (Bound::Known(start), _) if *start >= -size.max(1) => continue,
            (Bound::Computed(start), _) if site.fact(start).is_non_negative() => continue,
            (Bound::Known(_), _) if size >= 0 => Bound::Known(0),
            (start, _) => {
                let (start, size) = (as_tensor(site, start)?, site.size_of(x, axis, DType::INT64)?);
                let first = site.scale(&size, -1.0, 0.0)?;
                Bound::Computed(site.binary("elementwise_max", &start, &first)?)
            }
        };
        is_changed = true;
    }
    Ok(is_changed.then_some(starts))
}

/// `Reading::stop` and its way back, as ops.
fn translate(site: &mut Site, [end, step, size]: [&Name; 3], theirs: Reading, ours: Reading) -> Term {
    let from_end = site.binary("elementwise_add", end, size)?;
    let minus_one = site.full(-1.0, DType::INT64, &[1]);
    let stop = match theirs {
        Reading::AllTheWay => minus_one,
        Reading::Python => site.binary("elementwise_max", &from_end, &minus_one)?,
        Reading::Marker(bound) => {
            let counted = site.with_number("elementwise_max", &from_end, bound as f64)?;
            let is_marker = site.binary("equal", end, &minus_one)?;
            site.select(&is_marker, &minus_one, &counted)?
        }
    };
    let is_all_the_way = site.with_number("less_than", &stop, 0.0)?;
    let all_the_way = site.full(ours.all_the_way() as f64, DType::INT64, &[1]);
    let translated = site.select(&is_all_the_way, &all_the_way, &stop)?;
    let larger = site.binary("elementwise_max", end, step)?;
    let are_both_negative = site.with_number("less_than", &larger, 0.0)?;
    site.select(&are_both_negative, &translated, end)
}
