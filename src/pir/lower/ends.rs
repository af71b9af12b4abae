//! Inputs, outputs and weights: the variables whose names are part of the model.

use foldhash::HashMap;
use smallvec::smallvec;

use super::{
    Call, Lowered,
    graph::{Graph, Handle, Node},
};
use crate::{
    finding::{Finding, Place, Severity},
    pir::{document::Op, findings::FORM},
    program::{Origin, VarKind},
};

struct Output {
    column: i64,
    name: String,
    value: Handle,
    origin: Origin,
    place: Place,
}

pub(super) struct Ends {
    feed: Handle,
    fetch: Handle,
    named: HashMap<String, Handle>,
    inputs: i32,
    outputs: Vec<Output>,
}

impl Ends {
    pub fn new(graph: &mut Graph) -> Self {
        let mut named = HashMap::default();
        let [feed, fetch] = [("feed", VarKind::FEED_LIST), ("fetch", VarKind::FETCH_LIST)].map(|(name, kind)| {
            let holder = graph.holder(kind);
            (graph[holder].name, graph[holder].is_persistable) = (Some(name.to_owned()), true);
            named.insert(name.to_owned(), holder);
            holder
        });
        Self { feed, fetch, named, inputs: 0, outputs: Vec::new() }
    }

    fn name(&mut self, graph: &mut Graph, handle: Handle, name: &str) -> Lowered {
        if self.named.contains_key(name) {
            return Err(format!("two values are called `{name}`, and a ProgramDesc tells values apart by name"));
        }
        self.named.insert(name.to_owned(), handle);
        graph[handle].name = Some(name.to_owned());
        Ok(())
    }

    /// The weights file has no names: it holds the persistable variables in the order of theirs.
    pub fn weight(&mut self, graph: &mut Graph, op: &Op, declared: &[Handle]) -> Result<Handle, String> {
        let name = op.text("name")?;
        let &[handle] = declared else { return Err(format!("weight `{name}` is not a tensor")) };
        match self.named.get(name) {
            _ if !op.is_persistable => {}
            Some(&same) if graph[same].is_persistable && graph[same].kind == VarKind::TENSOR => return Ok(same),
            _ => {
                self.name(graph, handle, name)?;
                (graph[handle].is_persistable, graph[handle].block) = (true, 0);
            }
        }
        Ok(handle)
    }

    pub fn input(&mut self, graph: &mut Graph, call: &mut Call<'_>) -> Lowered {
        let (name, handle) = (call.op.text("name")?, call.result()?);
        if call.op.is_persistable {
            let weight = self.weight(graph, call.op, &[handle])?;
            return call.give(weight);
        }
        if graph.block != 0 {
            return Err(format!("input `{name}` is declared inside a branch or a loop"));
        }
        self.name(graph, handle, name)?;
        graph.push(Node::new("feed").input("X", self.feed).output("Out", handle).attr("col", self.inputs));
        self.inputs += 1;
        Ok(())
    }

    pub fn output(&mut self, call: &mut Call<'_>) -> Lowered {
        let (op, value) = (call.op, call.operand(0)?);
        let name = op.text("name")?.to_owned();
        if op.origin.block != 0 {
            return Err(format!("output `{name}` is declared inside a branch or a loop"));
        }
        self.outputs.push(Output { column: op.int("col")?, name, value, origin: op.origin.clone(), place: op.place() });
        call.results = vec![smallvec![value]];
        Ok(())
    }

    /// An output takes over the variable that holds it, unless that has a name already.
    pub fn finish(mut self, graph: &mut Graph) -> Vec<Finding> {
        let mut outputs = std::mem::take(&mut self.outputs);
        outputs.sort_by_key(|output| output.column);
        let mut findings = Vec::new();
        let mut fetched = HashMap::default();
        for (column, Output { name, value, origin, place, .. }) in (0i32..).zip(outputs) {
            graph.origin = Some(origin);
            let holder = *fetched.entry((name.clone(), value)).or_insert_with(|| {
                if graph[value].name.as_ref() == Some(&name) {
                    return value;
                }
                let holder = if graph[value].name.is_some() { graph.copy(value) } else { value };
                if let Err(message) = self.name(graph, holder, &name) {
                    findings.push(Finding::new(&FORM, Severity::Blocking, message, Some(place)));
                }
                holder
            });
            graph.push(Node::new("fetch").input("X", holder).output("Out", self.fetch).attr("col", column));
        }
        findings
    }
}
