//! Convolutions, plain and transposed.

use super::fault::{LITE, OPENVINO, OPENVINO_AND_ONNX, dims, fault, fault_on_x86};
use crate::{
    engine::{Done, Obstacle, Pattern, Site, Term, data, input, ints, list, result, says},
    program::{DType, Name, Op},
    recipes::{
        slices::{Bound, between},
        tensors::{END, concat, padded},
    },
};

const TRANSPOSED: &[&str] = &["conv2d_transpose", "depthwise_conv2d_transpose"];

pub(super) const ROWS: &[Pattern] = &[
    fault(OPENVINO, &["conv2d", "depthwise_conv2d"], "takes only a filter of a static shape")
        .when(has_dynamic_filter)
        .formula(pointwise_as_product)
        .proof("devices/computed_filter"),
    fault(LITE, &["conv2d", "depthwise_conv2d"], "takes only a filter of a static shape, and on ARM a stored 1x1 one")
        .when(|site, op| has_dynamic_filter(site, op) || is_searched_for_zeros(site, op))
        .formula(pointwise_as_product)
        .proof("devices/computed_filter"),
    fault(OPENVINO_AND_ONNX, TRANSPOSED, "takes only a filter of a static shape")
        .when(has_dynamic_filter)
        .proof("devices/transposed_by_any_filter"),
    fault(OPENVINO_AND_ONNX, &["conv2d", "conv3d", "depthwise_conv2d"], "keeps a dilation with the padding `SAME`")
        .when(|_, op| is_same(op) && list(op, "dilations").iter().any(|dilation| *dilation != 1))
        .rewrite(|site, op| site.replace_with(undilated(op)))
        .proof("devices/same_paddings"),
    fault_on_x86(&["conv2d"], "on x86 is compiled for the image size of its first run, and overruns memory on another")
        .when(is_compiled_once)
        .rewrite(pad_unevenly)
        .proof("devices/resized_conv_3_by_2_padded_1_groups_1"),
    fault(OPENVINO_AND_ONNX, TRANSPOSED, "takes the padding `SAME` for another")
        .when(|_, op| is_same(op))
        .rewrite(crop_as_same)
        .proof("devices/same_paddings"),
    fault(OPENVINO_AND_ONNX, TRANSPOSED, "ignores `output_size`")
        .when(|_, op| !list(op, "output_size").is_empty())
        .rewrite(size_as_padding)
        .proof("patterns/conv2d_transpose_size_262"),
    fault(OPENVINO, TRANSPOSED, "ignores `output_padding`")
        .when(|_, op| list(op, "output_padding").iter().any(|padding| *padding != 0))
        .rewrite(crop_less)
        .proof("sweep/conv2d_transpose_262"),
    fault_on_x86(TRANSPOSED, "on x86 reads stray memory when it has a group for each channel")
        .when(is_depthwise)
        .rewrite(widen_filter)
        .proof("patterns/depthwise_conv2d_transpose_331_json"),
];

fn has_dynamic_filter(site: &Site, op: &Op) -> bool {
    site.dims_in(op, "Filter").iter().any(|size| *size < 0)
}

fn is_pointwise(site: &Site, op: &Op) -> bool {
    let is_plain = op.int("groups").unwrap_or(1) == 1 && uniform(op) == Some((1, 0));
    is_plain && matches!(site.dims_in(op, "Filter")[..], [_, _, 1, 1])
}

/// For ARM, `opt` looks for sparse filters, and dies on one that is not computed yet.
fn is_searched_for_zeros(site: &Site, op: &Op) -> bool {
    site.target.is_arm() && is_pointwise(site, op) && op.input("Filter").is_some_and(|filter| !site.is_weight(filter))
}

/// A filter of one pixel is a matrix that multiplies the channels.
fn pointwise_as_product(site: &mut Site, op: &Op) -> Term {
    let (x, filter) = (data(op)?, input(op, "Filter")?);
    if !is_pointwise(site, op) {
        return Err("this one covers more than a pixel, or has a stride, a padding or groups".into());
    }
    let (matrix, pixels) = (site.flatten(&filter, 1, 3)?, site.flatten(&x, 2, 3)?);
    let pixels = site.permuted(&pixels, &[0, 2, 1])?;
    let product = site.matmul(&pixels, &matrix, true)?;
    let product = site.permuted(&product, &[0, 2, 1])?;
    let sizes =
        [(&x, 0), (&filter, 0), (&x, 2), (&x, 3)].map(|(tensor, axis)| site.size_of(tensor, axis, DType::INT32));
    let shape = concat(site, &sizes.into_iter().collect::<Result<Vec<_>, _>>()?, 0)?;
    let reshape = Op::new("reshape2").with_input("Shape", &shape).with_attr("shape", Vec::<i32>::new());
    site.shaped(reshape, &product, &site.dims(&result(op)?))
}

fn is_same(op: &Op) -> bool {
    says(op, "padding_algorithm", "SAME")
}

