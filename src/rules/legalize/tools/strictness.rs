//! Programs that Paddle takes loosely, and that a tool checks or takes at their word.

use super::fault::{EVERY_TOOL, ONNX, OPENVINO, fault};
use crate::{
    engine::{Done, Pattern, Site, Term, data, input, result},
    graph::is_added,
    ops,
    program::{DType, Name, Op, Var, constant::Constant},
    recipes::{
        decompose,
        tensors::{concat, gather},
    },
    rules::legalize::context::emptiness::Empty,
};

const ORDERINGS: &[&str] = &["greater_equal", "greater_than", "less_equal", "less_than"];

pub(super) const ROWS: &[Pattern] = &[
    fault(EVERY_TOOL, &["cast"], "goes by an `in_dtype` that the exporter got wrong")
        .when(|site, op| {
            op.input("X").and_then(|x| site.fact(&x).dtype).is_some_and(|it| op.dtype("in_dtype") != Some(it))
        })
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("in_dtype", site.dtype(&data(op)?)?)))
        .proof("devices/truth_from_json"),
    fault(OPENVINO, &["where"], "fails on one element that a later op broadcasts")
        .when(|site, op| ["Condition", "X", "Y"].iter().all(|slot| site.dims_in(op, slot) == [1]))
        .formula(pick_one)
        .proof("devices/truth_from_json"),
    fault(OPENVINO, &["assign_value"], "keeps the dtype of a placeholder for a variable that is set later")
        .when(|site, op| placeholder_dtype(site, op).is_some())
        .formula(|site, op| Ok(site.full(0.0, placeholder_dtype(site, op).ok_or("it is no placeholder")?, &[1])))
        .proof("devices/placeholder_in_a_branch"),
    fault(OPENVINO, &["sum"], "mistakes the dtype of a loop's result")
        .when(|site, op| op.reads().any(|name| site.usage(name).writes > 1))
        .rewrite(decompose)
        .proof("devices/loop_results_summed"),
    fault(OPENVINO, &["scatter"], "takes only a static number of indices")
        .when(|site, op| site.dims_in(op, "Ids").iter().any(|size| *size < 0))
        .proof("devices/scatter_of_any_count"),
    fault(ONNX, &[], "goes by a declaration as 0-D that the exporter got wrong")
        .when(|site, op| {
            site.has_scalars() && !ops::runs_a_block(op.kind()) && with_undeclared_axes(site, op).next().is_some()
        })
        .rewrite(|site, op| {
            let names = Vec::from_iter(with_undeclared_axes(site, op));
            declare_as_inferred(site, op, &names)
        })
        .proof("devices/rank_of_the_branch_not_taken_262"),
    fault(ONNX, ORDERINGS, "orders no bools")
        .when(|site, op| site.dtype_in(op, "X") == Some(DType::BOOL))
        .rewrite(|site, op| {
            let (x, y) = (site.cast(&data(op)?, DType::INT32)?, site.cast(&input(op, "Y")?, DType::INT32)?);
            site.replace_with(op.clone().with_input("X", &x).with_input("Y", &y))
        })
        .proof("devices/degenerate_operands"),
    fault(ONNX, &["reduce_all"], "gives false for no elements")
        .rewrite(|site, op| {
            if !site.once(Empty::of).reaches(site, op) {
                return Ok(());
            }
            let truths = site.cast(&data(op)?, DType::BOOL)?;
            let failures = site.unary("logical_not", &truths)?;
            let has_failure = site.again(op.clone().with_kind("reduce_any").with_input("X", &failures))?;
            let holds = site.unary("logical_not", &has_failure)?;
            site.conclude(op, &holds)
        })
        .proof("patterns/empty_all_331_json"),
    fault(ONNX, &["layer_norm"], "takes no rows of one element")
        .when(|site, op| {
            let first = op.int("begin_norm_axis").unwrap_or(1) as usize;
            site.dims_in(op, "X").get(first..).is_some_and(|row| row.iter().all(|size| *size == 1))
        })
        .formula(|site, op| {
            let zeros = site.full_like(&data(op)?, 0.0)?;
            op.input("Bias").map_or(Ok(zeros.clone()), |bias| site.binary("elementwise_add", &zeros, &bias))
        })
        .proof("devices/degenerate_operands"),
];

/// An exporter declares the result of two branches by one of them, and all that follows by that.
fn with_undeclared_axes(site: &Site, op: &Op) -> impl Iterator<Item = Name> {
    let is_shapeless =
        |name: &&[u8]| site.tensor_dtype(name).is_some() && site.var(name).is_some_and(|it| it.rank() == 0);
    let has_axes =
        |name: &&[u8]| site.fact(name).rank() > Some(0) && !site.was_scalar(name) && site.usage(name).is_read;
    op.writes().filter(is_shapeless).filter(has_axes).map(Name::from).filter(|name| !is_added(name))
}

fn pick_one(site: &mut Site, op: &Op) -> Term {
    let both = concat(site, &[input(op, "Y")?, input(op, "X")?], 0)?;
    let place = site.cast(&input(op, "Condition")?, DType::INT32)?;
    gather(site, &both, &place, 0)
}

/// The dtype of the single element for which `op` writes the float32 that exporters use for "not set yet".
fn placeholder_dtype(site: &Site, op: &Op) -> Option<DType> {
    const NOT_SET: f32 = 1.77113e27;
    let out =
        result(op).ok().filter(|out| site.usage(out).writes > 1 && matches!(site.declared_dims(out)[..], [] | [1]))?;
    let is_placeholder = Constant::of(op).is_some_and(|it| it.values().map(|value| value.to_f32()).eq([NOT_SET]));
    site.var(&out).and_then(Var::dtype).filter(|dtype| is_placeholder && !dtype.is_float())
}

/// Corrects the operands of which an exporter has declared a fixed size wrongly.
pub(super) fn declare_true_sizes(site: &mut Site, op: &Op) -> Done {
    let is_misdeclared = |name: &Name| {
        let (declared, sizes) = (site.declared_dims(name), site.dims(name));
        declared.len() == sizes.len() && declared.iter().zip(&sizes).any(|(a, b)| *a >= 0 && *b >= 0 && a != b)
    };
    let misdeclared =
        Vec::from_iter(op.reads().map(Name::from).filter(|name| !site.is_weight(name)).filter(is_misdeclared));
    if misdeclared.is_empty() { Ok(()) } else { declare_as_inferred(site, op, &misdeclared) }
}

fn declare_as_inferred(site: &mut Site, op: &Op, names: &[Name]) -> Done {
    for name in names {
        let (dtype, dims, fact) = (site.dtype(name)?, site.dims(name), site.fact(name).into_owned());
        site.redeclare(name, fact, |var| var.with_tensor(dtype, &dims));
    }
    site.replace_with(op.clone())
}
