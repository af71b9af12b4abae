//! Starts new programs and blocks, stamps them, and turns them into bytes.

use bytes::Bytes;
use prost::Message;

use super::{
    Block, Program, Run, Scope,
    decode::{BLOCK_INDEX, BLOCKS, OP_VERSION_MAP, OPS, VARS, VERSION},
    proto, wire,
};

enum Piece<'a> {
    Raw(&'a [u8]),
    /// The field number, and the position among the children of that number.
    Child(u32, usize),
}

/// Walks a layout. Children that rules have added join the last run of their kind.
fn walk<'a>(layout: &'a [Run], count_of: impl Fn(u32) -> usize, mut visit: impl FnMut(Piece<'a>)) {
    let mut written = [0; OPS as usize + 1];
    let mut last_run = written;
    for (position, run) in layout.iter().enumerate() {
        if let Run::Children(number, _) = run {
            last_run[*number as usize] = position;
        }
    }
    for (position, run) in layout.iter().enumerate() {
        match *run {
            Run::Raw(_, ref raw) => visit(Piece::Raw(raw)),
            Run::Children(number, count) => {
                let (start, total) = (written[number as usize], count_of(number));
                let end = if last_run[number as usize] == position { total } else { total.min(start + count) };
                (start..end).for_each(|child| visit(Piece::Child(number, child)));
                written[number as usize] = end;
            }
        }
    }
}

impl Block {
    fn child(&self, number: u32, index: usize) -> &[u8] {
        if number == VARS { &self.vars()[index].encoded } else { &self.ops[index].encoded }
    }

    fn walk<'a>(&'a self, visit: impl FnMut(Piece<'a>)) {
        walk(&self.layout, |number| if number == VARS { self.vars().len() } else { self.ops.len() }, visit);
    }

    fn size(&self) -> usize {
        let mut size = 0;
        self.walk(|piece| match piece {
            Piece::Raw(raw) => size += raw.len(),
            Piece::Child(number, index) => size += wire::child_size(self.child(number, index).len()),
        });
        size
    }
}

impl Program {
    /// A program whose main block is empty.
    pub fn new() -> Self {
        let layout = vec![Run::Children(BLOCKS, 0)];
        let mut program = Self { blocks: Vec::new(), version: None, op_versions: Vec::new(), layout };
        program.push_block(None);
        program
    }

    /// Adds an empty block inside `parent`, and returns its index.
    pub fn add_block(&mut self, parent: usize) -> usize {
        self.push_block(Some(parent))
    }

    fn push_block(&mut self, parent: Option<usize>) -> usize {
        let index = self.blocks.len();
        let header = proto::BlockDesc {
            idx: Some(index as i32),
            parent_idx: Some(parent.map_or(-1, |parent| parent as i32)),
            ..Default::default()
        };
        let layout =
            vec![Run::Raw(BLOCK_INDEX, header.encode_to_vec().into()), Run::Children(VARS, 0), Run::Children(OPS, 0)];
        self.blocks.push(Block { parent, scope: Scope::default().into(), ops: Vec::new(), layout });
        index
    }

    /// Replaces the version and the op version map.
    pub fn stamp<'a>(&mut self, version: i64, op_versions: impl Iterator<Item = (&'a str, i32)>) {
        self.version = Some(version);
        self.op_versions = op_versions.map(|(name, version)| (name.to_owned(), version)).collect();
        let pair = self.op_versions.iter().map(|(name, version)| proto::OpVersionPair {
            op_name: Some(Bytes::copy_from_slice(name.as_bytes())),
            op_version: Some(proto::OpVersion { version: Some(*version) }),
        });
        let stamp = proto::ProgramDesc {
            blocks: Vec::new(),
            version: Some(proto::Version { version: Some(version) }),
            op_version_map: Some(proto::OpVersionMap { pair: pair.collect() }),
        };
        self.layout.retain(|run| !matches!(run, Run::Raw(VERSION | OP_VERSION_MAP, _)));
        self.layout.push(Run::Raw(VERSION, stamp.encode_to_vec().into()));
    }

    /// The length of what `encode` gives.
    pub fn size(&self) -> usize {
        let mut size = 0;
        walk(
            &self.layout,
            |_| self.blocks.len(),
            |piece| match piece {
                Piece::Raw(raw) => size += raw.len(),
                Piece::Child(_, index) => size += wire::child_size(self.blocks[index].size()),
            },
        );
        size
    }

    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size());
        self.stream(|bytes| out.extend_from_slice(bytes));
        out
    }

    /// Hands over the encoded program in small pieces, so that saving it needs no second copy in memory.
    pub fn stream(&self, mut put: impl FnMut(&[u8])) {
        let mut header = Vec::new();
        let mut put_field = |number: Option<u32>, length: usize, payload: &[u8]| {
            header.clear();
            number.into_iter().for_each(|number| wire::put_header(&mut header, number, length));
            put(&header);
            put(payload);
        };
        walk(
            &self.layout,
            |_| self.blocks.len(),
            |piece| match piece {
                Piece::Raw(raw) => put_field(None, 0, raw),
                Piece::Child(_, index) => {
                    let block = &self.blocks[index];
                    put_field(Some(BLOCKS), block.size(), &[]);
                    block.walk(|piece| match piece {
                        Piece::Raw(raw) => put_field(None, 0, raw),
                        Piece::Child(number, index) => {
                            let child = block.child(number, index);
                            put_field(Some(number), child.len(), child);
                        }
                    });
                }
            },
        );
    }
}
