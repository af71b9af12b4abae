//! What goes wrong when Paddle 3 translates a ProgramDesc to its own IR, as `enable_new_ir` and Paddle2ONNX 2 make it do.

use std::cmp::Ordering;

use foldhash::HashSet;

use super::{RULE, detours::copy_in_each_run};
use crate::{
    engine::{Done, On, Pattern, Route, Site, Term, input, is_set, list, result},
    ops,
    program::{AttrType, DType, Name, Op, Scalar, constant},
    recipes::{slices::stride_and_index, widen::made_as_float32},
    rules::{hints::is_hint, legalize::missing_op::stand_ins},
    target::Release,
};

/// The ops of inference that the executor of Paddle 3 runs, and that `translate_to_pir` finds no counterpart of.
#[rustfmt::skip]
const UNTRANSLATED: &[&str] = &[
    "bilinear_interp", "crop", "cross_entropy", "cross_entropy2", "data_norm", "expand", "flatten2",
    "generate_proposals", "multiclass_nms", "nearest_interp", "top_k",
];

fn translates(route: Route) -> bool {
    !route.is_json && route.target.release() >= Release::V3_0
}

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| translates(route)), ops, symptom)
}

const ROWS: &[Pattern] = &[
    fault(UNTRANSLATED, "has no form in the new IR").proof("predictors/retired_cross_entropy_242"),
    fault(&[], "needs every attribute, and a real one as a real, in the new IR")
        .rewrite(spell_out)
        .by_form()
        .proof("predictors/round_262"),
    fault(&[], "takes the declared dtype of its result for true in the new IR")
        .on_forms(|site, op| !site.is_plain(op))
        .rewrite(declare_truly)
        .proof("predictors/kthvalue_262"),
    fault(&["fill_constant"], "rounds its value to float32 in the new IR")
        .when(|_, op| exact_value(op).is_some())
        .formula(fill_exactly)
        .proof("predictors/full_int64_262"),
    fault(&["fill_constant"], "is computed once in the new IR, and its result then overwritten")
        .when(|site, op| site.block == 0 && !op.is_stand_in && result(op).is_ok_and(|out| site.usage(out).writes > 1))
        .rewrite(|site, op| {
            if !site.once(Reassigned::of).0.contains(&result(op)?) {
                return Ok(());
            }
            let filled = site.again(op.clone())?;
            let copy = copy_in_each_run(site, &filled)?;
            site.conclude(op, &copy)
        })
        .proof("predictors/assign_into_262"),
    fault(&["strided_slice"], "keeps the axes that it should drop in the new IR")
        .when(|_, op| !list(op, "decrease_axis").is_empty())
        .formula(stride_and_index)
        .proof("predictors/getitem_step_and_int_262"),
    fault(&[], "lines up only the right side of arithmetic by `axis` in the new IR")
        .on_forms(|_, op| ops::broadcasts(op.kind()) && op.int("axis").is_some_and(|axis| axis >= 0))
        .when(|_, op| ops::broadcasts(op.kind()) && op.int("axis").is_some_and(|axis| axis >= 0))
        .rewrite(line_up)
        .proof("predictors/smaller_left_262"),
    fault(&["repeat_interleave"], "needs `output_size` in the new IR")
        .when(|site, op| site.release() >= Release::V3_2 && op.attr("output_size").is_none())
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("output_size", -1i64)))
        .by_form()
        .proof("predictors/repeat_interleave_262"),
    fault(&["one_hot_v2"], "gives only float32 in the new IR")
        .when(|_, op| op.dtype("dtype").is_some_and(|dtype| dtype != DType::FLOAT32))
        .formula(made_as_float32)
        .proof("predictors/one_hot_of_integers_262"),
    fault(&["unique"], "fails in the new IR unless it sorts")
        .when(|_, op| !is_set(op, "is_sorted"))
        .proof("refused/unique_unsorted_262"),
    fault(&["fill_constant"], "needs sizes of one shape in the new IR")
        .on_forms(|_, op| op.input("ShapeTensorList").is_some())
        .rewrite(list_sizes_alike)
        .proof("predictors/mixed_sizes_full_262"),
    fault(&[], "ignores `reduce_all` in the new IR")
        .when(|_, op| ops::reduction(op.kind()).is_some() && is_set(op, "reduce_all"))
        .rewrite(list_every_axis)
        .proof("predictors/retired_reduce_all_242"),
];

pub(crate) fn patterns() -> impl Iterator<Item = Pattern> {
    let is_lacking = On::Where(|route, kind| translates(route) && UNTRANSLATED.contains(&kind));
    stand_ins(&RULE, is_lacking).chain(ROWS.iter().copied())
}

fn line_up(site: &mut Site, op: &Op) -> Done {
    let (x, y) = (input(op, "X")?, input(op, "Y")?);
    let (slot, aligned) = match site.rank(&x).cmp(&site.rank(&y)) {
        Ordering::Less => ("X", site.aligned(op, &y, &x)?),
        Ordering::Greater if !op.kind().starts_with("elementwise_") => ("Y", site.aligned(op, &x, &y)?),
        _ => return Ok(()),
    };
    site.replace_with(op.clone().with_input(slot, &aligned).with_attr("axis", -1))
}

