//! A ProgramDesc in memory: blocks of variables and ops that keep the bytes they were read from.

mod assemble;
mod attr;
pub(crate) mod constant;
mod decode;
mod dtype;
mod edit;
mod encode;
mod fields;
mod form;
mod kind;
mod name;
mod op;
mod rearrange;
mod scalar;
mod scope;
mod span;
mod spare;
#[cfg(test)]
mod tests;
mod validate;
mod value;
mod var;
mod wire;

#[allow(dead_code, reason = "the schema is whole, though blocks and ops are walked instead of decoded")]
pub(crate) mod proto {
    include!(concat!(env!("OUT_DIR"), "/paddle.rs"));
}

use std::{fmt, sync::Arc};

use bytes::Bytes;

pub(crate) use self::{
    assemble::Assembler,
    attr::Attr,
    dtype::DType,
    encode::Encoding,
    form::{ByForm, Form},
    kind::Kind,
    name::Name,
    op::{Op, Origin, is_bookkeeping, prefetched},
    scalar::Scalar,
    scope::{Found, Variables},
    spare::SpareOutputs,
    value::{AttrType, Value},
    var::{Var, VarKind, VarType},
    wire::put_varint,
};
use self::{scope::Scope, span::Span};

/// Protobuf cannot hold a larger message.
pub(crate) const MAX_BYTES: u64 = i32::MAX as u64;
/// How deeply blocks may nest. It bounds the cost of looking a variable up.
pub(crate) const MAX_DEPTH: usize = 256;
/// How many attributes an op may have, and how many slots. Each is looked up by a scan. Real ops have under 100.
pub(crate) const MAX_OP_FIELDS: usize = 1000;
/// Every op that reads a tensor may copy its shape. Paddle's kernels stop at 9 dimensions.
pub(crate) const MAX_RANK: usize = 64;

/// A stretch of an encoded message. The order of these is what makes encoding give back the input.
#[derive(Clone)]
enum Run {
    /// A field that is copied as it is.
    Raw(u32, Bytes),
    /// So many children of this field number: blocks, variables or ops.
    Children(u32, usize),
}

#[derive(Clone)]
pub(crate) struct Block {
    parent: Option<usize>,
    scope: Arc<Scope>,
    pub ops: Vec<Op>,
    layout: Vec<Run>,
}

impl Block {
    pub fn parent(&self) -> Option<usize> {
        self.parent
    }

    pub fn vars(&self) -> &[Var] {
        self.scope.vars()
    }

    /// Makes room for so many more variables.
    pub fn reserve(&mut self, count: usize) {
        Arc::make_mut(&mut self.scope).reserve(count);
    }

    /// Adds a variable, or replaces the one of that name.
    pub fn declare(&mut self, var: Var) {
        Arc::make_mut(&mut self.scope).declare(var);
    }
}

#[derive(Clone)]
pub(crate) struct Program {
    /// Never empty. The first is the main block.
    pub blocks: Vec<Block>,
    version: Option<i64>,
    op_versions: Vec<(String, i32)>,
    layout: Vec<Run>,
}

impl Program {
    /// The release that the file claims to be from, as major * 1,000,000 + minor * 1,000 + patch.
    pub fn version(&self) -> Option<i64> {
        self.version
    }

    pub fn op_versions(&self) -> &[(String, i32)] {
        &self.op_versions
    }

    pub fn op_version(&self, kind: &str) -> Option<i32> {
        self.op_versions.iter().rfind(|(name, _)| name == kind).map(|(_, version)| *version)
    }

    /// Every op of every block.
    pub fn ops(&self) -> impl Iterator<Item = &Op> {
        self.blocks.iter().flat_map(|block| &block.ops)
    }

    /// The variable that `name` means in `block`, and the block that declares it.
    pub fn resolve(&self, block: usize, name: &[u8]) -> Option<(usize, &Var)> {
        let mut index = block;
        loop {
            let Block { scope, parent, .. } = self.blocks.get(index)?;
            match scope.get(name) {
                Some(var) => return Some((index, var)),
                None => index = (*parent)?,
            }
        }
    }

    /// The variables as they are declared now.
    pub fn variables(&self) -> Variables {
        Variables::of(&self.blocks)
    }

    pub fn var(&self, block: usize, name: impl AsRef<[u8]>) -> Option<&Var> {
        self.resolve(block, name.as_ref()).map(|(_, var)| var)
    }

    /// `var` for many names, sooner than one by one.
    pub fn vars(&self, block: usize, names: &[&[u8]]) -> Vec<Option<&Var>> {
        let (Block { scope, parent, .. }, mut vars) = (&self.blocks[block], Vec::with_capacity(names.len()));
        scope.find_all(names, |name, position| {
            vars.push(position.map(|position| &scope.vars()[position]).or_else(|| self.var((*parent)?, name)));
        });
        vars
    }

    /// The inputs, in the order in which they are fed.
    pub fn feeds(&self) -> Vec<Name> {
        self.interface("feed", |op| op.output("Out"))
    }

    /// The outputs, in the order in which they are fetched.
    pub fn fetches(&self) -> Vec<Name> {
        self.interface("fetch", |op| op.input("X"))
    }

    fn interface(&self, kind: &str, variable: impl Fn(&Op) -> Option<Name>) -> Vec<Name> {
        let mut ops: Vec<_> = self.blocks[0].ops.iter().filter(|op| op.kind() == kind).collect();
        ops.sort_by_cached_key(|op| op.int("col"));
        ops.into_iter().filter_map(variable).collect()
    }
}

/// A listing with one line for each variable and op.
impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "version {}, {} op versions", self.version.unwrap_or(0), self.op_versions.len())?;
        for (index, block) in self.blocks.iter().enumerate() {
            match block.parent() {
                Some(parent) => writeln!(f, "block {index} in block {parent}")?,
                None => writeln!(f, "block {index}")?,
            }
            block.vars().iter().try_for_each(|var| writeln!(f, "  var {var}"))?;
            block.ops.iter().try_for_each(|op| writeln!(f, "  {op}"))?;
        }
        Ok(())
    }
}
