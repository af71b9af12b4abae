//! Outputs that are computed alike. The new IR keeps one of them, and the name of the other is then not found.

use foldhash::HashMap;

use super::{RULE, detours::copy_in_each_run, is_paddle};
use crate::{
    engine::{Done, On, Pattern, Route, Site, data},
    ops,
    program::{Name, Op, is_bookkeeping},
    rules::hints::is_hint,
    target::Release,
};

#[rustfmt::skip]
const COMMUTATIVE: &[&str] = &[
    "bitwise_and", "bitwise_or", "bitwise_xor", "elementwise_add", "elementwise_max", "elementwise_min",
    "elementwise_mul", "equal", "logical_and", "logical_or", "logical_xor", "not_equal",
];

const MOST_REPEATS: usize = 16;

pub(super) const ROWS: &[Pattern] = &[
    Pattern::fault(
        &RULE,
        On::Where(merges_twins),
        &[],
        "is merged in the new IR with the one that gives another output",
    )
    .rewrite(copy_the_earlier)
    .in_main_block()
    .proof("predictors/output_twice_262"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| route.is_json && is_paddle(route)),
        &["fetch"],
        "gives a value only one name in the new IR",
    )
    .when(|site, op| op.input("X").is_some_and(|x| site.usage(&x).reads > 1))
    .rewrite(fetch_a_copy)
    .proof("predictors/output_twice_331_json"),
];

fn merges_twins(route: Route, _: &str) -> bool {
    route.target.release() >= Release::V3_0 && (is_paddle(route) || !route.is_json)
}

fn copy_the_earlier(site: &mut Site, op: &Op) -> Done {
    let twins = site.once(Twins::of);
    let pairs = Vec::from_iter(op.writes().filter_map(|name| twins.0.get_key_value(name)));
    if pairs.is_empty() || pairs.iter().any(|(_, earlier)| op.reads().any(|name| name == earlier.as_bytes())) {
        return Ok(());
    }
    if op.writes().any(|name| !twins.0.contains_key(name) && site.usage(name).is_read) {
        let mut spare = HashMap::default();
        for (later, _) in &pairs {
            spare.insert((*later).clone(), site.variable(site.fact(later).into_owned(), later)?);
        }
        site.emit(op.clone().renamed(|name| spare.get(name)));
    }
    for (later, earlier) in pairs {
        // A predictor would run an `assign` in place.
        let tile = Op::new("tile").with_attr("repeat_times", vec![1; site.rank(earlier).min(1)]);
        let copy = site.apply(if is_paddle(site.route()) { tile } else { Op::new("assign") }, earlier)?;
        site.finish(&copy, later);
    }
    Ok(())
}

/// Copies that are made alike would be merged again, so each repeat goes through one more.
fn fetch_a_copy(site: &mut Site, op: &Op) -> Done {
    let (mut x, repeats) = (data(op)?, site.once(Repeats::of));
    let count = op.int("col").and_then(|column| repeats.0.get(&(x.clone(), column))).copied().unwrap_or(0);
    if count > MOST_REPEATS {
        return Err(format!("this one has more than {MOST_REPEATS}").into());
    }
    for _ in 0..count {
        x = copy_in_each_run(site, &x)?;
    }
    if count == 0 { Ok(()) } else { site.replace_with(op.clone().with_input("X", &x)) }
}

/// For the tensor and the column of each output, how many earlier outputs are that very tensor.
struct Repeats(HashMap<(Name, i64), usize>);

impl Repeats {
    fn of(site: &mut Site) -> Self {
        let mut counts = HashMap::<Name, usize>::default();
        let fetches = site.program.blocks[0].ops.iter().filter(|op| op.kind() == "fetch");
        let counted = fetches.filter_map(|op| op.input("X").zip(op.int("col"))).map(|end| {
            let count = counts.entry(end.0.clone()).or_default();
            *count += 1;
            (end, *count - 1)
        });
        Self(counted.collect())
    }
}

/// Each output that is computed as an earlier one is, with that one.
#[derive(Default)]
struct Twins(HashMap<Name, Name>);

/// The type of an op, its attributes, and the numbers of its operands.
type Computation<'a> = (&'a str, Vec<&'a [u8]>, Vec<(&'a [u8], usize)>);

impl Twins {
    fn of(site: &mut Site) -> Self {
        let (ops, mut twins) = (&site.program.blocks[0].ops, Self::default());
        if ops.iter().filter(|op| op.kind() == "fetch").count() < 2 {
            return twins;
        }
        // Tensors that are computed alike get the same number.
        let mut numbers = HashMap::<&[u8], usize>::default();
        let mut first_results = HashMap::<Computation, Vec<&[u8]>>::default();
        let mut latest_output = HashMap::<usize, Name>::default();
        for op in ops.iter().filter(|op| is_repeatable(site, op)) {
            let computation = computation(op, &mut numbers);
            let firsts = first_results.entry(computation).or_insert_with(|| op.writes().collect());
            for (name, first) in op.writes().zip(firsts.iter()) {
                let number = number(first, &mut numbers);
                numbers.insert(name, number);
                if site.usage(name).is_fetched && site.tensor_dtype(name).is_some() {
                    twins.0.extend(latest_output.insert(number, name.into()).map(|earlier| (name.into(), earlier)));
                }
            }
        }
        twins
    }
}

fn is_repeatable(site: &Site, op: &Op) -> bool {
    site.schema(op.kind()).is_some()
        && !ops::is_random(op)
        && !ops::runs_a_block(op.kind())
        && !matches!(op.kind(), "feed" | "fetch")
        && op.reads().chain(op.writes()).all(|name| site.usage(name).writes == 1)
}

fn number<'a>(name: &'a [u8], numbers: &mut HashMap<&'a [u8], usize>) -> usize {
    let next = numbers.len();
    *numbers.entry(name).or_insert(next)
}

fn computation<'a>(op: &'a Op, numbers: &mut HashMap<&'a [u8], usize>) -> Computation<'a> {
    let is_commutative = COMMUTATIVE.contains(&op.kind()) && op.int("axis").is_none_or(|axis| axis == -1);
    let slots = op.input_slots().flat_map(|slot| slot.arguments().map(move |name| (slot.name, name)));
    let mut operands = Vec::from_iter(slots.map(|(slot, name)| (slot, number(name, numbers))));
    if is_commutative {
        operands.iter_mut().for_each(|(slot, _)| *slot = b"");
        operands.sort_unstable();
    }
    let attrs = op.attrs().filter(|attr| !is_bookkeeping(attr.name) && !is_hint(op.kind(), attr.name));
    let results = op.output_slots().flat_map(|slot| slot.arguments().map(move |_| slot.name));
    (op.kind(), attrs.map(|attr| attr.bytes()).chain(results).collect(), operands)
}
