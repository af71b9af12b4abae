//! Encodes the ops and variables of a new program. They share a few buffers, as those of a file share the file.

use bytes::BytesMut;

use super::{Kind, Name, Op, Span, Value, Var, VarType, edit::put_op, form::Forms, op::Layout, wire};

#[derive(Default)]
pub(crate) struct Assembler {
    message: Vec<u8>,
    buffer: BytesMut,
    forms: Forms,
}

impl Assembler {
    fn take_message(&mut self) -> Span {
        const BUFFER: usize = 1 << 15;
        if self.message.len() > BUFFER {
            return std::mem::take(&mut self.message).into();
        }
        if self.buffer.capacity() < self.message.len() {
            self.buffer = BytesMut::with_capacity(BUFFER);
        }
        self.buffer.extend_from_slice(&self.message);
        self.message.clear();
        self.buffer.split().freeze().into()
    }

    pub fn var(&mut self, name: &str, of_type: VarType) -> Var {
        of_type.put(name.as_bytes(), &mut self.message);
        let (encoded, end) = (self.take_message(), wire::child_size(name.len()));
        of_type.into_var(Name(encoded.part(&encoded[end - name.len()..end])), encoded)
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
        self.forms.begin();
        for field in wire::fields(&encoded[..slots_end]) {
            self.forms.add_slot(field.number, field.delimited().unwrap_or_default());
        }
        let (kind, form) = match self.forms.end(&encoded[slots_end..]) {
            Some((kind, form)) => (kind, Some(form)),
            None => {
                let kind = Kind::from(kind);
                let form = self.forms.remember(&kind);
                (kind, form)
            }
        };
        Op {
            layout: Layout { slots_end: slots_end as u32, form_start: slots_end as u32, form },
            ..Op::of(encoded, kind)
        }
    }
}
