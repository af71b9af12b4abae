//! What goes wrong with a ProgramDesc, which Paddle2ONNX has Paddle translate, save as JSON, and load again.

use foldhash::HashSet;

use super::{
    super::{fault::RULE, strictness::declare_true_sizes},
    is_onnx_2,
};
use crate::{
    engine::{Done, On, Pattern, Site, has_any, input, is_copy, result},
    ops,
    program::{DType, Name, Op, constant::Constant},
    recipes::tensors::join_sizes,
};

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| is_onnx_2(route.target) && !route.is_json), ops, symptom)
}

pub const ROWS: &[Pattern] = &[
    fault(&["batch_norm"], "loses the statistics that another one shares")
        .when(|site, op| op.output("MeanOut").is_some_and(|it| site.is_weight(&it) && site.usage(&it).reads > 1))
        .rewrite(discard_statistics)
        .proof("patterns/shared_norm_262"),
    fault(&[], "has no mapper for its form in place")
        .when(|_, op| {
            let is_mapped = ops::runs_a_block(op.kind()) || matches!(op.kind(), "assign" | "set_value");
            !is_mapped && result(op).is_ok_and(|out| op.reads().any(|name| name == out.as_bytes()))
        })
        .rewrite(|site, op| {
            let own = site.again(op.clone())?;
            site.replace_with(Op::new("assign").with_input("X", &own).with_output("Out", &result(op)?))
        })
        .proof("sweep/increment_262"),
    fault(&["select_input"], "fills the branch that is not taken to sizes that the exporter got wrong")
        .rewrite(declare_true_sizes)
        .proof("devices/branch_of_repeated_rows"),
    fault(&["expand_v2"], "crashes on a list of sizes")
        .when(|_, op| has_any(op, &["expand_shapes_tensor"]))
        .rewrite(join_sizes)
        .proof("sweep/expand_by_sizes_262"),
    fault(&["fill_any_like", "fill_constant"], "is saved with a NaN that Paddle cannot load")
        .when(|_, op| op.real("value").is_some_and(f64::is_nan))
        .formula(|site, op| {
            let zeros = site.again(op.clone().with_attr("value", 0f32).without_attrs(&["str_value"]))?;
            site.binary("elementwise_div", &zeros, &zeros)
        })
        .proof("sweep/full_nan_262"),
    fault(&["assign_value", "set_value"], "is saved with a NaN that Paddle cannot load")
        .when(|_, op| Constant::of(op).is_some_and(|all| all.values().any(|it| it.to_f64().is_nan())))
        .proof("sweep/table_with_nan_262"),
    fault(&["select_input"], "broadcasts the results of its branches, unless it is given JSON (`--as json`)")
        .when(|site, op| matches!(&op.inputs("X")[..], [a, b] if may_differ(site, a, b)))
        .proof("patterns/if_changes_shape_262"),
    fault(&["select_input"], "misleads ONNX Runtime about a dynamic size")
        .rewrite(|site, op| match site.once(Misplanned::of).0.contains(&result(op)?) {
            true => Err("only `--as json` avoids that".into()),
            false => Ok(()),
        })
        .proof("refused/branch_then_more_262"),
    fault(&["select_input"], "gives its result the axes of its condition")
        .when(|site, op| site.dims_in(op, "Mask").len() > site.dims_in(op, "X").len())
        .rewrite(|site, op| {
            let mask = site.reshape(&input(op, "Mask")?, &[])?;
            site.replace_with(op.clone().with_input("Mask", &mask))
        })
        .proof("devices/branch_of_scalars_on_a_row"),
    fault(&["select_input"], "chooses no bools")
        .when(|site, op| site.dtype_in(op, "X") == Some(DType::BOOL))
        .formula(|site, op| {
            let choices = op.inputs("X").iter().map(|x| site.cast(x, DType::INT32)).collect::<Result<Vec<_>, _>>()?;
            let (select, dims) = (op.clone().with_inputs("X", &choices), site.dims(&input(op, "X")?));
            let chosen = site.produce(select, DType::INT32, &dims);
            site.cast(&chosen, DType::BOOL)
        })
        .proof("sweep/while_with_break_262"),
];

fn discard_statistics(site: &mut Site, op: &Op) -> Done {
    let mut changed = op.clone();
    for (slot, name) in ["MeanOut", "VarianceOut"].into_iter().filter_map(|slot| Some((slot, op.output(slot)?))) {
        changed = changed.with_output(slot, &site.temp_like(&name)?);
    }
    site.replace_with(changed)
}

fn may_differ(site: &Site, a: &Name, b: &Name) -> bool {
    !site.fact(a).has_shape_of(&site.fact(b))
}

/// The branch that is not taken gives size 1 under the name of a dynamic size. ONNX Runtime hands that memory to the next
/// tensor of the same type, and in a loop or for bools it takes 1 for the size. These are the results so struck.
struct Misplanned(HashSet<Name>);

impl Misplanned {
    fn of(site: &mut Site) -> Self {
        let bodies = site.program.ops().filter(|op| op.kind() == "while").filter_map(Op::sub_block);
        let (bodies, mut struck) = (HashSet::from_iter(bodies), HashSet::default());
        let takes_memory =
            |op: &&Op| !is_copy(op) && !matches!(op.kind(), "assign" | "reshape2" | "squeeze2" | "unsqueeze2");
        for (block, ops) in site.program.blocks.iter().map(|block| &block.ops).enumerate() {
            let mut later = HashSet::default();
            site.block = block;
            for op in ops.iter().rev().filter(takes_memory) {
                for name in op.writes().map(Name::from).filter(|name| site.dims(name).contains(&-1)) {
                    let dtype = site.tensor_dtype(name.as_bytes());
                    let is_followed = !later.insert((dtype, site.dims(&name)));
                    if op.kind() == "select_input"
                        && (is_followed || bodies.contains(&block) || dtype == Some(DType::BOOL))
                    {
                        struck.insert(name);
                    }
                }
            }
        }
        Self(struck)
    }
}
