//! Lowers an ordinary op by its row of tables/pir/lowering.tsv. docs/architecture.md gives the notation.

use std::sync::LazyLock;

use smallvec::smallvec;

use super::{
    Call, Lowered,
    graph::{Graph, Handle, Handles, Node},
};
use crate::{
    pir::document::Data,
    program::{DType, Scalar, Value},
    rules::meaning::has_widened,
    target::tsv,
};

static ROWS: LazyLock<tsv::Index<Row>> = LazyLock::new(|| Row::index(include_str!("../../../tables/pir/lowering.tsv")));

pub(in crate::pir) struct Row {
    /// Empty for an op that only code lowers.
    pub kind: &'static str,
    /// Those that go somewhere, each with its word of the table, and with its destination if that is an attribute.
    arguments: Vec<(&'static str, &'static str, Option<Destination>)>,
    results: Vec<(&'static str, &'static str)>,
    other_outputs: &'static str,
    other_attrs: Vec<(&'static str, Value)>,
}

fn pairs(column: &'static str) -> impl Iterator<Item = (&'static str, &'static str)> {
    column.split_ascii_whitespace().filter_map(|word| tsv::cut(word, b'=')).filter(|(_, word)| *word != "_")
}

impl Row {
    pub fn index(table: &'static str) -> tsv::Index<Self> {
        tsv::Index::new(table, |rows| Self::parse(rows.next().unwrap_or_default()))
    }

    pub fn of(op: &str) -> Option<&'static Self> {
        ROWS.get(op)
    }

    fn parse(line: &'static str) -> Self {
        let [kind, arguments, results, other_outputs, other_attrs] = tsv::columns(line);
        let attr = |(word, default)| {
            let to = Destination::parse(word)?;
            Some((to.name, to.value(&serde_json::from_str(default).ok()?)?))
        };
        Self {
            kind,
            arguments: pairs(arguments).map(|(name, word)| (name, word, Destination::parse(word))).collect(),
            results: pairs(results).collect(),
            other_outputs,
            other_attrs: pairs(other_attrs).filter_map(attr).collect(),
        }
    }

    /// Each JSON result that has a slot, with that slot.
    pub fn results(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.results.iter().copied()
    }

    pub fn all() -> impl Iterator<Item = &'static str> {
        ROWS.keys()
    }

    /// Each JSON operand or attribute that goes somewhere, with where it goes.
    pub fn arguments(&self) -> impl Iterator<Item = (&'static str, &'static str)> {
        self.arguments.iter().map(|(name, word, _)| (*name, *word))
    }
}

/// Where a value goes that is an attribute in a ProgramDesc: `name:type`, `@` if the attribute itself can name a
/// tensor, then the slots that can stand in for it, with `*` on one that takes a tensor for each element.
#[derive(Clone, Copy)]
pub(in crate::pir) struct Destination {
    pub name: &'static str,
    pub of_type: &'static str,
    takes_tensor: bool,
    pub list_slot: Option<&'static str>,
    pub whole_slot: Option<&'static str>,
}

impl Destination {
    pub fn parse(word: &'static str) -> Option<Self> {
        let (attr, slots) = tsv::cut(word, b'|').unwrap_or((word, ""));
        let (name, of_type) = tsv::cut(attr, b':')?;
        let slots = || slots.split(['|']);
        Some(Self {
            name,
            of_type: of_type.trim_end_matches('@'),
            takes_tensor: of_type.ends_with('@'),
            list_slot: slots().find_map(|slot| slot.strip_suffix('*')),
            whole_slot: slots().find(|slot| !slot.is_empty() && !slot.ends_with('*')),
        })
    }

    /// Slicing clamps its bounds to the axis, and "to the end" is written as the largest integer.
    fn is_bound(self) -> bool {
        matches!(self.name, "starts" | "ends")
    }

