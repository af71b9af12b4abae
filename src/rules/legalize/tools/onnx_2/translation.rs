//! What goes wrong with a ProgramDesc, which Paddle2ONNX has Paddle translate, save as JSON, and load again.

use super::{super::fault::RULE, is_onnx_2};
use crate::{
    engine::{Done, On, Pattern, Site, has_any, input, result},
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
    fault(&["select_input"], "broadcasts the results of its branches, unless it is given JSON")
        .when(|site, op| matches!(&op.inputs("X")[..], [a, b] if may_differ(site, a, b)))
        .proof("patterns/if_changes_shape_262"),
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
