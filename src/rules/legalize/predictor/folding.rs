//! The faults of the passes that every predictor runs on a ProgramDesc, with or without oneDNN.

use foldhash::{HashMap, HashSet};

use super::{RULE, detours::apart, has_onednn, is_paddle};
use crate::{
    engine::{Detour, Done, On, Pattern, Route, Site, data, input, is_copy, is_scaled, result, says},
    graph::is_added,
    program::{ByForm, DType, Name, Op, prefetched},
    recipes::images::layout_attr,
    rules::legalize::context::{
        neighbours::{CONVOLUTIONS, PRODUCTS, chain, is_factor, source_among},
        origins::Origins,
    },
    target::Release,
};

const fn fault(ops: &'static [&'static str], symptom: &'static str) -> Pattern {
    Pattern::fault(&RULE, On::Where(|route, _| is_paddle(route) && !route.is_json), ops, symptom)
}

pub(super) const ROWS: &[Pattern] = &[
    fault(&["dropout", "scale"], "is folded into a product or a weight that is read again")
        .on_forms(|_, op| is_factor(op) && !is_removed(op))
        .rewrite(|site, op| {
            let x = data(op)?;
            let is_near = is_added(&x) || site.once(ScaledProducts::of).0.contains(&x);
            match is_near && is_factor(op) && scales_what_is_shared(site, op, &x) {
                true => apart(site, op, |_, name| *name == x),
                false => Ok(()),
            }
        })
        .proof("predictors/tied_weight_262"),
    fault(&["affine_channel", "batch_norm"], "is folded into a filter that is read again, or along another axis")
        .rewrite(|site, op| apart(site, op, |site, x| op.input("X").as_ref() == Some(x) && folds_wrongly(site, op, x)))
        .proof("predictors/shared_filter_262"),
    fault(&["matmul_v2"], "does not broadcast a dynamic batch in a predictor")
        .on_forms(|site, op| site.may_stretch_a_batch(op))
        .when(has_dynamic_batches)
        .rewrite(with_unequal_ranks)
        .proof("predictors/batch_of_one_262"),
    fault(&["matmul_v2"], "becomes a `matmul` in a predictor, which takes no integers")
        .on_forms(|site, op| !site.is_plain(op))
        .when(|site, op| {
            let [left, right] = ["X", "Y"].map(|slot| site.dims_in(op, slot).len());
            site.release() >= Release::V2_5
                && site.dtype_in(op, "X").is_some_and(DType::is_integer)
                && left == right
                && left >= 2
        })
        .formula(|site, op| {
            let deeper = site.unsqueeze(&input(op, "Y")?, &[0])?;
            let product = site.derive(op.clone().with_input("Y", &deeper), &data(op)?)?;
            site.squeeze(&product, 0)
        })
        .proof("predictors/matmul_int64_331_json"),
    fault(&["matmul_v2"], "makes a predictor read stray memory, when both operands are vectors")
        .when(|site, op| {
            let is_vector = |slot: &&str| op.input(slot).is_some_and(|name| site.declared_dims(&name).len() == 1);
            site.release() >= Release::V2_5 && ["X", "Y"].iter().all(is_vector)
        })
        .formula(|site, op| {
            let column = site.unsqueeze(&input(op, "Y")?, &[1])?;
            let product = site.matmul(&data(op)?, &column, false)?;
            if site.rank(&result(op)?) == 0 { site.reshape(&product, &[]) } else { Ok(product) }
        })
        .proof("predictors/vectors_turned_242"),
    Pattern::fault(
        &RULE,
        On::Where(|route, kind| is_paddle(route) && !route.is_json && is_replaced_by_passes(kind)),
        &[],
        "may be moved by a predictor behind an op that overwrites its operand",
    )
    .on_forms(|site, _| site.program.blocks.len() > 1)
    .when(|site, op| op.reads().any(|name| site.usage(name).writes > 1))
    .rewrite(|site, op| {
        let (last_writes, out) = (site.once(LastWrites::of), result(op)?);
        let place = last_writes.0.get(&out).filter(|_| site.usage(&out).writes == 1);
        apart(site, op, |site, name| {
            !site.is_weight(name) && site.usage(name).writes > 1 && last_writes.0.get(name) > place
        })
    })
    .in_main_block()
    .proof("predictors/layer_before_a_loop_262"),
    fault(&["fetch"], "is run beforehand by a predictor, when the only output is a constant")
        .when(|site, op| {
            !op.is_stand_in
                && site.release() >= Release::V2_4
                && op.int("col") == Some(0)
                && site.program.fetches().len() == 1
                && data(op).is_ok_and(|x| is_foldable(site, x))
        })
        .rewrite(|site, op| {
            // `jit.load` takes the last `scale` out, with its result.
            let x = data(op)?;
            let x = site.writer(&x).filter(|it| is_copy(it) && is_scaled(&x)).and_then(|it| it.input("X")).unwrap_or(x);
            site.emit(Op::new("assign").with_input("X", &x).with_output("Out", &x));
            site.replace_with(op.clone().standing_in_for(op.origin.clone()))
        })
        .proof("predictors/full_like_0d_331_json"),
    fault(&["conditional_block"], "is run beforehand by a predictor, when all that it reads is constant")
        .when(|site, op| site.release() >= Release::V2_4 && !op.is_stand_in)
        .rewrite(|site, op| {
            let origins = site.once(Origins::of);
            if op.reads().any(|name| origins.varies(site, &name.into())) {
                return Ok(());
            }
            let condition = site.unary("assign", &input(op, "Cond")?)?;
            site.emit(Op::new("assign").with_input("X", &condition).with_output("Out", &condition));
            site.replace_with(op.clone().with_input("Cond", &condition).standing_in_for(op.origin.clone()))
        })
        .in_main_block()
        .proof("predictors/constant_branch_331_json"),
    fault(&["fill_constant"], "crashes a predictor when nothing reads it")
        .when(|site, op| {
            site.block == 0 && result(op).map(|out| site.usage(out)).is_ok_and(|it| it.writes > 1 || !it.is_read)
        })
        .rewrite(|site, op| {
            let out = result(op)?;
            if op.is_stand_in || !site.once(Unread::of).0.contains(&out) {
                return Ok(());
            }
            // A placeholder is 0-D whatever `out` is later, and stays so where other 0-D tensors become `[1]`.
            let is_scalar = op.reads().next().is_none() && op.ints("shape").is_some_and(|shape| shape.is_empty());
            let filled = match op.dtype("dtype").filter(|_| is_scalar && !site.pads_scalars) {
                Some(dtype) => site.temp(dtype, &[]),
                None => site.variable(site.fact(&out).into_owned(), &out)?,
            };
            site.emit(op.clone().with_output("Out", &filled));
            site.replace_with(Op::new("assign").with_input("X", &filled).with_output("Out", &out))
        })
        .proof("predictors/reused_constant_262"),
    Pattern::fault(
        &RULE,
        On::Where(folds_buffers),
        &["assign"],
        "writes a buffer that a predictor takes for a constant",
    )
    .when(|site, op| op.input("X") != op.output("Out") && result(op).is_ok_and(|out| site.is_weight(out)))
    .rewrite(write_twice)
    .proof("predictors/buffer_262"),
    fault(&["index_put"], "starts from the result of its last run in a predictor")
        .when(|_, op| op.input("x") != op.output("out"))
        .rewrite(|site, op| {
            let out = result(op)?;
            site.emit(Op::new("assign").with_input("X", &data(op)?).with_output("Out", &out));
            site.replace_with(op.clone().with_input("x", &out))
        })
        .proof("predictors/index_put_262"),
];

