//! Turns JSON text into a `Document`, and checks that its values are defined before they are used.

use std::{borrow::Cow, sync::Arc};

use foldhash::{HashMap, HashSet};
use serde::de::IgnoredAny;
use smallvec::smallvec;

use super::{
    cursor::{Cache, Cursor, Fields, Parsed, parse},
    document::{ABSENT, Attr, Block, Data, Document, Id, Omission, Op, PARAMETER, RELEASES, Type},
    wire,
};
use crate::program::{Kind, MAX_OP_FIELDS, MAX_RANK, Origin};

/// How deeply `if` and `while` may nest.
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
    let mut reader = Reader { length: text.len(), cursor: Cursor::new(text), ..Reader::default() };
    reader.cursor.offset = text.len() - json.len();
    // A network has a value for every few hundred bytes, unless constants make the file large.
    reader.types.reserve((text.len() / 300).min(1 << 12));
    let main = reader.file();
    if main.is_err() {
        // That the text is no JSON, or no program, matters more than where the reader stopped.
        let file: wire::File<'_> = serde_json::from_str(json).map_err(|error| match error.is_data() {
            true if !json.contains("\"base_code\"") => ReadError::NotAProgram,
            _ => ReadError::Damaged(error.to_string()),
        })?;
        reader.header = file.base_code;
    }
    let header = reader.header.take().filter(|header| header.magic == "pir").ok_or(ReadError::NotAProgram)?;
    let version: u64 = serde_json::from_str(header.version.get())
        .map_err(|_| ReadError::Damaged("its format version is not a whole number".to_owned()))?;
    let main = main.map_err(|cause| {
        let place = reader.place.map(|(block, index)| format!("block {block}, op {index}: ")).unwrap_or_default();
        ReadError::Damaged(match version > RELEASES.len() as u64 {
            true => format!("its format version, {version}, is newer than progmig knows: {place}{cause}"),
            false => place + &cause,
        })
    })?;
    let start = header.version.get().as_ptr().addr() - text.as_ptr().addr();
    let version_span = start..start + header.version.get().len();
    Ok(Document { version, version_span, main, types: reader.types, used: reader.used, omissions: reader.omissions })
}

#[derive(Default)]
struct Reader<'a> {
    /// That of the whole text.
    length: usize,
    cursor: Cursor<'a>,
    header: Option<wire::Header<'a>>,
    /// The block and the index of the op that an error would be in.
    place: Option<(u32, u32)>,
    blocks: u32,
    types: HashMap<Id, Arc<Type>>,
    used: HashSet<Id>,
    omissions: Vec<Omission>,
    kinds: HashMap<Cow<'a, [u8]>, Kind>,
    known_types: Cache<'a, Option<Arc<Type>>>,
    known_attrs: Cache<'a, Attr>,
    known_flags: Cache<'a, IgnoredAny>,
    known_weights: Cache<'a, Option<bool>>,
}

impl<'a> Reader<'a> {
    #[inline(always)]
    fn list<T, L: Default + Extend<T>>(&mut self, mut item: impl FnMut(&mut Self, usize) -> Parsed<T>) -> Parsed<L> {
        let (mut items, mut count) = (L::default(), 0);
        while self.cursor.has_item(count)? {
            items.extend([item(self, count)?]);
            count += 1;
        }
        Ok(items)
    }

    /// The one field of an object that is wanted.
    #[inline(always)]
    fn field<T: Default>(&mut self, key: &'static [&str; 1], read: impl Fn(&mut Self) -> Parsed<T>) -> Parsed<T> {
        let (mut fields, mut value) = (Fields::new(key, 1), T::default());
        while fields.next(&mut self.cursor)?.is_some() {
            value = read(self)?;
        }
        Ok(value)
    }

    /// Returns the main block.
    fn file(&mut self) -> Parsed<Block> {
        let (mut fields, mut regions) = (Fields::new(&["base_code", "program"], 0), Vec::new());
        while let Some(key) = fields.next(&mut self.cursor)? {
            match key {
                "base_code" => self.header = self.cursor.parse()?,
                _ => regions = self.field(&["regions"], |reader| reader.regions(0))?,
            }
        }
        let main = regions.pop().filter(|_| regions.is_empty()).and_then(|blocks| <[Block; 1]>::try_from(blocks).ok());
        let [main] = main.ok_or("it does not hold exactly one main block")?;
        if !self.cursor.peek().is_empty() {
            return Err("text follows the program".to_owned());
        }
        self.used.reserve(self.types.len());
        let mut visible = HashSet::with_capacity_and_hasher(self.types.len(), Default::default());
        self.check_uses(&main, &mut visible)?;
        Ok(main)
    }

