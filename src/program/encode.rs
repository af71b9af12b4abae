//! Starts new programs and blocks, stamps them, and turns them into bytes.

use std::{
    io::{self, BufWriter, Write},
    iter::once,
    ops::Range,
};

use bytes::Bytes;
use prost::Message;

use super::{
    Block, Program, Run, Scope, Span, SpareOutputs,
    decode::{BLOCK_INDEX, BLOCKS, OP_VERSION_MAP, OPS, VARS, VERSION},
    proto, wire,
};

enum Piece<'a> {
    Raw(&'a [u8]),
    /// The field number, and the positions among the children of that number.
    Children(u32, Range<usize>),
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
                visit(Piece::Children(number, start..end));
                written[number as usize] = end;
            }
        }
    }
}

fn raw_size(layout: &[Run]) -> usize {
    layout.iter().map(|run| if let Run::Raw(_, raw) = run { raw.len() } else { 0 }).sum()
}

fn put_header(number: u32, length: usize, header: &mut Vec<u8>, put: &mut dyn FnMut(&[u8])) {
    header.clear();
    wire::put_header(header, number, length);
    put(header);
}

/// Children that still follow each other in their file go in one piece, with the keys and lengths between them.
fn put_children<'a>(
    number: u32,
    children: impl Iterator<Item = &'a Span>,
    header: &mut Vec<u8>,
    put: &mut dyn FnMut(&[u8]),
) {
    let mut children = children.map(Span::place).peekable();
    while let Some((buffer, mut run)) = children.next() {
        put_header(number, run.len(), header, put);
        while let Some((_, next)) = children
            .next_if(|(other, next)| std::ptr::eq(buffer, *other) && run.end + wire::child_size(next.len()) == next.end)
        {
            run.end = next.end;
        }
        put(&buffer[run]);
    }
}

impl Block {
    fn size(&self, spare: &SpareOutputs) -> usize {
        let children = self.vars().iter().map(|var| &var.encoded).chain(self.ops.iter().map(|op| &op.encoded));
        let growth = spare.among(0..self.ops.len()).map(|(position, slots)| {
            let length = self.ops[position].encoded.len();
            wire::child_size(length + slots.len()) - wire::child_size(length)
        });
        let own = raw_size(&self.layout) + children.map(|child| wire::child_size(child.len())).sum::<usize>();
        own + spare.vars.len() + growth.sum::<usize>()
    }

    fn stream(&self, spare: &SpareOutputs, put: &mut dyn FnMut(&[u8])) {
        let count_of = |number| if number == VARS { self.vars().len() } else { self.ops.len() };
        let (mut header, mut spare_vars) = (Vec::new(), Some(&spare.vars));
        walk(&self.layout, count_of, |piece| match piece {
            Piece::Raw(raw) => put(raw),
            Piece::Children(VARS, range) => {
                put_children(VARS, self.vars()[range.clone()].iter().map(|var| &var.encoded), &mut header, put);
                spare_vars.take_if(|_| range.end == self.vars().len()).into_iter().for_each(|vars| put(vars));
            }
            Piece::Children(_, range) => self.stream_ops(range, spare, &mut header, put),
        });
    }

    fn stream_ops(
        &self,
        mut range: Range<usize>,
        spare: &SpareOutputs,
        header: &mut Vec<u8>,
        put: &mut dyn FnMut(&[u8]),
    ) {
        for (position, slots) in spare.among(range.clone()) {
            put_children(OPS, self.ops[range.start..position].iter().map(|op| &op.encoded), header, put);
            let (before, after) = self.ops[position].around_next_output();
            put_header(OPS, before.len() + slots.len() + after.len(), header, put);
            [before, slots, after].into_iter().for_each(&mut *put);
            range.start = position + 1;
        }
        put_children(OPS, self.ops[range].iter().map(|op| &op.encoded), header, put);
    }
}

/// A program that has been measured for writing.
#[derive(Clone)]
pub(crate) struct Encoding {
    program: Program,
    /// For each block.
    spare: Vec<SpareOutputs>,
    block_sizes: Vec<usize>,
}

impl Encoding {
    pub fn of(program: Program) -> Self {
        Self::with_spare_outputs(program, Vec::new())
    }

    /// `spare` holds those of each block, from the first.
    pub fn with_spare_outputs(program: Program, mut spare: Vec<SpareOutputs>) -> Self {
        spare.resize_with(program.blocks.len(), SpareOutputs::default);
        let block_sizes = program.blocks.iter().zip(&spare).map(|(block, spare)| block.size(spare)).collect();
        Self { program, spare, block_sizes }
    }

    pub fn size(&self) -> usize {
        raw_size(&self.program.layout) + self.block_sizes.iter().copied().map(wire::child_size).sum::<usize>()
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut out = Vec::with_capacity(self.size());
        self.stream(&mut |bytes| out.extend_from_slice(bytes));
        out
    }

    /// Writes whole blocks, which a file system takes a third sooner than pieces that end anywhere.
    pub fn write_to(&self, file: &mut dyn Write) -> io::Result<()> {
        const BLOCK: usize = 1 << 18;
        let (mut writer, mut result) = (BufWriter::with_capacity(BLOCK, file), Ok(()));
        self.stream(&mut |piece| {
            let (filling, rest) = piece.split_at(piece.len().min(BLOCK - writer.buffer().len()));
            if result.is_ok() {
                result = once(filling).chain(rest.chunks(BLOCK)).try_for_each(|part| writer.write_all(part));
            }
        });
        result.and_then(|()| writer.flush())
    }

    /// Hands over the bytes in pieces, so that saving them needs no second copy in memory.
    fn stream(&self, put: &mut dyn FnMut(&[u8])) {
        let (Program { blocks, layout, .. }, mut header) = (&self.program, Vec::new());
        walk(
            layout,
            |_| blocks.len(),
            |piece| match piece {
                Piece::Raw(raw) => put(raw),
                Piece::Children(_, range) => range.for_each(|index| {
                    put_header(BLOCKS, self.block_sizes[index], &mut header, put);
                    blocks[index].stream(&self.spare[index], put);
                }),
            },
        );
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

    #[cfg(test)]
    pub fn encode(&self) -> Vec<u8> {
        Encoding::of(self.clone()).to_vec()
    }
}
