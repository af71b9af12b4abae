//! The order in which an op meets the patterns.

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Phase {
    /// Judges an op as it was stored.
    Admit,
    /// Writes out what the producer meant. Each change applies once, and only to the ops of the file.
    Meaning,
    /// Replaces what the form of the target cannot run. From here to `Tools`, all that is emitted starts over here.
    Legalize,
    /// Carries 0-D tensors as `[1]`, which is how the patterns after it see them.
    Ranks,
    /// Avoids the faults of a deployment tool.
    Tools,
    /// Changes how an op is stored, and adds none.
    Spell,
    /// Holds the op against the target's table, and changes nothing.
    Verify,
}