    fn regions(&mut self, depth: usize) -> Parsed<Vec<Vec<Block>>> {
        self.list(|reader, _| {
            let (mut fields, mut blocks) = (Fields::new(&["blocks", "#"], 1), Vec::new());
            while let Some(key) = fields.next(&mut reader.cursor)? {
                match key {
                    "#" => _ = reader.cursor.string()?,
                    _ => blocks = reader.list(|reader, _| reader.block(depth))?,
                }
            }
            // Paddle does not look at the name of the outermost region.
            if depth > 0 {
                reader.note_omitted(&fields, "region", "#", "\"region\"");
            }
            Ok(blocks)
        })
    }

    /// For the object that has just ended.
    fn note_omitted(&mut self, fields: &Fields, holder: &'static str, key: &'static str, value: &'static str) {
        if !fields.has_seen(key) {
            self.omissions.push(Omission { offset: self.cursor.offset - 1, holder, key, value });
        }
    }

    fn block(&mut self, depth: usize) -> Parsed<Block> {
        let (number, outer) = (self.blocks, self.place.take());
        self.blocks += 1;
        if depth > MAX_NESTING {
            return Err(format!("block {number} is nested more than {MAX_NESTING} deep, which is the limit"));
        }
        let (mut fields, mut block) =
            (Fields::new(&["ops", "args", "#"], 1), Block { arguments: Vec::new(), ops: Vec::new() });
        while let Some(key) = fields.next(&mut self.cursor)? {
            match key {
                "#" => _ = self.cursor.string()?,
                "args" => block.arguments = self.list(|reader, _| reader.define())?,
                _ => block.ops = self.list(|reader, index| reader.op(number, index as u32, depth))?,
            }
            self.place = None;
        }
        self.note_omitted(&fields, "block", "#", "\"block\"");
        self.note_omitted(&fields, "block", "args", "[]");
        self.place = outer;
        Ok(block)
    }

