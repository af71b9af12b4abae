//! Replaces each op whose results are known by constants.

use foldhash::HashSet;

use super::{dead, names, operands};
use crate::{
    engine::ints,
    graph::Facts,
    ops::Fact,
    program::{
        DType, Name, Op, Program, Scalar, Value, VarKind,
        constant::{ARRAYS, UNIFIED},
    },
    target::{Producer, Release},
};

pub(super) fn constants(program: &mut Program, facts: &Facts, producer: Producer) {
    let (writes, read) = (names::write_counts(program), HashSet::from_iter(program.ops().flat_map(Op::operand_names)));
    for block in 0..program.blocks.len() {
        let ops = std::mem::take(&mut program.blocks[block].ops);
        let is_tensor = |name: &Name| program.var(block, name).is_some_and(|var| var.kind() == VarKind::TENSOR);
        let fact = |name: &Name| facts.get(block, name.as_bytes()).filter(|_| is_tensor(name));
        // A variable that a loop overwrites keeps its own ops, which the loop may need to see.
        let is_settled = |name: &Name| {
            writes.get(name) == Some(&1) && program.var(block, name).is_some_and(|it| !it.is_persistable())
        };
        let literals = |op: &Op| -> Option<Vec<Op>> {
            let results = op.writes().filter(|name| read.contains(*name)).map(Name::from);
            let literals = results.map(|name| literal(&name, fact(&name).filter(|_| is_settled(&name))?, op, producer));
            literals.collect::<Option<Vec<_>>>().filter(|literals| !literals.is_empty())
        };
        let folded = ops.into_iter().flat_map(|op| {
            let is_foldable = op.operand_names().next().is_some() && !dead::has_effect(&op) && op.sub_block().is_none();
            is_foldable.then(|| literals(&op)).flatten().unwrap_or_else(|| vec![operands::as_attributes(op, &fact)])
        });
        program.blocks[block].ops = folded.collect();
    }
    dead::remove(program);
}

/// An op that writes the constant, in the place of `source` and in a form that the producer runs.
fn literal(name: &Name, fact: &Fact, source: &Op, producer: Producer) -> Option<Op> {
    let (dtype, dims, elements) = (fact.dtype?, fact.dims()?, fact.constant()?);
    let (first, is_scalar) = (*elements.first()?, dims.is_empty());
    let is_uniform = elements.iter().all(|element| element.to_f64().to_bits() == first.to_f64().to_bits());
    let fits_a_fill = first.to_f64().is_finite() && (dtype.is_float() || first.to_f64().abs() < 2f64.powi(53));
    let op = match dtype {
        _ if is_scalar && producer.is_since(Release::V2_5) != Some(true) => return None,
        DType::BOOL | DType::INT32 | DType::INT64 | DType::FLOAT32 | DType::FLOAT64 if is_uniform && fits_a_fill => {
            let text = match first {
                Scalar::Real(real) if f64::from(real as f32) == real => String::new(),
                Scalar::Real(real) => format!("{real:e}"),
                _ => first.to_i64()?.to_string(),
            };
            let fill = Op::new("fill_constant").with_attr("shape", dims).with_attr("value", first.to_f32());
            fill.with_attr("str_value", text.as_str())
        }
        DType::BOOL | DType::INT32 | DType::INT64 | DType::FLOAT32 => {
            table(dtype, elements, producer)?.with_attr("shape", ints(&dims))
        }
        _ => return None,
    };
    let mut op = op.with_attr("dtype", dtype).with_output("Out", name);
    (op.origin, op.is_stand_in) = (source.origin.clone(), source.is_stand_in);
    Some(op)
}

fn table(dtype: DType, elements: Vec<Scalar>, producer: Producer) -> Option<Op> {
    let op = Op::new("assign_value");
    if producer.oldest >= Release::V3_0 {
        return Some(op.with_attr(UNIFIED, elements));
    }
    let (_, array) = ARRAYS.into_iter().find(|(of, _)| *of == dtype)?;
    let of_type = Release::V2_4.table().schema(op.kind())?.attr(array)?.attr_type;
    Some(op.with_attr(array, Value::Scalars(elements).rounded_to(of_type)?))
}
