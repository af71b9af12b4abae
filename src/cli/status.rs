//! How a command ends.

/// The exit code. The worst sorts last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    Refused = 1,
    Failed = 2,
}

/// What to say when a command cannot do its work.
pub type Failure = String;

impl Status {
    pub fn of(passed: bool) -> Self {
        if passed { Self::Done } else { Self::Refused }
    }
}
