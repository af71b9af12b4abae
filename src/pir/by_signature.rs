//! Writes one ProgramDesc op as its JSON counterpart.

use super::{
    counterpart::Counterpart,
    document::{Data, Id, SCOPE, Shaped, Type},
    lower::Destination,
    signature::Signature,
};
use crate::{
    engine::{MARK, is_mark},
    program::{self, Attr, DType, Name, Scalar, Value, is_bookkeeping},
    target::Release,
};

/// Attributes that repeat what another attribute or a type says.
const REDUNDANT: [&[u8]; 3] = [b"in_dtype", b"reduce_all", b"str_value"];

/// The error is the message of a finding.
pub(super) type Raised<T> = Result<T, String>;
pub(super) type Attrs = Vec<(&'static str, Data)>;

/// A JSON program that is being added to, and the values in it that variables stand for.
pub(super) trait Values {
    fn release(&self) -> Release;
    fn type_of(&self, id: Id) -> &Type;
    /// A new value.
    fn value(&mut self, of_type: Type) -> Id;
    fn operand(&mut self, names: &[Name], is_list: bool) -> Raised<Id>;
    fn result(&mut self, names: &[Name], is_list: bool) -> Raised<Id>;
    fn push(&mut self, kind: &str, operands: Vec<Id>, attrs: Attrs, results: Vec<Id>);

    /// Whether an attribute has no bearing on the results, whatever its value.
    fn ignores(&self, _kind: &str, _attr: &[u8]) -> bool {
        false
    }
}

/// `kind` is that of the counterpart, or of its form in place.
pub(super) fn by_signature(
    values: &mut impl Values,
    op: &program::Op,
    counterpart: Counterpart,
    kind: &str,
) -> Raised<()> {
    let release = values.release();
    let signature = Signature::of(kind, release).ok_or_else(|| format!("Paddle {release} lacks `{kind}`"))?;
    let mut results = Vec::new();
    for (name, is_list) in signature.result_forms() {
        results.push(values.result(&op.outputs(counterpart.output(name)), is_list)?);
    }
    let (mut operands, mut attrs, mut taken) = (Vec::new(), Vec::new(), Vec::new());
    for (name, is_list) in signature.operand_forms() {
        operands.push(match counterpart.attr(name) {
            Some(to) => {
                taken.extend([Some(to.name), to.list_slot, to.whole_slot].into_iter().flatten());
                operand_for(values, op, to)?
            }
            None => {
                taken.push(counterpart.input(name));
                values.operand(&op.inputs(counterpart.input(name)), is_list)?
            }
        });
    }
    for (name, of_type) in signature.attrs().filter(|(_, of_type)| *of_type != "place") {
        let stored_as = counterpart.attr(name).map_or(name, |to| to.name);
        taken.push(stored_as);
        let data = match (of_type, attribute(op, stored_as), results.first().map(|id| values.type_of(*id))) {
            ("dtype", Some(Value::Int(number @ 0..)), _) => DType(number).into(),
            ("dtype", _, Some(Type::Tensor(result))) => result.dtype.into(),
            (_, value, _) => {
                value.and_then(|it| data(it, of_type)).ok_or_else(|| format!("`{kind}` lacks `{name}`"))?
            }
        };
        attrs.push((name, data));
    }
    let is_taken = |name: &[u8]| {
        taken.iter().any(|taken| taken.as_bytes() == name) || REDUNDANT.contains(&name) || is_bookkeeping(name)
    };
    let is_idle = |attr: &Attr| {
        values.ignores(op.kind(), attr.name)
            || default(op.kind(), &attr.label()).is_some_and(|it| it.means(&attr.value()))
    };
    let slots = op.input_slots().filter(|slot| !slot.is_empty()).map(|slot| slot.name).filter(|name| !is_taken(name));
    let lost = op.attrs().filter(|attr| !is_taken(attr.name) && !is_idle(attr)).map(|attr| attr.name);
    if let Some(name) = lost.chain(slots).next() {
        return Err(format!("the `{kind}` of Paddle {release} has no `{}`", String::from_utf8_lossy(name)));
    }
    attrs.extend(op.text(MARK).filter(|scope| is_mark(scope)).map(|mark| (SCOPE, Data::Text(mark.to_owned()))));
    values.push(kind, operands, attrs, results);
    Ok(())
}

/// An operand that is an attribute in a ProgramDesc, or a slot that overrides it.
pub(super) fn operand_for(values: &mut impl Values, op: &program::Op, to: Destination) -> Raised<Id> {
    let [items, whole] = [to.list_slot, to.whole_slot].map(|slot| slot.map(|slot| op.inputs(slot)).unwrap_or_default());
    let numbers = match attribute(op, to.name) {
        _ if !whole.is_empty() => return values.operand(&whole, false),
        _ if !items.is_empty() => return values.operand(&items, true),
        Some(Value::Var(name)) => return values.operand(&[name], false),
        Some(Value::Vars(names)) => return values.operand(&names, true),
        Some(Value::String(digits)) => {
            str::from_utf8(&digits).ok().and_then(|it| Some(vec![Scalar::Real(it.parse().ok()?)]))
        }
        value => value.and_then(Value::into_numbers).map(Vec::from_iter),
    };
    let numbers = numbers.ok_or_else(|| format!("`{}` lacks `{}`", op.kind(), to.name))?;
    let (kind, dtype, length, mut attrs) = match (to.of_type, &numbers[..]) {
        ("ints" | "longs", _) => {
            let values = Data::List(numbers.iter().copied().map(Data::Number).collect());
            ("full_int_array", DType::INT64, numbers.len() as i64, vec![("value", values)])
        }
        (_, [number]) => {
            let dtype = match number {
                Scalar::Real(_) if op.kind() == "scale" && number.survives_float32(DType::FLOAT64) => DType::FLOAT32,
                Scalar::Real(_) => DType::FLOAT64,
                _ => DType::INT64,
            };
            ("full", dtype, 1, vec![("shape", [1][..].into()), ("value", scalar(*number))])
        }
        _ => return Err(format!("`{}` of `{}` is not one number", to.name, op.kind())),
    };
    attrs.push(("dtype", dtype.into()));
    let constant = values.value(tensor(dtype, vec![length]));
    values.push(kind, Vec::new(), attrs, vec![constant]);
    Ok(constant)
}

pub(super) fn tensor(dtype: DType, dims: Vec<i64>) -> Type {
    Type::Tensor(Shaped { dtype, dims })
}

/// As an attribute of any dtype holds it.
fn scalar(number: Scalar) -> Data {
    if let Scalar::Bool(_) = number { number.to_f64().into() } else { Data::Number(number) }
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
    let as_stored = |number: Scalar| if of_type.starts_with("scalar") { scalar(number) } else { Data::Number(number) };
    let mut items = value.into_numbers()?.map(as_stored);
    if of_type.ends_with("[]") || of_type == "intarray" { Some(Data::List(items.collect())) } else { items.next() }
}
