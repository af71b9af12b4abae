//! Ops on tensors with a batch axis, a channel axis and spatial axes.

use std::iter;

use super::{Call, Dim, Element, Entry, Fact, Shape, call::Source, like_operand, op};
use crate::target::Release;

pub(super) const OPS: &[Entry] = &[
    op("conv2d depthwise_conv2d deformable_conv deformable_conv_v1", |call| convolve(call, 2)).slots("Input", "Output"),
    op("conv3d", |call| convolve(call, 3)).slots("Input", "Output"),
    op("conv2d_transpose depthwise_conv2d_transpose", |call| deconvolve(call, 2)).slots("Input", "Output"),
    op("conv3d_transpose", |call| deconvolve(call, 3)).slots("Input", "Output"),
    op("pool2d", |call| pool(call, 2)),
    op("pool3d", |call| pool(call, 3)),
    op("max_pool2d_with_index", |call| pool_with_index(call, 2)),
    op("max_pool3d_with_index", |call| pool_with_index(call, 3)),
    op("lp_pool2d", super::as_declared).numbers(&["KernelSizeTensor", "KernelSizeTensorList"]),
    op("nearest_interp_v2 linear_interp_v2 bilinear_interp_v2 bicubic_interp_v2 trilinear_interp_v2", resize)
        .numbers(&["SizeTensor", "Scale"]),
    op("nearest_interp linear_interp bilinear_interp bicubic_interp trilinear_interp", resize)
        .numbers(&["SizeTensor", "Scale"]),
    op("pad", pad),
    op("pad2d", |call| pad_image(call, 2)),
    op("pad3d", |call| pad_image(call, 3)),
    op("pixel_shuffle", pixel_shuffle),
    op("pixel_unshuffle", pixel_unshuffle),
    op("channel_shuffle shuffle_channel temporal_shift affine_channel lrn", like_operand),
    op("grid_sampler", grid_sample).slots("X", "Output"),
    op("affine_grid", affine_grid).slots("Theta", "Output"),
    op("unfold", unfold).slots("X", "Y"),
    op("fold", fold).slots("X", "Y"),
    op("maxout", |call| {
        let (x, axis) = (call.x()?, call.x()?.axis(call.int("axis", 1)?)?);
        Some(x.drawn(x.resized(axis, x.dim(axis).over(call.int("groups", 1)?))?))
    }),
    op("unpool", |call| unpool(call, 2)),
    op("unpool3d", |call| unpool(call, 3)),
];

struct Image {
    x: Fact,
    batch: Dim,
    channels: Dim,
    space: Shape,
    has_channels_last: bool,
}

impl Image {
    /// The main operand, which the op needs to have so many spatial axes.
    fn of(call: &Call, spatial: usize, layout: &str) -> Option<Self> {
        let x = call.x().filter(|x| x.rank().is_none_or(|rank| rank == spatial + 2))?;
        let has_channels_last = call.text(layout).ends_with(b"C");
        let (channels, first) = if has_channels_last { (spatial + 1, 1) } else { (1, 2) };
        let space = (first..first + spatial).map(|axis| x.dim(axis)).collect();
        Some(Self { batch: x.dim(0), channels: x.dim(channels), space, has_channels_last, x })
    }

    /// The result, with what `size` makes of each spatial axis.
    fn with(&self, channels: Dim, size: impl Fn(usize, Dim) -> Dim) -> Fact {
        let (before, after) = if self.has_channels_last { (None, Some(channels)) } else { (Some(channels), None) };
        let space = self.space.iter().enumerate().map(|(axis, dim)| size(axis, *dim));
        self.x.sized(iter::once(self.batch).chain(before).chain(space).chain(after))
    }
}

/// How a window moves along one axis. The numbers are within `i32`, so that no product of two overflows.
#[derive(Clone, Copy)]
struct Window {
    /// From the first element of the kernel to its last.
    span: i64,
    stride: i64,
    /// On both sides together. `None` is as much as keeps the size at a stride of 1.
    padding: Option<i64>,
}

impl Window {
    fn each(call: &Call, kernel: &[Dim]) -> Option<smallvec::SmallVec<[Option<Self>; 3]>> {
        let (strides, dilations, paddings) = (call.ints("strides")?, call.ints("dilations")?, call.ints("paddings")?);
        let algorithm = call.text("padding_algorithm");
        let at = |list: &[i64], index: usize, default: i64| match list {
            [] => Some(default),
            _ => list.get(index).copied().filter(|number| (default..=i32::MAX.into()).contains(number)),
        };
        let window = |(axis, size): (usize, &Dim)| {
            let padding = match algorithm {
                b"SAME" => None,
                b"VALID" => Some(0),
                _ if paddings.len() == 2 * kernel.len() => {
                    Some(at(&paddings, 2 * axis, 0)? + at(&paddings, 2 * axis + 1, 0)?)
                }
                _ => Some(2 * at(&paddings, axis, 0)?),
            };
            let span = (at(&[size.fixed()?], 0, 1)? - 1) * at(&dilations, axis, 1)? + 1;
            Some(Self { span, stride: at(&strides, axis, 1)?, padding })
        };
        Some(kernel.iter().enumerate().map(window).collect())
    }

