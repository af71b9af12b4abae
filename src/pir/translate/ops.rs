//! Chooses the JSON op for each op, and writes those that no row of the table describes.

use super::variables::{Translator, text};
use crate::{
    engine::{has_any, is_set, list, says},
    pir::{
        by_signature::{Raised, Values, by_signature, operand_for, tensor},
        counterpart::Counterpart,
        document::{self, Id, Type},
        lower::Destination,
        signature::Signature,
    },
    program::{
        DType, Name, Op, Scalar,
        constant::{ARRAYS, Constant, UNIFIED},
    },
    target::Release,
};

#[rustfmt::skip]
const BY_CODE: [&str; 14] = [
    "assert", "conditional_block", "conditional_block_infer", "feed", "fetch", "lod_array_length", "memcpy", "print",
    "read_from_array", "select_input", "share_data", "tensor_array_to_tensor", "while", "write_to_array",
];

pub(super) fn has_json_form(kind: &str, release: Release) -> bool {
    BY_CODE.contains(&kind) || Counterpart::behind(kind, "").is_some_and(|it| Signature::of(it.base, release).is_some())
}

fn one(op: &Op, slot: &str) -> Raised<Name> {
    op.input(slot).or_else(|| op.output(slot)).ok_or_else(|| format!("it has no `{slot}`"))
}

impl<'a> Translator<'a> {
    pub fn op(&mut self, op: &'a Op) -> Raised<()> {
        match op.kind() {
            "feed" => self.feed(&one(op, "Out")?),
            "fetch" => self.fetch(&one(op, "X")?),
            "conditional_block" | "conditional_block_infer" => self.branch(op),
            "select_input" => self.select_input(op),
            "while" => self.repeat(op),
            "assign" | "memcpy" | "print" | "share_data" => {
                let from = self.read(&one(op, "X").or_else(|_| one(op, "In"))?)?;
                let to = self.written_value(&one(op, "Out")?);
                self.copy(from, to);
                Ok(())
            }
            "assert" => {
                let (condition, shown) = (self.read(&one(op, "Cond")?)?, op.inputs("Data"));
                let shown = self.operand(&if shown.is_empty() { op.inputs("Cond") } else { shown }, true)?;
                let count = op.int("summarize").unwrap_or(-1);
                self.push("assert", vec![condition, shown], vec![("summarize", count.into())], Vec::new());
                Ok(())
            }
            "fill_constant" if op.reads().next().is_some() => {
                let words = ["value:float|ValueTensor", "shape:longs|ShapeTensorList*|ShapeTensor"];
                let operands = words.into_iter().filter_map(Destination::parse).map(|to| operand_for(self, op, to));
                let (operands, out) = (operands.collect::<Raised<_>>()?, self.written_value(&one(op, "Out")?));
                let Type::Tensor(shaped) = self.type_of(out) else { return Err("it fills no tensor".to_owned()) };
                self.push("full_with_tensor", operands, vec![("dtype", shaped.dtype.into())], vec![out]);
                Ok(())
            }
            "write_to_array" => {
                let operands = ["Out", "X", "I"].map(|slot| self.read(&one(op, slot)?));
                let operands = operands.into_iter().collect::<Raised<Vec<_>>>()?;
                let result = self.value(self.type_of(operands[0]).clone());
                self.push("array_write_", operands, Vec::new(), vec![result]);
                Ok(())
            }
            "read_from_array" => self.on_array(op, "array_read", &["X", "I"], Vec::new()),
            "lod_array_length" => self.on_array(op, "array_length", &["X"], Vec::new()),
            "tensor_array_to_tensor" => {
                let (array, attrs) =
                    (self.read(&one(op, "X")?)?, [op.int("axis").unwrap_or(0).into(), is_set(op, "use_stack").into()]);
                let results =
                    vec![self.result(&op.outputs("Out"), false)?, self.result(&op.outputs("OutIndex"), false)?];
                self.push(
                    "array_to_tensor",
                    vec![array],
                    ["axis", "use_stack"].into_iter().zip(attrs).collect(),
                    results,
                );
                Ok(())
            }
            "slice" if self.is_array(&one(op, "Input")?) => {
                let words = ["starts:ints|StartsTensorList*|StartsTensor", "ends:ints|EndsTensorList*|EndsTensor"];
                let (kind, count) =
                    if self.is_array(&one(op, "Out")?) { ("slice_array", 2) } else { ("slice_array_dense", 1) };
                let bounds =
                    words.into_iter().take(count).filter_map(Destination::parse).map(|to| operand_for(self, op, to));
                let bounds = bounds.collect::<Raised<_>>()?;
                self.on_array(op, kind, &["Input"], bounds)
            }
            _ => self.by_row(op),
        }
    }

