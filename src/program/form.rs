//! A network repeats a few ops many times, each time on other variables. What they share is looked at once.

use std::{num::NonZeroU32, sync::Arc};

use foldhash::HashMap;

use super::{
    op::{ARGUMENTS, NAME},
    wire,
};

/// Longer attributes are a constant, which is unlikely to come again.
pub(super) const LONGEST_FORM: usize = 1024;

/// Stands for a type, attributes and slots. Ops of one file that share it differ only in the names of their variables.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Form(NonZeroU32);

#[derive(Default)]
pub(super) struct Forms {
    /// The op at hand, without its variables.
    outline: Vec<u8>,
    known: HashMap<Box<[u8]>, (Arc<str>, Form)>,
}

/// The name of a slot that is a short name and one short argument, as nearly every slot is.
#[inline]
pub(super) fn lone_argument(slot: &[u8]) -> Option<&[u8]> {
    let [0x0a, length @ ..0x80, rest @ ..] = slot else { return None };
    let (name, rest) = rest.split_at_checked(usize::from(*length))?;
    matches!(rest, [0x12, length @ ..0x80, argument @ ..] if argument.len() == usize::from(*length)).then_some(name)
}

impl Forms {
    pub fn begin(&mut self) {
        self.outline.clear();
    }

    #[inline]
    pub fn add_slot(&mut self, side: u32, slot: &[u8]) {
        let general =
            || (wire::children(slot, NAME).next().unwrap_or_default(), wire::children(slot, ARGUMENTS).count());
        let (name, count) = lone_argument(slot).map_or_else(general, |name| (name, 1));
        wire::put_child(&mut self.outline, side, name);
        wire::put_int(&mut self.outline, side, count as i64);
    }

    /// Ends the op with all that follows its slots. Gives its type and form, if it has been seen.
    pub fn end(&mut self, rest: &[u8]) -> Option<(Arc<str>, Form)> {
        if rest.len() > LONGEST_FORM {
            self.outline.clear();
            return None;
        }
        self.outline.push(0);
        self.outline.extend_from_slice(rest);
        self.known.get(&self.outline[..]).cloned()
    }

    /// Gives a form to the op that has just ended, unless it is too long.
    pub fn remember(&mut self, kind: &Arc<str>) -> Option<Form> {
        let form = Form(NonZeroU32::MIN.saturating_add(self.known.len() as u32));
        (!self.outline.is_empty()).then(|| self.known.insert(self.outline[..].into(), (kind.clone(), form)))?;
        Some(form)
    }
}
