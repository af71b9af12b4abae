//! Complex constants, which the legacy form has no array for.

use crate::{
    engine::{On, Pattern, Site, Step, UNTOUCHED, blocked},
    program::{
        DType, Op, Scalar,
        constant::{self, Constant},
    },
    report::Rule,
    target::Release,
};

pub static RULE: Rule = Rule {
    id: "complex-constant",
    summary: "A complex constant cannot be stored for Paddle 2.4 or earlier",
    explanation: "The typed arrays of `set_value` and `assign_value` hold real numbers only. A complex tensor that is \
        computed or fed is no obstacle.",
    advice: "build the value with `paddle.complex` from two real tensors",
    allowable: false,
};

pub(super) const ROWS: &[Pattern] =
    &[Pattern::check(&RULE, On::Before(Release::V2_5), &constant::OPS, judge).proof("values/av_complex64_331")];

fn judge(site: &mut Site, op: &Op) -> Step {
    let Some(constant) = Constant::of(op).filter(|constant| constant.holder().is_some()) else { return UNTOUCHED };
    let dtype = match constant.values().next() {
        _ if constant.dtype().is_complex() => constant.dtype(),
        Some(Scalar::Complex(_)) => DType::COMPLEX128,
        _ => return UNTOUCHED,
    };
    blocked(format!("Invalid data type `{dtype}`: Paddle {} cannot store complex constants", site.release()))
}
