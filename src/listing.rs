//! The facts of a model as data, for the script that holds them against real runs.

use serde_json::{Value as Json, json};

use crate::{
    Model,
    graph::Facts,
    model::Body,
    ops::{Dim, Element, Fact},
    pir,
    program::Scalar,
};

impl Model {
    /// For each block, the facts of its variables by name. A symbol is written `"s7"`. Not a stable interface.
    #[doc(hidden)]
    pub fn facts(&self) -> Json {
        let program = match &self.body {
            Body::ProgramDesc(program) => program.clone(),
            Body::Json(document) => pir::lower(document).0,
        };
        let facts = Facts::of(&program, self.summary().producer);
        let block = |index: usize| -> Json {
            let names = program.blocks[index].vars().iter().map(|var| var.name());
            names.filter_map(|name| Some((name.to_string(), listed(facts.get(index, name.as_bytes())?)))).collect()
        };
        (0..program.blocks.len()).map(block).collect()
    }
}

fn listed(fact: &Fact) -> Json {
    let element = |element: &Element| match *element {
        Element::Number(Scalar::Bool(value)) => json!(value),
        Element::Number(Scalar::Int(value)) => json!(value),
        // JSON has no number for an infinity.
        Element::Number(real) => json!(real.to_string()),
        Element::Size(symbol) => json!(format!("s{symbol}")),
        Element::Unknown => Json::Null,
    };
    let size = |size: &Dim| element(&(*size).into());
    json!({
        "dtype": fact.dtype.map(|dtype| dtype.0),
        "shape": fact.shape.as_ref().map(|shape| shape.iter().map(size).collect::<Json>()),
        "elements": fact.elements().map(|elements| elements.iter().map(element).collect::<Json>()),
        "is_non_negative": fact.is_non_negative(),
    })
}
