//! Lets a test see which patterns struck, where the findings tell only their rules.

use std::cell::RefCell;

use super::Pattern;

thread_local!(static STRUCK: RefCell<Vec<Pattern>> = const { RefCell::new(Vec::new()) });

pub(super) fn record(pattern: &Pattern) {
    STRUCK.with_borrow_mut(|struck| struck.push(*pattern));
}

pub(crate) fn during(migrate: impl FnOnce()) -> Vec<Pattern> {
    STRUCK.take();
    migrate();
    STRUCK.take()
}
