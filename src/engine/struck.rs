//! Lets a test see which patterns struck, where the findings tell only their rules.

use std::cell::RefCell;

use super::pattern::Pattern;
use crate::target::Target;

pub(crate) struct Hit {
    pub pattern: Pattern,
    pub target: Target,
    pub is_repair: bool,
}

thread_local!(static STRUCK: RefCell<Vec<Hit>> = const { RefCell::new(Vec::new()) });

pub(super) fn record(pattern: &Pattern, target: Target, is_repair: bool) {
    STRUCK.with_borrow_mut(|struck| struck.push(Hit { pattern: *pattern, target, is_repair }));
}

pub(crate) fn during(migrate: impl FnOnce()) -> Vec<Hit> {
    STRUCK.take();
    migrate();
    STRUCK.take()
}