    fn define(&mut self) -> Parsed<Id> {
        let (mut fields, mut id, mut of_type) = (Fields::new(&["TT", "%", "#"], 1), None::<Id>, None);
        while let Some(key) = fields.next(&mut self.cursor)? {
            match key {
                "TT" => {
                    of_type = self
                        .known_types
                        .read(&mut self.cursor, |text| Ok(wire::to_type(&parse(text)?).map(Arc::new)))?
                }
                _ => id = Some(self.cursor.int()?),
            }
        }
        let id = id.ok_or("missing field `%`")?;
        let of_type = of_type.ok_or_else(|| format!("value {id} has a malformed type"))?;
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

    /// The kind of the op that comes next, which says how to read its other fields. Paddle writes it first.
    /// Also says whether it is `p`.
    fn kind(&mut self) -> Parsed<(Kind, bool)> {
        let mut ahead = self.cursor.clone();
        Fields::new(&["#"], 1).next(&mut ahead)?;
        let written = ahead.string()?;
        let is_short = *written == *b"p";
        let kind = self.kinds.entry(written).or_insert_with_key(|written| {
            let written = String::from_utf8_lossy(written);
            let dialect = |number: &str| wire::DIALECTS.get(number.parse::<usize>().ok()?).copied();
            match written.split_once('.').and_then(|(number, name)| Some((dialect(number)?, name))) {
                Some(("pd_op", name)) => name.into(),
                Some((dialect, name)) => format!("{dialect}.{name}").into(),
                None if is_short => PARAMETER.into(),
                None => format!("unknown.{written}").into(),
            }
        });
        Ok((kind.clone(), is_short))
    }

    fn op(&mut self, block: u32, index: u32, depth: usize) -> Parsed<Op> {
        self.place = Some((block, index));
        let (start, (kind, is_short)) = (self.length - self.cursor.peek().len(), self.kind()?);
        let origin = Origin { block, index, kind: kind.clone() };
        let (operands, results, attrs, blocks) = Default::default();
        let mut op = Op { kind, operands, results, attrs, blocks, is_persistable: false, origin, span: 0..0 };
        if is_short { self.parameter(&mut op) } else { self.fill(&mut op, depth) }?;
        op.span = start..self.cursor.offset;
        Ok(op)
    }

    fn fill(&mut self, op: &mut Op, depth: usize) -> Parsed<()> {
        let mut fields = Fields::new(&["#", "I", "O", "A", "OA", "regions"], 4);
        while let Some(key) = fields.next(&mut self.cursor)? {
            match key {
                "#" => _ = self.cursor.string()?,
                "I" => op.operands = self.list(|reader, _| reader.field(&["%"], |reader| reader.cursor.int()))?,
                "O" => op.results = self.list(|reader, _| reader.define())?,
                "A" => op.attrs = self.list(Self::attr)?,
                "OA" if &*op.kind == "data" => {
                    let flags: Vec<wire::Attr> = self.cursor.parse()?;
                    op.is_persistable = flags.iter().any(|flag| flag.name == "persistable" && is_true(&flag.data));
                }
                "OA" => _ = self.known_flags.read(&mut self.cursor, parse)?,
                _ => {
                    for mut blocks in self.regions(depth + 1)? {
                        op.blocks.push(blocks.pop().unwrap_or(Block { arguments: Vec::new(), ops: Vec::new() }));
                        if !blocks.is_empty() {
                            return Err("a region holds several blocks".to_owned());
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn attr(&mut self, position: usize) -> Parsed<Attr> {
        if position >= MAX_OP_FIELDS {
            return Err(format!("the op has more than {MAX_OP_FIELDS} attributes, which is the limit"));
        }
        let any = |text| parse(text).map(|wire::Attr { name, data }| (name.into(), data));
        self.known_attrs.read(&mut self.cursor, |text| text_attr(text).map_or_else(|| any(text), Ok).map(Arc::new))
    }

    /// The op `p` has a shorter form than the others. Its name is the last attribute, and its first flag says whether
    /// it is persistable.
    fn parameter(&mut self, op: &mut Op) -> Parsed<()> {
        let (mut fields, mut name, mut flag) = (Fields::new(&["#", "O", "A", "OA", "DA", "QA"], 3), None, None);
        while let Some(key) = fields.next(&mut self.cursor)? {
            match key {
                "#" => _ = self.cursor.string()?,
                "O" => op.results = smallvec![self.define()?],
                "A" => name = self.last_item()?,
                "OA" => {
                    flag = self
                        .known_weights
                        .read(&mut self.cursor, |text| Ok(parse::<Vec<Data>>(text)?.first().map(is_true)))?
                }
                _ => _ = self.known_flags.read(&mut self.cursor, parse)?,
            }
        }
        let name = name.filter(|name| name.text().is_some()).ok_or("a parameter has no name")?;
        op.is_persistable =
            flag.unwrap_or_else(|| name.text().is_some_and(|name| !name.ends_with("__non_persistable")));
        self.note_omitted(&fields, "weight", "OA", if op.is_persistable { "[1,1,0]" } else { "[0,1,0]" });
        op.attrs = smallvec![("name".into(), name).into()];
        Ok(())
    }

    fn last_item(&mut self) -> Parsed<Option<Data>> {
        // Paddle writes three flags and the name.
        let mut ahead = self.cursor.clone();
        if ahead.takes("[")
            && (0..3).all(|_| ahead.takes("0,") || ahead.takes("1,"))
            && let Some(text) = string(&mut ahead).filter(|_| ahead.takes("]"))
        {
            self.cursor = ahead;
            return Ok(Some(Data::Text(text)));
        }
        self.cursor.parse::<Vec<Data>>().map(|mut items| items.pop())
    }

    /// Comes after reading, since the keys of a block or an op may stand in any order.
    fn check_uses(&mut self, block: &Block, visible: &mut HashSet<Id>) -> Parsed<()> {
        visible.extend(&block.arguments);
        for op in &block.ops {
            self.place = Some((op.origin.block, op.origin.index));
            if let Some(id) = op.operands.iter().find(|id| **id != ABSENT && !visible.contains(id)) {
                return Err(format!("it reads value {id}, which is not defined there"));
            }
            self.used.extend(&op.operands);
            for inner in &op.blocks {
                self.check_uses(inner, visible)?;
                let own = inner.arguments.iter().chain(inner.ops.iter().flat_map(|op| &op.results));
                own.for_each(|id| _ = visible.remove(id));
            }
            visible.extend(&op.results);
        }
        Ok(())
    }
}

fn string(cursor: &mut Cursor) -> Option<String> {
    String::from_utf8(cursor.string().ok()?.into_owned()).ok()
}

/// A text attribute just as Paddle writes it. Most ops have one that no other has: the layer that they came from.
fn text_attr(text: &str) -> Option<(Cow<'static, str>, Data)> {
    let mut cursor = Cursor::new(text);
    let mut after = |lead| cursor.takes(lead).then(|| string(&mut cursor)).flatten();
    let (value, name) = (after(r##"{"AT":{"#":"0.a_str","D":"##)?, after(r#"},"N":"#)?);
    (cursor.peek() == b"}").then(|| (name.into(), Data::Text(value)))
}

fn is_true(data: &Data) -> bool {
    data.any(&|flag| flag.number().is_some_and(|flag| flag.to_bool()))
}

fn greatest_rank(of_type: &Type) -> usize {
    match of_type {
        Type::Tensor(shaped) | Type::Array(shaped) => shaped.dims.len(),
        Type::List(items) => items.iter().map(greatest_rank).max().unwrap_or(0),
        Type::Absent | Type::Other(_) => 0,
    }
}
