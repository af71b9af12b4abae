//! Tensor arrays.

use foldhash::{HashMap, HashSet};

use super::fault::{LITE, OPENVINO, fault};
use crate::{
    engine::{Done, Pattern, Site, data, is_set},
    ops::Fact,
    program::{Name, Op, Var, VarKind},
};

pub(super) const ROWS: &[Pattern] = &[
    fault(LITE, &["assign"], "takes no tensor array that was never written")
        .when(|site, op| {
            let is_array = |name: &Name| site.var(name).is_some_and(|var| var.kind() == VarKind::TENSOR_ARRAY);
            op.input("X").is_some_and(|x| is_array(&x) && site.usage(&x).writes == 0)
        })
        .proof("json/array_shorter_on_second_run"),
    fault(LITE, &["tensor_array_to_tensor"], "empties its array, which is read again")
        .rewrite(join_a_copy)
        .proof("devices/array_joined_in_a_branch"),
    fault(OPENVINO, &["write_to_array"], "only appends rows in a loop, to an array that is then joined along them")
        .rewrite(|site, op| match op.output("Out").is_some_and(|array| site.once(Joined::of).0.contains(&array)) {
            true => Ok(()),
            false => Err("this array is used in another way".into()),
        })
        .proof("sweep/array_stacked_242"),
];

/// For each variable that an op of the outermost block reads, the first result of the last such op.
struct LastReaders(HashMap<Name, Option<Name>>);

impl LastReaders {
    fn of(site: &mut Site) -> Self {
        let ops = site.program.blocks[0].ops.iter();
        Self(ops.flat_map(|op| op.reads().map(|name| (name.into(), op.output("Out")))).collect())
    }
}

fn join_a_copy(site: &mut Site, op: &Op) -> Done {
    let array = data(op)?;
    let is_last = site.block == 0 && site.once(LastReaders::of).0.get(&array) == Some(&op.output("Out"));
    let is_a_copy = site.usage(&array).reads <= 1 && site.comes_from(op, "X", &["assign"]);
    let Some(var) = site.var(&array).filter(|_| !is_last && !is_a_copy) else { return Ok(()) };
    let (dtype, dims) = (var.dtype(), var.dims());
    let copy = site.declare(Fact::default(), |name| {
        dtype.into_iter().fold(Var::holder(name, VarKind::TENSOR_ARRAY), |it, dtype| it.with_tensor(dtype, &dims))
    });
    site.emit(Op::new("assign").with_input("X", &array).with_output("Out", &copy));
    site.replace_with(op.clone().with_input("X", &copy))
}

/// The arrays to which one loop appends rows of a static size, and which are read only to be joined along them.
struct Joined(HashSet<Name>);

impl Joined {
    fn of(site: &mut Site) -> Self {
        let (program, mut arrays, mut uses) = (site.program, HashSet::default(), HashMap::<Name, usize>::default());
        for op in program.blocks[0].ops.iter().filter(|op| op.kind() == "while") {
            let body = super::loops::body(site, op);
            let lengths = body.iter().filter(|it| it.kind() == "lod_array_length");
            let lengths = HashMap::from_iter(lengths.filter_map(|it| it.output("Out").zip(it.input("X"))));
            for write in body.iter().filter(|it| it.kind() == "write_to_array") {
                let measured = write.input("I").and_then(|place| lengths.get(&place));
                arrays.extend(write.output("Out").filter(|array| measured == Some(array)));
            }
        }
        let is_plain_join = |op: &Op| op.int("axis").unwrap_or(0) == 0 && !is_set(op, "use_stack");
        for op in program.ops().filter(|op| op.kind() != "while") {
            for name in op.reads().chain(op.writes()).map(Name::from) {
                match op.kind() {
                    "tensor_array_to_tensor" if is_plain_join(op) => {}
                    "lod_array_length" | "write_to_array" => *uses.entry(name).or_default() += 1,
                    _ => _ = arrays.remove(&name),
                }
            }
        }
        let has_static_rows = |array: &Name| {
            let dims = program.var(0, array).map(Var::dims).unwrap_or_default();
            dims.split_first().is_some_and(|(_, row)| row.iter().all(|size| *size > 0))
        };
        arrays.retain(|array| uses.get(array) == Some(&2) && has_static_rows(array));
        Self(arrays)
    }
}
