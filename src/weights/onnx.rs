//! ONNX initializers and `Constant` nodes, in subgraphs and functions too.

use std::{
    io::{self, Read},
    path::Path,
    sync::Arc,
};

use super::{
    DType,
    array::{self, Array, Data, Filled, Run},
    catalog::Catalog,
    error::{bail, ensure, invalid},
    files::Files,
    skim::{self, Skimmed},
    span::Span,
};
use crate::naming;

mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));
}

const MAX_DEPTH: usize = 64;

const MODEL_GRAPH: u64 = 7;
const MODEL_FUNCTION: u64 = 25;
const FUNCTION_NODE: u64 = 7;
const GRAPH_NODE: u64 = 1;
const GRAPH_INITIALIZER: u64 = 5;
const GRAPH_SPARSE_INITIALIZER: u64 = 15;
const NODE_ATTRIBUTE: u64 = 5;
const ATTRIBUTE_TENSOR: u64 = 5;
const ATTRIBUTE_GRAPH: u64 = 6;
const ATTRIBUTE_GRAPHS: u64 = 11;
const ATTRIBUTE_SPARSE_TENSOR: u64 = 22;
const SPARSE_VALUES: u64 = 1;
const SPARSE_INDICES: u64 = 2;
const TENSOR_FLOATS: u64 = 4;
const TENSOR_RAW: u64 = 9;
const TENSOR_DOUBLES: u64 = 10;

type Tensor = Skimmed<proto::Tensor>;

pub(super) fn read(file: &Span, path: &Path, files: &dyn Files) -> io::Result<Catalog> {
    let model = Skimmed::<()>::new(file, &[MODEL_GRAPH, MODEL_FUNCTION])?;
    let mut reader = Reader { files, folder: naming::folder_of(path), catalog: Catalog::default() };
    reader.graph(model.one(MODEL_GRAPH).ok_or_else(|| invalid!("not an ONNX model: it has no graph"))?, "", 0)?;
    for function in model.all(MODEL_FUNCTION) {
        let function = Skimmed::<proto::Function>::new(function, &[FUNCTION_NODE])?;
        reader.nodes(function.all(FUNCTION_NODE), &format!("{}/", array::text(&function.message.name)), 0)?;
    }
    Ok(reader.catalog)
}

struct Reader<'a> {
    files: &'a dyn Files,
    folder: &'a Path,
    catalog: Catalog,
}

