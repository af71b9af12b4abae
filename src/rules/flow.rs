//! What can be told about a variable's values from the ops that write and read it.

use foldhash::{HashMap, HashSet};

use crate::program::{DType, Name, Op, Program, Scalar, constant::Constant};

/// Names are taken as global. Two variables that share one look like a variable written twice, of which less is known.
pub(super) struct Flow<'a> {
    /// `None` for a variable that several ops write.
    writers: HashMap<&'a [u8], Option<&'a Op>>,
    read: HashSet<&'a [u8]>,
    fetched: HashSet<&'a [u8]>,
    branch_results: HashSet<&'a [u8]>,
    /// Variables without negative elements, each with the factor by which constants have made it larger than a size.
    non_negative: HashMap<&'a [u8], f64>,
}

/// Ops that list what their block reads and writes, without touching it themselves.
pub(super) fn runs_a_block(kind: &str) -> bool {
    matches!(kind, "while" | "conditional_block" | "conditional_block_infer")
}

impl<'a> Flow<'a> {
    pub fn of(program: &'a Program) -> Self {
        let mut flow = Self {
            writers: HashMap::default(),
            read: HashSet::default(),
            fetched: HashSet::default(),
            branch_results: HashSet::default(),
            non_negative: HashMap::default(),
        };
        for op in program.ops() {
            flow.read.extend(op.reads());
            match op.kind() {
                "fetch" => flow.fetched.extend(op.reads()),
                "conditional_block" => flow.branch_results.extend(op.writes()),
                _ => {}
            }
            for name in op.writes().filter(|_| !runs_a_block(op.kind())) {
                flow.writers.entry(name).and_modify(|writer| *writer = None).or_insert(Some(op));
            }
        }
        // A weight has a value before any op writes it.
        let weights = program.blocks.iter().flat_map(|block| block.vars()).filter(|var| var.is_persistable());
        flow.writers.extend(weights.map(|var| (var.name().as_bytes(), None)));
        for op in program.ops() {
            let of_op = flow.magnitude_of_results(op);
            for slot in op.output_slots() {
                let Some(magnitude) = (slot.name == b"Indices").then_some(1.0).or(of_op) else { continue };
                let written_once = slot.arguments().filter(|name| matches!(flow.writers.get(name), Some(Some(_))));
                flow.non_negative.extend(written_once.map(|name| (name, magnitude)));
            }
        }
        flow
    }

    /// The op that writes `name`, when only one does.
    pub fn writer(&self, name: &Name) -> Option<&'a Op> {
        *self.writers.get(name.as_bytes())?
    }

    pub fn is_read(&self, name: &[u8]) -> bool {
        self.read.contains(name)
    }

    pub fn is_written(&self, name: &Name) -> bool {
        self.writers.contains_key(name.as_bytes())
    }

    pub fn leaves_a_branch(&self, name: &Name) -> bool {
        self.branch_results.contains(name.as_bytes())
    }

    pub fn is_fetched(&self, name: &Name) -> bool {
        self.fetched.contains(name.as_bytes())
    }

    /// True for sizes and what is computed from them, for instance.
    pub fn is_non_negative(&self, name: &Name) -> bool {
        self.non_negative.contains_key(name.as_bytes())
    }

    /// `None` when the results may be negative, if only because an integer overflows, as that of a hash does.
    fn magnitude_of_results(&self, op: &Op) -> Option<f64> {
        const SAFE: f64 = 65536.0;
        let of = |slot| {
            let mut magnitudes =
                op.inputs(slot).into_iter().map(|name| self.non_negative.get(name.as_bytes()).copied());
            magnitudes.try_fold(0.0, |largest: f64, magnitude| Some(largest.max(magnitude?)))
        };
        let number = |name| op.real(name).filter(|number| *number >= 0.0);
        let unless_wrapped = |magnitude: f64| (magnitude <= SAFE).then_some(magnitude);
        match op.kind() {
            "shape" | "shape64" | "size" | "arg_max" | "arg_min" | "where_index" | "nms" | "randperm" => Some(1.0),
            "abs" => Some(f64::INFINITY),
            "fill_constant" if op.input("ValueTensor").is_none() => number("value"),
            "assign_value" if op.reads().next().is_none() => {
                let mut numbers = Constant::of(op)?.values().map(Scalar::to_f64);
                numbers.try_fold(0.0, |largest: f64, number| (number >= 0.0).then(|| largest.max(number)))
            }
            "slice" | "strided_slice" => of("Input"),
            "cast" => match op.dtype("out_dtype")? {
                DType::INT32 => unless_wrapped(of("X")?),
                dtype => of("X").filter(|_| dtype == DType::INT64 || dtype.is_float()),
            },
            "assign"
            | "reshape2"
            | "squeeze2"
            | "unsqueeze2"
            | "concat"
            | "stack"
            | "split"
            | "gather"
            | "gather_nd"
            | "expand_v2"
            | "tile"
            | "transpose2"
            | "flatten_contiguous_range" => of("X"),
            "scale" if op.reads().count() == 1 => {
                unless_wrapped((of("X")? + number("bias")?) * number("scale")?.max(1.0))
            }
            "elementwise_add" => unless_wrapped(of("X")? + of("Y")?),
            "elementwise_mul" => unless_wrapped(of("X")? * of("Y")?),
            "elementwise_floordiv" => of("Y").and(of("X")),
            "elementwise_mod" => of("Y"),
            "range" => Some(of("Start")?.max(of("End")?)),
            _ => None,
        }
    }

    /// The elements of a small tensor that is the same in every run.
    pub fn constant(&self, name: &Name) -> Option<Vec<Scalar>> {
        const LONGEST_CHAIN: usize = 16;
        let mut op = self.writer(name)?;
        for _ in 0..LONGEST_CHAIN {
            match op.kind() {
                "assign" | "reshape2" | "squeeze2" | "unsqueeze2" => op = self.writer(&op.input("X")?)?,
                _ => return self.numbers_of(op),
            }
        }
        None
    }

    fn numbers_of(&self, op: &Op) -> Option<Vec<Scalar>> {
        const SMALL: i64 = 64;
        let count = op.ints("shape")?.iter().try_fold(1i64, |count, size| count.checked_mul(*size))?;
        if op.reads().next().is_some() || !(0..=SMALL).contains(&count) {
            return None;
        }
        let numbers: Vec<_> = match op.kind() {
            "assign_value" => Constant::of(op)?.values().take(count as usize).collect(),
            "fill_constant" => {
                let text = op.text("str_value").and_then(|text| text.parse().ok());
                vec![Scalar::Real(text.or(op.real("value"))?); count as usize]
            }
            _ => return None,
        };
        match op.dtype("dtype")? {
            dtype if dtype.is_integer() => numbers.iter().map(|number| number.to_i64().map(Scalar::Int)).collect(),
            dtype => dtype.is_float().then_some(numbers),
        }
    }
}
