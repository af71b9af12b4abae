//! Turns JSON text into a `Document`, and checks that its values are defined before they are used.

use std::{ops::Range, sync::Arc};

use foldhash::{HashMap, HashSet};
use serde_json::value::RawValue;

use super::{
    document::{ABSENT, Block, Data, Document, Id, Op, PARAMETER, RELEASES, Type},
    wire,
};
use crate::program::{MAX_OP_FIELDS, MAX_RANK, Origin};

/// How deeply `if` and `while` may nest. An op's text is scanned once for each block around it.
pub(crate) const MAX_NESTING: usize = 64;
const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Debug, PartialEq)]
pub(crate) enum ReadError {
    /// Valid JSON of some other kind.
    NotAProgram,
    /// The cause.
    Damaged(String),
}

/// Whether the bytes start as JSON does. No ProgramDesc starts so, though its first byte is a newline.
pub(crate) fn looks_like_json(bytes: &[u8]) -> bool {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    match bytes.trim_ascii_start() {
        [b'{', rest @ ..] => matches!(rest.trim_ascii_start(), [] | [b'"' | b'}', ..]),
        _ => false,
    }
}

pub(crate) fn read(bytes: &[u8]) -> Result<Document, ReadError> {
    let text = str::from_utf8(bytes).map_err(|error| ReadError::Damaged(format!("it is not UTF-8: {error}")))?;
    let json = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let file: wire::File<'_> = serde_json::from_str(json).map_err(|error| match error.is_data() {
        true if !json.contains("\"base_code\"") => ReadError::NotAProgram,
        _ => ReadError::Damaged(error.to_string()),
    })?;
    let header = file.base_code.filter(|header| header.magic == "pir").ok_or(ReadError::NotAProgram)?;
    let version: u64 = serde_json::from_str(header.version.get())
        .map_err(|_| ReadError::Damaged("its format version is not a whole number".to_owned()))?;

    let mut reader = Reader { text, ..Reader::default() };
    let main = match file.program.as_ref().map(|program| &program.regions[..]) {
        Some([region]) if region.blocks.len() == 1 => reader.block(&region.blocks[0], 0),
        _ => Err("it does not hold exactly one main block".to_owned()),
    };
    let main = main.map_err(|cause| match version > RELEASES.len() as u64 {
        true => ReadError::Damaged(format!("its format version, {version}, is newer than progmig knows: {cause}")),
        false => ReadError::Damaged(cause),
    })?;
    Ok(Document { version, version_span: reader.span(header.version), main, types: reader.types, used: reader.used })
}

#[derive(Default)]
struct Reader<'a> {
    text: &'a str,
    types: HashMap<Id, Type>,
    used: HashSet<Id>,
    /// The values of blocks that have ended.
    out_of_scope: HashSet<Id>,
    kinds: HashMap<String, Arc<str>>,
    blocks: u32,
}

