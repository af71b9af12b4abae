//! Where the ops of each type stand, so that a rule spends nothing on the ops that are not its concern.

use foldhash::HashMap;

use crate::program::Program;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub block: u32,
    pub index: u32,
}

impl Position {
    /// In the order of `Program::ops`.
    pub fn all(program: &Program) -> impl Iterator<Item = Self> {
        let sizes = (0..).zip(program.blocks.iter().map(|block| block.ops.len() as u32));
        sizes.flat_map(|(block, size)| (0..size).map(move |index| Self { block, index }))
    }
}

pub(super) struct Census(Vec<(String, Vec<Position>)>);

impl Census {
    pub fn of(program: &Program) -> Self {
        let mut kinds = HashMap::<_, Vec<_>>::default();
        for (op, position) in program.ops().zip(Position::all(program)) {
            kinds.entry(op.kind()).or_default().push(position);
        }
        Self(kinds.into_iter().map(|(kind, positions)| (kind.to_owned(), positions)).collect())
    }

    /// The ops whose type is `wanted`, in the order of the program.
    pub fn positions(&self, wanted: impl Fn(&str) -> bool) -> Vec<Position> {
        let lists = self.0.iter().filter(|(kind, _)| wanted(kind));
        let mut positions: Vec<_> = lists.flat_map(|(_, positions)| positions).copied().collect();
        // This sort merges the ordered lists that it finds.
        positions.sort();
        positions
    }
}
