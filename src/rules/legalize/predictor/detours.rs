//! The ways around a kernel or a pass. They use only ordinary ops, which any device and any tool can take.

use super::has_onednn;
use crate::{
    engine::{Detour, Done, Site, Term, result, result_slot},
    ops,
    program::{DType, Name, Op, Scalar},
    target::Release,
};

/// The slots that take sizes or factors in float32 whatever the dtype of the data.
fn keeps_its_dtype(op: &Op, slot: &[u8]) -> bool {
    ops::takes_a_number(op.kind(), slot) && op.kind() != "clip" || ops::RESIZES.contains(&op.kind()) && slot == b"Scale"
}

fn cast(site: &mut Site, end: Detour, x: &Name, to: DType) -> Term {
    let op = Op::new("cast").with_input("X", x).with_attr("in_dtype", site.dtype(x)?).with_attr("out_dtype", to);
    Ok(site.produce(end.mark(op), to, &site.dims(x)))
}

/// Runs the op in float64, or one on bytes in int32, which leaves it to the plain kernel.
pub fn widen(site: &mut Site, op: &Op) -> Done {
    let out = result(op)?;
    let narrow = site.dtype(&out)?;
    let (dtype, mut wide) = (if narrow.is_float() { DType::FLOAT64 } else { DType::INT32 }, op.clone());
    for slot in op.input_slots().filter(|slot| !slot.is_empty() && !keeps_its_dtype(op, slot.name)) {
        let mut names = Vec::from_iter(slot.arguments().map(Name::from));
        for name in &mut names {
            if site.dtype(name)? == narrow {
                *name = cast(site, Detour::In, name, dtype)?;
            }
        }
        wide = wide.with_inputs(&String::from_utf8_lossy(slot.name), names);
    }
    if op.dtype("out_dtype") == Some(narrow) {
        wide = wide.with_attr("in_dtype", -1).with_attr("out_dtype", -1);
    }
    let mut fact = site.fact(&out).into_owned();
    fact.dtype = Some(dtype);
    let widened = site.variable(fact, &out)?;
    site.emit(wide.with_output(result_slot(op), &widened));
    let narrowed = cast(site, Detour::Out, &widened, narrow)?;
    site.conclude(op, &narrowed)
}

/// A tensor with memory of its own. In JSON, an `assign` would run in place.
pub fn copy(site: &mut Site, x: &Name) -> Term {
    // A count would give a 0-D tensor an axis.
    let may_lack_axes = site.fact(x).rank().is_none() && site.release() >= Release::V2_5;
    let tile = Op::new("tile").with_attr("repeat_times", vec![1; site.rank(x).min(usize::from(!may_lack_axes))]);
    site.apply(Detour::In.mark(tile), x)
}

/// Paddle folds no `assign_value`, and so nothing that reads one.
pub fn copy_in_each_run(site: &mut Site, x: &Name) -> Term {
    let count = site.rank(x).min(1);
    let times = site.table(DType::INT64, &[count as i64], std::iter::repeat_n(Scalar::Int(1), count));
    site.apply(Op::new("tile").with_input("RepeatTimes", &times), x)
}

/// Lets a copy of its result stand for that of the op.
pub fn copy_last(site: &mut Site, op: &Op, copy: fn(&mut Site, &Name) -> Term) -> Done {
    let own = site.again(op.clone())?;
    let copied = copy(site, &own)?;
    site.conclude(op, &copied)
}

/// Puts an `assign` before each operand that `is_fused` with the op, which no pass looks through.
pub(super) fn apart(site: &mut Site, op: &Op, is_fused: impl Fn(&Site, &Name) -> bool) -> Done {
    let barrier = if has_onednn(site.route()) { Detour::In.mark(Op::new("assign")) } else { Op::new("assign") };
    let (mut fused, mut copies) = (Vec::new(), Vec::new());
    for name in op.reads().map(Name::from) {
        if !fused.contains(&name) && is_fused(site, &name) {
            copies.push(site.apply(barrier.clone(), &name)?);
            fused.push(name);
        }
    }
    if fused.is_empty() {
        return Ok(());
    }
    let copy_of = |name: Name| fused.iter().position(|it| *it == name).map_or(name, |at| copies[at].clone());
    let separated = op.input_slots().fold(op.clone(), |separated, slot| {
        separated.with_inputs(&String::from_utf8_lossy(slot.name), slot.arguments().map(Name::from).map(copy_of))
    });
    site.replace_with(separated)
}
