//! Limits on the values and dtypes of an op's parameters.

use super::limit::{RULE, limit};
use crate::{
    engine::{Done, On, Pattern, Site, Term, data, input, is_settled, result, settled},
    graph::is_added,
    ops,
    program::{DType, Name, Op, Value},
    target::{Release, Tool},
};

#[rustfmt::skip]
const TAKE_COUNTS: &[&str] = &[
    "distribute_fpn_proposals", "linspace", "logspace", "multiclass_nms3", "psroi_pool", "roi_align", "roi_pool",
    "yolo_box",
];
const NO_INT64: &str = "does not take int64 sizes";

pub(super) const ROWS: &[Pattern] = &[
    limit(Release::V2_3, &["reshape2", "expand_v2", "tile", "top_k_v2", "one_hot_v2", "pad3d"], NO_INT64)
        .rewrite(narrow_sizes)
        .proof("sweep/reshape_by_input_262"),
    limit(Release::V2_4, &["split"], NO_INT64).rewrite(narrow_sizes).proof("patterns/split_by_int64_300"),
    limit(Release::V3_0, ops::RESIZES, NO_INT64).rewrite(narrow_sizes).proof("patterns/resize_to_int64_300"),
    limit(Release::V3_0, TAKE_COUNTS, NO_INT64).rewrite(narrow_sizes).proof("patterns/linspace_count_331"),
    limit(Release::V2_3, &["fill_any_like"], "does not take NaN or an infinity")
        .when(|_, op| op.real("value").is_some_and(|value| !value.is_finite()))
        .formula(|site, op| {
            let zeros = site.again(op.clone().with_attr("value", 0f32))?;
            site.with_number("elementwise_add", &zeros, site.number(op, "value"))
        })
        .proof("sweep/full_like_nan_262"),
    limit(Release::V2_3, &["fill_constant_batch_size_like"], "reads no exponent and no infinity from its text")
        .when(has_letters_in_its_number)
        .rewrite(|site, op| {
            let real = op.text("str_value").and_then(|text| text.parse::<f64>().ok());
            let is_single = op.dtype("dtype") == Some(DType::FLOAT32);
            let value = real.filter(|real| is_single || !real.is_finite() || f64::from(*real as f32) == *real);
            let value = value.ok_or("a float32 does not hold its number")? as f32;
            site.replace_with(op.clone().with_attr("str_value", "").with_attr("value", value))
        })
        .proof("patterns/batch_of_infinities_262"),
    Pattern::fault(
        &RULE,
        On::Where(|route, _| route.producer.newest < Release::V2_3 && route.target.release() >= Release::V2_3),
        &["fill_constant_batch_size_like"],
        "reads an exponent or an infinity that the exporting release passes over",
    )
    .when(|site, op| {
        let is_endless =
            op.text("str_value").and_then(|text| text.parse::<f64>().ok()).is_some_and(|it| !it.is_finite());
        is_endless || op.dtype("dtype").is_some_and(DType::is_integer) && has_letters_in_its_number(site, op)
    })
    .proof("refused/batch_of_integers_222"),
    limit(Release::V2_3, &["scale"], "takes a factor only in the dtype of its data")
        .when(|site, op| {
            let differs = |dtype| site.dtype_in(op, "X") != Some(dtype);
            site.target.tool().is_none() && site.dtype_in(op, "ScaleTensor").is_some_and(differs)
        })
        .rewrite(|site, op| {
            let factor = site.cast(&input(op, "ScaleTensor")?, site.dtype(&data(op)?)?)?;
            site.replace_with(op.clone().with_input("ScaleTensor", &factor))
        })
        .proof("patterns/integers_scaled_by_a_tensor_262"),
    limit(Release::V2_6, &["fill_any_like"], "does not take its value from a tensor")
        .rewrite(fill_from_tensor)
        .proof("sweep/full_like_by_value_262"),
    limit(Release::V2_5, &["instance_norm", "group_norm"], "does not take so large an epsilon")
        .rewrite(large_epsilon)
        .proof("sweep/instance_norm_large_epsilon_262"),
    limit(Release::V2_6, &["put_along_axis"], "only assigns, adds and multiplies")
        .when(|_, op| !matches!(op.text("Reduce").as_deref(), None | Some("assign" | "add" | "mul" | "multiply")))
        .proof("sweep/put_along_axis_mean_262"),
    limit(Release::V2_6, &["log1p"], "loses the digits of a small number")
        .when(|site, _| site.target.tool().is_none())
        .formula(log1p)
        .proof("patterns/log1p_of_little_262"),
    limit(Release::V3_0, &["range"], "fails when its start lies past its end")
        .when(|site, op| {
            let is_limited = site.comes_from(op, "End", &["elementwise_max", "elementwise_min", "where"]);
            let is_repaired = is_settled(op) || is_limited && op.input("End").is_some_and(|end| is_added(&end));
            matches!(site.target.tool(), None | Some(Tool::OpenVino)) && !is_repaired
        })
        .rewrite(uncrossed_range)
        .proof("patterns/range_to_a_negative_end_331_json"),
    limit(Release::V2_5, &["unpool3d"], "needs `unpooling_type`")
        .when(|_, op| op.attr("unpooling_type").is_none())
        .rewrite(|site, op| site.replace_with(op.clone().with_attr("unpooling_type", "max")))
        .proof("sweep/max_unpool3d_262"),
];

