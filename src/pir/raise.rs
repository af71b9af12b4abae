//! Turns the ProgramDesc ops that a repair emitted back into JSON ops.

use foldhash::HashMap;

use super::{
    counterpart::Counterpart,
    document::{ABSENT, COMBINE, Data, Document, Id, Op, SCOPE, Shaped, Type},
    lower::Destination,
    signature::Signature,
    view::View,
};
use crate::{
    engine::Detour,
    graph::Declaration,
    program::{self, DType, Name, Scalar, Value, is_bookkeeping},
    target::Release,
};

/// Attributes that repeat what another attribute or a type says.
const REDUNDANT: [&[u8]; 3] = [b"in_dtype", b"reduce_all", b"str_value"];

pub(super) struct Raiser<'a> {
    document: &'a Document,
    view: &'a View<'a>,
    target: Release,
    added_ids: HashMap<Name, Id>,
    added_types: HashMap<Id, Type>,
    pub last_id: Id,
    steps: Vec<Op>,
}

/// The error is the message of a finding.
type Raised<T> = Result<T, String>;

impl<'a> Raiser<'a> {
    pub fn new(document: &'a Document, view: &'a View<'a>, declarations: &[Declaration], target: Release) -> Self {
        let (last_id, (added_ids, added_types, steps)) = (document.last_id(), Default::default());
        let mut raiser = Self { document, view, target, added_ids, added_types, last_id, steps };
        for Declaration { var, .. } in declarations.iter().filter(|it| it.is_new) {
            let id = raiser.value(tensor(var.dtype().unwrap_or(DType::FLOAT32), var.dims()));
            raiser.added_ids.insert(var.name().clone(), id);
        }
        raiser
    }

    pub fn type_of(&self, id: Id) -> &Type {
        self.added_types.get(&id).unwrap_or_else(|| self.document.type_of(id))
    }

    /// The JSON form of `ops`, which stand in for `source`.
    pub fn raise(&mut self, source: &Op, ops: &[program::Op]) -> Raised<Vec<Op>> {
        self.steps.clear();
        let gives = |names: &[Name]| ops.iter().any(|op| op.writes().eq(names.iter().map(Name::as_bytes)));
        let is_list = |id: &Id| matches!(self.document.type_of(*id), Type::List(_));
        let parted = source
            .results
            .iter()
            .copied()
            .filter(is_list)
            .find(|id| self.view.names.get(id).is_some_and(|it| !gives(it)));
        let items = parted.map(|list| self.items(list)).unwrap_or_default();
        for (position, op) in ops.iter().enumerate() {
            let counterpart =
                Counterpart::behind(op.kind(), &source.kind).ok_or_else(|| format!("JSON has no `{}`", op.kind()))?;
            let is_itself = counterpart.base == source.base() && position + 1 == ops.len();
            let in_place = Signature::of(&source.kind, self.target)
                .filter(|form| is_itself && self.keeps_storage(source, op, *form));
            // Out of place, this kernel copies its operand only in the first run.
            let fills_a_copy =
                op.kind() == "index_put" && op.input("x").is_some_and(|x| self.added_ids.contains_key(&x));
            let kind = match in_place {
                _ if fills_a_copy && !source.kind.ends_with('_') => "index_put_",
                Some(_) => &source.kind,
                None => counterpart.base,
            };
            self.op(source, op, counterpart, kind)?;
        }
        if let Some(list) = parted {
            self.push(source, COMBINE, items, Vec::new(), vec![list]);
        }
        // `batch_norm_` overwrites only its statistics.
        let form = Signature::of(&source.kind, self.document.release());
        let overwrites =
            source.kind.ends_with('_') && form.is_none_or(|form| form.overwrites().any(|(result, _)| result == 0));
        if overwrites && self.steps.last().is_none_or(|last| last.kind != source.kind) {
            let (result, value) = (source.result(0), self.value(self.document.type_of(source.result(0)).clone()));
            self.steps
                .iter_mut()
                .flat_map(|step| &mut step.results)
                .filter(|id| **id == result)
                .for_each(|id| *id = value);
            self.push(source, "assign_out_", vec![value, source.operand(0)], Vec::new(), vec![result]);
        }
        Ok(std::mem::take(&mut self.steps))
    }