/// Paddle drops the dilation under `SAME`.
fn undilated(op: &Op) -> Op {
    op.clone().with_attr("dilations", vec![1; list(op, "strides").len()])
}

fn explicit(op: &Op, paddings: &[i64]) -> Op {
    op.clone().with_attr("padding_algorithm", "EXPLICIT").with_attr("paddings", ints(paddings))
}

/// The paddings before and after the rows, and then the columns.
fn sides(op: &Op) -> [i64; 4] {
    match list(op, "paddings")[..] {
        _ if says(op, "padding_algorithm", "VALID") => [0; 4],
        [rows, columns] => [rows, rows, columns, columns],
        [top, bottom, left, right] => [top, bottom, left, right],
        _ => [0; 4],
    }
}

/// The stride and the padding of a convolution that has one of each.
fn uniform(op: &Op) -> Option<(i64, i64)> {
    let only = |values: &[i64]| values.first().copied().filter(|first| values.iter().all(|value| value == first));
    only(&list(op, "strides")).zip(only(&if is_same(op) { [0; 4] } else { sides(op) }))
}

/// Whether Lite may pick its direct kernel for an image whose size may change.
fn is_compiled_once(site: &Site, op: &Op) -> bool {
    let [filters, _, height @ (3 | 5 | 7), width] = dims(site, op, "Filter")[..] else { return false };
    let is_dense =
        op.int("groups").unwrap_or(1) == 1 && (is_same(op) || list(op, "dilations").iter().all(|it| *it == 1));
    let is_direct = uniform(op).is_some_and(|(stride, padding)| {
        let least = if is_same(op) { (height - stride + 1) / 2 } else { padding };
        matches!(stride, 1 | 2) && (0..=stride).contains(&least)
    });
    filters % 8 == 0
        && height == width
        && is_dense
        && is_direct
        && dims(site, op, "Input").iter().skip(2).any(|size| *size < 0)
}

/// `x` with zeros around its rows and columns.
fn framed(site: &mut Site, x: &Name, paddings: [i64; 4]) -> Result<Name, Obstacle> {
    let mut dims = site.dims(x);
    dims.iter_mut().skip(2).for_each(|size| *size = -1);
    let pad = Op::new("pad2d").with_attr("paddings", ints(&paddings)).with_attr("mode", "constant");
    site.shaped(pad.with_attr("pad_value", 0f32).with_attr("data_format", "NCHW"), x, &dims)
}

/// The direct kernel takes only an even padding, so an uneven one gets the general kernel.
fn pad_unevenly(site: &mut Site, op: &Op) -> Done {
    let (mut x, out, (stride, mut padding)) = (data(op)?, result(op)?, uniform(op).ok_or("its padding is uneven")?);
    let conv = if is_same(op) { undilated(op) } else { op.clone() };
    if is_same(op) {
        padding = site.dims_in(op, "Filter").last().map_or(0, |width| width / 2);
    }
    if is_same(op) && stride > 1 {
        // An even size takes one row less before it.
        let parities = [2, 3].map(|axis| {
            let size = site.size_of(&x, axis, DType::INT32)?;
            site.with_number("elementwise_mod", &size, 2.0)
        });
        x = framed(site, &x, [padding, 0, padding, 0])?;
        for (axis, parity) in (2..).zip(parities) {
            let start = site.scale(&parity?, -1.0, 1.0)?;
            x = between(site, &x, axis, &Bound::Computed(start), &Bound::Known(END))?;
        }
        return site.replace_with(explicit(&conv, &[0, padding, 0, padding]).with_input("Input", &x));
    }
    if padding > 0 {
        // Padding the input keeps the convolution next to the ops that Lite fuses it with.
        let padded = framed(site, &x, [padding, 0, 0, 0])?;
        return site.replace_with(explicit(&conv, &[0, padding, padding, padding]).with_input("Input", &padded));
    }
    let mut dims = site.dims(&out);
    dims.iter_mut().skip(2).for_each(|size| *size = -1);
    let taller = site.temp(site.dtype(&out)?, &dims);
    site.emit(explicit(&conv, &[stride, 0, 0, 0]).with_output("Output", &taller));
    let rows = site.slice(&taller, 2, 1, END)?;
    site.conclude(op, &rows)
}

/// `op` with a new result, whose rows and columns are not counted.
fn uncounted(site: &mut Site, op: Op) -> Result<Name, Obstacle> {
    let out = result(&op)?;
    let mut dims = site.dims(&out);
    dims.iter_mut().skip(2).for_each(|size| *size = -1);
    Ok(site.produce(op, site.dtype(&out)?, &dims))
}

