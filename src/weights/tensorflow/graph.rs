//! The `Const` nodes of a GraphDef, including those in the bodies of its functions.

use std::io;

use super::{
    constant,
    proto::{Named, Node},
};
use crate::weights::{
    array::{self, Array},
    catalog::Catalog,
    error::{bail, ensure},
    skim::{self, Skimmed},
    span::Span,
};

const GRAPH_NODE: u64 = 1;
const GRAPH_LIBRARY: u64 = 2;
const LIBRARY_FUNCTION: u64 = 1;
const FUNCTION_SIGNATURE: u64 = 1;
const FUNCTION_NODE: u64 = 3;
const NODE_ATTRIBUTE: u64 = 5;
const ATTRIBUTE_VALUE: u64 = 2;
const VALUE_TENSOR: u64 = 8;

pub(crate) fn read(file: &Span) -> io::Result<Catalog> {
    let graph = Skimmed::<()>::new(file, &[GRAPH_NODE, GRAPH_LIBRARY])?;
    ensure!(graph.one(GRAPH_NODE).is_some(), "not a GraphDef: it has no nodes");
    let mut catalog = Catalog::default();
    graph.all(GRAPH_NODE).try_for_each(|span| node(span, "", &mut catalog))?;
    for library in graph.all(GRAPH_LIBRARY) {
        for function in skim::children(library, LIBRARY_FUNCTION)? {
            let function = Skimmed::<()>::new(&function, &[FUNCTION_SIGNATURE, FUNCTION_NODE])?;
            let signature: Named = function.one(FUNCTION_SIGNATURE).map(skim::decode).transpose()?.unwrap_or_default();
            let prefix = format!("{}/", array::text(&signature.name));
            function.all(FUNCTION_NODE).try_for_each(|span| node(span, &prefix, &mut catalog))?;
        }
    }
    Ok(catalog)
}

fn node(span: &Span, prefix: &str, catalog: &mut Catalog) -> io::Result<()> {
    let node = Skimmed::<Node>::new(span, &[NODE_ATTRIBUTE])?;
    ensure!(!node.message.op.is_empty(), "not a GraphDef: a node has no op");
    if node.message.op == "Const" {
        catalog.add(format!("{prefix}{}", array::text(&node.message.name)), value(&node))?;
    }
    Ok(())
}

fn value(node: &Skimmed<Node>) -> io::Result<Array> {
    for attribute in node.all(NODE_ATTRIBUTE) {
        let attribute = Skimmed::<Named>::new(attribute, &[ATTRIBUTE_VALUE])?;
        if attribute.message.name == "value"
            && let Some(value) = attribute.one(ATTRIBUTE_VALUE)
            && let Some(tensor) = skim::children(value, VALUE_TENSOR)?.last()
        {
            return constant::read(tensor);
        }
    }
    bail!("the Const node holds no tensor")
}
