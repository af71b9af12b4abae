//! The lines that tell how two runs compare, and where they part. Whoever prints them makes them printable.

use progmig::{
    compare::{Tolerance, ValueDiff},
    verify::{Comparison, Location, OutputDiff, Search},
};

use crate::cli::text::count;

pub fn comparison(comparison: &Comparison) -> Vec<String> {
    [runtimes(comparison), outputs(comparison), notes(comparison), vec![verdict(comparison)]].concat()
}

pub fn runtimes(comparison: &Comparison) -> Vec<String> {
    match &comparison.runtimes[..] {
        [only] => vec![format!("ran on {only}")],
        all => ('A'..).zip(all).map(|(side, runtime)| format!("{side} ran on {runtime}")).collect(),
    }
}

pub fn outputs(comparison: &Comparison) -> Vec<String> {
    let mut lines = Vec::new();
    for (position, output) in comparison.outputs.iter().enumerate() {
        lines.push(format!("output {position} ({}): {}", output.name, output.diff));
        lines.extend(allowances(output).chain(advice(output)).map(|line| format!("    {line}")));
    }
    [lines, comparison.unmatched.clone()].concat()
}

pub fn notes(comparison: &Comparison) -> Vec<String> {
    comparison.notes.iter().map(|note| format!("note: {note}")).collect()
}

pub fn verdict(comparison: &Comparison) -> String {
    let Tolerance { rtol, atol, .. } = comparison.tolerance;
    let total = count(comparison.outputs.len() + comparison.unmatched.len(), "output");
    match comparison.outputs.iter().filter(|output| !output.is_equal()).count() + comparison.unmatched.len() {
        0 if comparison.empty => {
            "nothing to compare: the outputs are all empty, so give --inputs that fill them".into()
        }
        0 => format!("equal: {total} within rtol {rtol:e}, atol {atol:e}"),
        differing => format!("different: {differing} of {total}, at rtol {rtol:e}, atol {atol:e}"),
    }
}

fn allowances(output: &OutputDiff) -> impl Iterator<Item = String> {
    let OutputDiff { swapped_rows, allowed_flips, .. } = *output;
    let swaps = (swapped_rows > 0).then(|| format!("{swapped_rows} rows with tied scores have swapped places"));
    let has_flips = allowed_flips > 0 && !output.diff.is_equal();
    swaps.into_iter().chain(has_flips.then(|| format!("it is a mask, of which {allowed_flips} (1 in 10,000) may flip")))
}

fn advice(output: &OutputDiff) -> Option<String> {
    let ValueDiff { passing_atol, passing_rtol, .. } = output.diff.values.as_ref()?;
    Some(match (passing_atol, passing_rtol) {
        _ if output.is_equal() && !output.diff.is_equal() => return None,
        _ if output.diff.dtype[0] != output.diff.dtype[1] && !output.is_equal() => {
            "no tolerance would pass: the dtypes differ".into()
        }
        (None, _) => "no tolerance would pass: integers, NaN and infinities must match exactly".into(),
        (Some(0.0), _) => "largest error 0; passes with any tolerance".into(),
        (Some(atol), None) => format!("passes with --atol {atol:e}"),
        (Some(atol), Some(rtol)) => format!("passes with --atol {atol:e} or --rtol {rtol:e}"),
    })
}

pub fn search(search: &Search) -> Vec<String> {
    let mut lines = Vec::from_iter(search.location.iter().flat_map(|found| location(found, search.cuts)));
    lines.extend(search.notes.iter().map(|note| format!("note: {note}")));
    lines.extend(search.saved.iter().map(|file| format!("saved {file}")));
    lines
}

fn location(location: &Location, cuts: usize) -> Vec<String> {
    let Location { place, inputs, fed, outputs, failure, repairs, .. } = location;
    let event = if failure.is_some() { "the first op that fails" } else { "the first op that differs" };
    let mut lines = vec![format!("{event}, after {}: {place}", count(cuts, "cut"))];
    lines.extend(fed.iter().map(|name| format!("    reads {name}: an input of the model, the same on both sides")));
    lines.extend(inputs.iter().map(|input| format!("    reads {}: {}", input.name, input.diff)));
    lines.extend(outputs.iter().map(|output| format!("    gives {}: {}", output.name, output.diff)));
    lines.extend(failure.iter().map(|failure| format!("    fails {}", failure.cause)));
    lines.extend(repairs.iter().map(|it| format!("    {}[{}]: {}", it.severity, it.rule.id(), it.message)));
    lines
}
