//! What can be told about a variable's values from the ops that write and read it.

use foldhash::{HashMap, HashSet};

use crate::program::{Name, Op, Program, Scalar, constant::Constant};

/// Names are taken as global. Two variables that share one look like a variable written twice, of which less is known.
pub(super) struct Flow<'a> {
    /// `None` for a variable that several ops write.
    writers: HashMap<&'a [u8], Option<&'a Op>>,
    read: HashSet<&'a [u8]>,
    fetched: HashSet<&'a [u8]>,
    branch_results: HashSet<&'a [u8]>,
    non_negative: HashSet<&'a [u8]>,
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
            non_negative: HashSet::default(),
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
            let is_whole_op = flow.gives_no_negatives(op);
            let slots = op.output_slots().filter(|slot| is_whole_op || slot.name == b"Indices");
            for name in slots.flat_map(|slot| slot.arguments()) {
                if matches!(flow.writers.get(name), Some(Some(_))) {
                    flow.non_negative.insert(name);
                }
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
        self.non_negative.contains(name.as_bytes())
    }

    fn gives_no_negatives(&self, op: &Op) -> bool {
        let all_of = |slot| op.inputs(slot).iter().all(|name| self.is_non_negative(name));
        let number = |name| op.real(name).is_some_and(|number| number >= 0.0);
        match op.kind() {
            "shape" | "shape64" | "size" | "arg_max" | "arg_min" | "where_index" | "nms" | "abs" | "randperm" => true,
            "fill_constant" => op.input("ValueTensor").is_none() && number("value"),
            "assign_value" if op.reads().next().is_none() => {
                Constant::of(op).is_some_and(|it| it.values().all(|number| number.to_f64() >= 0.0))
            }
            "slice" | "strided_slice" => all_of("Input"),
            "cast"
            | "assign"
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
            | "flatten_contiguous_range" => all_of("X"),
            "scale" => op.reads().count() == 1 && all_of("X") && number("scale") && number("bias"),
            "elementwise_add" | "elementwise_mul" | "elementwise_floordiv" => all_of("X") && all_of("Y"),
            "elementwise_mod" => all_of("Y"),
            "range" => all_of("Start") && all_of("End"),
            _ => false,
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
