//! What a deployment tool does with one op: a row of its table in `tables/devices/`.

use super::{profile::Processor, tsv};
use crate::program::DType;

pub(crate) struct Support {
    builds: &'static str,
    needs: &'static str,
    /// The dtypes of the data for which it has a sound kernel. Empty where they are those of the release that it reads.
    pub dtypes: Vec<DType>,
    pub float64: Float64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Float64 {
    Exact,
    /// It computes in float32.
    Narrowed,
    Fails,
}

impl Support {
    pub(super) fn parse(line: &'static str) -> Self {
        let [builds, needs, dtypes, float64] = tsv::columns(line);
        let float64 = match float64 {
            "exact" => Float64::Exact,
            "fails" => Float64::Fails,
            _ => Float64::Narrowed,
        };
        Self { builds, needs, dtypes: dtypes.split(' ').filter_map(DType::named).collect(), float64 }
    }

    pub(super) fn is_built_for(&self, processor: Processor) -> bool {
        self.builds.contains(if processor == Processor::Arm { "arm" } else { "x86" })
    }

    /// Whether the tool fails, or computes something else, when this attribute is left out.
    pub fn needs(&self, attr: &str) -> bool {
        self.needs.split(' ').any(|needed| needed == attr)
    }

    /// Whether no model of the op ran, so that it may need any attribute.
    pub fn is_unmeasured(&self) -> bool {
        self.needs == "?"
    }

    pub fn needs_nothing(&self) -> bool {
        self.needs.is_empty()
    }
}
