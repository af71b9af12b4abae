//! Tells when an op is sure to fail on the sizes of its operands.

use super::{
    Call, Dim, Element, Entry, Fact, broadcasts,
    call::{Source, first_of},
};
use crate::{
    program::{DType, Op},
    target::Producer,
};

/// Why the op fails on these operands, in words that follow its place. `None` when it may not.
pub(crate) fn misfit(op: &Op, producer: Producer, operand: &dyn Fn(&[u8]) -> Fact) -> Option<String> {
    let entry = Entry::of(op.kind())?;
    let call = &mut Call::new(op, entry, producer, operand);
    match op.kind() {
        "concat" => unjoinable(call, Some(call.element_from("AxisTensor", "axis", 0).int()?)),
        "stack" | "sum" => unjoinable(call, None),
        "reshape" | "reshape2" => unreshapable(call),
        "expand_v2" => unexpandable(call),
        "split" => unsplittable(call),
        "matmul" => unmultipliable(call, "transpose_X", "transpose_Y"),
        "matmul_v2" | "bmm" => unmultipliable(call, "trans_x", "trans_y"),
        "mul" => of_another_width(call, call.int("x_num_col_dims", 1)?, "Y", call.int("y_num_col_dims", 1)?),
        "layer_norm" => of_another_width(call, call.int("begin_norm_axis", 1)?, "Scale", i64::MAX),
        "linear_v2" => {
            let (x, weight) = (call.x()?, call.input("weight").filter(|it| it.rank() == Some(2))?);
            let wanted = weight.dim(call.flag("transpose_weight").into());
            differ(x.dim(x.axis(-1)?), wanted)
                .then(|| format!("it cannot multiply {} by {}", shown(&x), shown(&weight)))
        }
        "batch_norm" => of_other_channels(call, "data_layout", call.input("Mean")?.dim(0)),
        "conv2d_transpose" | "conv3d_transpose" => of_other_channels(call, "data_format", call.input("Filter")?.dim(0)),
        "conv2d" | "conv3d" | "depthwise_conv2d" => {
            let channels = call.input("Filter")?.dim(1).times(call.element("groups", 1).dim());
            of_other_channels(call, "data_format", channels).or_else(|| too_small(call, entry))
        }
        "pool2d" | "pool3d" if call.ints("ksize").is_some() && !call.flag("adaptive") => too_small(call, entry),
        "pixel_unshuffle" => {
            let (x, result) = (call.x()?, (entry.infer)(call)?);
            differ(x.count(), result.count()).then(|| format!("its factor does not divide {}", shown(&x)))
        }
        "gather" => out_of_range(&call.x()?, call.element_from("Axis", "axis", 0).int()?, &call.input("Index")?),
        "lookup_table_v2" if call.int("padding_idx", -1)? < 0 => out_of_range(&call.input("W")?, 0, &call.x()?),
        "slice" => without_the_element(call),
        "top_k_v2" => {
            let (x, count) = (call.x()?, call.element_from("K", "k", 1).int()?);
            (x.dim(x.axis(call.int("axis", -1)?)?).fixed()? < count)
                .then(|| format!("it cannot pick the {count} largest of {}", shown(&x)))
        }
        "assert" => (!first_of(&call.input("Cond")?).number()?.to_bool()).then(|| "its condition is false".to_owned()),
        kind if broadcasts(kind) || kind == "where" => unbroadcastable(call),
        _ => None,
    }
}

fn shown(tensor: &Fact) -> String {
    format!("{:?}", tensor.dims().unwrap_or_default())
}

fn differ(a: Dim, b: Dim) -> bool {
    a.fixed().zip(b.fixed()).is_some_and(|(a, b)| a != b)
}

fn clash(a: &[Dim], b: &[Dim]) -> bool {
    a.iter().rev().zip(b.iter().rev()).any(|(a, b)| differ(*a, *b) && a.fixed() > Some(1) && b.fixed() > Some(1))
}

fn unbroadcastable(call: &Call) -> Option<String> {
    let (x, y) = (call.x()?, call.input("Y")?);
    let (long, short) = if x.rank() >= y.rank() { (x.axes()?, y.axes()?) } else { (y.axes()?, x.axes()?) };
    let axis = usize::try_from(call.int("axis", -1)?).ok().filter(|_| long.len() > short.len());
    let met = axis.map_or(Some(long), |axis| long.get(..axis.checked_add(short.len())?))?;
    clash(met, short).then(|| format!("{} and {} do not broadcast", shown(&x), shown(&y)))
}

/// `free` is the axis on which the parts may differ.
fn unjoinable(call: &Call, free: Option<i64>) -> Option<String> {
    let mut parts = call.inputs("X").filter(|part| !part.is_empty() && part.rank().is_some());
    let first = parts.next()?;
    let free = free.and_then(|axis| first.axis(axis));
    let differs = |part: &Fact| {
        part.rank() == first.rank()
            && (0..first.rank().unwrap_or(0)).any(|axis| Some(axis) != free && differ(first.dim(axis), part.dim(axis)))
    };
    parts.find(differs).map(|other| format!("it cannot join {} and {}", shown(&first), shown(&other)))
}

fn whole(list: &[Element]) -> Option<Vec<i64>> {
    list.iter().map(|size| size.int()).collect()
}

