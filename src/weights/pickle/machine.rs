//! Turns a pickle's opcodes into inert objects. Nothing that the file names is imported or called.

use std::{collections::HashMap, io};

use crate::weights::{
    array,
    error::{bail, ensure, invalid},
    span::{Cursor, Span},
};

/// Shorter strings are names, which are read at once. Longer ones are data, which stays in the file.
const INLINE_BYTES: u64 = 256;

/// A position in [`Pickle::objects`]. Objects refer to each other by it, so depth and cycles cost no stack.
pub(super) type Id = usize;

/// The few callables that Paddle's and numpy's pickles name.
#[derive(Clone, Copy)]
pub(super) enum Global {
    Reconstruct,
    NdArray,
    DType,
    Scalar,
    FromBuffer,
    OrderedDict,
    Encode,
    Bytes,
    Tuple,
    Eval,
}

pub(super) enum Object {
    /// A value that is neither part of a tensor nor a container.
    Other,
    Int(i64),
    /// An integer of more than 64 bits.
    Long(Span),
    Float(f64),
    /// A numpy scalar.
    Scalar {
        dtype: Id,
        data: Id,
    },
    Text(Span),
    Bytes(Span),
    /// Bytes, each stored as the UTF-8 of the character with its number.
    Latin1(Span),
    Sequence(Vec<Id>),
    /// Keys and values, in turn.
    Dict(Vec<Id>),
    Global(Global),
    DType {
        code: Id,
        state: Option<Id>,
    },
    Array {
        state: Option<Id>,
    },
}

pub(super) struct Pickle {
    pub objects: Vec<Object>,
}

impl Pickle {
    /// The objects of a file, and the outermost one.
    pub fn read(file: &Span) -> io::Result<(Self, Id)> {
        let mut cursor = file.cursor()?;
        ensure!(cursor.u8()? == 0x80, "not a pickle of protocol 2 or later: its first byte is wrong");
        let _protocol = cursor.u8()?;
        let pickle = Self { objects: Vec::new() };
        let mut machine = Machine { pickle, cursor, stack: Vec::new(), marks: Vec::new(), memo: HashMap::new() };
        loop {
            let offset = machine.cursor.offset();
            match machine.cursor.u8()? {
                b'.' => break,
                opcode => machine.step(opcode).map_err(|error| invalid!("in the pickle at byte {offset}: {error}"))?,
            }
        }
        ensure!(machine.cursor.remaining() == 0, "{} bytes follow the pickle", machine.cursor.remaining());
        let root = machine.pop()?;
        Ok((machine.pickle, root))
    }

    /// Python 2 pickled its strings as bytes.
    pub fn text(&self, id: Id) -> io::Result<String> {
        let (Object::Text(span) | Object::Bytes(span)) = &self.objects[id] else { bail!("a string is expected") };
        array::check_name(span.len().try_into().unwrap_or(usize::MAX))?;
        Ok(array::text(&span.bytes()?))
    }

    pub fn sequence(&self, id: Id) -> io::Result<&[Id]> {
        let Object::Sequence(items) = &self.objects[id] else { bail!("a tuple or list is expected") };
        Ok(items)
    }

    fn is_text(&self, id: Id, text: &str) -> bool {
        self.text(id).is_ok_and(|found| found == text)
    }

    fn add(&mut self, object: Object) -> Id {
        self.objects.push(object);
        self.objects.len() - 1
    }

