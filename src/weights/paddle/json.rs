//! What a Paddle 3 JSON program says about tensors. Nothing is lowered, so no op is unknown.

use std::{
    collections::{BTreeMap, HashMap},
    io,
};

use super::{
    constant,
    declared::{Declared, Quantised, dtype},
};
use crate::{
    pir::{Data, Document, Op, Shaped, Type},
    weights::{array::Array, error::bail},
};

pub(super) fn declared((name, tensor): (&str, Option<&Shaped>)) -> Declared {
    let dtype = tensor.and_then(|tensor| dtype(tensor.dtype).ok());
    Declared {
        name: name.to_owned(),
        dtype,
        dims: tensor.map(|tensor| tensor.dims.clone()).unwrap_or_default(),
        quantised: None,
    }
}

pub(crate) fn ops(document: &Document) -> Vec<&Op> {
    let mut ops = Vec::new();
    document.main.walk(&mut |op| ops.push(op));
    ops
}

pub(super) fn weights(document: &Document) -> Vec<Declared> {
    let (ops, mut quantised) = (ops(document), HashMap::new());
    for op in &ops {
        let inputs = op.operands.iter().zip(Quantised::inputs_of(op.base()));
        quantised.extend(inputs.filter_map(|(id, (_, role))| Some((*id, (*role)?))));
    }
    let weights = ops.iter().filter(|op| op.is_persistable).map(|op| {
        let (port, quantised) = (document.port(op, op.result(0)), quantised.get(&op.result(0)).copied());
        (port.0, Declared { quantised, ..declared(port) })
    });
    weights.collect::<BTreeMap<_, _>>().into_values().collect()
}

pub(crate) fn literal(document: &Document, op: &Op) -> Option<io::Result<Array>> {
    let has_values = op.attr("values").is_some_and(|values| *values != Data::List(Vec::new()));
    (matches!(op.base(), "set_value" | "assign_value") && has_values).then(|| {
        let Type::Tensor(result) = document.type_of(op.result(0)) else { bail!("its result is no tensor") };
        let (dims, values) =
            (op.ints("shape").map_err(io::Error::other)?, op.numbers("values").map_err(io::Error::other)?);
        constant::array(dtype(result.dtype)?, dims, values.into_iter(), document.release())
    })
}

pub(super) fn constants(document: &Document) -> Vec<(String, io::Result<Array>)> {
    ops(document).into_iter().filter_map(|op| Some((op.base().to_owned(), literal(document, op)?))).collect()
}