fn unreshapable(call: &Call) -> Option<String> {
    let (x, wanted) = (call.x()?, call.list_from(&[Source::Each("ShapeTensor"), Source::Whole("Shape")], "shape")?);
    let (count, wanted) = (x.count().fixed().filter(|count| *count > 0)?, whole(&wanted)?);
    let size = |(axis, size): (usize, &i64)| if *size == 0 { x.dim(axis) } else { Dim::from(size.saturating_abs()) };
    let given = wanted.iter().enumerate().map(size).fold(Dim::ONE, Dim::times).fixed()?;
    let fits = if wanted.contains(&-1) { count.checked_rem(given) == Some(0) } else { count == given };
    (!fits).then(|| format!("it cannot reshape {} to {wanted:?}", shown(&x)))
}

fn unexpandable(call: &Call) -> Option<String> {
    let (x, wanted) =
        (call.x()?, call.list_from(&[Source::Whole("Shape"), Source::Each("expand_shapes_tensor")], "shape")?);
    let mut sizes = x.axes()?.iter().rev().zip(wanted.iter().rev());
    let fails =
        sizes.any(|(own, wanted)| own.fixed() > Some(1) && wanted.int() > Some(0) && differ(*own, wanted.dim()));
    fails.then(|| format!("it cannot expand {} to {}", shown(&x), shown(&x.sized(wanted.iter().map(|it| it.dim())))))
}

fn unsplittable(call: &Call) -> Option<String> {
    let x = call.x()?;
    let size = x.dim(x.axis(call.element_from("AxisTensor", "axis", 0).int()?)?).fixed()?;
    let sections = whole(&call.list_from(&[Source::Each("SectionsTensorList")], "sections")?)?;
    if sections.is_empty() {
        let count = call.result_count() as i64;
        return (size.checked_rem(count)? != 0).then(|| format!("it cannot split {} into {count} parts", shown(&x)));
    }
    let taken = sections.iter().filter(|section| **section > 0).fold(0i64, |sum, it| sum.saturating_add(*it));
    let fits = if sections.contains(&-1) { taken <= size } else { taken == size };
    (!fits).then(|| format!("it cannot split {} into {sections:?}", shown(&x)))
}

fn unmultipliable(call: &Call, transposes_x: &str, transposes_y: &str) -> Option<String> {
    let (x, y) = (call.x()?, call.input("Y")?);
    let ((batch_x, [rows_x, columns_x]), (batch_y, [rows_y, columns_y])) =
        (x.axes()?.split_last_chunk()?, y.axes()?.split_last_chunk()?);
    let left = if call.flag(transposes_x) { rows_x } else { columns_x };
    let right = if call.flag(transposes_y) { columns_y } else { rows_y };
    (differ(*left, *right) || clash(batch_x, batch_y))
        .then(|| format!("it cannot multiply {} by {}", shown(&x), shown(&y)))
}

/// The axes of the operand from `first` on must hold as much as the first `count` of the tensor in `slot`.
fn of_another_width(call: &Call, first: i64, slot: &str, count: i64) -> Option<String> {
    let (x, weight) = (call.x()?, call.input(slot)?);
    let wanted = Dim::product(&weight.axes()?[..usize::try_from(count).ok()?.min(weight.rank()?)]);
    differ(Dim::product(&x.axes()?[x.axis(first)?..]), wanted)
        .then(|| format!("{} does not fit its weight of {}", shown(&x), shown(&weight)))
}

fn of_other_channels(call: &Call, layout: &str, wanted: Dim) -> Option<String> {
    let x = call.x()?;
    let own = x.dim(x.axis(if call.text(layout).ends_with(b"C") && call.text(layout) != b"NC" { -1 } else { 1 })?);
    differ(own, wanted).then(|| format!("it takes {} channels, and gets {}", wanted.fixed().unwrap_or(-1), shown(&x)))
}

/// A window that has no place on an axis of fixed size leaves the result's size open.
fn too_small(call: &mut Call, entry: &Entry) -> Option<String> {
    let is_fixed = |tensor: &Fact| tensor.count().fixed() > Some(0);
    let x = call.x().filter(is_fixed).filter(|_| call.text("padding_algorithm") != b"SAME")?;
    let result = (entry.infer)(call).filter(|_| call.input("Filter").as_ref().is_none_or(is_fixed))?;
    (!is_fixed(&result)).then(|| format!("its window is larger than {}", shown(&x)))
}

fn out_of_range(x: &Fact, axis: i64, indices: &Fact) -> Option<String> {
    let size = x.dim(x.axis(axis)?).fixed()?;
    let past = indices.elements()?.iter().filter_map(|index| index.int()).find(|index| *index >= size)?;
    Some(format!("it reads index {past} of {}", shown(x)))
}

fn without_the_element(call: &Call) -> Option<String> {
    let (x, dropped) = (call.x()?, call.ints("decrease_axis")?);
    let starts = call.list_from(&[Source::Whole("StartsTensor"), Source::Each("StartsTensorList")], "starts")?;
    let picks = call.ints("axes")?.into_iter().zip(starts).filter(|(axis, _)| dropped.contains(axis));
    { picks }.find_map(|(axis, start)| out_of_range(&x, axis, &Fact::of(DType::INT64, &[]).holding([start])))
}