impl Reader<'_> {
    fn graph(&mut self, span: &Span, prefix: &str, depth: usize) -> io::Result<()> {
        ensure!(depth <= MAX_DEPTH, "its subgraphs nest deeper than the limit of {MAX_DEPTH}");
        let graph = Skimmed::<()>::new(span, &[GRAPH_NODE, GRAPH_INITIALIZER, GRAPH_SPARSE_INITIALIZER])?;
        for span in graph.all(GRAPH_INITIALIZER) {
            let tensor = skim_tensor(span)?;
            self.catalog.add(format!("{prefix}{}", array::text(&tensor.message.name)), self.dense(&tensor))?;
        }
        for span in graph.all(GRAPH_SPARSE_INITIALIZER) {
            let values = skim::children(span, SPARSE_VALUES)?.pop();
            let values = skim_tensor(&values.ok_or_else(|| invalid!("a sparse initializer has no values"))?)?;
            self.catalog.add(format!("{prefix}{}", array::text(&values.message.name)), self.sparse(span))?;
        }
        self.nodes(graph.all(GRAPH_NODE), prefix, depth)
    }

    fn nodes<'s>(&mut self, nodes: impl Iterator<Item = &'s Span>, prefix: &str, depth: usize) -> io::Result<()> {
        array::check_name(prefix.len())?;
        for span in nodes {
            let node = Skimmed::<proto::Node>::new(span, &[NODE_ATTRIBUTE])?;
            let proto::Node { output, name, op_type, domain } = &node.message;
            let output = array::text(output.first().map_or(&[], |output| &output[..]));
            let label = if name.is_empty() { output.clone() } else { array::text(name) };
            let is_constant = op_type == "Constant" && (domain.is_empty() || domain == "ai.onnx");
            for span in node.all(NODE_ATTRIBUTE) {
                let large = [ATTRIBUTE_TENSOR, ATTRIBUTE_GRAPH, ATTRIBUTE_GRAPHS, ATTRIBUTE_SPARSE_TENSOR];
                let attribute = Skimmed::<proto::Attribute>::new(span, &large)?;
                if is_constant && attribute.message.ref_attr_name.is_empty() {
                    self.catalog.add(format!("{prefix}{output}"), self.constant(&attribute))?;
                }
                // Sibling subgraphs may use the same names.
                let place = || format!("{prefix}{label}/{}/", array::text(&attribute.message.name));
                if let Some(graph) = attribute.one(ATTRIBUTE_GRAPH) {
                    self.graph(graph, &place(), depth + 1)?;
                }
                for (index, graph) in attribute.all(ATTRIBUTE_GRAPHS).enumerate() {
                    self.graph(graph, &format!("{}{index}/", place()), depth + 1)?;
                }
            }
        }
        Ok(())
    }

    fn constant(&self, attribute: &Skimmed<proto::Attribute>) -> io::Result<Array> {
        let value = &attribute.message;
        let child = |number| attribute.one(number).ok_or_else(|| invalid!("the Constant holds no tensor"));
        let list = |len: usize| vec![len as u64];
        match &value.name[..] {
            b"value" => self.dense(&skim_tensor(child(ATTRIBUTE_TENSOR)?)?),
            b"sparse_value" => self.sparse(child(ATTRIBUTE_SPARSE_TENSOR)?),
            b"value_float" => Array::plain(DType::Float32, vec![], value.f.to_le_bytes().to_vec()),
            b"value_int" => Array::plain(DType::Int64, vec![], value.i.to_le_bytes().to_vec()),
            b"value_string" => Array::plain(DType::String, vec![], array::strings([&value.s])),
            b"value_floats" => {
                Array::plain(DType::Float32, list(value.floats.len()), array::pack(&value.floats, 4, f32::to_le_bytes))
            }
            b"value_ints" => {
                Array::plain(DType::Int64, list(value.ints.len()), array::pack(&value.ints, 8, i64::to_le_bytes))
            }
            b"value_strings" => Array::plain(DType::String, list(value.strings.len()), array::strings(&value.strings)),
            other => bail!("a Constant with the attribute {:?} is not supported", array::text(other)),
        }
    }

    fn dense(&self, tensor: &Tensor) -> io::Result<Array> {
        let message = &tensor.message;
        let (dtype, shape) = (dtype(message.data_type)?, array::shape(message.dims.iter().copied())?);
        let len = array::element_count(&shape)?;
        if dtype == DType::String {
            let stored = message.string_data.len();
            ensure!(stored as u64 == len, "the shape {shape:?} has {len} elements, but {stored} strings are stored");
            return Array::plain(dtype, shape, array::strings(&message.string_data));
        }
        let bytes = match tensor.one(TENSOR_RAW) {
            _ if message.data_location == 1 => self.external(&message.external_data)?,
            Some(raw) => raw.clone(),
            None => typed(dtype, tensor)?,
        };
        if !matches!(dtype, DType::Int4 | DType::UInt4) {
            return Array::plain(dtype, shape, bytes);
        }
        let needed = len.div_ceil(2);
        ensure!(bytes.len() == needed, "{dtype} {shape:?} takes {needed} bytes, but {} are stored", bytes.len());
        Array::new(dtype, shape, Data::encoded(move || Ok(unpack_nibbles(dtype, &bytes)?.take(len))))
    }

    fn external(&self, entries: &[proto::Entry]) -> io::Result<Span> {
        let field = |key: &str| entries.iter().rfind(|entry| entry.key == key).map(|entry| &entry.value);
        let number = |key: &str| {
            let parse = |text: &String| text.parse().map_err(|_| invalid!("its external {key} {text:?} is not a size"));
            field(key).map(parse).transpose()
        };
        let location = field("location").ok_or_else(|| invalid!("its external data has no location"))?;
        let (offset, length) = (number("offset")?.unwrap_or(0), number("length")?);
        let data = self.files.named(self.folder, location).and_then(|file| {
            // Any bytes pass for external data, so a link could make any file of the user's part of the model.
            let leaves = self.files.leaves(self.folder, &self.folder.join(location))?;
            ensure!(!leaves, "it is a link that leads outside the model's folder");
            length.map_or_else(|| file.skip(offset), |length| file.slice(offset, length))
        });
        data.map_err(|error| invalid!("external data {location:?}: {error}"))
    }

    fn sparse(&self, span: &Span) -> io::Result<Array> {
        let sparse = Skimmed::<proto::SparseTensor>::new(span, &[SPARSE_VALUES, SPARSE_INDICES])?;
        let part = |number| match sparse.one(number) {
            Some(span) => self.dense(&skim_tensor(span)?),
            None => bail!("the sparse tensor lacks its values or indices"),
        };
        let (values, indices) = (part(SPARSE_VALUES)?, part(SPARSE_INDICES)?);
        let shape = array::shape(sparse.message.dims.iter().copied())?;
        let len = array::element_count(&shape)?;
        ensure!(values.dtype != DType::String, "sparse strings are not supported");
        // An index is either flat, or one coordinate for each axis.
        let axes = if indices.shape.len() == 1 { vec![len] } else { shape.clone() };
        ensure!(
            indices.dtype == DType::Int64 && values.len.checked_mul(axes.len() as u64) == Some(indices.len),
            "the sparse indices, {} {:?}, do not fit {} values",
            indices.dtype,
            indices.shape,
            values.len
        );

        let (bytes, width) = (values.bytes()?, values.dtype.width());
        let mut coordinates = Span::from(indices.bytes()?).cursor()?;
        let mut runs = Vec::new();
        for offset in (0..bytes.len()).step_by(width) {
            let start = axes.iter().try_fold(0, |flat, &dim| {
                let coordinate = coordinates.u64()?;
                ensure!(coordinate < dim, "a sparse index lies outside the shape {shape:?}");
                Ok::<_, io::Error>(flat * dim + coordinate)
            })?;
            runs.push(Run { start, len: 1, bytes: bytes.slice(offset..offset + width) });
        }
        runs.sort_by_key(|run| run.start);
        ensure!(runs.is_sorted_by(|a, b| a.start < b.start), "a sparse index occurs twice");
        Array::new(values.dtype, shape, Data::Filled(Arc::new(Filled { runs, fill: vec![0; width].into() })))
    }
}

