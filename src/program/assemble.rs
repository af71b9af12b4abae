//! Encodes the ops and variables of a new program. They share a few buffers, as those of a file share the file.

use std::{num::NonZeroU32, sync::Arc};

use bytes::{Bytes, BytesMut};
use foldhash::HashMap;

use super::{
    Name, Op, Value, Var, VarType,
    op::{Form, LONGEST_FORM, Layout, put_op},
    wire,
};

#[derive(Default)]
pub(crate) struct Assembler {
    message: Vec<u8>,
    buffer: BytesMut,
    forms: HashMap<Bytes, (Arc<str>, Form)>,
}

impl Assembler {
    fn take_message(&mut self) -> Bytes {
        const BUFFER: usize = 1 << 15;
        if self.message.len() > BUFFER {
            return std::mem::take(&mut self.message).into();
        }
        if self.buffer.capacity() < self.message.len() {
            self.buffer = BytesMut::with_capacity(BUFFER);
        }
        self.buffer.extend_from_slice(&self.message);
        self.message.clear();
        self.buffer.split().freeze()
    }

    pub fn var(&mut self, name: &str, of_type: VarType) -> Var {
        of_type.put(name.as_bytes(), &mut self.message);
        let (encoded, end) = (self.take_message(), wire::child_size(name.len()));
        of_type.into_var(Name(encoded.slice(end - name.len()..end)), encoded)
    }

    /// `slots` are the inputs and the outputs.
    pub fn op<'a>(
        &mut self,
        kind: &str,
        slots: [impl Iterator<Item = (&'a str, impl Iterator<Item = &'a str>)>; 2],
        attrs: &[(&str, Value)],
    ) -> Op {
        let slots_end = put_op(&mut self.message, kind, slots, attrs);
        let encoded = self.take_message();
        let (kind, form) = match self.forms.get(&encoded[slots_end..]) {
            Some((kind, form)) => (kind.clone(), Some(*form)),
            None if encoded.len() - slots_end > LONGEST_FORM => (kind.into(), None),
            None => {
                let (kind, form) =
                    (Arc::<str>::from(kind), Form(NonZeroU32::MIN.saturating_add(self.forms.len() as u32)));
                self.forms.insert(encoded.slice(slots_end..), (kind.clone(), form));
                (kind, Some(form))
            }
        };
        Op {
            layout: Layout { slots_end: slots_end as u32, form_start: slots_end as u32, form },
            ..Op::of(encoded, kind)
        }
    }
}