/// The op that a pass puts in their place no longer has to come before the next write of its operand.
fn is_replaced_by_passes(kind: &str) -> bool {
    PRODUCTS.contains(&kind) || CONVOLUTIONS.contains(&kind)
}

/// The position of the last op of the main block that writes each variable.
struct LastWrites(HashMap<Name, usize>);

impl LastWrites {
    fn of(site: &mut Site) -> Self {
        let ops = site.program.blocks[0].ops.iter().enumerate();
        Self(ops.flat_map(|(at, op)| op.writes().map(move |name| (name.into(), at))).collect())
    }
}

/// Whether the last few ops compute the tensor from nothing but constants.
fn is_foldable(site: &Site, x: Name) -> bool {
    const MOST: usize = 64;
    let (mut needed, mut rewritten) = (HashSet::from_iter([x]), HashSet::default());
    for op in site.program.blocks[0].ops.iter().rev().filter(|op| op.kind() != "feed").take(MOST) {
        if op.kind() == "assign" && op.reads().eq(op.writes()) {
            rewritten.extend(op.reads());
        } else if op.writes().filter(|name| needed.remove(*name)).count() > 0 {
            needed.extend(op.operand_names());
        }
        if needed.iter().any(|name| rewritten.contains(name.as_bytes())) {
            return false;
        }
    }
    needed.iter().all(|name| site.is_weight(name))
}

fn folds_buffers(route: Route, _: &str) -> bool {
    is_paddle(route) && (Release::V2_4..Release::V2_6).contains(&route.target.release())
}

