//! Slices that may turn out empty. Paddle 3 gives what Python would. Earlier releases fail when the bounds cross, or
//! stride from the wrong element, and 2.2 fails when they meet.

use crate::{
    engine::{Done, Obstacle, On, Pattern, Route, Site, Term, axis_of, data, has_any, list},
    ops::Element,
    program::{DType, Name, Op},
    recipes::slices::{Bound, as_tensor, between, bounds, steps_of, with_bounds, with_every_axis},
    rules::legalize::OP_LIMIT,
    target::Release,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(
        &OP_LIMIT,
        On::Where(is_stricter),
        &["slice", "strided_slice"],
        "fails on a range that may be empty",
    )
    .rewrite(take_apart)
    .proof("patterns/getitem_crossed_331_json"),
    Pattern::fault(&OP_LIMIT, On::Where(is_stricter), &["set_value"], "fails on a range that may be empty")
        .rewrite(assign_in_order)
        .proof("patterns/setitem_crossed_if_short_331_json"),
];

/// No axis is this long.
const OPEN: i64 = 1 << 30;

fn is_stricter(Route { producer, target, .. }: Route, kind: &str) -> bool {
    let is_below = |release| target.release() < release && producer.newest >= release;
    target.tool().is_none()
        && if kind == "slice" {
            is_below(Release::V3_0) || is_below(Release::V2_3)
        } else {
            is_below(Release::V3_0) && producer.oldest >= Release::V3_0
        }
}

struct Range {
    axis: usize,
    start: Bound,
    end: Bound,
    step: Bound,
}

