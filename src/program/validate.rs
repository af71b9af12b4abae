//! What a program must satisfy before anything reads it. Paddle crashes, spins or computes garbage on these faults.

use std::iter;

use prost::Message;

use super::{
    AttrType, MAX_DEPTH, MAX_OP_FIELDS, Program, Scalar, Value,
    constant::Constant,
    fields::{ARGUMENTS, ATTR_TYPE, ATTRS, INPUTS, NAME, OUTPUTS, SCALAR, SCALARS, TYPE, lone_argument, name_of},
    form::{Forms, LONGEST_FORM},
    op::Layout,
    proto,
    wire::{self, Fault, Payload},
};

/// Returns the parent, which the main block does not have.
pub(super) fn block_header(index: usize, claimed: Option<i32>, parent: Option<i32>) -> Result<Option<usize>, String> {
    let claimed = claimed.ok_or_else(|| format!("block {index} has no index"))?;
    let parent = parent.ok_or_else(|| format!("block {index} has no parent index"))?;
    if usize::try_from(claimed) != Ok(index) {
        return Err(format!("block {index} has block index {claimed}"));
    }
    match (index, usize::try_from(parent)) {
        (0, Err(_) | Ok(0)) => Ok(None),
        (1.., Ok(parent)) => Ok(Some(parent)),
        _ => Err(format!("block {index} has parent block {parent}, which it cannot have")),
    }
}

pub(super) fn block_graph(program: &Program, references: &[(usize, usize, i32)]) -> Result<(), String> {
    let count = program.blocks.len();
    if count == 0 {
        return Err("it has no blocks".to_owned());
    }
    let exists = format!("but the file has only {count} block{}", if count == 1 { "" } else { "s" });
    let lineage = |index| iter::successors(Some(index), |&index: &usize| program.blocks.get(index)?.parent);
    for (index, block) in program.blocks.iter().enumerate() {
        if let Some(parent) = block.parent.filter(|parent| *parent >= count) {
            return Err(format!("block {index} has parent block {parent}, {exists}"));
        }
        if lineage(index).skip(1).take(MAX_DEPTH).any(|ancestor| ancestor == index) {
            return Err(format!("block {index} is its own ancestor: the parent indices form a cycle"));
        }
    }
    if let Some(index) = (0..count).find(|&index| lineage(index).nth(MAX_DEPTH + 1).is_some()) {
        return Err(format!("block {index} is nested more than {MAX_DEPTH} deep, which is the limit"));
    }
    for &(block, op, named) in references {
        let fault = match usize::try_from(named).ok().filter(|named| *named < count) {
            None => &exists,
            Some(named) if lineage(block).any(|ancestor| ancestor == named) => "which holds that very op",
            Some(_) => continue,
        };
        let kind = program.blocks[block].ops[op].kind();
        return Err(format!("block {block}, op {op} ({kind}) runs block {named}, {fault}"));
    }
    Ok(())
}

/// `places` are the block and the position of each op that holds one.
pub(super) fn constants(program: &Program, places: &[(usize, usize)]) -> Result<(), String> {
    for &(block, index) in places {
        let op = &program.blocks[block].ops[index];
        if let Some(constant) = Constant::of(op).filter(Constant::lacks_values) {
            let (kind, shape) = (op.kind(), constant.shape());
            return Err(format!("block {block}, op {index} ({kind}) has too few values for its shape {shape:?}"));
        }
    }
    Ok(())
}

fn mistyped<'a>(field: wire::Field<'a>, of: &str) -> Fault<'a> {
    Fault::new(field.raw, format!("field {} of {of} is wrongly encoded", field.number))
}

fn count<'a>(seen: &mut usize, field: wire::Field<'a>, what: &str) -> Result<(), Fault<'a>> {
    *seen += 1;
    match *seen {
        ..=MAX_OP_FIELDS => Ok(()),
        _ => Err(Fault::new(field.raw, format!("the op has more than {MAX_OP_FIELDS} {what}, which is the limit"))),
    }
}

/// Checks the inputs and outputs with which an op begins, and returns the rest of it.
pub(super) fn leading_slots<'a>(encoded: &'a [u8], forms: &mut Forms) -> Result<&'a [u8], Fault<'a>> {
    forms.begin();
    let (mut rest, mut slots) = (encoded, 0);
    for field in wire::fields(encoded) {
        let (INPUTS | OUTPUTS, Some(encoded)) = (field.number, field.delimited()) else { break };
        count(&mut slots, field, "slots")?;
        match lone_argument(encoded) {
            Some((name, _)) => forms.add_counted(field.number, name, 1),
            None => slot(encoded).map(|()| forms.add_slot(field.number, encoded))?,
        }
        rest = &rest[field.raw.len()..];
    }
    Ok(rest)
}

