//! Finds the edits with which a target would take a model that it refuses. Each is tried before it is offered.

use foldhash::{HashMap, HashSet};

use crate::{
    edits::Edits,
    finding::{Report, Severity},
    operations::Operation,
    summary::Port,
};

/// Sizes to try where an input leaves one free, but for the batch: that of most detectors, and two that more pooling
/// windows tile.
const SIZES: [i64; 3] = [640, 224, 1920];
/// With more tensors than this across it, a cut does not lie before a tail.
const WIDEST_CUT: usize = 32;

/// `given` are the edits so far. `inputs` and `operations` are of the model once it is cut and fixed, and not renamed.
pub(crate) fn edits(
    report: &Report,
    given: &Edits,
    inputs: &[Port],
    operations: impl FnOnce() -> Vec<Operation>,
    is_taken: impl Fn(&Edits) -> bool,
) -> Vec<Edits> {
    let obstacles = report.findings.iter().filter(|finding| finding.severity == Severity::Blocking);
    let places = obstacles.map(|finding| finding.place.as_ref().map(|place| (place.block, place.op_index)));
    let Some(places) = places.collect::<Option<HashSet<_>>>() else { return Vec::new() };
    let fixed = with_fixed_sizes(given, inputs).into_iter().find(&is_taken);
    let cut = before_the_tail(&operations(), &places).map(|stop_at| {
        let is_left = |old: &String| stop_at.contains(old) || inputs.iter().any(|input| input.name == *old);
        let renames = given.renames.iter().filter(|(old, _)| is_left(old)).cloned().collect();
        Edits { stop_at, renames, ..given.clone() }
    });
    fixed.into_iter().chain(cut.filter(is_taken)).collect()
}

/// The least that might do comes first, which is a batch of one.
fn with_fixed_sizes(given: &Edits, inputs: &[Port]) -> Vec<Edits> {
    let attempt = |size: i64| {
        let mut edits = given.clone();
        for Port { name, shape, .. } in inputs {
            let fixed = |(axis, own): (usize, &i64)| {
                if *own >= 0 {
                    *own
                } else if axis == 0 {
                    1
                } else {
                    size
                }
            };
            let sizes = Vec::from_iter(shape.iter().enumerate().map(fixed));
            if sizes != *shape {
                let is_alias = |other: &String| given.renames.contains(&(name.clone(), other.clone()));
                edits.shapes.retain(|(other, _)| other != name && !is_alias(other));
                edits.shapes.push((name.clone(), sizes));
            }
        }
        edits
    };
    let mut attempts = Vec::from_iter([-1].into_iter().chain(SIZES).map(attempt).filter(|edits| edits != given));
    attempts.dedup();
    attempts
}

/// The tensors that the obstacles and all after them read from the rest, if that is the larger part.
fn before_the_tail(operations: &[Operation], obstacles: &HashSet<(usize, usize)>) -> Option<Vec<String>> {
    // The tensors of the head that carry the elements of an input, as against constants and sizes.
    let (mut data, mut tail) = (HashMap::<&str, &Operation>::default(), HashSet::default());
    let (mut cut, mut seen, mut head_length) = (Vec::new(), HashSet::default(), 0);
    for group in operations.chunk_by(|_, next| next.depth > 0) {
        let (op, reads) = (&group[0], || group.iter().flat_map(|op| &op.inputs).map(|port| port.name.as_str()));
        let writes = op.outputs.iter().map(|port| port.name.as_str());
        let is_blocked = group.iter().any(|op| obstacles.contains(&(op.block, op.op_index)));
        if is_blocked || op.op_type == "fetch" || reads().any(|name| tail.contains(name)) {
            let mut pending = Vec::from_iter(reads().rev().filter(|name| !tail.contains(name)));
            while let Some(name) = pending.pop() {
                match data.get(name).filter(|_| seen.insert(name)) {
                    Some(list) if list.op_type == "builtin.combine" => {
                        pending.extend(list.inputs.iter().rev().map(|port| port.name.as_str()));
                    }
                    Some(writer) if !is_input(writer) => cut.push(name.to_owned()),
                    _ => {}
                }
            }
            tail.extend(writes);
        } else {
            head_length += group.len();
            if is_input(op) || !matches!(&*op.op_type, "shape" | "shape64") && reads().any(|it| data.contains_key(it)) {
                data.extend(writes.map(|name| (name, op)));
            }
        }
    }
    ((1..=WIDEST_CUT).contains(&cut.len()) && 2 * head_length >= operations.len()).then_some(cut)
}

fn is_input(op: &Operation) -> bool {
    matches!(&*op.op_type, "feed" | "data")
}