    fn on_array(&mut self, op: &Op, kind: &str, slots: &[&str], more: Vec<Id>) -> Raised<()> {
        let operands = slots.iter().map(|slot| self.read(&one(op, slot)?)).collect::<Raised<Vec<_>>>()?;
        let result = self.written_value(&one(op, "Out")?);
        self.push(kind, [operands, more].concat(), Vec::new(), vec![result]);
        Ok(())
    }

    fn feed(&mut self, name: &Name) -> Raised<()> {
        let declared = self.program.var(self.block, name).filter(|_| !self.is_array(name));
        let shaped = declared.and_then(|var| Some(document::Shaped { dtype: var.dtype()?, dims: var.dims() }));
        let shaped = shaped.ok_or_else(|| format!("the input `{name}` is not a tensor"))?;
        let id = self.value(Type::Tensor(shaped.clone()));
        self.written.push(document::Op::input(text(name)?, &shaped, &self.origin(), id));
        self.current.insert(self.variable(self.block, name), id);
        Ok(())
    }

    fn fetch(&mut self, name: &Name) -> Raised<()> {
        let value = self.operand(std::slice::from_ref(name), false)?;
        let previous = self.written.last().filter(|op| &*op.kind == "fetch").and_then(|op| op.int("col").ok());
        let attrs = vec![("name", text(name)?.into()), ("col", previous.map_or(0, |column| column + 1).into())];
        let result = self.value(self.type_of(value).clone());
        self.push("fetch", vec![value], attrs, vec![result]);
        Ok(())
    }

    fn by_row(&mut self, source: &Op) -> Raised<()> {
        let op = ["data_format", "data_layout"].into_iter().filter(|attr| says(source, attr, "AnyLayout"));
        let op = op.fold(source.clone(), |op, attr| op.with_attr(attr, "NCHW"));
        let (base, op) = match source.kind() {
            "split" if list(&op, "sections").is_empty() && !has_any(&op, &["SectionsTensorList"]) => {
                ("split_with_num", op)
            }
            "split" => ("split", op.without_attrs(&["num"])),
            "tril_triu" => (if is_set(&op, "lower") { "tril" } else { "triu" }, op.without_attrs(&["lower"])),
            "set_value" if has_any(&op, &["ValueTensor"]) => {
                ("set_value_with_tensor", without_constant(op).without_attrs(&["dtype", "shape"]))
            }
            "set_value" => ("", with_scalars(op).without_attrs(&["dtype"])),
            "assign_value" => ("", with_scalars(op)),
            "repeat_interleave" if has_any(&op, &["RepeatsTensor"]) => {
                ("repeat_interleave_with_tensor_index", op.without_attrs(&["Repeats"]).with_attr("output_size", -1))
            }
            "repeat_interleave" => ("", op.with_attr("output_size", -1)),
            "matrix_rank" if has_any(&op, &["TolTensor"]) => ("matrix_rank_tol", op.without_attrs(&["tol"])),
            "lookup_table_v2" => ("", op.with_attr("sparse", false)),
            "strided_slice" => ("", op.without_attrs(&["infer_flags"])),
            "dropout" => {
                let (seed, is_fixed) = (op.int("seed").unwrap_or(0), is_set(&op, "fix_seed"));
                ("", op.with_attr("seed", seed).with_attr("fix_seed", is_fixed))
            }
            "rnn" => ("", op.with_input("dropout_state_in", &self.dropout_state())),
            kind if kind.starts_with("reduce_") && is_set(&op, "reduce_all") => {
                ("", op.with_attr("dim", Vec::<i32>::new()))
            }
            _ => ("", op),
        };
        let counterpart = Counterpart::behind(op.kind(), base).ok_or_else(|| format!("JSON has no `{}`", op.kind()))?;
        // The passes that fold a norm into a convolution know only this form.
        let kind = if counterpart.base == "batch_norm" { "batch_norm_" } else { counterpart.base };
        by_signature(self, &op, counterpart, kind)
    }

    /// An operand of `rnn` that only training writes to.
    fn dropout_state(&mut self) -> Name {
        let name = Name::from("\0dropout_state");
        let state = self.placeholder(&tensor(DType::UINT8, vec![1]));
        self.current.insert((0, name.clone()), state);
        name
    }
}

fn without_constant(op: Op) -> Op {
    op.without_attrs(&[UNIFIED]).without_attrs(&ARRAYS.map(|(_, name)| name))
}

fn with_scalars(op: Op) -> Op {
    let values: Vec<Scalar> = Constant::of(&op).into_iter().flat_map(Constant::values).collect();
    without_constant(op).with_attr(UNIFIED, values)
}
