//! `exp` of integers, whose result changed dtype.

use super::{
    run::{Run, UNTOUCHED, repaired},
    schema::widen,
    site::{input, output},
};
use crate::{finding::Rule, program::DType, target::Release};

pub(super) static RULE: Rule = Rule {
    id: "integer-exp",
    summary: "`exp` of integers gives another dtype on the target",
    explanation: "Up to Paddle 2.5, `exp` of an integer tensor is truncated to that dtype. From 2.6 it is float32, though \
        the file still declares an integer. progmig writes out the casts that give the exporting release's result.",
    advice: "migrate the model",
    allowable: false,
};

pub(super) fn apply(run: &mut Run) {
    let target_gives_reals = run.release() >= Release::V2_6;
    if run.producer.is_since(Release::V2_6) == Some(target_gives_reals) {
        return;
    }
    run.each_of(&["exp"], &RULE, |site, op| {
        let x = input(op, "X")?;
        let dtype = site.dtype(&x)?;
        if !dtype.is_integer() || site.is_from(Release::V2_6, "the dtype of `exp` of integers")? == target_gives_reals {
            return UNTOUCHED;
        }
        if target_gives_reals {
            let real = site.cast(&x, DType::FLOAT64)?;
            let power = site.unary("exp", &real)?;
            let result = site.cast(&power, dtype)?;
            site.finish(&result, &output(op, "Out")?);
        } else {
            widen::on_reals(site, op)?;
        }
        repaired(format!("the `exp` of Paddle {} gives another dtype for {dtype}", site.release()))
    });
}
