//! Ops whose result changed dtype.

use super::{
    formula::Term,
    run::{Run, UNTOUCHED, repaired},
    site::{Site, input, output},
};
use crate::{
    finding::Rule,
    program::{DType, Op},
    target::Release,
};

pub(super) static RULE: Rule = Rule {
    id: "result-dtype",
    summary: "An op gives its result another dtype on the target",
    explanation: "A sum of bools or int32 is int64 from Paddle 2.3. `exp` of integers is float32 from 2.6, and was \
        truncated to the integer dtype before. `matrix_rank` is int64 from 3.1, and was int32. progmig writes out the \
        casts that give the exporting release's result.",
    advice: "migrate the model",
    allowable: false,
};

struct Change {
    kind: &'static str,
    since: Release,
    /// Whether an operand of this dtype is affected.
    affects: fn(&Op, DType) -> bool,
    /// Gives the later result on an earlier release, and the reverse.
    as_new: fn(&mut Site, &Op, DType) -> Term,
    as_old: fn(&mut Site, &Op, DType) -> Term,
}

const CHANGES: [Change; 3] = [
    Change {
        kind: "reduce_sum",
        since: Release::V2_3,
        affects: |op, dtype| matches!(dtype, DType::BOOL | DType::INT32) && op.int("out_dtype").unwrap_or(-1) < 0,
        as_new: |site, op, _| run_in(site, op, DType::INT64, DType::INT64, DType::INT64),
        as_old: |site, op, dtype| run_in(site, op, DType::INT64, DType::INT64, dtype),
    },
    Change {
        kind: "exp",
        since: Release::V2_6,
        affects: |_, dtype| dtype.is_integer(),
        as_new: |site, op, _| run_in(site, op, DType::FLOAT32, DType::FLOAT32, DType::FLOAT32),
        as_old: |site, op, dtype| run_in(site, op, DType::FLOAT64, DType::FLOAT64, dtype),
    },
    Change {
        kind: "matrix_rank",
        since: Release::V3_1,
        affects: |_, _| true,
        as_new: |site, op, dtype| run_in(site, op, dtype, DType::INT32, DType::INT64),
        as_old: |site, op, dtype| run_in(site, op, dtype, DType::INT64, DType::INT32),
    },
];

pub(super) fn apply(run: &mut Run) {
    let (producer, release) = (run.producer.kernels(), run.release());
    for change in CHANGES.iter().filter(|it| producer.is_since(it.since) != Some(release >= it.since)) {
        run.each_of(&[change.kind], &RULE, |site, op| {
            let (kind, dtype) = (change.kind, site.dtype(&input(op, "X")?)?);
            if !(change.affects)(op, dtype) {
                return UNTOUCHED;
            }
            let is_new = site.is_from(change.since, &format!("the dtype of what `{kind}` gives"))?;
            let result = if is_new { change.as_new } else { change.as_old }(site, op, dtype)?;
            let out = output(op, "Out")?;
            // The exporter's declaration may not be what its own kernel gave.
            site.retype(&out, site.dtype(&result)?);
            site.finish(&result, &out);
            repaired(format!("the dtype of what `{kind}` gives for {dtype} changed in Paddle {}", change.since))
        });
    }
}

/// Runs `op` on an `operand` for which the target gives `given`, and casts that to `wanted`.
fn run_in(site: &mut Site, op: &Op, operand: DType, given: DType, wanted: DType) -> Term {
    let x = site.cast(&input(op, "X")?, operand)?;
    let result = site.produce(op.clone().with_input("X", &x), given, &site.dims(&output(op, "Out")?));
    site.cast(&result, wanted)
}
