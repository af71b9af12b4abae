//! Attributes that an op has twice. Paddle keeps the later, and the rules after this one need not think of the earlier.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, repaired_unless},
    program::Op,
    rules::spell::attribute_type::{RULE, can_parse},
};

pub(super) const ROWS: &[Pattern] = &[Pattern::check(&RULE, On::Every, &[], keep_later).by_form()];

fn keep_later(site: &mut Site, op: &Op) -> Step {
    let overruled = op.overruled_attrs();
    let Some(first) = overruled.first() else { return UNTOUCHED };
    let copes = overruled.iter().all(|attr| can_parse(site.release(), attr.attr_type()));
    site.emit(op.without_overruled_attrs());
    repaired_unless(copes, format!("`{}` has `{}` twice, and only the later counts", op.kind(), first.label()))
}
