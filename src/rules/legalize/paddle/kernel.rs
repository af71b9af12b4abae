//! Ops that the target has, but not for this dtype.

use crate::{
    engine::{On, Pattern, Route, Site, Step, UNTOUCHED, blocked, blocked_as, repaired},
    program::{DType, Op},
    recipes::widen,
    report::Rule,
    target::{Release, Schema},
};

pub static DTYPE: Rule = Rule {
    id: "kernel-dtype",
    summary: "The target has no kernel of an op for this dtype",
    explanation: "Most releases add dtypes to existing ops. Where the result is exactly the same, progmig casts to a \
        dtype that the target's op takes, and back.",
    advice: "cast the tensor to a dtype that the target's op takes, and export again",
    allowable: true,
};

pub static GPU_ONLY: Rule = Rule {
    id: "gpu-only",
    summary: "The op or its dtype runs only on a GPU, where progmig has verified nothing",
    explanation: "Everything that progmig knows was measured on the CPU. The target has no CPU kernel for this, and its \
        GPU build has or may have one.",
    advice: "pass `--allow gpu-only` if you deploy on a GPU, and compare the outputs there",
    allowable: true,
};

pub(super) const ROWS: &[Pattern] = &[
    Pattern::check(&DTYPE, On::Where(|route, kind| lacks_float32(route, kind) == Some(true)), &[], check),
    Pattern::check(&DTYPE, On::Where(|route, kind| lacks_float32(route, kind) == Some(false)), &[], check)
        .when(|site, _| !site.is_all_plain())
        .on_forms(|site, op| !site.is_plain(op))
        .proof("sweep/sign_int64_262"),
];

/// `None` for an op that is not judged by the kernels of a Paddle release.
fn lacks_float32(route: Route, kind: &str) -> Option<bool> {
    let schema = route.target.release().table().schema(kind).filter(|schema| schema.has_kernels())?;
    // Feeds and fetches copy any tensor, and the rules for constants answer for `assign_value`.
    let is_judged = !matches!(kind, "feed" | "fetch" | "assign_value")
        && route.target.support(kind).is_none_or(|support| support.dtypes.is_empty());
    is_judged.then(|| !schema.cpu_kernels.contains(&DType::FLOAT32))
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
    let result = if kind == "cast" { op.dtype("out_dtype") } else { None };
    let keyed = key(op, schema).and_then(|name| site.tensor_dtype(name));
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
        return blocked_as(&GPU_ONLY, message);
    }
    blocked(format!("Paddle {release} has no kernel of `{kind}` for {dtype}"))
}
