//! What a ProgramDesc says about tensors.

use std::{
    collections::{BTreeMap, HashMap},
    io,
};

use super::{
    constant,
    declared::{Declared, Quantised, dtype},
};
use crate::{
    program::{Name, Op, Program, Var, VarKind, constant::Constant},
    target::Release,
    weights::array::{Array, text},
};

const READER: VarKind = VarKind(15);
const RAW: VarKind = VarKind(17);

fn declared(name: &Name, var: Option<&Var>) -> Declared {
    let tensor = var.filter(|var| var.kind() == VarKind::TENSOR);
    let dtype = tensor.and_then(Var::dtype).and_then(|code| dtype(code).ok());
    Declared { name: name.to_string(), dtype, dims: tensor.map(Var::dims).unwrap_or_default(), quantised: None }
}

/// Paddle saves every persistable variable but the ones that hold no data, sorted by the bytes of the name.
pub(super) fn weights(program: &Program) -> Vec<Declared> {
    let holds_data = |var: &&Var| ![VarKind::FEED_LIST, VarKind::FETCH_LIST, READER, RAW].contains(&var.kind());
    let vars = program.blocks.iter().rev().flat_map(|block| block.vars()).filter(|var| var.is_persistable());
    let sorted: BTreeMap<_, _> = vars.filter(holds_data).map(|var| (var.name(), var)).collect();
    let mut quantised = HashMap::new();
    for op in program.ops() {
        let inputs = Quantised::inputs_of(op.kind()).iter();
        quantised.extend(inputs.filter_map(|(slot, role)| op.input(slot).zip(*role)));
    }
    let weight = |(name, var)| Declared { quantised: quantised.get(name).copied(), ..declared(name, Some(var)) };
    sorted.into_iter().map(weight).collect()
}

pub(super) fn interface(program: &Program, names: Vec<Name>) -> Vec<Declared> {
    names.iter().map(|name| declared(name, program.var(0, name))).collect()
}

/// A file without a known stamp is taken for one of 2.6, which reads both forms.
pub(crate) fn release(program: &Program) -> Release {
    program.version().and_then(Release::stamped).unwrap_or(Release::V2_6)
}

pub(crate) fn literal(op: &Op, release: Release) -> Option<io::Result<Array>> {
    let constant = Constant::of(op).filter(|constant| constant.holder().is_some())?;
    Some(dtype(constant.dtype()).and_then(|dtype| constant::array(dtype, constant.shape(), constant.values(), release)))
}

pub(super) fn constants(program: &Program) -> Vec<(String, io::Result<Array>)> {
    let name = |op: &Op| op.writes().next().map_or_else(|| op.kind().to_owned(), text);
    program.ops().filter_map(|op| literal(op, release(program)).map(|array| (name(op), array))).collect()
}
