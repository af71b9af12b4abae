//! Outputs that only training reads, and that the `jit.load` of older releases looks up all the same.
//!
//! A quarter of a transformer's ops lack one. No pattern concerns a variable that nothing reads, so the finished program
//! gets them all at once, with one finding for each type of op.

use std::rc::Rc;

use foldhash::HashMap;

use super::{
    jit_load::{RULE, takes_a_desc},
    missing_output::{arity, declared_as, missing_outputs},
};
use crate::{
    engine::Route,
    graph::FreshNames,
    program::{ByForm, DType, Op, Program, SpareOutputs, Var, VarKind, VarType, prefetched},
    report::{Finding, Severity},
    target::Release,
};

/// Later releases add them themselves, but 2.5 only one for all the operands of an `einsum`.
const LOOKED_UP_BEFORE: &[(&str, Release)] = &[
    ("dropout", Release::V2_5),
    ("einsum", Release::V2_6),
    ("flatten2", Release::V2_5),
    ("flatten_contiguous_range", Release::V2_5),
    ("instance_norm", Release::V2_5),
    ("squeeze2", Release::V2_5),
    ("transpose2", Release::V2_5),
    ("unsqueeze2", Release::V2_5),
];
/// So many ops stay in the cache together.
const BATCH: usize = 64;

/// What the ops of one form lack.
struct Lack {
    kind: &'static str,
    slots: Vec<&'static str>,
    /// Whether one of them is there, and empty.
    is_listed: bool,
}

fn lack(op: &Op, release: Release) -> Option<Rc<Lack>> {
    let (kind, _) = LOOKED_UP_BEFORE.iter().find(|(kind, later)| *kind == op.kind() && release < *later)?;
    let slots = missing_outputs(release, op, |slot| !slot.is_optional);
    let is_listed = op.output_slots().any(|listed| slots.iter().any(|slot| slot.as_bytes() == listed.name));
    (!slots.is_empty()).then(|| Lack { kind, slots, is_listed }.into())
}

/// The outputs to add to each block. No op may move afterwards.
pub(crate) fn complete(program: &mut Program, route: Route) -> (Vec<SpareOutputs>, Vec<Finding>) {
    if !takes_a_desc(route) {
        return Default::default();
    }
    let (mut lacks, mut names, mut counts) = (ByForm::default(), None, HashMap::default());
    let mut outputs = vec![SpareOutputs::default(); program.blocks.len()];
    for (block, outputs) in outputs.iter_mut().enumerate() {
        let mut lacking = Vec::new();
        for (position, op) in program.blocks[block].ops.iter_mut().enumerate() {
            let Some(lack) = lacks.get(op, || lack(op, route.target.release())) else { continue };
            if lack.is_listed {
                *op = lack.slots.iter().fold(op.clone(), |op, slot| op.without_output(slot));
            }
            *counts.entry(lack.kind).or_insert(0) += 1;
            lacking.push((position, lack));
        }
        for batch in lacking.chunks(BATCH) {
            declare(program, block, batch, names.get_or_insert_with(|| FreshNames::of(program)), outputs);
        }
    }
    let finding = |(kind, _): &(&str, Release)| {
        let ops = match counts.get(kind)? {
            1 => "1 op lacks".to_owned(),
            count => format!("{count} ops lack"),
        };
        let target = route.target.name();
        let message = format!(
            "the `{kind}` of {target} fails under `jit.load` without the outputs that training reads, which {ops}"
        );
        Some(Finding::new(&RULE, Severity::Repaired, message, None))
    };
    (outputs, LOOKED_UP_BEFORE.iter().filter_map(finding).collect())
}

/// The gradient goes by the declarations, and so do these.
fn declare(
    program: &Program,
    block: usize,
    batch: &[(usize, Rc<Lack>)],
    names: &mut FreshNames,
    outputs: &mut SpareOutputs,
) {
    let ops = Vec::from_iter(batch.iter().map(|(position, _)| &program.blocks[block].ops[*position]));
    let operands = prefetched(&ops).map(|op| op.input_names("X").next().or_else(|| op.reads().next()));
    let operands = program.vars(block, &Vec::from_iter(operands.map(Option::unwrap_or_default)));
    for (((position, lack), op), operand) in batch.iter().zip(ops).zip(operands) {
        let dtype = operand.and_then(Var::dtype).unwrap_or(DType::FLOAT32);
        for slot in &lack.slots {
            let (dtype, dims) = declared_as(slot, dtype, || operand.filter(|_| op.kind() != "einsum").map(Var::sizes));
            let of_type = VarType { kind: VarKind::TENSOR, tensor: Some((dtype, &dims)), is_persistable: false };
            outputs.add(*position, slot, names.take(arity(op)), of_type);
        }
    }
}
