//! Custom ops. JSON keeps their operands and results by position, so the slots get the names that are customary.

use foldhash::HashMap;

use super::graph::{Handles, Node};
use crate::{
    pir::document::{ABSENT, Data, Document, Id, Op, Type},
    program::{self, Name, Program, Scalar, Value},
};

const DIALECT: &str = "custom_op.";
/// Stands for each of them while the graph is built, which takes only names that are known beforehand.
const PLACEHOLDER: &str = "custom_op";

/// The name under which it was registered.
pub(super) fn name(op: &Op) -> Option<&str> {
    op.kind.strip_prefix(DIALECT)
}

/// Each slot, with how many variables it holds.
type Slots = Vec<(String, usize)>;

struct Layout {
    kind: String,
    inputs: Slots,
    outputs: Slots,
    attrs: Vec<(String, Value)>,
}

/// By the block and index of each op.
#[derive(Default)]
pub(super) struct Customs(HashMap<(u32, u32), Layout>);

impl Customs {
    /// The node that holds the place of `op`, and the names that its slots will have.
    pub fn add(&mut self, op: &Op, document: &Document, ends: [&[Handles]; 2]) -> Result<(Node, String), String> {
        let kind = name(op).unwrap_or(&op.kind).to_owned();
        if kind.ends_with('_') || op.operands.iter().chain(&op.results).any(|id| *id == ABSENT) {
            return Err(format!("the custom op `{kind}` works in place or leaves out an operand or a result"));
        }
        let slots = |ids: &[Id], handles: &[Handles], first: &[&str]| -> Slots {
            let slot = |(at, (id, handles)): (usize, (&Id, &Handles))| {
                let name = first.get(at).map_or_else(|| format!("{}{at}", first[0]), |name| (*name).to_owned());
                (if let Type::List(_) = document.type_of(*id) { name + "@VECTOR" } else { name }, handles.len())
            };
            ids.iter().zip(handles).enumerate().map(slot).collect()
        };
        let (inputs, outputs) = (slots(&op.operands, ends[0], &["X", "Y", "Z"]), slots(&op.results, ends[1], &["Out"]));
        let attr = |(name, data): (&str, &Data)| match value(data) {
            Some(value) => Ok((name.to_owned(), value)),
            None => Err(format!("attribute `{name}` of the custom op `{kind}` is {data}, which it cannot take")),
        };
        let attrs = op.attrs().filter(|(name, _)| *name != "struct_name").map(attr).collect::<Result<_, _>>()?;
        let names = Vec::from_iter(inputs.iter().chain(&outputs).map(|(slot, _)| format!("`{slot}`"))).join(", ");
        self.0.insert((op.origin.block, op.origin.index), Layout { kind, inputs, outputs, attrs });
        let [read, written] = ends.map(|values| Handles::from_iter(values.iter().flatten().copied()));
        Ok((Node::new(PLACEHOLDER).inputs("X", read).outputs("Out", written), names))
    }

    /// Puts each op where its placeholder is.
    pub fn finish(self, program: &mut Program) {
        for op in program.blocks.iter_mut().flat_map(|block| &mut block.ops).filter(|op| op.kind() == PLACEHOLDER) {
            let Some(layout) = op.origin.as_ref().and_then(|it| self.0.get(&(it.block, it.index))) else { continue };
            let (inputs, outputs) =
                (spread(&layout.inputs, op.inputs("X")), spread(&layout.outputs, op.outputs("Out")));
            let attrs = layout.attrs.iter().map(|(name, value)| (name.as_str(), value.clone())).collect();
            let origin = op.origin.take();
            *op = program::Op::from_parts(&layout.kind, &inputs, &outputs, attrs);
            op.origin = origin;
        }
    }
}

fn spread(slots: &Slots, names: Vec<Name>) -> Vec<(&str, Vec<Name>)> {
    let mut names = names.into_iter();
    slots.iter().map(|(slot, count)| (slot.as_str(), names.by_ref().take(*count).collect())).collect()
}

/// In the narrowest type that holds it, which Paddle widens for a kernel that wants another.
fn value(data: &Data) -> Option<Value> {
    let items = if let Data::List(items) = data { items } else { std::slice::from_ref(data) };
    let is_list = matches!(data, Data::List(_));
    let ints = || data.ints()?.into_iter().map(|it| i32::try_from(it).ok()).collect::<Option<Vec<_>>>();
    Some(match items.first() {
        Some(Data::Text(text)) if !is_list => text.as_str().into(),
        Some(Data::Text(_)) => {
            Value::Strings(items.iter().map(|item| Some(item.text()?.to_owned().into())).collect::<Option<_>>()?)
        }
        Some(Data::Number(Scalar::Bool(flag))) if !is_list => (*flag).into(),
        Some(Data::Number(Scalar::Real(number))) if !is_list => match f64::from(*number as f32) == *number {
            true => (*number as f32).into(),
            false => (*number).into(),
        },
        Some(Data::Number(Scalar::Real(_))) => Vec::from_iter(data.numbers()?.into_iter().map(Scalar::to_f32)).into(),
        Some(Data::Number(Scalar::Int(number))) if !is_list => {
            i32::try_from(*number).map_or((*number).into(), Value::from)
        }
        Some(Data::Number(Scalar::Int(_))) | None => {
            ints().map(Value::from).or_else(|| data.ints().map(Value::from))?
        }
        _ => return None,
    })
}