    fn value(self, data: &Data) -> Option<Value> {
        let int = |number: i64| match self.is_bound() {
            true => Some(number.clamp((-i32::MAX).into(), i32::MAX.into()) as i32),
            false => i32::try_from(number).ok(),
        };
        let only = || match data {
            Data::List(items) if items.len() == 1 => items[0].number(),
            _ => data.number(),
        };
        Some(match (self.of_type, data) {
            ("int", Data::Text(dtype)) => DType::named(dtype).unwrap_or(DType(-1)).into(),
            ("string", Data::Text(text)) => text.as_str().into(),
            ("string", _) => format!("{:?}", only()?.to_f64()).as_str().into(),
            ("boolean", _) => only()?.to_bool().into(),
            ("int", _) => int(only()?.to_i64()?)?.into(),
            ("long", _) => only()?.to_i64()?.into(),
            ("float", _) => only().filter(|number| !matches!(number, Scalar::Complex(_)))?.to_f32().into(),
            ("float64", _) => only()?.to_f64().into(),
            ("ints", _) => data.ints()?.into_iter().map(int).collect::<Option<Vec<_>>>()?.into(),
            ("longs", _) => data.ints()?.into(),
            ("floats", _) => data.numbers()?.into_iter().map(Scalar::to_f32).collect::<Vec<_>>().into(),
            _ => return None,
        })
    }
}

impl Graph {
    /// The op as its row gives it, for the caller to adjust and push.
    pub fn by_row(&mut self, call: &Call<'_>) -> Result<Node, String> {
        let Call { op, row, signature, .. } = call;
        let mut node = Node::new(row.kind);
        let attrs = row.arguments.iter().filter(|(.., destination)| destination.is_some()).count();
        node.attrs.reserve_exact(row.other_attrs.len() + attrs);
        node.inputs.reserve_exact(row.arguments.len() - attrs);
        node.outputs.reserve_exact(row.results.len());
        node.attrs.extend_from_slice(&row.other_attrs);
        for &(name, word, destination) in &row.arguments {
            let operand = signature.operands().position(|operand| operand == name).map(|at| &call.operands[at]);
            match (destination, operand, operand.is_none().then(|| op.attr(name)).flatten()) {
                (_, Some(handles), _) if handles.is_empty() => {}
                (None, Some(handles), _) => node.inputs.push((word, handles.clone())),
                (Some(to), Some(handles), _) => node = self.with_operand(node, call, to, handles)?,
                (Some(to), None, Some(data)) => node = with_attr(node, call, to, data)?,
                (_, None, _) => {}
            }
        }
        let first_input = call.operands.first().and_then(|handles| handles.first()).copied();
        let made = |name| Some(call.results.get(signature.results().position(|result| result == name)?)?.clone());
        let listed = row.results().map(|(name, slot)| (slot, made(name)));
        for (slot, handles) in listed.chain(row.other_outputs.split_ascii_whitespace().map(|slot| (slot, None))) {
            let handles = handles.filter(|handles| !handles.is_empty());
            node.outputs.push((slot, handles.unwrap_or_else(|| smallvec![self.spare_output(slot, first_input)])));
        }
        Ok(node)
    }

    pub fn push_by_row(&mut self, call: &Call<'_>) -> Lowered {
        self.by_row(call).map(|node| self.push(node))
    }

    /// An output that nothing reads, but that old kernels write without looking.
    pub fn spare_output(&mut self, slot: &str, input: Option<Handle>) -> Handle {
        match input {
            Some(x) if slot == "XShape" => self.tensor(self[x].dtype, [&[0], &self[x].dims[..]].concat()),
            _ => self.tensor(input.map_or(DType::FLOAT32, |x| self[x].dtype), vec![-1]),
        }
    }

    /// `word` is as in the table.
    pub fn with_folded(&mut self, node: Node, call: &Call<'_>, word: &'static str, at: usize) -> Result<Node, String> {
        match Destination::parse(word) {
            Some(to) => self.with_operand(node, call, to, &call.operands[at]),
            None => Ok(node.inputs(word, call.operands[at].clone())),
        }
    }

