//! Ops that the target has, but not for this dtype.

use foldhash::HashSet;

use super::widen;
use crate::{
    finding::Rule,
    program::{Block, DType, Op, Var, VarKind},
    rules::{
        run::{Obstacle, Run, Step, UNTOUCHED, blocked, repaired},
        site::{FreshNames, Site},
    },
    target::{Release, Schema},
};

pub(in crate::rules) static DTYPE: Rule = Rule {
    id: "kernel-dtype",
    summary: "The target has no kernel of an op for this dtype",
    explanation: "Most releases add dtypes to existing ops. Where the result is exactly the same, progmig casts to a \
        dtype that the target's op takes, and back.",
    advice: "cast the tensor to a dtype that the target's op takes, and export again",
    allowable: true,
};

pub(in crate::rules) static GPU_ONLY: Rule = Rule {
    id: "gpu-only",
    summary: "The op or its dtype runs only on a GPU, where progmig has verified nothing",
    explanation: "Everything that progmig knows was measured on the CPU. The target has no CPU kernel for this, and its \
        GPU build has or may have one.",
    advice: "pass `--allow gpu-only` if you deploy on a GPU, and compare the outputs there",
    allowable: true,
};

pub(in crate::rules) fn apply(run: &mut Run) {
    let release = run.release();
    let has_kernels = |kind: &str| {
        // Feeds and fetches copy any tensor, and the rules for constants answer for `assign_value`.
        !matches!(kind, "feed" | "fetch" | "assign_value")
            && release.table().schema(kind).is_some_and(Schema::has_kernels)
    };
    // Each of these may be added, or given another dtype, by the repairs before it.
    const LAST: [&str; 3] = ["scale", "assign", "cast"];
    // Few tensors are not float32, and a look among those is quicker than one among all.
    let vars = run.program.blocks.iter().flat_map(Block::vars);
    let others: HashSet<_> = vars.filter(|var| var.dtype() != Some(DType::FLOAT32)).map(Var::name).cloned().collect();
    run.each_where(
        |kind| !LAST.contains(&kind) && has_kernels(kind),
        &DTYPE,
        |site, op| {
            let Some(schema) = site.schema(op.kind()) else { return UNTOUCHED };
            let is_float32 = key(op, schema).is_some_and(|name| !others.contains(name));
            if is_float32 && schema.cpu_kernels.contains(&DType::FLOAT32) { UNTOUCHED } else { check(site, op) }
        },
    );
    LAST.into_iter().for_each(|kind| run.each_of(&[kind], &DTYPE, check));
    // A CPU build declares ops that only other builds have kernels for. Those that need none show in a GPU build.
    let is_bare = |kind: &str| {
        let needs_none = |release: Release| release.table().schema(kind).is_some_and(|schema| !schema.has_kernels());
        needs_none(release) && !needs_none(Release::V2_4) && !kind.ends_with("_grad")
    };
    if !release.lists_gpu_kernels() {
        run.each_where(is_bare, &GPU_ONLY, |_, op| {
            blocked(format!("Paddle {release} has no CPU kernel of `{}`, and the GPU kernel is unverified", op.kind()))
        });
    }
}

/// The variable by whose dtype Paddle picks the op's kernel.
fn key<'a>(op: &'a Op, schema: &Schema) -> Option<&'a [u8]> {
    let of_slot = |name: &str| op.input_slots().find(|slot| slot.name == name.as_bytes())?.arguments().next();
    match op.kind() {
        "where" => of_slot("X"),
        "lookup_table" | "lookup_table_v2" => of_slot("W"),
        "edit_distance" => None,
        // Some releases list these by the dtype of a complex number's parts.
        "fft_c2c" | "fft_c2r" | "as_real" if !schema.cpu_kernels.contains(&DType::COMPLEX64) => None,
        "bincount" => of_slot("Weights").or(of_slot("X")),
        "fill_any_like" | "fill_constant_batch_size_like" | "linspace" | "logspace" => op.writes().next(),
        "set_value_grad" => of_slot("Out@GRAD"),
        _ => match schema.inputs.iter().find(|slot| !slot.is_optional) {
            Some(slot) => of_slot(slot.name),
            None if schema.is_declared => op.writes().next(),
            None => None,
        },
    }
}

fn check(site: &mut Site, op: &Op) -> Step {
    let (kind, release) = (op.kind(), site.release());
    let Some(schema) = site.schema(kind) else { return UNTOUCHED };
    // The detours of an earlier migration for a tool need no kernel of Paddle's. The tool's own rule judges them.
    let is_detour = || kind == "assign" || op.reads().chain(op.writes()).any(FreshNames::is_ours);
    if site.target.tool().is_some() && site.is_home() && is_detour() {
        return UNTOUCHED;
    }
    let result = if kind == "cast" { op.dtype("out_dtype") } else { None };
    let var = key(op, schema).and_then(|name| site.program.var(site.block, name));
    let keyed = var.filter(|var| var.kind() == VarKind::TENSOR).and_then(Var::dtype);
    let Some(dtype) = keyed.into_iter().chain(result).find(|it| !schema.cpu_kernels.contains(it)) else {
        return UNTOUCHED;
    };
    let has_gpu_kernel =
        |release: Release| release.table().schema(kind).is_some_and(|it| it.gpu_kernels.contains(&dtype));
    let may_run_on_gpu = has_gpu_kernel(release.min(Release::V2_5))
        || !release.lists_gpu_kernels() && matches!(dtype, DType::FLOAT16 | DType::BFLOAT16);
    if widen::exactly(site, op, dtype, &schema.cpu_kernels)? {
        return repaired(format!("Paddle {release} has no CPU kernel of `{kind}` for {dtype}"));
    }
    if may_run_on_gpu {
        let message =
            format!("Paddle {release} has no CPU kernel of `{kind}` for {dtype}, and the GPU kernel is unverified");
        return Err(Obstacle { rule: Some(&GPU_ONLY), message });
    }
    blocked(format!("Paddle {release} has no kernel of `{kind}` for {dtype}"))
}
