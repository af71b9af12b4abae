//! Ops whose result changed dtype.

use crate::{
    engine::{
        Pattern,
        Remedy::{self, Formula},
        Site, Term, input, result,
    },
    program::{DType, Op},
    report::Rule,
    target::{Behaviour, Release},
};

pub static RULE: Rule = Rule {
    id: "result-dtype",
    summary: "An op gives its result another dtype on the target",
    explanation: "A sum of bools or int32 is int64 from Paddle 2.3. `exp` of integers is float32 from 2.6, and was \
        truncated to the integer dtype before. `matrix_rank` is int64 from 3.1, and was int32. progmig writes out the \
        casts that give the exporting release's result.",
    advice: "migrate the model",
    allowable: false,
};

const fn change(since: Release, ops: &'static [&'static str], remedies: [Remedy; 2]) -> Pattern {
    Pattern::change(&RULE, Behaviour::since(since), ops, "chooses the dtype of its result", remedies)
}

pub(super) const ROWS: &[Pattern] = &[
    change(
        Release::V2_3,
        &["reduce_sum"],
        [Formula(|site, op| run_in(site, op, DType::INT64)), Formula(|site, op| cast_back(site, op, DType::INT64))],
    )
    .when(|site, op| {
        matches!(site.dtype_in(op, "X"), Some(DType::BOOL | DType::INT32)) && op.int("out_dtype").unwrap_or(-1) < 0
    })
    .proof("sweep/sum_bool_262"),
    change(
        Release::V2_6,
        &["exp"],
        [Formula(|site, op| run_in(site, op, DType::FLOAT32)), Formula(|site, op| cast_back(site, op, DType::FLOAT64))],
    )
    .when(|site, op| site.dtype_in(op, "X").is_some_and(DType::is_integer))
    .proof("sweep/exp_int64_242"),
    change(
        Release::V3_1,
        &["matrix_rank", "matrix_rank_atol_rtol"],
        [
            Formula(|site, op| convert(site, op, DType::INT32, DType::INT64)),
            Formula(|site, op| convert(site, op, DType::INT64, DType::INT32)),
        ],
    )
    .proof("sweep/matrix_rank_262"),
];

fn run_in(site: &mut Site, op: &Op, dtype: DType) -> Term {
    let x = site.cast(&input(op, "X")?, dtype)?;
    Ok(site.produce(op.clone().with_input("X", &x), dtype, &site.dims(&result(op)?)))
}

fn cast_back(site: &mut Site, op: &Op, through: DType) -> Term {
    let wide = run_in(site, op, through)?;
    site.cast(&wide, site.dtype(&input(op, "X")?)?)
}

fn convert(site: &mut Site, op: &Op, given: DType, wanted: DType) -> Term {
    let raw = site.produce(op.clone(), given, &site.dims(&result(op)?));
    site.cast(&raw, wanted)
}
