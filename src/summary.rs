//! What a model is, for a reader who has only the file.

use std::{collections::BTreeMap, fmt};

use crate::{
    pir::{Document, Shaped},
    program::{Name, Program, Var},
    target::Producer,
};

/// How a program is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The protobuf of a `.pdmodel` or `__model__` file.
    ProgramDesc,
    /// The JSON that Paddle 3 exports.
    #[non_exhaustive]
    Json {
        /// Paddle 3.0 to 3.3 write versions 1 to 4.
        version: u64,
    },
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::ProgramDesc => f.pad("ProgramDesc"),
            Self::Json { version } => f.pad(&format!("JSON version {version}")),
        }
    }
}

/// An input or output of a model.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Port {
    /// The name by which it is fed or fetched.
    pub name: String,
    /// As numpy spells it, such as `float32`. `None` for what is no tensor.
    pub dtype: Option<String>,
    /// -1 is a size known only at run time.
    pub shape: Vec<i64>,
}

/// The result of [`Model::summary`](crate::Model::summary).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// How the program is stored.
    pub format: Format,
    /// The release that exported it.
    pub producer: Producer,
    /// In the order in which they are fed.
    pub inputs: Vec<Port>,
    /// In the order in which they are fetched.
    pub outputs: Vec<Port>,
    /// The main block, and one for each loop body and branch.
    pub blocks: usize,
    /// How many ops of each type there are, in all blocks.
    pub op_counts: BTreeMap<String, usize>,
}

impl Summary {
    pub(crate) fn of(program: &Program, format: Format, producer: Producer) -> Self {
        let port = |name: Name| {
            let var = program.var(0, &name);
            Port {
                name: name.to_string(),
                dtype: var.and_then(Var::dtype).map(|dtype| dtype.to_string()),
                shape: var.map(Var::dims).unwrap_or_default(),
            }
        };
        let mut op_counts = BTreeMap::new();
        for op in program.ops() {
            *op_counts.entry(op.kind().to_owned()).or_default() += 1;
        }
        Self {
            format,
            producer,
            inputs: program.feeds().into_iter().map(port).collect(),
            outputs: program.fetches().into_iter().map(port).collect(),
            blocks: program.blocks.len(),
            op_counts,
        }
    }

    pub(crate) fn of_json(document: &Document, format: Format, producer: Producer) -> Self {
        let ports = |ports: Vec<_>| {
            let port = |(name, tensor): (&str, Option<&Shaped>)| Port {
                name: name.to_owned(),
                dtype: tensor.map(|tensor| tensor.dtype.to_string()),
                shape: tensor.map(|tensor| tensor.dims.clone()).unwrap_or_default(),
            };
            ports.into_iter().map(port).collect()
        };
        let (inputs, outputs) = (ports(document.inputs()), ports(document.outputs()));
        Self { format, producer, inputs, outputs, blocks: document.block_count(), op_counts: document.op_counts() }
    }
}