fn list_sizes_alike(site: &mut Site, op: &Op) -> Done {
    let mut sizes = op.inputs("ShapeTensorList");
    if sizes.windows(2).all(|pair| site.declared_dims(&pair[0]) == site.declared_dims(&pair[1])) {
        return Ok(());
    }
    for size in &mut sizes {
        if site.declared_dims(size) != [1] {
            *size = site.reshape(size, &[1])?;
        }
    }
    site.replace_with(op.clone().with_inputs("ShapeTensorList", sizes))
}

fn list_every_axis(site: &mut Site, op: &Op) -> Done {
    let (Some((_, attr)), rank) = (ops::reduction(op.kind()), site.dims_in(op, "X").len()) else { return Ok(()) };
    match (1..rank).contains(&list(op, attr).len()) {
        true => site.replace_with(op.clone().with_attr(attr, Vec::from_iter(0..rank as i32))),
        false => Ok(()),
    }
}

/// The translator knows neither the defaults of attributes nor the conversions that the executor's checker makes.
fn spell_out(site: &mut Site, op: &Op) -> Done {
    let Some(schema) = site.schema(op.kind()).filter(|_| !ops::runs_a_block(op.kind())) else { return Ok(()) };
    let mut spelt = None;
    for wanted in schema.attrs.iter().filter(|attr| !is_hint(op.kind(), attr.name.as_bytes())) {
        let value = match op.attr(wanted.name) {
            None if is_demanded(site, op, wanted.name) => wanted.default.clone(),
            Some(attr) if (attr.attr_type(), wanted.attr_type) == (AttrType::INT, AttrType::FLOAT) => {
                attr.value().rounded_to(AttrType::FLOAT)
            }
            _ => None,
        };
        if let Some(value) = value {
            spelt = Some(spelt.unwrap_or_else(|| op.clone()).with_attr(wanted.name, value));
        }
    }
    site.emitted.extend(spelt);
    Ok(())
}

/// Another rule writes the producer's default, where the target has another.
fn is_demanded(site: &Site, op: &Op, attr: &str) -> bool {
    let default = |release: Release| release.table().schema(op.kind())?.attr(attr)?.default.clone();
    let is_shared =
        default(site.producer.newest).zip(default(site.release())).is_none_or(|(theirs, ours)| ours.means(&theirs));
    is_shared && !constant::OPS.contains(&op.kind())
}

fn declare_truly(site: &mut Site, op: &Op) -> Done {
    let mut is_changed = false;
    for name in op.writes().map(Name::from) {
        let (fact, declared) = (site.fact(&name).into_owned(), site.var(&name).and_then(|var| var.dtype()));
        let is_a_result =
            site.tensor_dtype(name.as_bytes()).is_some() && !site.is_weight(&name) && site.usage(&name).is_read;
        if let Some(dtype) = fact.dtype.filter(|dtype| is_a_result && declared != Some(*dtype)) {
            let dims = site.declared_dims(&name);
            site.redeclare(&name, fact, |var| var.with_tensor(dtype, &dims));
            is_changed = true;
        }
    }
    site.emitted.extend(is_changed.then(|| op.clone()));
    Ok(())
}

/// The value of a `fill_constant`, where only its text holds it.
fn exact_value(op: &Op) -> Option<Scalar> {
    let real: f64 = op.text("str_value").filter(|_| op.input("ValueTensor").is_none())?.parse().ok()?;
    let dtype = op.dtype("dtype").filter(|dtype| matches!(*dtype, DType::FLOAT64 | DType::INT32 | DType::INT64))?;
    let value = if dtype.is_float() { Scalar::Real(real) } else { Scalar::Int(Scalar::Real(real).to_i64()?) };
    (!real.is_nan() && op.real("value") != Some(real)).then_some(value)
}

fn fill_exactly(site: &mut Site, op: &Op) -> Term {
    let (out, value) = (result(op)?, exact_value(op).into_iter());
    let (dtype, dims) = (site.dtype(&out)?, site.dims(&out));
    if dims.iter().all(|size| *size == 1) {
        return Ok(site.table(dtype, &dims, value));
    }
    let zeros = site.again(op.clone().with_attr("str_value", "0").with_attr("value", 0f32))?;
    let number = site.table(dtype, &[1], value);
    site.binary("elementwise_add", &zeros, &number)
}

/// The variables that an `assign` of the main block writes after something has read them.
struct Reassigned(HashSet<Name>);

impl Reassigned {
    fn of(site: &mut Site) -> Self {
        let (mut read, mut reassigned) = (HashSet::default(), HashSet::default());
        for op in &site.program.blocks[0].ops {
            read.extend(op.reads());
            reassigned.extend(op.writes().filter(|name| op.kind() == "assign" && read.contains(name)).map(Name::from));
        }
        Self(reassigned)
    }
}