/// Paddle crops by what `SAME` would add to the input of a plain convolution.
fn crop_as_same(site: &mut Site, op: &Op) -> Done {
    let (x, strides, filter) = (data(op)?, list(op, "strides"), site.dims_in(op, "Filter"));
    let (&[_, _, height, width], &[_, _, rows @ (1..), columns @ (1..)], &[down @ (1..), across @ (1..)]) =
        (&site.dims(&x)[..], &filter[..], &strides[..])
    else {
        return Err("its filter is not static".into());
    };
    let axes = [(height, rows, down), (width, columns, across)];
    if axes.iter().all(|(size, _, stride)| *size > 0 || *stride == 1) {
        let totals = axes.map(|(size, window, stride)| (window - 1 - (size.max(1) - 1) % stride).max(0));
        return site.replace_with(explicit(&undilated(op), &totals.map(|it| [it / 2, it - it / 2]).concat()));
    }
    let mut whole = uncounted(site, explicit(&undilated(op), &[0; 4]))?;
    for (axis, (_, window, stride)) in (2..).zip(axes) {
        let size = site.size_of(&x, axis, DType::INT32)?;
        let last = site.with_number("elementwise_sub", &size, 1.0)?;
        let spare = site.with_number("elementwise_mod", &last, stride as f64)?;
        let total = site.scale(&spare, -1.0, (window - 1) as f32)?;
        let total = site.with_number("elementwise_max", &total, 0.0)?;
        let (start, full) =
            (site.with_number("elementwise_floordiv", &total, 2.0)?, site.size_of(&whole, axis, DType::INT32)?);
        let length = site.binary("elementwise_sub", &full, &total)?;
        let end = site.binary("elementwise_add", &start, &length)?;
        whole = between(site, &whole, axis, &Bound::Computed(start), &Bound::Computed(end))?;
    }
    site.conclude(op, &whole)
}

/// Rows added at the end are those that the padding crops, and past them zeros.
fn crop_less(site: &mut Site, op: &Op) -> Done {
    let ([top, bottom, left, right], extra) = (sides(op), list(op, "output_padding"));
    let [rows, columns] = extra[..] else { return Err("its `output_padding` is not of two axes".into()) };
    let (bottom, right) = (bottom.saturating_sub(rows), right.saturating_sub(columns));
    let plain = explicit(op, &[top, bottom.max(0), left, right.max(0)]).with_attr("output_padding", Vec::<i32>::new());
    if bottom >= 0 && right >= 0 {
        return site.replace_with(plain);
    }
    let mut whole = uncounted(site, plain)?;
    for (axis, cropped) in [(2, bottom), (3, right)] {
        whole = padded(site, &whole, axis, [0, cropped.min(0).saturating_neg()], 0.0)?;
    }
    site.conclude(op, &whole)
}

fn size_as_padding(site: &mut Site, op: &Op) -> Done {
    let (image, filter, paddings) = (dims(site, op, "Input"), dims(site, op, "Filter"), list(op, "paddings"));
    let extra = |(axis, wanted): (usize, i64)| {
        let (size, width) = (*image.get(axis + 2).filter(|size| **size > 0)?, *filter.get(axis + 2)?);
        let [stride, dilation] =
            ["strides", "dilations"].map(|attr| list(op, attr).get(axis).map_or(1, |it| i128::from(*it)));
        let sides = if paddings.len() == 4 { [axis * 2, axis * 2 + 1] } else { [axis; 2] };
        let padding = i128::from(*paddings.get(sides[0])?) + i128::from(*paddings.get(sides[1])?);
        let least =
            (i128::from(size) - 1).checked_mul(stride)?.checked_add(dilation.checked_mul(i128::from(width) - 1)?)?;
        i32::try_from(i128::from(wanted) + padding - least - 1).ok()
    };
    let extras: Option<Vec<_>> = list(op, "output_size").into_iter().enumerate().map(extra).collect();
    let extras = extras.filter(|_| op.text("padding_algorithm").is_none_or(|it| it == "EXPLICIT"));
    let padded = op.clone().with_attr("output_padding", extras.ok_or("the size of its input is not static")?);
    site.replace_with(padded.with_attr("output_size", Vec::<i32>::new()))
}

/// Whether Lite picks its depthwise kernel for a transposed convolution.
fn is_depthwise(site: &Site, op: &Op) -> bool {
    matches!(site.dims_in(op, "Filter")[..], [channels, 1, rows, columns] if rows == columns && op.int("groups") == Some(channels))
        && matches!(list(op, "strides")[..], [1, 1] | [2, 2])
        && list(op, "dilations").iter().all(|dilation| *dilation == 1)
}

/// A column of zeros, whose results are cropped, makes the filter oblong, which gets the general kernel.
fn widen_filter(site: &mut Site, op: &Op) -> Done {
    if is_same(op) {
        return crop_as_same(site, op);
    }
    let ([top, bottom, left, right], filter) = (sides(op), input(op, "Filter")?);
    let wider = padded(site, &filter, 3, [0, 1], 0.0)?;
    site.replace_with(explicit(op, &[top, bottom, left, right.saturating_add(1)]).with_input("Filter", &wider))
}