    /// New values for the items of a list that separate ops are to give.
    fn items(&mut self, list: Id) -> Vec<Id> {
        let (view, Type::List(types)) = (self.view, self.document.type_of(list)) else { return Vec::new() };
        let ids = Vec::from_iter(types.iter().map(|of_type| self.value(of_type.clone())));
        self.added_ids.extend(view.names.get(&list).into_iter().flatten().cloned().zip(ids.iter().copied()));
        ids
    }

    /// Whether `op` still has the operands that `source` overwrites.
    fn keeps_storage(&self, source: &Op, op: &program::Op, form: Signature) -> bool {
        let slot = |operand| Some(Counterpart::of(source.base()).input(form.operands().nth(operand)?));
        let is_kept = |operand| {
            slot(operand).map(|slot| op.inputs(slot)).as_ref() == self.view.names.get(&source.operand(operand))
        };
        form.overwrites().all(|(_, operand)| source.operand(operand) == ABSENT || is_kept(operand))
    }

    fn op(&mut self, source: &Op, op: &program::Op, counterpart: Counterpart, kind: &str) -> Raised<()> {
        let signature =
            Signature::of(kind, self.target).ok_or_else(|| format!("Paddle {} lacks `{kind}`", self.target))?;
        let mut results = Vec::new();
        for name in signature.results() {
            results.push(self.list(source, &op.outputs(counterpart.output(name)), &source.results, false)?);
        }
        let (mut operands, mut attrs, mut taken) = (Vec::new(), Vec::new(), Vec::new());
        for (name, is_list) in signature.operand_forms() {
            operands.push(match counterpart.attr(name) {
                Some(to) => {
                    taken.extend([Some(to.name), to.list_slot, to.whole_slot].into_iter().flatten());
                    self.operand_for(source, op, to)?
                }
                None => {
                    taken.push(counterpart.input(name));
                    self.operand(source, &op.inputs(counterpart.input(name)), is_list)?
                }
            });
        }
        for (name, of_type) in signature.attrs().filter(|(_, of_type)| *of_type != "place") {
            let stored_as = counterpart.attr(name).map_or(name, |to| to.name);
            taken.push(stored_as);
            let data = match (of_type, attribute(op, stored_as), self.type_of(results[0])) {
                ("dtype", Some(Value::Int(number @ 0..)), _) => DType(number).into(),
                ("dtype", _, Type::Tensor(result)) => result.dtype.into(),
                (_, value, _) => {
                    value.and_then(|it| data(it, of_type)).ok_or_else(|| format!("`{kind}` lacks `{name}`"))?
                }
            };
            attrs.push((name, data));
        }
        let is_taken = |name: &[u8]| {
            taken.iter().any(|taken| taken.as_bytes() == name) || REDUNDANT.contains(&name) || is_bookkeeping(name)
        };
        let is_default =
            |attr: &program::Attr| default(op.kind(), &attr.label()).is_some_and(|it| it.means(&attr.value()));
        let slots = op.input_slots().filter(|slot| !slot.is_empty()).map(|slot| slot.name);
        if let Some(name) =
            op.attrs().filter(|attr| !is_default(attr)).map(|attr| attr.name).chain(slots).find(|name| !is_taken(name))
        {
            return Err(format!("the `{kind}` of Paddle {} has no `{}`", self.target, String::from_utf8_lossy(name)));
        }
        attrs.extend(Detour::of(op).map(|end| (SCOPE, Data::Text(end.text().to_owned()))));
        self.push(source, kind, operands, attrs, results);
        Ok(())
    }

    fn id(&self, name: &Name) -> Raised<Id> {
        let id = self.added_ids.get(name).or_else(|| self.view.ids.get(name));
        id.copied().ok_or_else(|| "an item of a list cannot be rebuilt".to_owned())
    }