    /// How many places the window has on an axis of `size`.
    fn places(self, size: Dim, rounds_up: bool) -> Dim {
        if self.stride == 1 && self.padding.is_none_or(|padding| padding == self.span - 1) {
            return size;
        }
        size.map(|size| {
            let Some(padding) = self.padding else {
                return (!rounds_up).then(|| (size - 1).div_euclid(self.stride) + 1);
            };
            // The kernels divide towards zero, which leaves a place to a window that is a little too large.
            let room = size.checked_add(padding - self.span + if rounds_up { self.stride - 1 } else { 0 })?;
            (room / self.stride).checked_add(1).filter(|count| *count > 0 && size > 0)
        })
    }
}

fn kernel_of(filter: &Fact, spatial: usize) -> Shape {
    (2..2 + spatial).map(|axis| filter.dim(axis)).collect()
}

fn convolve(call: &mut Call, spatial: usize) -> Option<Fact> {
    let (image, filter) = (Image::of(call, spatial, "data_format")?, call.input("Filter")?);
    let windows = Window::each(call, &kernel_of(&filter, spatial))?;
    Some(image.with(filter.dim(0), |axis, size| windows[axis].map_or(Dim::Unknown, |it| it.places(size, false))))
}

fn deconvolve(call: &mut Call, spatial: usize) -> Option<Fact> {
    let (image, filter) = (Image::of(call, spatial, "data_format")?, call.input("Filter")?);
    let windows = Window::each(call, &kernel_of(&filter, spatial))?;
    let (wanted, extra) = (call.list("output_size"), call.ints("output_padding")?);
    let grown = |axis: usize, size: i64| {
        let Window { span, stride, padding } = windows[axis]?;
        // `SAME` pads as a convolution of this input would, and has no dilation.
        let (span, padding) = match padding {
            Some(padding) => (span, padding),
            None => {
                let width = filter.dim(2 + axis).fixed()?;
                (width, ((size - 1).div_euclid(stride) * stride - size + width).max(0))
            }
        };
        (size - 1).checked_mul(stride)?.checked_add(span - padding)?.checked_add(*extra.get(axis).unwrap_or(&0))
    };
    Some(image.with(filter.dim(1).times(call.element("groups", 1).dim()), |axis, size| match wanted.as_deref() {
        Some([]) => size.map(|size| grown(axis, size)),
        wanted => wanted.and_then(|wanted| wanted.get(axis)).map_or(Dim::Unknown, |size| size.dim()),
    }))
}

fn pool(call: &mut Call, spatial: usize) -> Option<Fact> {
    let image = Image::of(call, spatial, "data_format")?;
    let listed = call.list("ksize").filter(|list| list.len() == spatial);
    let kernel: Shape =
        listed.map_or(Shape::from_elem(Dim::Unknown, spatial), |it| it.iter().map(|it| it.dim()).collect());
    let (is_global, is_adaptive) = (call.flag("global_pooling"), call.flag("adaptive"));
    if is_global || is_adaptive {
        return Some(image.with(image.channels, |axis, size| match (is_global, is_adaptive) {
            (true, true) if kernel[axis] != Dim::ONE => Dim::Unknown,
            (true, _) if size != Dim::Fixed(0) => Dim::ONE,
            (true, _) => Dim::Unknown,
            _ => kernel[axis],
        }));
    }
    let (windows, rounds_up) = (Window::each(call, &kernel)?, call.flag("ceil_mode"));
    Some(image.with(image.channels, |axis, size| windows[axis].map_or(Dim::Unknown, |it| it.places(size, rounds_up))))
}

fn pool_with_index(call: &mut Call, spatial: usize) -> Option<Fact> {
    let values = pool(call, spatial)?;
    call.also("Mask", values.of_dtype(Some(crate::program::DType::INT32)));
    Some(values)
}

fn resize(call: &mut Call) -> Option<Fact> {
    let spatial = match call.kind().split('_').next()? {
        "linear" => 1,
        "bilinear" | "bicubic" => 2,
        "trilinear" => 3,
        _ => call.x()?.rank()?.checked_sub(2).filter(|spatial| *spatial <= 3)?,
    };
    let image = Image::of(call, spatial, "data_layout")?;
    if call.has("SizeTensor") || call.has("OutSize") {
        let sizes = call.list_from(&[Source::Each("SizeTensor"), Source::Whole("OutSize")], "");
        let sizes = sizes.filter(|sizes| sizes.len() == spatial);
        return Some(
            image.with(image.channels, |axis, _| sizes.as_ref().map_or(Dim::Unknown, |sizes| sizes[axis].dim())),
        );
    }
    let factors = call.list_from(&[Source::Whole("Scale")], "scale");
    Some(image.with(image.channels, |axis, size| {
        let Some(factors) = &factors else { return Dim::Unknown };
        match factors.get(axis).or(factors.first()).map(|factor| factor.number().map(|it| it.to_f64())) {
            Some(None) => Dim::Unknown,
            Some(Some(factor)) if factor > 0.0 => size.map(|size| {
                // Paddle 2 multiplies in float32, and later releases in that or in float64.
                let (wide, narrow) = ((size as f64 * factor) as i64, (size as f32 * factor as f32) as i64);
                (wide == narrow || call.is_since(Release::V3_0) == Some(false)).then_some(narrow)
            }),
            _ => call.size(["out_d", "out_h", "out_w"][3 - spatial + axis]),
        }
    }))
}