/// Packed floats are the same bytes as raw data, so they stay in the file too.
fn skim_tensor(span: &Span) -> io::Result<Tensor> {
    Skimmed::new(span, &[TENSOR_FLOATS, TENSOR_RAW, TENSOR_DOUBLES])
}

fn typed(dtype: DType, tensor: &Tensor) -> io::Result<Span> {
    let floats = |number, unpacked: Vec<u8>| {
        let packed: Vec<_> = tensor.all(number).collect();
        match packed[..] {
            [] => Ok(unpacked.into()),
            _ if !unpacked.is_empty() => bail!("its values are partly packed and partly not"),
            [whole] => Ok(whole.clone()),
            _ => Ok(packed.iter().map(|part| part.bytes()).collect::<io::Result<Vec<_>>>()?.concat().into()),
        }
    };
    let (message, width) = (&tensor.message, dtype.width());
    match dtype.part() {
        DType::Float32 => floats(TENSOR_FLOATS, array::pack(&message.float_data, 4, f32::to_le_bytes)),
        DType::Float64 => floats(TENSOR_DOUBLES, array::pack(&message.double_data, 8, f64::to_le_bytes)),
        DType::Int64 => Ok(array::pack(&message.int64_data, width, i64::to_le_bytes).into()),
        DType::UInt32 | DType::UInt64 => Ok(array::pack(&message.uint64_data, width, u64::to_le_bytes).into()),
        _ => Ok(array::pack(&message.int32_data, width, i32::to_le_bytes).into()),
    }
}

fn unpack_nibbles(dtype: DType, packed: &Span) -> io::Result<impl Read + use<>> {
    let high = move |byte: u8| if dtype == DType::Int4 { (byte as i8 >> 4) as u8 } else { byte >> 4 };
    let mut cursor = packed.cursor()?;
    Ok(array::Pieces::new(move || {
        let pairs = cursor.bytes(cursor.remaining().min(64 << 10))?;
        Ok((!pairs.is_empty()).then(|| pairs.iter().flat_map(|&pair| [high(pair << 4), high(pair)]).collect()))
    }))
}

fn dtype(code: i32) -> io::Result<DType> {
    Ok(match code {
        1 => DType::Float32,
        2 => DType::UInt8,
        3 => DType::Int8,
        4 => DType::UInt16,
        5 => DType::Int16,
        6 => DType::Int32,
        7 => DType::Int64,
        8 => DType::String,
        9 => DType::Bool,
        10 => DType::Float16,
        11 => DType::Float64,
        12 => DType::UInt32,
        13 => DType::UInt64,
        14 => DType::Complex64,
        15 => DType::Complex128,
        16 => DType::BFloat16,
        17 => DType::Float8E4M3Fn,
        18 => DType::Float8E4M3FnUz,
        19 => DType::Float8E5M2,
        20 => DType::Float8E5M2FnUz,
        21 => DType::UInt4,
        22 => DType::Int4,
        _ => bail!("ONNX data type {code} is not supported"),
    })
}