    /// The value that `names` are. One of `known` serves as it is.
    fn list(&mut self, source: &Op, names: &[Name], known: &[Id], is_list: bool) -> Raised<Id> {
        let is_it = |id: &&Id| {
            self.view.names.get(id).is_some_and(|own| own == names)
                && (!is_list || matches!(self.type_of(**id), Type::List(_)))
        };
        match (names, known.iter().find(is_it)) {
            (_, Some(id)) => Ok(*id),
            ([], _) => Ok(ABSENT),
            ([only], _) if !is_list => self.id(only),
            _ if !is_list => Err("a list of results cannot be rebuilt".to_owned()),
            _ => {
                let items = names.iter().map(|name| self.id(name)).collect::<Raised<Vec<_>>>()?;
                let list = self.value(Type::List(items.iter().map(|id| self.type_of(*id).clone()).collect()));
                self.push(source, COMBINE, items, Vec::new(), vec![list]);
                Ok(list)
            }
        }
    }

    fn operand(&mut self, source: &Op, names: &[Name], is_list: bool) -> Raised<Id> {
        self.list(source, names, &source.operands, is_list)
    }

    /// An operand that is an attribute in a ProgramDesc, or a slot that overrides it.
    fn operand_for(&mut self, source: &Op, op: &program::Op, to: Destination) -> Raised<Id> {
        let [items, whole] =
            [to.list_slot, to.whole_slot].map(|slot| slot.map(|slot| op.inputs(slot)).unwrap_or_default());
        let numbers = match attribute(op, to.name) {
            _ if !whole.is_empty() => return self.operand(source, &whole, false),
            _ if !items.is_empty() => return self.operand(source, &items, true),
            Some(Value::Var(name)) => return self.operand(source, &[name], false),
            Some(Value::Vars(names)) => return self.operand(source, &names, true),
            value => Vec::from_iter(
                value.and_then(Value::into_numbers).ok_or_else(|| format!("`{}` lacks `{}`", op.kind(), to.name))?,
            ),
        };
        let (kind, dtype, length, mut attrs) = match (to.of_type, &numbers[..]) {
            ("ints" | "longs", _) => {
                let values = Data::List(numbers.iter().copied().map(Data::Number).collect());
                ("full_int_array", DType::INT64, numbers.len() as i64, vec![("value", values)])
            }
            (_, [number]) => {
                let dtype = if let Scalar::Real(_) = number { DType::FLOAT64 } else { DType::INT64 };
                ("full", dtype, 1, vec![("shape", [1][..].into()), ("value", number.to_f64().into())])
            }
            _ => return Err(format!("`{}` of `{}` is not one number", to.name, op.kind())),
        };
        attrs.push(("dtype", dtype.into()));
        let constant = self.value(tensor(dtype, vec![length]));
        self.push(source, kind, Vec::new(), attrs, vec![constant]);
        Ok(constant)
    }

    fn value(&mut self, of_type: Type) -> Id {
        self.last_id += 1;
        self.added_types.insert(self.last_id, of_type);
        self.last_id
    }

    fn push(&mut self, source: &Op, kind: &str, operands: Vec<Id>, attrs: Vec<(&'static str, Data)>, results: Vec<Id>) {
        let attrs = attrs.into_iter().map(|(name, data)| (name.into(), data).into()).collect();
        let (origin, span) = (source.origin.clone(), source.span.clone());
        self.steps.push(Op {
            kind: kind.into(),
            operands: operands.into(),
            results: results.into(),
            attrs,
            blocks: Vec::new(),
            is_persistable: false,
            origin,
            span,
        });
    }
}

fn tensor(dtype: DType, dims: Vec<i64>) -> Type {
    Type::Tensor(Shaped { dtype, dims })
}

fn default(kind: &str, attr: &str) -> Option<&'static Value> {
    Release::NEWEST.table().schema(kind)?.attr(attr)?.default.as_ref()
}

fn attribute(op: &program::Op, name: &str) -> Option<Value> {
    let digits = || op.text("str_value").filter(|_| name == "value")?.parse().ok().map(Value::Float64);
    digits().or_else(|| op.value(name)).or_else(|| default(op.kind(), name).cloned())
}

/// `of_type` is as in the table of signatures.
fn data(value: Value, of_type: &str) -> Option<Data> {
    if let Value::String(text) = &value {
        return Some(Data::Text(String::from_utf8_lossy(text).into_owned()));
    }
    let as_stored =
        |number: Scalar| if of_type.starts_with("scalar") { number.to_f64().into() } else { Data::Number(number) };
    let mut items = value.into_numbers()?.map(as_stored);
    if of_type.ends_with("[]") || of_type == "intarray" { Some(Data::List(items.collect())) } else { items.next() }
}
