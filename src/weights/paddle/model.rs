//! What a model says about tensors, in whichever format it is.

use std::io;

use super::{declared::Declared, desc, json};
use crate::{
    model::{Body, Model},
    weights::array::Array,
};

impl Model {
    /// In the order of a combined file's records.
    pub(crate) fn weights(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::weights(program),
            Body::Json(document) => json::weights(document),
        }
    }

    pub(crate) fn inputs(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::interface(program, program.feeds()),
            Body::Json(document) => document.inputs().into_iter().map(json::declared).collect(),
        }
    }

    pub(crate) fn outputs(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::interface(program, program.fetches()),
            Body::Json(document) => document.outputs().into_iter().map(json::declared).collect(),
        }
    }

    /// Each is named after what its op writes, so names may repeat.
    pub(super) fn constants(&self) -> Vec<(String, io::Result<Array>)> {
        match &self.body {
            Body::ProgramDesc(program) => desc::constants(program),
            Body::Json(document) => json::constants(document),
        }
    }
}