/// Takes each risky range first, in a way that cannot fail, and leaves the others to the op.
fn take_apart(site: &mut Site, op: &Op) -> Done {
    let (mut x, is_strided, dropped) = (data(op)?, op.kind() == "strided_slice", list(op, "decrease_axis"));
    if site.tensor_dtype(x.as_bytes()).is_none() {
        return Ok(());
    }
    let (mut starts, mut ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    let (attr, slot) = steps_of(op);
    let mut steps = if is_strided { bounds(site, op, attr, slot)? } else { vec![Bound::Known(1); starts.len()] };
    let mut is_changed = false;
    for (axis, ((start, end), step)) in
        list(op, "axes").into_iter().zip(starts.iter_mut().zip(&mut ends).zip(&mut steps))
    {
        let Ok(position) = axis_of(axis, site.rank(&x)) else { continue };
        let range = Range { axis: position, start: start.clone(), end: end.clone(), step: step.clone() };
        let may_meet = !is_strided && site.release() >= Release::V2_3;
        if dropped.contains(&axis) || range.is_safe(site, &x, may_meet) {
            continue;
        }
        x = if may_meet && range.starts_from_the_front(site) {
            range.end_first(site, &x)
        } else {
            range.gathered(site, &x)
        }?;
        (*start, *end, *step, is_changed) = (Bound::Known(0), Bound::Known(i32::MAX.into()), Bound::Known(1), true);
    }
    if !is_changed {
        site.emitted.clear();
        return Ok(());
    }
    let is_whole = |(start, end): (&Bound, &Bound)| matches!((start, end), (Bound::Known(0), Bound::Known(OPEN..)));
    if dropped.is_empty()
        && starts.iter().zip(&ends).all(is_whole)
        && steps.iter().all(|it| matches!(it, Bound::Known(1)))
    {
        return site.conclude(op, &x);
    }
    let mut rest = op.clone().with_input("Input", &x);
    for (names, bounds) in [(("starts", "Starts"), starts), (("ends", "Ends"), ends)]
        .into_iter()
        .chain(is_strided.then_some(((attr, slot), steps)))
    {
        rest = with_bounds(site, rest, names, &bounds)?;
    }
    site.replace_with(rest)
}

/// Works out each bound as Paddle 3 would, and gives the op those, which never cross.
fn assign_in_order(site: &mut Site, op: &Op) -> Done {
    let (x, dropped) = (data(op)?, list(op, "decrease_axes"));
    let (starts, ends) = (bounds(site, op, "starts", "Starts")?, bounds(site, op, "ends", "Ends")?);
    let (steps, mut ranges) = (bounds(site, op, "steps", "Steps")?, Vec::new());
    for (axis, ((start, end), step)) in list(op, "axes").into_iter().zip(starts.into_iter().zip(ends).zip(steps)) {
        let range = Range { axis: axis_of(axis, site.rank(&x))?, start, end, step };
        let is_safe = match (&range.end, &range.step) {
            // An index that is computed as -1 gives the range from -1 to 0, which is empty.
            (Bound::Known(0) | Bound::Computed(_), _) if dropped.contains(&axis) => range.starts_from_the_front(site),
            _ if dropped.contains(&axis) => true,
            (_, step) => range.is_safe(site, &x, matches!(step, Bound::Known(1..))),
        };
        ranges.push((range, is_safe));
    }
    // Another rule drops an assignment whose attributes show that it is empty.
    let is_constant = !has_any(op, &["StartsTensorList", "EndsTensorList", "StepsTensorList"]);
    let is_seen = |range: &Range| is_constant && site.dims(&x)[range.axis] >= 0 && !range.starts_too_early(site, &x);
    if ranges.iter().all(|(range, is_safe)| *is_safe || is_seen(range)) {
        return Ok(());
    }
    let may_lose_an_axis = ranges.iter().any(|(range, is_safe)| !is_safe && dropped.contains(&(range.axis as i64)));
    let (mut starts, mut ends) = (Vec::new(), Vec::new());
    for (range, is_safe) in ranges {
        let (start, end) = if is_safe { (range.start, range.end) } else { range.uncrossed(site, &x)? };
        starts.push(start);
        ends.push(end);
    }
    let ordered = if may_lose_an_axis { with_every_axis(site, op)? } else { op.clone() };
    let ordered = with_bounds(site, ordered, ("starts", "Starts"), &starts)?;
    let ordered = with_bounds(site, ordered, ("ends", "Ends"), &ends)?;
    site.replace_with(ordered)
}

impl Range {
    fn uncrossed(&self, site: &mut Site, x: &Name) -> Result<(Bound, Bound), Obstacle> {
        let [start, end, _] = self.placed(site, x)?;
        if let Bound::Known(1..) = self.step {
            return Ok((Bound::Computed(start), Bound::Computed(end)));
        }
        // Here -1 lies before the axis, and as a bound it would be the last element.
        let first = site.with_number("elementwise_max", &start, 0.0)?;
        let shift = site.binary("elementwise_sub", &first, &start)?;
        let end = site.binary("elementwise_add", &end, &shift)?;
        let before = site.with_number("elementwise_min", &end, 0.0)?;
        let far_before = site.scale(&before, OPEN as f32, 0.0)?;
        Ok((Bound::Computed(first), Bound::Computed(site.binary("elementwise_add", &end, &far_before)?)))
    }

    /// Whether it holds an element whenever its axis does, or with `may_meet`, at least never starts past its end.
    fn is_safe(&self, site: &Site, x: &Name, may_meet: bool) -> bool {
        use Bound::{Computed, Known};
        let is_a_size = |end: &Name| matches!(site.fact(end).elements(), Some([Element::Size(_)]));
        match (&self.start, &self.end, &self.step) {
            (Known(0), _, _) | (_, Known(OPEN..), _) if may_meet => true,
            (Known(start), Known(end), _) if may_meet && (*start < 0) == (*end < 0) && start <= end => true,
            (Known(0), Known(1..), Known(1..)) | (Known(-1), Known(OPEN..), Known(1..)) => true,
            // A stride from just past the last element gives nothing, as it should.
            (Known(1), Known(OPEN..), Known(2..)) => true,
            (Known(-1 | OPEN..), Known(..-1), Known(..=-1)) => true,
            (Known(0), Computed(end), Known(1..)) => is_a_size(end),
            (Known(start), Known(end), Known(step)) => site.dims(x).get(self.axis).is_some_and(|size| {
                let lowest = -i64::from(*step < 0);
                let place = |bound: i64| (if bound < 0 { bound + size } else { bound }).clamp(lowest, size + lowest);
                *size > 0 && (place(*end) - place(*start)) * step.signum() >= i64::from(!may_meet)
            }),
            _ => false,
        }
    }

    /// Earlier releases step back from the first element instead.
    fn starts_too_early(&self, site: &Site, x: &Name) -> bool {
        matches!((&self.start, &self.step), (Bound::Known(start), Bound::Known(..0)) if *start < -site.dims(x)[self.axis])
    }

    fn starts_from_the_front(&self, site: &Site) -> bool {
        match &self.start {
            Bound::Known(start) => *start >= 0,
            Bound::Computed(start) => site.fact(start).is_non_negative(),
        }
    }

    /// `x[:end][start:]`, of which neither half can cross.
    fn end_first(&self, site: &mut Site, x: &Name) -> Term {
        let head = between(site, x, self.axis, &Bound::Known(0), &self.end)?;
        between(site, &head, self.axis, &self.start, &Bound::Known(i32::MAX.into()))
    }

    /// The start, the end and the step as tensors. The first two count from the front, and do not cross.
    fn placed(&self, site: &mut Site, x: &Name) -> Result<[Name; 3], Obstacle> {
        let (size, step) = (site.size_of(x, self.axis, DType::INT64)?, as_tensor(site, &self.step)?);
        let is_backward = site.with_number("less_than", &step, 0.0)?;
        let backward = site.cast(&is_backward, DType::INT64)?;
        let (lowest, highest) = (site.scale(&backward, -1.0, 0.0)?, site.binary("elementwise_sub", &size, &backward)?);
        let mut place = |bound: &Bound| {
            let bound = as_tensor(site, bound)?;
            let (is_negative, counted) =
                (site.with_number("less_than", &bound, 0.0)?, site.binary("elementwise_add", &bound, &size)?);
            let place = site.select(&is_negative, &counted, &bound)?;
            let place = site.binary("elementwise_max", &place, &lowest)?;
            site.binary("elementwise_min", &place, &highest)
        };
        let (start, end) = (place(&self.start)?, place(&self.end)?);
        let (below, above) =
            (site.binary("elementwise_min", &start, &end)?, site.binary("elementwise_max", &start, &end)?);
        let end = site.select(&is_backward, &below, &above)?;
        Ok([start, end, step])
    }

    /// Every release gathers no elements without complaint.
    fn gathered(&self, site: &mut Site, x: &Name) -> Term {
        let [start, end, step] = self.placed(site, x)?;
        let range = Op::new("range").with_input("Start", &start).with_input("End", &end).with_input("Step", &step);
        let index = site.produce(range, DType::INT64, &[-1]);
        site.derive(Op::new("gather").with_input("Index", &index).with_attr("axis", self.axis as i32), x)
    }
}