/// The pass leaves alone what has more than one node in its graph.
fn write_twice(site: &mut Site, op: &Op) -> Done {
    let buffer = result(op)?;
    if !op.is_stand_in && site.usage(&buffer).is_read && site.usage(&buffer).writes == 2 {
        site.emit(op.clone().standing_in_for(op.origin.clone()));
        site.emit(Op::new("assign").with_input("X", &buffer).with_output("Out", &buffer));
    }
    Ok(())
}

/// A repair may end these in a product, and a pass looks through the last.
const BECOME_PRODUCTS: &[&str] = &["addmm", "bmm", "dot", "einsum", "mv", "dropout"];

/// What a product or a `dropout` gives to a factor. Most networks have none, and need not be asked who reads what.
struct ScaledProducts(HashSet<Name>);

impl ScaledProducts {
    fn of(site: &mut Site) -> Self {
        let (mut is_scaling, mut is_product) = (ByForm::default(), ByForm::default());
        let (mut factors, mut products) = (Vec::new(), Vec::new());
        for op in site.program.ops() {
            if is_scaling.get(op, || op.kind() == "scale" || op.kind() == "dropout" && !is_removed(op)) {
                factors.push(op);
            }
            if is_product.get(op, || PRODUCTS.contains(&op.kind()) || BECOME_PRODUCTS.contains(&op.kind())) {
                products.push(op);
            }
        }
        let scaled = HashSet::from_iter(prefetched(&factors).flat_map(Op::reads));
        Self(prefetched(&products).flat_map(Op::writes).filter(|name| scaled.contains(name)).map(Name::from).collect())
    }
}

fn is_removed(op: &Op) -> bool {
    says(op, "dropout_implementation", "upscale_in_train")
}

fn is_shared_weight(site: &Site, op: &Op, slot: &str) -> bool {
    op.input(slot).is_some_and(|name| site.is_weight(&name) && site.usage(&name).reads > 1)
}

fn scales_what_is_shared(site: &Site, op: &Op, x: &Name) -> bool {
    let is_kept = || is_copy(op) || is_removed(op);
    source_among(site, x, PRODUCTS).is_some_and(|product| {
        !is_removed(op) && site.usage(x).reads > 1 || !is_kept() && is_shared_weight(site, product, "Y")
    })
}

fn folds_wrongly(site: &Site, op: &Op, x: &Name) -> bool {
    let mut before = chain(site, x).peekable();
    before.next_if(|op| op.kind() == "elementwise_add" && op.input("Y").is_some_and(|bias| site.is_weight(bias)));
    before.next().filter(|op| CONVOLUTIONS.contains(&op.kind())).is_some_and(|convolution| {
        is_shared_weight(site, convolution, "Filter") || layout_attr(op).is_some() != layout_attr(convolution).is_some()
    })
}

/// The predictor turns the op into `matmul` when the declared batches agree, and -1 agrees with -1.
fn has_dynamic_batches(site: &Site, op: &Op) -> bool {
    let declared = |slot| op.input(slot).map(|name| site.declared_dims(&name)).unwrap_or_default();
    let ours = declared("Y");
    let Some(batch) = ours.len().checked_sub(2).filter(|batch| ours[..*batch].contains(&-1)) else { return false };
    let theirs = declared("X");
    theirs.len() == ours.len() && theirs.iter().zip(&ours[..batch]).all(|(a, b)| a == b || *a != 1 && *b != 1)
}

fn with_unequal_ranks(site: &mut Site, op: &Op) -> Done {
    let (x, y, origins) = (data(op)?, input(op, "Y")?, site.once(Origins::of));
    if [(&x, &y), (&y, &x)].iter().all(|(a, b)| origins.stretched(site, a, b).iter().all(|axis| *axis < 2)) {
        return Ok(());
    }
    let deeper = site.unsqueeze(&x, &[0])?;
    // oneDNN would fuse a `transpose2` into the product, and then not broadcast its rank.
    let is_fused = has_onednn(site.route()) && source_among(site, &y, &["transpose2"]).is_some();
    let y = if is_fused { site.apply(Detour::In.mark(Op::new("assign")), &y)? } else { y };
    let product = site.derive(op.clone().with_input("Y", &y), &deeper)?;
    let product = site.squeeze(&product, 0)?;
    site.conclude(op, &product)
}

/// The variables of the main block that are filled, and then written again or dropped before anything reads them.
struct Unread(HashSet<Name>);

impl Unread {
    fn of(site: &mut Site) -> Self {
        let (mut waiting, mut unread) = (HashSet::default(), HashSet::default());
        for op in &site.program.blocks[0].ops {
            op.reads().for_each(|name| _ = waiting.remove(name));
            unread.extend(op.writes().filter(|name| waiting.remove(name)).map(Name::from));
            waiting.extend(op.writes().filter(|_| op.kind() == "fill_constant"));
        }
        unread.extend(waiting.into_iter().map(Name::from));
        Self(unread)
    }
}
