//! Names for the values of a JSON program, of which only inputs, outputs and weights have their own.

use foldhash::{HashMap, HashSet};

use super::document::{ABSENT, Block, Document, Id, Op, PARAMETER};

/// Any other value is called after the op that gives it and its number in the file, such as `softmax_312`.
#[derive(Default)]
pub(crate) struct Names {
    of_ids: HashMap<Id, String>,
    ids: HashMap<String, Id>,
}

/// The value that the op gives a name, and that name.
fn naming(op: &Op) -> Option<(Id, &str)> {
    let id = match &*op.kind {
        "data" | "feed" | PARAMETER => op.result(0),
        "fetch" => op.operand(0),
        _ => return None,
    };
    Some((id, op.text("name").ok()?))
}

impl Names {
    pub fn of(document: &Document) -> Self {
        let (mut names, mut own) = (Self::default(), Vec::new());
        document.main.walk(&mut |op| own.extend(naming(op)));
        own.iter().for_each(|(id, name)| names.add(*id, (*name).to_owned()));
        names.add_block(&document.main, &own.into_iter().map(|(_, name)| name).collect());
        names
    }

    fn add(&mut self, id: Id, name: String) {
        self.of_ids.entry(id).or_insert_with(|| name.clone());
        self.ids.entry(name).or_insert(id);
    }

    fn add_block(&mut self, block: &Block, taken: &HashSet<&str>) {
        let results = block.ops.iter().flat_map(|op| op.results.iter().map(|id| (&*op.origin.kind, *id)));
        for (kind, id) in block.arguments.iter().map(|id| ("argument", *id)).chain(results) {
            let kind = kind.rsplit('.').next().unwrap_or(kind).trim_end_matches('_');
            let mut name = format!("{kind}_{}", id.unsigned_abs());
            while taken.contains(&*name) {
                name.push('_');
            }
            if id != ABSENT {
                self.add(id, name);
            }
        }
        block.ops.iter().flat_map(|op| &op.blocks).for_each(|inner| self.add_block(inner, taken));
    }

    pub fn name(&self, id: Id) -> &str {
        self.of_ids.get(&id).map_or("", String::as_str)
    }

    pub fn id(&self, name: &str) -> Option<Id> {
        self.ids.get(name).copied()
    }
}