/// Returns the op's type and layout, and reports each block that its attributes name.
pub(super) fn op<'a>(encoded: &'a [u8], mut names_block: impl FnMut(i32)) -> Result<(&'a [u8], Layout), Fault<'a>> {
    let (mut kind, mut layout) = (None, Layout { slots_end: 0, form_start: encoded.len() as u32, form: None });
    let offset = |field: wire::Field| (field.raw.as_ptr().addr() - encoded.as_ptr().addr()) as u32;
    let (mut slots, mut attrs) = (0, 0);
    wire::check_fields(encoded, |field| match (field.number, field.payload) {
        (INPUTS | OUTPUTS, Payload::Delimited(encoded)) => {
            count(&mut slots, field, "slots")?;
            layout.slots_end = offset(field) + field.raw.len() as u32;
            slot(encoded)
        }
        (ATTRS, Payload::Delimited(encoded)) => {
            count(&mut attrs, field, "attributes")?;
            layout.form_start = layout.form_start.min(offset(field));
            attr(encoded, &mut names_block)
        }
        (TYPE, Payload::Delimited(name)) => {
            layout.form_start = layout.form_start.min(offset(field));
            kind = Some(name);
            Ok(())
        }
        (INPUTS..=ATTRS, _) => Err(mistyped(field, "the op")),
        _ => Ok(()),
    })?;
    Ok((kind.ok_or_else(|| Fault::new(encoded, "the op has no type"))?, layout))
}

fn slot(encoded: &[u8]) -> Result<(), Fault<'_>> {
    let mut names = 0;
    wire::check_fields(encoded, |field| {
        names += usize::from(field.number == NAME);
        match (field.number, field.delimited()) {
            (NAME | ARGUMENTS, None) => Err(mistyped(field, "an input or output")),
            _ => Ok(()),
        }
    })?;
    if names == 1 { Ok(()) } else { Err(Fault::new(encoded, "an input or output does not have exactly one name")) }
}

fn is_packed_varints(mut packed: &[u8]) -> bool {
    while wire::take_varint(&mut packed).is_some() {}
    packed.is_empty()
}

fn attr<'a>(encoded: &'a [u8], names_block: &mut impl FnMut(i32)) -> Result<(), Fault<'a>> {
    let (mut names, mut types, mut attr_type) = (0, 0, None);
    let described = || format!("attribute `{}`", String::from_utf8_lossy(name_of(encoded)));
    let is_large = encoded.len() > LONGEST_FORM;
    wire::check_fields(if is_large { Scalar::split_reals(encoded).0 } else { encoded }, |field| {
        // The numbers are those of `Attr` in proto/program.proto.
        let well_formed = match (field.number, field.payload) {
            (NAME, Payload::Delimited(_)) => {
                names += 1;
                true
            }
            (ATTR_TYPE, Payload::Varint(_)) => {
                (types, attr_type) = (types + 1, field.int32().map(AttrType));
                true
            }
            (SCALAR | SCALARS, Payload::Delimited(scalar)) if Scalar::decode(scalar).is_none() => {
                return Err(Fault::new(field.raw, format!("a scalar of {} has no known type", described())));
            }
            (3 | 6 | 10..=15, Payload::Varint(_))
            | (4 | 7, Payload::Fixed32)
            | (16 | 19, Payload::Fixed64)
            | (5 | 8 | 17 | 18 | SCALAR | SCALARS, Payload::Delimited(_)) => true,
            (6 | 11 | 14 | 15, Payload::Delimited(packed)) => is_packed_varints(packed),
            (7, Payload::Delimited(packed)) => packed.len() % 4 == 0,
            (16, Payload::Delimited(packed)) => packed.len() % 8 == 0,
            (number, _) => number == 9 || number > SCALARS,
        };
        if well_formed { Ok(()) } else { Err(mistyped(field, &described())) }
    })?;
    match (names, types) {
        (1, 1) => {}
        (0, _) => return Err(Fault::new(encoded, "an attribute has no name")),
        (_, 0) => return Err(Fault::new(encoded, format!("{} has no type", described()))),
        _ => return Err(Fault::new(encoded, format!("{} has two names or two types", described()))),
    }
    if matches!(attr_type, Some(AttrType::BLOCK | AttrType::BLOCKS)) {
        match proto::Attr::decode(encoded).map(Value::from_message) {
            Ok(Value::Block(index)) => names_block(index),
            Ok(Value::Blocks(indices)) => indices.into_iter().for_each(names_block),
            _ => return Err(Fault::new(encoded, format!("{} is wrongly encoded", described()))),
        }
    }
    Ok(())
}