fn has_letters_in_its_number(_: &Site, op: &Op) -> bool {
    op.text("str_value").is_some_and(|text| text.contains(char::is_alphabetic))
}

/// Adds back what rounding `1 + x` has lost, to first order.
fn log1p(site: &mut Site, op: &Op) -> Term {
    let x = data(op)?;
    let x = site.cast(&x, site.dtype(&result(op)?)?)?;
    let sum = site.with_number("elementwise_add", &x, 1.0)?;
    let (logarithm, kept) = (site.unary("log", &sum)?, site.with_number("elementwise_sub", &sum, 1.0)?);
    let lost = site.binary("elementwise_sub", &x, &kept)?;
    let correction = site.binary("elementwise_div", &lost, &sum)?;
    let (corrected, magnitude) = (site.binary("elementwise_add", &logarithm, &correction)?, site.unary("abs", &x)?);
    let is_small = site.with_number("less_than", &magnitude, 0.5)?;
    site.select(&is_small, &corrected, &logarithm)
}

/// Paddle 3 gives no elements then, as an end that equals the start does.
fn uncrossed_range(site: &mut Site, op: &Op) -> Done {
    let (start, end, step) = (input(op, "Start")?, input(op, "End")?, input(op, "Step")?);
    let number = |name: &Name| site.constant(name).and_then(|all| Some(all.first()?.to_f64()));
    let limited = match (number(&start), number(&end), number(&step)) {
        (Some(start), Some(end), Some(step)) if (end - start) * step >= 0.0 => return Ok(()),
        (Some(..=0.0), None, Some(0.0..)) if site.fact(&end).is_non_negative() => return Ok(()),
        (_, _, Some(step)) => {
            site.binary(if step < 0.0 { "elementwise_min" } else { "elementwise_max" }, &end, &start)?
        }
        (_, _, None) => {
            let (below, above) =
                (site.binary("elementwise_min", &end, &start)?, site.binary("elementwise_max", &end, &start)?);
            let is_backward = site.with_number("less_than", &step, 0.0)?;
            let [is_backward, below, above] = [is_backward, below, above].map(|it| site.reshape(&it, &[1]));
            site.select(&is_backward?, &below?, &above?)?
        }
    };
    site.replace_with(settled(op.clone().with_input("End", &limited)))
}

fn narrow_sizes(site: &mut Site, op: &Op) -> Done {
    let is_a_value = |slot: &[u8]| matches!(slot, b"Start" | b"Stop" | b"Base");
    let holds_sizes = |slot: &[u8]| {
        ops::takes_a_number(op.kind(), slot)
            || matches!(slot, b"Shape" | b"RepeatTimes" | b"Paddings" | b"RoisNum" | b"ImgSize")
    };
    let is_wide = |site: &Site, name: &Name| site.dtype(name).is_ok_and(|dtype| dtype == DType::INT64);
    let mut narrowed = None;
    for slot in op.input_slots().filter(|slot| holds_sizes(slot.name) && !is_a_value(slot.name)) {
        let names: Vec<Name> = slot.arguments().map(Name::from).collect();
        if names.iter().any(|name| is_wide(site, name)) {
            let names: Vec<_> = names.iter().map(|name| site.cast(name, DType::INT32)).collect::<Result<_, _>>()?;
            narrowed =
                Some(narrowed.unwrap_or_else(|| op.clone()).with_inputs(&String::from_utf8_lossy(slot.name), names));
        }
    }
    site.emitted.extend(narrowed);
    Ok(())
}

fn fill_from_tensor(site: &mut Site, op: &Op) -> Done {
    let Some(Value::Var(value)) = op.value("value") else { return Ok(()) };
    let value = site.cast(&value, site.dtype(&result(op)?)?)?;
    let filled = site.expand_as(&value, &data(op)?)?;
    site.conclude(op, &filled)
}

/// Scaling the input by k and epsilon by k squared leaves a normalization as it is, and a power of two scales exactly.
fn large_epsilon(site: &mut Site, op: &Op) -> Done {
    let limit = if op.kind() == "group_norm" { 1.0 } else { 0.001f32 };
    let Some(epsilon) = op.real("epsilon").map(|epsilon| epsilon as f32).filter(|epsilon| *epsilon > limit) else {
        return Ok(());
    };
    let mut factors = (1..32).map(|halvings| 0.5f32.powi(halvings));
    let factor = factors.find(|factor| epsilon * factor * factor <= limit).ok_or(format!("it is {epsilon}"))?;
    let scaled = site.scale(&input(op, "X")?, factor, 0.0)?;
    site.emit(op.clone().with_input("X", &scaled).with_attr("epsilon", epsilon * factor * factor));
    Ok(())
}
