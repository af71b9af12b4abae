//! Splits an encoded ProgramDesc into blocks, variables and ops.

use bytes::Bytes;
use foldhash::HashMap;
use prost::Message;

use super::{
    Block, Kind, Op, Origin, Program, Run, Span, constant,
    form::Forms,
    op::Layout,
    proto,
    scope::Scope,
    validate,
    var::VarDecoder,
    wire::{self, Fault, Field},
};

pub(super) const BLOCKS: u32 = 1;
pub(super) const VERSION: u32 = 4;
pub(super) const OP_VERSION_MAP: u32 = 5;

pub(super) const BLOCK_INDEX: u32 = 1;
pub(super) const PARENT_INDEX: u32 = 2;
pub(super) const VARS: u32 = 3;
pub(super) const OPS: u32 = 4;

fn count_child(layout: &mut Vec<Run>, number: u32) {
    match layout.last_mut() {
        Some(Run::Children(last, count)) if *last == number => *count += 1,
        _ => layout.push(Run::Children(number, 1)),
    }
}

fn message<'a>(field: Field<'a>, what: &str) -> Result<&'a [u8], Fault<'a>> {
    field.delimited().ok_or_else(|| Fault::new(field.raw, format!("a number stands where {what} should be")))
}

struct Decoder<'a> {
    file: &'a Bytes,
    whole: Span,
    kinds: HashMap<&'a [u8], Kind>,
    forms: Forms,
    vars: VarDecoder<'a>,
    /// Each attribute that names a block: the op's block, the op's position, and the block named.
    block_references: Vec<(usize, usize, i32)>,
    /// The block and the position of each op that holds a constant.
    constants: Vec<(usize, usize)>,
}

impl<'a> Decoder<'a> {
    fn program(&mut self) -> Result<Program, Fault<'a>> {
        let (mut blocks, mut layout, mut stamp) = (Vec::new(), Vec::new(), proto::ProgramDesc::default());
        wire::check_fields(self.file, |field| {
            if field.number == BLOCKS {
                blocks.push(self.block(blocks.len(), message(field, "a block")?)?);
                count_child(&mut layout, BLOCKS);
                return Ok(());
            }
            stamp.merge(field.raw).map_err(|error| Fault::new(field.raw, error.to_string()))?;
            layout.push(Run::Raw(field.number, self.file.slice_ref(field.raw)));
            Ok(())
        })?;
        let op_versions = stamp.op_version_map.unwrap_or_default().pair.into_iter().map(|pair| {
            (String::from_utf8_lossy(pair.op_name()).into_owned(), pair.op_version.unwrap_or_default().version())
        });
        let version = stamp.version.map(|version| version.version());
        Ok(Program { blocks, version, op_versions: op_versions.collect(), layout })
    }

    fn block(&mut self, index: usize, encoded: &'a [u8]) -> Result<Block, Fault<'a>> {
        let (mut vars, mut ops, mut layout) = (Vec::new(), Vec::new(), Vec::new());
        let (mut claimed_index, mut parent) = (None, None);
        wire::check_fields(encoded, |field| {
            match field.number {
                VARS => {
                    let var = self.vars.decode(&self.whole, message(field, "a variable")?);
                    vars.push(var.map_err(|cause| Fault::new(field.raw, format!("block {index}: {cause}")))?);
                }
                OPS => ops.push(self.op(index, ops.len(), message(field, "an op")?)?),
                BLOCK_INDEX => claimed_index = field.int32(),
                PARENT_INDEX => parent = field.int32(),
                _ => {}
            }
            match field.number {
                VARS | OPS => count_child(&mut layout, field.number),
                number => layout.push(Run::Raw(number, self.file.slice_ref(field.raw))),
            }
            Ok(())
        })?;
        // Rules may add variables or ops to a block that had none.
        layout.extend(
            [(VARS, vars.len()), (OPS, ops.len())]
                .into_iter()
                .filter(|run| run.1 == 0)
                .map(|run| Run::Children(run.0, 0)),
        );
        let parent =
            validate::block_header(index, claimed_index, parent).map_err(|cause| Fault::new(encoded, cause))?;
        Ok(Block { parent, scope: Scope::of(vars).into(), ops, layout })
    }

    fn op(&mut self, block: usize, index: usize, encoded: &'a [u8]) -> Result<Op, Fault<'a>> {
        let (kind, layout) = self
            .check_op(block, index, encoded)
            .map_err(|fault| Fault::new(fault.at, format!("block {block}, op {index}: {}", fault.cause)))?;
        if constant::OPS.contains(&&*kind) {
            self.constants.push((block, index));
        }
        let origin = Origin { block: block as u32, index: index as u32, kind: kind.clone() };
        Ok(Op { encoded: self.whole.part(encoded), kind, origin: Some(origin), is_stand_in: false, layout })
    }

    fn check_op(&mut self, block: usize, index: usize, encoded: &'a [u8]) -> Result<(Kind, Layout), Fault<'a>> {
        let rest = validate::leading_slots(encoded, &mut self.forms)?;
        let slots_end = (encoded.len() - rest.len()) as u32;
        if let Some((kind, form)) = self.forms.end(rest) {
            return Ok((kind, Layout { slots_end, form_start: slots_end, form: Some(form) }));
        }
        let references = self.block_references.len();
        let (kind, mut layout) = validate::op(encoded, |named| self.block_references.push((block, index, named)))?;
        let kind = self.kinds.entry(kind).or_insert_with(|| String::from_utf8_lossy(kind).into()).clone();
        if layout.slots_end == slots_end && self.block_references.len() == references {
            layout.form = self.forms.remember(&kind);
        }
        Ok((kind, layout))
    }
}

impl Program {
    /// Checks the whole file once, so that nothing read from it later can fail. The error says what is damaged.
    pub fn decode(file: &Bytes) -> Result<Self, String> {
        let mut decoder = Decoder {
            file,
            whole: file.clone().into(),
            kinds: HashMap::default(),
            forms: Forms::default(),
            vars: VarDecoder::default(),
            block_references: Vec::new(),
            constants: Vec::new(),
        };
        let program = decoder.program().map_err(|Fault { at, cause }| {
            format!("{cause} (at byte offset {})", at.as_ptr().addr() - file.as_ptr().addr())
        })?;
        validate::block_graph(&program, &decoder.block_references)?;
        validate::constants(&program, &decoder.constants)?;
        Ok(program)
    }
}