impl Reader<'_> {
    fn span(&self, part: &RawValue) -> Range<usize> {
        let start = part.get().as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.get().len()
    }

    fn define(&mut self, value: &wire::Defined) -> Result<Id, String> {
        let id = value.id;
        let of_type = wire::to_type(&value.of_type).ok_or_else(|| format!("value {id} has a malformed type"))?;
        if id.unsigned_abs() > u32::MAX.into() {
            return Err(format!("value {id} has too large a number"));
        }
        if greatest_rank(&of_type) > MAX_RANK {
            return Err(format!("value {id} has more than {MAX_RANK} dimensions, which is the limit"));
        }
        if id != ABSENT && self.types.insert(id, of_type).is_some() {
            return Err(format!("value {id} is defined twice"));
        }
        Ok(id)
    }

    fn refer(&mut self, id: Id) -> Result<Id, String> {
        if id != ABSENT && (!self.types.contains_key(&id) || self.out_of_scope.contains(&id)) {
            return Err(format!("it reads value {id}, which is not defined there"));
        }
        self.used.insert(id);
        Ok(id)
    }

    fn kind(&mut self, written: &str) -> Arc<str> {
        if let Some(kind) = self.kinds.get(written) {
            return kind.clone();
        }
        let dialect = |number: &str| wire::DIALECTS.get(number.parse::<usize>().ok()?).copied();
        let kind: Arc<str> = match written.split_once('.').and_then(|(number, name)| Some((dialect(number)?, name))) {
            Some(("pd_op", name)) => name.into(),
            Some((dialect, name)) => format!("{dialect}.{name}").into(),
            None if written == "p" => PARAMETER.into(),
            None => format!("unknown.{written}").into(),
        };
        self.kinds.insert(written.to_owned(), kind.clone());
        kind
    }

    fn block(&mut self, block: &wire::Block<'_>, depth: usize) -> Result<Block, String> {
        let number = self.blocks;
        self.blocks += 1;
        if depth > MAX_NESTING {
            return Err(format!("block {number} is nested more than {MAX_NESTING} deep, which is the limit"));
        }
        let arguments = block.args.iter().map(|argument| self.define(argument)).collect::<Result<Vec<_>, _>>()?;
        let mut ops = Vec::with_capacity(block.ops.len());
        for (index, text) in (0..).zip(&block.ops) {
            ops.push(self.op(text, number, index, depth)?);
        }
        if depth > 0 {
            self.out_of_scope.extend(arguments.iter().chain(ops.iter().flat_map(|op| &op.results)));
        }
        Ok(Block { arguments, ops })
    }

    fn op(&mut self, text: &RawValue, block: u32, index: u32, depth: usize) -> Result<Op, String> {
        let placed = |cause: String| format!("block {block}, op {index}: {cause}");
        let (written, is_persistable) = parse_op(text.get()).map_err(placed)?;
        if written.attrs.len() > MAX_OP_FIELDS {
            return Err(placed(format!("the op has more than {MAX_OP_FIELDS} attributes, which is the limit")));
        }
        let operands = written.operands.iter().map(|used| self.refer(used.id)).collect::<Result<_, _>>();
        let operands = operands.map_err(placed)?;
        let blocks = written.regions.iter().map(|region| match &region.blocks[..] {
            [] => Ok(Block { arguments: Vec::new(), ops: Vec::new() }),
            [inner] => self.block(inner, depth + 1),
            _ => Err(placed("a region holds several blocks".to_owned())),
        });
        let blocks = blocks.collect::<Result<_, _>>()?;
        let results = written.results.iter().map(|result| self.define(result)).collect::<Result<_, _>>();
        let kind = self.kind(&written.kind);
        Ok(Op {
            origin: Origin { block, index, kind: kind.clone() },
            kind,
            operands,
            results: results.map_err(placed)?,
            attrs: written.attrs.into_iter().map(|attr| (attr.name.into(), attr.data)).collect(),
            blocks,
            is_persistable,
            span: self.span(text),
        })
    }
}

fn greatest_rank(of_type: &Type) -> usize {
    match of_type {
        Type::Tensor(shaped) | Type::Array(shaped) => shaped.dims.len(),
        Type::List(items) => items.iter().map(greatest_rank).max().unwrap_or(0),
        Type::Absent | Type::Other(_) => 0,
    }
}

/// Also says whether the op's result is persistable.
fn parse_op(text: &str) -> Result<(wire::Op<'_>, bool), String> {
    // serde_json would count lines and columns from the start of the op.
    let cause = |error: serde_json::Error| error.to_string().split(" at line ").next().unwrap_or_default().to_owned();
    let is_true = |data: &Data| data.any(&|flag| flag.number().is_some_and(|flag| flag.to_bool()));
    let error = match text.starts_with(r##"{"#":"p","##) {
        true => None,
        false => match serde_json::from_str::<wire::Op<'_>>(text) {
            Ok(op) => {
                let flags = op.result_attrs.filter(|_| op.kind == "1.data").map(RawValue::get);
                let flags: Vec<wire::Attr> = serde_json::from_str(flags.unwrap_or("[]")).map_err(cause)?;
                return Ok((op, flags.iter().any(|flag| flag.name == "persistable" && is_true(&flag.data))));
            }
            Err(error) => Some(error),
        },
    };
    if let Some(error) = error
        && serde_json::from_str::<wire::Kind<'_>>(text).map_err(cause)?.kind != "p"
    {
        return Err(cause(error));
    }
    let mut parameter: wire::Parameter = serde_json::from_str(text).map_err(cause)?;
    let name = parameter.attrs.pop().filter(|name| name.text().is_some()).ok_or("a parameter has no name")?;
    let is_scratch = name.text().is_some_and(|name| name.ends_with("__non_persistable"));
    let op = wire::Op {
        kind: "p".into(),
        operands: Vec::new(),
        results: vec![parameter.result],
        attrs: vec![wire::Attr { name: "name".to_owned(), data: name }],
        result_attrs: None,
        regions: Vec::new(),
    };
    Ok((op, parameter.flags.first().map_or(!is_scratch, is_true)))
}