    /// An operand that is an attribute in a ProgramDesc: folded into it if constant, else passed as a tensor.
    fn with_operand(&mut self, node: Node, call: &Call<'_>, to: Destination, given: &[Handle]) -> Result<Node, String> {
        let data_dtype = call.operands[0].first().map_or(DType::FLOAT32, |x| self[*x].dtype);
        let elements = given.iter().map(|handle| self[*handle].known.elements.clone()).collect::<Option<Vec<_>>>();
        if let Some(elements) = elements.map(|elements| elements.concat()) {
            let is_exact = to.of_type != "float" || elements.iter().all(|number| number.survives_float32(data_dtype));
            if is_exact || (to.whole_slot.is_none() && !to.takes_tensor) {
                return with_attr(node, call, to, &Data::List(elements.into_iter().map(Data::Number).collect()));
            }
        }
        let at_run_time =
            || format!("`{}` computes its `{}` at run time, which a ProgramDesc cannot", call.op.kind, to.name);
        let mut convert = |graph: &mut Self, handle: Handle| match to.of_type {
            "float" => graph.cast(handle, data_dtype),
            "string" => graph.cast(handle, DType::FLOAT64),
            _ if to.is_bound() => graph.bound(handle),
            _ => graph.cast(handle, DType::INT32),
        };
        let is_list = to.of_type.ends_with('s');
        let parts = match given {
            [_] if !is_list => None,
            [only] if self[*only].dims.is_empty() && to.list_slot.is_some() => Some(vec![*only]),
            [whole] if self[*whole].known.parts.is_none() && (to.whole_slot.is_some() || to.list_slot.is_none()) => {
                None
            }
            [whole] if to.list_slot.is_some() || to.whole_slot.is_none() => self.elements_of(*whole),
            [_] => None,
            _ => Some(given.to_vec()),
        };
        // The attribute is still read when shapes are inferred, with -1 for what is not known.
        let outline = match (&parts, &self[given[0]].dims[..]) {
            // Old kernels look at the tensor only when these are empty.
            _ if matches!(to.name, "axes" | "output_shape") => Vec::new(),
            (Some(parts), _) => {
                parts.iter().map(|part| self.scalar_in(*part).map_or(Data::from(-1), Data::Number)).collect()
            }
            (None, _) if !is_list => vec![Data::from(i64::from(to.name != "axis"))],
            (None, _) if matches!(to.name, "shape" | "shifts") => Vec::new(),
            (None, dims) => vec![Data::from(-1); dims.first().map_or(1, |length| (*length).clamp(0, 64) as usize)],
        };
        let mut node = with_attr(node, call, to, &Data::List(outline))?;
        match (parts, to.list_slot, to.whole_slot) {
            (Some(parts), Some(slot), _) => node.inputs.push((slot, self.each(parts, &mut convert))),
            (Some(parts), None, None) if to.takes_tensor => {
                node.attr_inputs.push((to.name, self.each(parts, &mut convert)))
            }
            (None, _, Some(slot)) => node.inputs.push((slot, smallvec![convert(self, given[0])])),
            (None, _, None) if to.takes_tensor => node.attr_inputs.push((to.name, smallvec![convert(self, given[0])])),
            _ => return Err(at_run_time()),
        }
        Ok(node)
    }

    fn each(&mut self, parts: Vec<Handle>, convert: &mut impl FnMut(&mut Self, Handle) -> Handle) -> Handles {
        parts.into_iter().map(|part| convert(self, part)).collect()
    }

    /// As int32 only where that cannot wrap.
    fn bound(&mut self, handle: Handle) -> Handle {
        match self.scalar_in(handle).and_then(Scalar::to_i64) {
            Some(bound) => {
                self.filled(Scalar::Int(bound.clamp((-i32::MAX).into(), i32::MAX.into())), DType::INT32, vec![1])
            }
            None => self[handle].known.as_int32.unwrap_or(handle),
        }
    }
}

fn with_attr(node: Node, call: &Call<'_>, to: Destination, data: &Data) -> Result<Node, String> {
    let (name, kind, of_type) = (to.name, &call.op.kind, to.of_type);
    // Whether these can do with fewer digits is for a rule to say.
    let wide = has_widened(node.kind, name.as_bytes()).then(|| data.numbers()).flatten().unwrap_or_default();
    if wide.iter().any(|number| !number.survives_float32(DType::FLOAT64)) {
        let wide = Vec::from_iter(wide.into_iter().map(Scalar::to_f64));
        return Ok(if of_type == "float" { node.attr(name, wide[0]) } else { node.attr(name, wide) });
    }
    let value =
        to.value(data).ok_or_else(|| format!("`{name}` of `{kind}` is {data}, which does not fit its {of_type}"))?;
    Ok(node.attr(name, value))
}