    /// What the call would return, for the calls that only ever wrap data.
    fn call(&mut self, callable: Id, arguments: Id) -> io::Result<Id> {
        let Object::Global(global) = self.objects[callable] else { bail!("it calls something that is not callable") };
        let is_array = |id: Id| matches!(self.objects[id], Object::Array { .. });
        let object = match (global, self.sequence(arguments)?) {
            (Global::Reconstruct, [_, _, _]) => Object::Array { state: None },
            (Global::DType, &[code, ..]) => Object::DType { code, state: None },
            (Global::Scalar, &[dtype, data]) => Object::Scalar { dtype, data },
            // Protocol 5 makes an array in one call. It is given the state that the others set afterwards.
            (Global::FromBuffer, &[data, dtype, shape, order])
                if self.is_text(order, "C") || self.is_text(order, "F") =>
            {
                let fortran = self.add(Object::Int(self.is_text(order, "F").into()));
                let version = self.add(Object::Other);
                Object::Array { state: Some(self.add(Object::Sequence(vec![version, shape, dtype, fortran, data]))) }
            }
            (Global::OrderedDict, []) => Object::Dict(Vec::new()),
            (Global::Bytes, []) => Object::Bytes(Vec::new().into()),
            (Global::Encode, &[text, codec]) if self.is_text(codec, "latin1") => match &self.objects[text] {
                Object::Text(span) => Object::Latin1(span.clone()),
                _ => bail!("it encodes something that is not text"),
            },
            // A Tensor is pickled as its name and its array.
            (Global::Tuple, &[items]) => match *self.sequence(items)? {
                [_, array] if is_array(array) => return Ok(array),
                _ => return Ok(items),
            },
            // A static-graph tensor is pickled as `eval('data', {'data': array})`.
            (Global::Eval, arguments) => {
                if let &[source, scope] = arguments
                    && let Object::Dict(entries) = &self.objects[scope]
                    && let [key, array] = entries[..]
                    && self.is_text(source, "data")
                    && self.is_text(key, "data")
                    && is_array(array)
                {
                    return Ok(array);
                }
                bail!("it would run code with `eval`; pickles are read as data and never executed");
            }
            _ => bail!("it makes a call that Paddle's pickles do not; pickles are read as data and never executed"),
        };
        Ok(self.add(object))
    }
}

fn global(module: &str, name: &str) -> io::Result<Object> {
    Ok(Object::Global(match (module, name) {
        ("numpy.core.multiarray" | "numpy._core.multiarray", "_reconstruct") => Global::Reconstruct,
        ("numpy.core.multiarray" | "numpy._core.multiarray", "scalar") => Global::Scalar,
        ("numpy.core.numeric" | "numpy._core.numeric", "_frombuffer") => Global::FromBuffer,
        ("numpy", "ndarray") => Global::NdArray,
        ("numpy", "dtype") => Global::DType,
        ("collections", "OrderedDict") => Global::OrderedDict,
        ("_codecs", "encode") => Global::Encode,
        ("builtins" | "__builtin__", "bytes") => Global::Bytes,
        ("builtins" | "__builtin__", "tuple") => Global::Tuple,
        ("builtins" | "__builtin__", "eval") => Global::Eval,
        _ => bail!("it needs {:?}; pickles are read as data and never executed", format!("{module}.{name}")),
    }))
}

struct Machine {
    pickle: Pickle,
    cursor: Cursor,
    stack: Vec<Id>,
    marks: Vec<usize>,
    memo: HashMap<u64, Id>,
}

impl Machine {
    fn step(&mut self, opcode: u8) -> io::Result<()> {
        let object = match opcode {
            b'N' => Object::Other,
            0x88 | 0x89 => Object::Int((opcode == 0x88).into()),
            b'K' => Object::Int(self.cursor.u8()?.into()),
            b'M' => Object::Int(self.cursor.u16()?.into()),
            b'J' => Object::Int((self.cursor.u32()? as i32).into()),
            0x8a => self.long(1)?,
            0x8b => self.long(4)?,
            b'G' => Object::Float(f64::from_be_bytes(self.cursor.array()?)),
            0x8c => Object::Text(self.string(1)?),
            b'X' => Object::Text(self.string(4)?),
            0x8d => Object::Text(self.string(8)?),
            b'C' | b'U' => Object::Bytes(self.string(1)?),
            b'B' | b'T' => Object::Bytes(self.string(4)?),
            0x8e | 0x96 => Object::Bytes(self.string(8)?),
            b'}' => Object::Dict(Vec::new()),
            b')' | b']' | 0x8f => Object::Sequence(Vec::new()),
            b't' | 0x91 => Object::Sequence(self.pop_to_mark()?),
            0x85..=0x87 => Object::Sequence(self.pop_many(usize::from(opcode - 0x84))?),
            b'c' => global(&self.line()?, &self.line()?)?,
            0x93 => {
                let (name, module) = (self.pop()?, self.pop()?);
                global(&self.pickle.text(module)?, &self.pickle.text(name)?)?
            }
            _ => return self.rearrange(opcode),
        };
        self.stack.push(self.pickle.add(object));
        Ok(())
    }

