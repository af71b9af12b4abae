//! Which ProgramDesc op stands for a JSON op one to one, and where each of its parts goes.

use std::{borrow::Cow, sync::LazyLock};

use foldhash::HashMap;

use super::lower::{Destination, Row};
use crate::target::tsv;

/// In the notation of tables/pir/lowering.tsv, for ops that lowering folds away or does not take.
const MORE_ROWS: &str = "\
assign\tassign\tx=X\tout=Out
assign_value\tassign_value\tshape=shape:ints dtype=dtype:int values=values:scalars\tout=Out
cast\tcast\tx=X dtype=out_dtype:int\tout=Out
data\tfeed\t\tout=Out
fetch\tfetch\tx=X\tout=Out
full\tfill_constant\tshape=shape:longs value=value:float dtype=dtype:int\tout=Out
full_like\tfill_any_like\tx=X value=value:float@ dtype=dtype:int\tout=Out
matrix_rank_atol_rtol\tmatrix_rank_atol_rtol
shape\tshape\tinput=Input\tout=Out
shape64\tshape64\tinput=Input\tout=Out";

/// Marks the type of an op without a counterpart, so that nothing takes it for a ProgramDesc op of that name.
const OPAQUE: &str = "pd_op.";

static MORE: LazyLock<tsv::Index<Row>> = LazyLock::new(|| Row::index(MORE_ROWS));

/// A part that the row does not place keeps its name.
#[derive(Clone, Copy)]
pub(super) struct Counterpart<'a> {
    /// The JSON op, not in place.
    pub base: &'a str,
    row: Option<&'static Row>,
}

impl<'a> Counterpart<'a> {
    pub fn of(base: &'a str) -> Self {
        Self { base, row: MORE.get(base).or_else(|| Row::of(base)).filter(|row| !row.kind.is_empty()) }
    }

    /// Of several JSON ops with one counterpart, the one that `origin` names, or else the plainest.
    pub fn behind(kind: &'a str, origin: &'a str) -> Option<Self> {
        static PLAINEST: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
            let mut bases = Vec::from_iter(Row::all().chain(MORE.keys()));
            bases.sort_by_key(|base| std::cmp::Reverse((base.len(), *base)));
            bases.into_iter().filter_map(|base| Some((Counterpart::of(base).row?.kind, base))).collect()
        });
        let own = Self::of(origin.strip_suffix('_').unwrap_or(origin));
        if own.kind() == kind { Some(own) } else { PLAINEST.get(kind).copied().map(Self::of) }
    }

    pub fn kind(self) -> Cow<'static, str> {
        self.row.map_or_else(|| format!("{OPAQUE}{}", self.base).into(), |row| row.kind.into())
    }

    fn word(self, name: &str) -> Option<&'static str> {
        self.row?.arguments().find(|(of, _)| *of == name).map(|(_, word)| word)
    }

    /// Where an operand or attribute goes, if that is an attribute.
    pub fn attr(self, name: &str) -> Option<Destination> {
        Destination::parse(self.word(name)?)
    }

    pub fn input(self, name: &'static str) -> &'static str {
        self.word(name).unwrap_or(name)
    }

    pub fn output(self, name: &'static str) -> &'static str {
        let slot = self.row.and_then(|row| row.results().find(|(of, _)| *of == name));
        slot.map_or(name, |(_, slot)| slot)
    }
}
