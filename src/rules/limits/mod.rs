//! Uses of an op that the target has the slots and attributes for, and fails on or gets wrong all the same.

mod numbers;
mod shapes;

use super::{
    run::{Obstacle, Run, UNTOUCHED, repaired},
    site::Site,
};
use crate::{finding::Rule, program::Op, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "op-limit",
    summary: "The target's op does not take what the model gives it",
    explanation: "Ops gain abilities that no schema shows: negative axes, broadcasting, int64 sizes, more dimensions, a \
        larger epsilon. progmig knows those that its differential sweep has found, and rewrites the op where the \
        target can say the same in another way.",
    advice: "export the model without this use of the op, or aim at a later release",
    allowable: true,
};

/// Emits a replacement and returns true, returns false when the op is within the limit, or names the obstacle.
type Rewrite = fn(&mut Site, &Op) -> Result<bool, Obstacle>;

struct Limit {
    kinds: &'static [&'static str],
    /// The first release without it.
    lifted: Release,
    /// What the op does not take.
    what: &'static str,
    rewrite: Rewrite,
}

const fn limit(kinds: &'static [&'static str], lifted: Release, what: &'static str, rewrite: Rewrite) -> Limit {
    Limit { kinds, lifted, what, rewrite }
}

const INTERPOLATIONS: &[&str] =
    &["linear_interp_v2", "bilinear_interp_v2", "bicubic_interp_v2", "trilinear_interp_v2", "nearest_interp_v2"];

const LIMITS: &[Limit] = &[
    limit(&["gather"], Release::V3_0, "a negative axis", shapes::gather_axis),
    limit(&["transpose2"], Release::V2_5, "a negative axis", shapes::transpose_axes),
    limit(&["unsqueeze2"], Release::V3_0, "an empty list of axes", shapes::no_new_axes),
    limit(&["expand_as_v2"], Release::V2_5, "its shape from a tensor", shapes::expand_as),
    limit(&["masked_select"], Release::V2_6, "a mask of another shape", shapes::masked_select),
    limit(&["nextafter"], Release::V3_1, "operands of two shapes", shapes::nextafter),
    limit(&["addmm"], Release::V2_4, "an input with one axis", shapes::addmm),
    limit(&["set_value"], Release::V3_0, "a 0-D tensor", shapes::set_scalar),
    limit(&["einsum"], Release::V2_5, "a label twice in one operand", shapes::einsum_diagonal),
    limit(
        &["multiclass_nms3", "matrix_nms", "generate_proposals_v2"],
        Release::V2_4,
        "results without LoD, which numpy cannot hold",
        shapes::without_lod,
    ),
    limit(&["grid_sampler"], Release::V2_4, "a volume", shapes::volume),
    limit(&["nearest_interp_v2"], Release::V2_3, "a volume", shapes::volume),
    limit(&["slice"], Release::V2_3, "an empty range", shapes::empty_result),
    limit(&["slice"], Release::V3_0, "a start past its end", shapes::crossed_bounds),
    limit(&["einsum"], Release::V3_0, "an axis of size 1 under the label of a longer one", shapes::einsum_broadcast),
    limit(&["strided_slice"], Release::V3_0, "an empty range", shapes::empty_result),
    limit(&["strided_slice"], Release::V2_3, "a start before the axis", shapes::early_start),
    limit(
        &["reshape2", "expand_v2", "tile", "top_k_v2", "one_hot_v2", "pad3d"],
        Release::V2_3,
        "int64 sizes",
        numbers::narrow_sizes,
    ),
    limit(&["split"], Release::V2_4, "int64 sizes", numbers::narrow_sizes),
    limit(INTERPOLATIONS, Release::V3_0, "int64 sizes", numbers::narrow_sizes),
    limit(&["fill_any_like"], Release::V2_3, "NaN or an infinity", numbers::fill_non_finite),
    limit(&["fill_any_like"], Release::V2_6, "its value from a tensor", numbers::fill_from_tensor),
    limit(&["instance_norm", "group_norm"], Release::V2_5, "so large an epsilon", numbers::large_epsilon),
    limit(&["put_along_axis"], Release::V2_6, "this `Reduce`", numbers::put_reduction),
    limit(&["unpool3d"], Release::V2_5, "an op without `unpooling_type`", numbers::unpooling_type),
];

pub(super) fn apply(run: &mut Run) {
    let (producer, release) = (run.producer, run.release());
    // A release that shares the limit has exported what works under it.
    for limit in LIMITS.iter().filter(|limit| release < limit.lifted && producer.newest >= limit.lifted) {
        run.each_where(
            |kind| limit.kinds.contains(&kind) && release.table().has(kind),
            &RULE,
            |site, op| {
                let message = || format!("the `{}` of Paddle {release} does not take {}", op.kind(), limit.what);
                match (limit.rewrite)(site, op) {
                    Ok(true) => repaired(message()),
                    Ok(false) => UNTOUCHED,
                    Err(obstacle) => {
                        Err(Obstacle { message: format!("{}: {}", message(), obstacle.message), ..obstacle })
                    }
                }
            },
        );
    }
    // These differ in both directions.
    let crosses = |change| producer.is_since(change) != Some(release >= change);
    if crosses(Release::V2_4) && release >= Release::V2_3 {
        run.each_of(&["nms"], &RULE, |_, _| {
            Err("the `nms` of Paddle 2.3 pads its result to the number of boxes".into())
        });
    }
    if crosses(Release::V3_3) && !producer.is_lowered {
        run.each_of(INTERPOLATIONS, &RULE, numbers::scaled_size);
    }
    if producer.oldest != release || producer.newest != release {
        run.each_of(&["einsum"], &RULE, shapes::einsum_ellipsis);
    }
}