    /// The opcodes that work on objects already made.
    fn rearrange(&mut self, opcode: u8) -> io::Result<()> {
        match opcode {
            0x95 => {
                let frame = self.cursor.u64()?;
                let left = self.cursor.remaining();
                ensure!(frame <= left, "truncated: {frame} bytes are needed, but {left} are left");
            }
            b'(' => self.marks.push(self.stack.len()),
            b'q' | b'r' | 0x94 => {
                let slot = match opcode {
                    b'q' => self.number(1)?,
                    b'r' => self.number(4)?,
                    _ => self.memo.len() as u64,
                };
                self.memo.insert(slot, self.top()?);
            }
            b'h' | b'j' => {
                let slot = self.number(if opcode == b'h' { 1 } else { 4 })?;
                self.stack.push(*self.memo.get(&slot).ok_or_else(|| invalid!("it refers to an unknown object"))?);
            }
            b'R' => {
                let (arguments, callable) = (self.pop()?, self.pop()?);
                self.stack.push(self.pickle.call(callable, arguments)?);
            }
            b'b' => {
                let (new, target) = (self.pop()?, self.top()?);
                match &mut self.pickle.objects[target] {
                    Object::DType { state, .. } | Object::Array { state } => *state = Some(new),
                    // The attributes of an OrderedDict are not among its items.
                    Object::Dict(_) => {}
                    _ => bail!("it sets the state of an object that has none"),
                }
            }
            b'a' | b'e' | 0x90 | b's' | b'u' => {
                let new = match opcode {
                    b'a' => self.pop_many(1)?,
                    b's' => self.pop_many(2)?,
                    _ => self.pop_to_mark()?,
                };
                let target = self.top()?;
                match (&mut self.pickle.objects[target], matches!(opcode, b's' | b'u')) {
                    (Object::Sequence(items), false) => items.extend(new),
                    (Object::Dict(items), true) if new.len() % 2 == 0 => items.extend(new),
                    _ => bail!("it adds items to an object that cannot hold them"),
                }
            }
            _ => {
                bail!("opcode {opcode:#04x} is not one that Paddle writes; pickles are read as data and never executed")
            }
        }
        Ok(())
    }

    fn number(&mut self, width: u64) -> io::Result<u64> {
        Ok(self.cursor.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn string(&mut self, length_width: u64) -> io::Result<Span> {
        match self.number(length_width)? {
            len @ ..=INLINE_BYTES => Ok(self.cursor.bytes(len)?.into()),
            len => self.cursor.span(len),
        }
    }

    fn long(&mut self, length_width: u64) -> io::Result<Object> {
        Ok(match self.number(length_width)? {
            0 => Object::Int(0),
            len @ 1..=8 => Object::Int((self.number(len)? << (64 - 8 * len)) as i64 >> (64 - 8 * len)),
            len => Object::Long(self.cursor.span(len)?),
        })
    }

    fn line(&mut self) -> io::Result<String> {
        let mut line = Vec::new();
        while let byte = self.cursor.u8()?
            && byte != b'\n'
        {
            line.push(byte);
            array::check_name(line.len())?;
        }
        Ok(array::text(&line))
    }

    fn top(&self) -> io::Result<Id> {
        self.stack.last().copied().ok_or_else(|| invalid!("an object is missing"))
    }

    fn pop(&mut self) -> io::Result<Id> {
        self.stack.pop().ok_or_else(|| invalid!("an object is missing"))
    }

    fn pop_many(&mut self, count: usize) -> io::Result<Vec<Id>> {
        let start = self.stack.len().checked_sub(count).ok_or_else(|| invalid!("an object is missing"))?;
        Ok(self.stack.split_off(start))
    }

    fn pop_to_mark(&mut self) -> io::Result<Vec<Id>> {
        let start = self.marks.pop().filter(|&start| start <= self.stack.len());
        Ok(self.stack.split_off(start.ok_or_else(|| invalid!("a mark is missing"))?))
    }
}
