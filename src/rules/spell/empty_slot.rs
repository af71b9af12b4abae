//! Optional slots that must be listed even when they are empty.

use super::unknown_attribute::DEFAULT;
use crate::{
    engine::{Done, On, Pattern, Route, Site},
    program::{Name, Op},
    recipes::images::lacks_affine,
    target::Release,
};

/// `jit.load` builds the gradient of every op that a weight leads to, and for these it looks up such slots.
#[rustfmt::skip]
const LOOKED_UP: &[&str] = &[
    "batch_norm", "bilinear_tensor_product", "group_norm", "instance_norm", "layer_norm", "repeat_interleave", "rnn",
    "set_value", "tile", "yolov3_loss",
];
const BEFORE_2_6: &[&str] =
    &["affine_grid", "expand_v2", "gather", "pow", "psroi_pool", "roi_align", "roi_pool", "strided_slice", "warpctc"];

pub(super) const ROWS: &[Pattern] =
    &[Pattern::fault(&DEFAULT, On::Where(looks_up_slots), &[], "fails under `jit.load` unless it lists every slot")
        .when(|_, op| op.kind() != "batch_norm" || lacks_affine(op))
        .rewrite(list_slots)
        .by_form()
        .proof("predictors/tied_weight_331_json")];

/// In Paddle 3, `jit.load` takes only JSON.
fn looks_up_slots(route: Route, kind: &str) -> bool {
    let release = route.target.release();
    let is_listed = LOOKED_UP.contains(&kind) || release < Release::V2_6 && BEFORE_2_6.contains(&kind);
    is_listed && route.target.tool().is_none() && release < Release::V3_0
}

fn list_slots(site: &mut Site, op: &Op) -> Done {
    let Some(schema) = site.schema(op.kind()) else { return Ok(()) };
    let is_listed = |name: &str| op.input_slots().any(|slot| slot.name == name.as_bytes());
    let missing = Vec::from_iter(schema.inputs.iter().filter(|slot| slot.is_optional && !is_listed(slot.name)));
    if missing.is_empty() {
        return Ok(());
    }
    site.replace_with(missing.iter().fold(op.clone(), |op, slot| op.with_inputs(slot.name, [] as [Name; 0])))
}
