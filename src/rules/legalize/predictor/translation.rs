//! What goes wrong when Paddle 3 translates a ProgramDesc to its own IR, as `enable_new_ir` makes it do.

use super::{RULE, is_paddle};
use crate::{
    engine::{On, Pattern},
    target::Release,
};

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    let on = On::Where(|route, _| is_paddle(route) && !route.is_json && route.target.release() >= Release::V3_0);
    Pattern::fault(&RULE, on, ops, symptom)
}

pub(super) const ROWS: &[Pattern] = &[fault(&["round"], "needs `decimals` in the new IR")
    .when(|_, op| op.attr("decimals").is_none())
    .rewrite(|site, op| site.replace_with(op.clone().with_attr("decimals", 0)))
    .by_form()
    .proof("predictors/round_262")];
