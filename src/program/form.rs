//! A network repeats a few ops many times, each time on other variables. What they share is looked at once.

use std::num::NonZeroU32;

use foldhash::HashMap;

use super::{
    Kind, Op,
    fields::{ARGUMENTS, name_of},
    wire,
};

/// Longer attributes are a constant, which is unlikely to come again.
pub(super) const LONGEST_FORM: usize = 1024;

/// Stands for a type, attributes and slots. Ops of one file that share it differ only in the names of their variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Form(NonZeroU32);

impl Form {
    /// The forms of a program are numbered from 0, for tables beside it.
    pub fn number(self) -> usize {
        self.0.get() as usize - 1
    }
}

/// Remembers, for each form, something that all its ops share.
pub(crate) struct ByForm<T>(Vec<Option<T>>);

impl<T> Default for ByForm<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Clone> ByForm<T> {
    /// An op without a form is worked out each time.
    #[inline]
    pub fn get(&mut self, op: &Op, work_out: impl FnOnce() -> T) -> T {
        let Some(number) = op.form().map(Form::number) else { return work_out() };
        if self.0.len() <= number {
            self.0.resize(number + 1, None);
        }
        self.0[number].get_or_insert_with(work_out).clone()
    }
}

#[derive(Default)]
pub(super) struct Forms {
    /// The op at hand, without its variables.
    outline: Vec<u8>,
    known: HashMap<Box<[u8]>, (Kind, Form)>,
}

impl Forms {
    pub fn begin(&mut self) {
        self.outline.clear();
    }

    pub fn add_slot(&mut self, side: u32, slot: &[u8]) {
        self.add_counted(side, name_of(slot), wire::children(slot, ARGUMENTS).count());
    }

    /// `add_slot` for one whose name and number of arguments are at hand.
    #[inline(always)]
    pub fn add_counted(&mut self, side: u32, name: &[u8], count: usize) {
        match (name, count) {
            ([letter], 1) => self.outline.extend_from_slice(&[side as u8, 1, 1, *letter]),
            _ => {
                self.outline.push(side as u8);
                wire::put_varint(&mut self.outline, count as u64);
                wire::put_varint(&mut self.outline, name.len() as u64);
                self.outline.extend_from_slice(name);
            }
        }
    }

    /// Ends the op with all that follows its slots. Gives its type and form, if it has been seen.
    pub fn end(&mut self, rest: &[u8]) -> Option<(Kind, Form)> {
        if rest.len() > LONGEST_FORM {
            self.outline.clear();
            return None;
        }
        self.outline.push(0);
        self.outline.extend_from_slice(rest);
        self.known.get(&self.outline[..]).cloned()
    }

    /// Gives a form to the op that has just ended, unless it is too long.
    pub fn remember(&mut self, kind: &Kind) -> Option<Form> {
        let form = Form(NonZeroU32::MIN.saturating_add(self.known.len() as u32));
        (!self.outline.is_empty()).then(|| self.known.insert(self.outline[..].into(), (kind.clone(), form)))?;
        Some(form)
    }
}
