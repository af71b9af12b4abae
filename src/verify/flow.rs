//! How tensors flow through the main block of a program, in either format. A branch or a loop is one step.

use std::collections::{HashMap, HashSet};

use crate::{finding::Place, model::Model, operations::Operation, summary::Port};

pub(super) struct Step {
    pub place: Place,
    /// Without the weights.
    pub reads: Vec<String>,
    pub writes: Vec<String>,
    pub operation: Operation,
}

impl Step {
    /// Its type, without the mark of an op that works in place.
    pub fn kind(&self) -> &str {
        self.place.op_type.trim_end_matches('_')
    }

    /// Whether it only spells out a number or a list of sizes for another op.
    pub fn is_fill(&self) -> bool {
        self.reads.is_empty() && matches!(self.kind(), "full" | "full_int_array" | "fill_constant")
    }
}

/// The steps that some output depends on.
pub(super) struct Flow {
    pub steps: Vec<Step>,
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Each tensor at which a program can stop, with the steps that write it.
    writers: HashMap<String, Vec<usize>>,
}

fn names(ports: &[Port]) -> impl Iterator<Item = String> {
    ports.iter().map(|port| port.name.clone())
}

impl Flow {
    pub fn of(model: &Model) -> Self {
        let (summary, operations) = (model.summary(), model.operations());
        let (inputs, mut outputs) = (Vec::from_iter(names(&summary.inputs)), Vec::from_iter(names(&summary.outputs)));
        // JSON may fetch one value under several names.
        outputs.extend(operations.iter().filter(|op| op.op_type == "fetch").flat_map(|op| names(&op.inputs)));
        // A branch that is not taken writes nothing.
        let written = operations.iter().filter(|op| op.depth == 0 && op.op_type != "conditional_block");
        let mut tensors: HashSet<_> =
            written.flat_map(|op| &op.outputs).filter(|it| it.dtype.is_some()).map(|it| it.name.clone()).collect();
        model.weights().iter().for_each(|weight| _ = tensors.remove(&weight.name));

        let (mut steps, mut needed) = (steps(operations), HashSet::<String>::from_iter(outputs.iter().cloned()));
        steps.reverse();
        steps.retain(|step| {
            let is_needed = step.writes.iter().any(|name| needed.contains(name));
            needed.extend(step.reads.iter().filter(|_| is_needed).cloned());
            is_needed
        });
        steps.reverse();
        let mut writers = HashMap::<_, Vec<_>>::new();
        for (at, step) in steps.iter().enumerate() {
            let own = step.writes.iter().filter(|name| tensors.contains(*name));
            own.for_each(|name| writers.entry(name.clone()).or_default().push(at));
        }
        Self { steps, inputs, outputs, writers }
    }

    /// The step whose value a cut at this tensor gives.
    pub fn last_writer(&self, tensor: &str) -> Option<usize> {
        self.writers.get(tensor)?.last().copied()
    }

    /// Whether a program can start at this tensor.
    pub fn is_written_once(&self, tensor: &str) -> bool {
        self.writers.get(tensor).is_some_and(|steps| steps.len() == 1)
    }

    /// What the steps that are a `source` write, and all that is computed from that.
    pub fn downstream_of(&self, is_source: impl Fn(&Step) -> bool) -> HashSet<&str> {
        let mut reached = HashSet::new();
        for step in &self.steps {
            if is_source(step) || step.reads.iter().any(|name| reached.contains(&**name)) {
                reached.extend(step.writes.iter().map(String::as_str));
            }
        }
        reached
    }
}

/// JSON's lists are seen through: whoever reads one reads its items, and whoever makes one writes them.
fn steps(operations: Vec<Operation>) -> Vec<Step> {
    let (mut steps, mut lists) = (Vec::<Step>::new(), HashMap::<String, Vec<String>>::new());
    for operation in operations {
        let items = |name: String| lists.get(&name).cloned().unwrap_or_else(|| vec![name]);
        let reads = Vec::from_iter(names(&operation.inputs).flat_map(items));
        let writes = Vec::from_iter(names(&operation.outputs));
        let is_list = |name: &String| operation.inputs.iter().any(|it| it.name == *name && it.dtype.is_none());
        let makes_list = |step: &Step| reads.iter().any(|it| is_list(it) && step.writes.contains(it));
        let unpacks = matches!(&*operation.op_type, "builtin.split" | "builtin.slice");
        let maker = unpacks.then(|| steps.iter().rposition(makes_list)).flatten();
        match (&*operation.op_type, steps.len().checked_sub(1), maker) {
            (_, Some(outer), _) if operation.depth > 0 => steps[outer].reads.extend(reads),
            ("feed" | "data" | "fetch", ..) => {}
            ("builtin.combine", ..) => lists.extend(writes.into_iter().map(|list| (list, reads.clone()))),
            (.., Some(maker)) => steps[maker].writes.extend(writes),
            _ => {
                let (block, op_index, op_type) = (operation.block, operation.op_index, operation.op_type.clone());
                let place = Place { block, op_index, op_type, writes: writes.first().cloned() };
                steps.push(Step { place, reads, writes, operation });
            }
        }
    }
    steps
}
