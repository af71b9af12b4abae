//! Gives a program other inputs and outputs, or other names for them.

use foldhash::{HashMap, HashSet};

use super::{
    dead,
    names::{self, FreeNames},
    sizes,
};
use crate::{
    graph::Facts,
    program::{Name, Op, Program, Var, VarKind},
    target::Producer,
};

/// The list that the ops of this type read or write. A program without such ops may lack it.
fn holder(program: &mut Program, kind: &str) -> Name {
    let of_op = |op: &Op| if kind == "feed" { op.input("X") } else { op.output("Out") };
    let own = program.blocks[0].ops.iter().filter(|op| op.kind() == kind).find_map(of_op);
    own.unwrap_or_else(|| {
        let list = if kind == "feed" { VarKind::FEED_LIST } else { VarKind::FETCH_LIST };
        program.blocks[0].declare(Var::holder(kind.into(), list).persistable());
        kind.into()
    })
}

/// Makes an op for each of `tensors`, which findings place at the op that writes it last.
fn at_writers(program: &Program, tensors: &[Name], make: impl Fn(&Name) -> Op) -> Vec<Op> {
    let writes = program.blocks[0].ops.iter().flat_map(|op| op.writes().map(move |name| (name, op)));
    let writers = HashMap::from_iter(writes);
    let placed = |name: &Name| {
        let mut op = make(name);
        op.origin = writers.get(name.as_bytes()).and_then(|writer| writer.origin.clone());
        op
    };
    tensors.iter().map(placed).collect()
}

/// Takes the ops of this type out of the main block, in the order of their columns.
fn take(program: &mut Program, kind: &str) -> Vec<Op> {
    let mut ends = Vec::from_iter(program.blocks[0].ops.extract_if(.., |op| op.kind() == kind));
    ends.sort_by_cached_key(|op| op.int("col"));
    ends
}

fn numbered(ends: Vec<Op>) -> impl DoubleEndedIterator<Item = Op> {
    ends.into_iter().enumerate().map(|(column, op)| op.with_attr("col", column as i32))
}

/// `jit.load` takes the inputs in the reverse order of their ops, which is how `jit.save` writes them.
fn put_feeds(program: &mut Program, feeds: Vec<Op>) {
    program.blocks[0].ops.splice(..0, numbered(feeds).rev());
}

/// An exporter's declarations between the ends are often wrong, and a loader goes by those of the ends.
fn declare_as_ends(program: &mut Program, tensors: &[Name], producer: Producer) {
    let facts = Facts::of(program, producer);
    for name in tensors {
        if let Some((var, fact)) = program.var(0, name).zip(facts.get(0, name.as_bytes())) {
            let (var, dtype) = (sizes::with_true_sizes(var, fact), fact.dtype.filter(|it| Some(*it) != var.dtype()));
            let dims = var.dims();
            program.blocks[0].declare(dtype.into_iter().fold(var, |var, dtype| var.with_tensor(dtype, &dims)));
        }
    }
}

pub(super) fn stop_at(program: &mut Program, tensors: &[Name], producer: Producer) {
    if program.fetches() != tensors {
        declare_as_ends(program, tensors, producer);
        let list = holder(program, "fetch");
        let fetches = at_writers(program, tensors, |it| Op::new("fetch").with_input("X", it).with_output("Out", &list));
        take(program, "fetch");
        program.blocks[0].ops.extend(numbered(fetches));
    }
    dead::remove(program);
}

pub(super) fn start_at(program: &mut Program, tensors: &[Name], producer: Producer) {
    // An op without inference is declared from the declarations before it, which are about to change.
    sizes::declare_truly(program, &Facts::of(program, producer));
    declare_as_ends(program, tensors, producer);
    let (list, mut free, mut unread) = (holder(program, "feed"), FreeNames::of(program), HashMap::default());
    let feeds = at_writers(program, tensors, |name| Op::new("feed").with_input("X", &list).with_output("Out", name));
    // An op that is needed for its other results writes this one where nothing reads it.
    for var in Vec::from_iter(tensors.iter().filter_map(|name| program.var(0, name)).cloned()) {
        let name = free.like(var.name());
        unread.insert(var.name().clone(), name.clone());
        program.blocks[0].declare(var.clone().named(name));
        program.blocks[0].declare(var.with_feed_check(true));
    }
    for op in program.blocks.iter_mut().flat_map(|block| &mut block.ops) {
        if op.writes().any(|name| unread.contains_key(name)) {
            *op = op.clone().renamed(|name| unread.get(name));
        }
    }
    let old_feeds = take(program, "feed");
    put_feeds(program, [feeds, old_feeds].concat());
    dead::remove(program);
}

pub(super) fn drop_unread_inputs(program: &mut Program) {
    let read = HashSet::from_iter(program.ops().flat_map(Op::operand_names));
    if !program.feeds().iter().all(|name| read.contains(name)) {
        let mut feeds = take(program, "feed");
        feeds.retain(|op| op.writes().any(|name| read.contains(name)));
        put_feeds(program, feeds);
        dead::remove(program);
    }
}

pub(super) fn rename(program: &mut Program, mut new_names: HashMap<Name, Name>) {
    new_names.retain(|old, new| old != new);
    let mut free = FreeNames::of(program);
    new_names.values().for_each(|name| free.reserve(name));
    for name in program.fetches() {
        if let Some(weight) = program.var(0, &name).filter(|var| var.is_persistable()).cloned()
            && let Some((dtype, new)) = weight.dtype().zip(new_names.remove(&name))
        {
            let copy = Var::tensor(free.like(&name), dtype, &weight.dims());
            new_names.insert(copy.name().clone(), new);
            fetch_a_copy(program, &name, copy);
        }
    }
    let wanted = HashSet::from_iter(new_names.values().cloned());
    for block in (0..program.blocks.len()).rev() {
        let is_in_the_way = |name: &&Name| wanted.contains(*name) && (block > 0 || !new_names.contains_key(*name));
        let own = program.blocks[block].vars().iter().map(Var::name).filter(is_in_the_way);
        let aside = HashMap::from_iter(own.map(|name| (name.clone(), free.like(name))));
        match block {
            0 => names::rename(program, 0, &HashMap::from_iter(aside.into_iter().chain(new_names.clone()))),
            _ => names::rename(program, block, &aside),
        }
    }
}

/// A weight keeps its name, by which it is found in the weights file.
fn fetch_a_copy(program: &mut Program, weight: &Name, copy: Var) {
    let (fetches, name) = (take(program, "fetch"), copy.name().clone());
    let main = &mut program.blocks[0];
    main.declare(copy);
    main.ops.push(Op::new("assign").with_input("X", weight).with_output("Out", &name));
    main.ops.extend(fetches.into_iter().map(|op| op.renamed(|read| (read == weight.as_bytes()).then_some(&name))));
}
