//! A nearest `grid_sample` that reads the pixels which the producer's would.

use crate::{
    engine::{Site, Term, input, says},
    program::{Name, Op},
    recipes::rounding::nearest,
    target::Release,
};

/// Moves each point of the grid to the centre of the pixel that it should read.
pub(super) fn nearest_sample(site: &mut Site, op: &Op) -> Term {
    let (image, grid, to_even) = (input(op, "X")?, input(op, "Grid")?, site.release() < Release::V3_2);
    let (shape, rank) = (site.shape_of(&image), site.rank(&image) as i64);
    let sides = site.slice(&shape, 0, 2, rank)?;
    let sides = site.cast(&sides, site.dtype(&grid)?)?;
    let sides = site.apply(Op::new("flip").with_attr("axis", vec![0]), &sides)?;
    let (inset, shift) = if site.number(op, "align_corners") != 0.0 { (1.0, 0.0) } else { (0.0, 0.5) };
    let span = site.with_number("elementwise_sub", &sides, inset)?;
    let half_span = site.with_number("elementwise_mul", &span, 0.5)?;
    // A side of one pixel has no span between its corners.
    let half_span = site.with_number("elementwise_max", &half_span, 0.125)?;

    let from_edge = site.with_number("elementwise_add", &grid, 1.0)?;
    let mut from_edge = site.binary("elementwise_mul", &from_edge, &half_span)?;
    if says(op, "padding_mode", "reflection") {
        let (distance, period) =
            (site.unary("abs", &from_edge)?, site.with_number("elementwise_mul", &half_span, 4.0)?);
        let phase = site.binary("elementwise_mod", &distance, &period)?;
        let back = site.binary("elementwise_sub", &period, &phase)?;
        from_edge = site.binary("elementwise_min", &phase, &back)?;
    }
    let position = site.with_number("elementwise_sub", &from_edge, shift)?;
    let mut pixel = nearest(site, &position, to_even)?;
    // Before 3.2, a volume is 0 past the centres of its outer pixels, and not only past the pixels.
    if rank == 5 && op.text("padding_mode").is_none_or(|mode| mode == "zeros") {
        let last = site.with_number("elementwise_sub", &sides, 1.0)?;
        pixel =
            if to_even { nudged_inward(site, &pixel, &last) } else { dropped_outside(site, &pixel, &position, &last) }?;
    }
    let from_edge = site.with_number("elementwise_add", &pixel, shift)?;
    let grid = site.binary("elementwise_div", &from_edge, &half_span)?;
    let grid = site.with_number("elementwise_sub", &grid, 1.0)?;
    site.again(op.clone().with_input("Grid", &grid))
}

/// Rounding on the way back to a pixel must not carry a point past the outermost centre.
fn nudged_inward(site: &mut Site, pixel: &Name, last: &Name) -> Term {
    let middle = site.with_number("elementwise_mul", last, 0.5)?;
    let outward = site.binary("elementwise_sub", pixel, &middle)?;
    let direction = site.unary("sign", &outward)?;
    let step = site.with_number("elementwise_mul", &direction, 0.25)?;
    site.binary("elementwise_sub", pixel, &step)
}

fn dropped_outside(site: &mut Site, pixel: &Name, position: &Name, last: &Name) -> Term {
    let from_first = site.with_number("greater_equal", position, 0.0)?;
    let up_to_last = site.binary("less_equal", position, last)?;
    let is_inside = site.binary("logical_and", &from_first, &up_to_last)?;
    let outside = site.with_number("elementwise_min", pixel, -2.0)?;
    site.select(&is_inside, pixel, &outside)
}
