//! Attributes that an op has twice. Paddle keeps the later, and the rules after this one need not think of the earlier.

use super::attribute_type::{RULE, can_parse};
use crate::rules::run::{Run, UNTOUCHED, repaired_unless};

pub(in crate::rules) fn apply(run: &mut Run) {
    if run.producer.is_lowered {
        return;
    }
    run.each_form(&RULE, |site, op| {
        let overruled = op.overruled_attrs();
        let Some(first) = overruled.first() else { return UNTOUCHED };
        let copes = overruled.iter().all(|attr| can_parse(site.release(), attr.attr_type()));
        site.emit(op.without_overruled_attrs());
        repaired_unless(copes, format!("`{}` has `{}` twice, and only the later counts", op.kind(), first.label()))
    });
}