fn padded(size: Dim, paddings: Option<&[Element]>, pair: usize) -> Dim {
    let total = || paddings?.get(2 * pair)?.int()?.checked_add(paddings?.get(2 * pair + 1)?.int()?);
    if total() == Some(0) { size } else { size.map(|size| size.checked_add(total()?)) }
}

fn pad(call: &mut Call) -> Option<Fact> {
    let (x, paddings) = (call.x()?, call.list("paddings")?);
    Some(x.sized((0..paddings.len() / 2).map(|axis| padded(x.dim(axis), Some(&paddings), axis))))
}

/// `pad2d` lists the first spatial axis first, and `pad3d` the last.
fn pad_image(call: &mut Call, spatial: usize) -> Option<Fact> {
    let image = Image::of(call, spatial, "data_format")?;
    let paddings = call.list_from(&[Source::Whole("Paddings")], "paddings");
    let pair = |axis| if spatial == 2 { axis } else { 2 - axis };
    Some(image.with(image.channels, |axis, size| padded(size, paddings.as_deref(), pair(axis))))
}

fn pixel_shuffle(call: &mut Call) -> Option<Fact> {
    let (image, factor) = (Image::of(call, 2, "data_format")?, call.int("upscale_factor", 1)?);
    Some(image.with(image.channels.over(factor).over(factor), |_, size| size.times(factor.into())))
}

fn pixel_unshuffle(call: &mut Call) -> Option<Fact> {
    let (image, factor) = (Image::of(call, 2, "data_format")?, call.int("downscale_factor", 1)?);
    Some(image.with(image.channels.times(factor.into()).times(factor.into()), |_, size| size.over(factor)))
}

fn grid_sample(call: &mut Call) -> Option<Fact> {
    let (x, grid) = (call.x()?, call.input("Grid")?);
    let space = (1..grid.rank().or(x.rank())?.checked_sub(1)?).map(|axis| grid.dim(axis));
    Some(x.sized([x.dim(0).or(grid.dim(0)), x.dim(1)].into_iter().chain(space)))
}

fn affine_grid(call: &mut Call) -> Option<Fact> {
    let theta = call.x()?;
    let Some(sizes) = call.list_from(&[Source::Whole("OutputShape")], "output_shape") else {
        return Some(Fact::unranked(theta.dtype));
    };
    let space = sizes.get(2..)?.iter().map(|size| size.dim());
    Some(theta.sized(iter::once(theta.dim(0)).chain(space).chain([Dim::Fixed(sizes.len() as i64 - 2)])))
}

fn unpool(call: &mut Call, spatial: usize) -> Option<Fact> {
    let (image, sizes) = (Image::of(call, spatial, "data_format")?, call.list("output_size")?);
    (sizes.len() == spatial).then(|| image.with(image.channels, |axis, _| sizes[axis].dim()))
}

fn fold(call: &mut Call) -> Option<Fact> {
    let (x, kernel, sizes) = (call.x()?, call.ints("kernel_sizes")?, call.ints("output_sizes")?);
    let channels = kernel.iter().fold(x.dim(1), |rows, size| rows.over(*size));
    Some(x.sized([x.dim(0), channels].into_iter().chain(sizes.into_iter().map(Dim::from))))
}

fn unfold(call: &mut Call) -> Option<Fact> {
    let (x, kernel) = (call.x()?, call.ints("kernel_sizes")?);
    let (strides, dilations, paddings) = (call.ints("strides")?, call.ints("dilations")?, call.ints("paddings")?);
    let places = |axis: usize| {
        let at = |list: &[i64], index: usize| list.get(index).copied().filter(|it| (0..=i32::MAX.into()).contains(it));
        let span = (at(&kernel, axis)? - 1) * at(&dilations, axis)? + 1;
        let (stride, padding) =
            (at(&strides, axis).filter(|it| *it > 0)?, at(&paddings, axis)? + at(&paddings, axis + 2)?);
        Some(Window { span, stride, padding: Some(padding) }.places(x.dim(axis + 2), false))
    };
    let rows = kernel.iter().fold(x.dim(1), |rows, size| rows.times((*size).into()));
    Some(x.sized([x.dim(0), rows, places(0)?.times(places(1)?)]))
}
