//! TVM `.params` files, held against the graph beside them.

use std::{collections::HashMap, io, path::Path};

use serde::Deserialize;

use super::{
    DType,
    array::{self, Array},
    catalog::Catalog,
    error::{bail, ensure, invalid},
    files::Files,
    span::{Cursor, Span},
};

pub(super) const FILE_MAGIC: u64 = 0xF7E5_8D4F_0504_9CB7;
const TENSOR_MAGIC: u64 = 0xDD5E_40F0_96B4_A13F;

pub(super) fn read(file: &Span, path: &Path, files: &dyn Files) -> io::Result<Catalog> {
    let mut cursor = file.cursor()?;
    ensure!(cursor.u64()? == FILE_MAGIC, "not a TVM parameter file: its first bytes are wrong");
    let _reserved = cursor.u64()?;
    let names = (0..cursor.u64()?)
        .map(|_| cursor.u64().and_then(|len| cursor.bytes(len)).map(|name| array::text(&name)))
        .collect::<io::Result<Vec<_>>>()?;
    let count = cursor.u64()?;
    ensure!(count == names.len() as u64, "it has {} names for {count} tensors", names.len());

    let graph = Graph::beside(path, files)?;
    let mut catalog = Catalog::default();
    for name in names {
        let array = tensor(&mut cursor).map_err(|error| invalid!("tensor {name:?}: {error}"))?;
        let array =
            array.and_then(|array| graph.as_ref().map_or(Ok(()), |graph| graph.check(&name, &array)).and(Ok(array)));
        catalog.add(name, array)?;
    }
    ensure!(cursor.remaining() == 0, "{} bytes follow the last tensor", cursor.remaining());
    Ok(catalog)
}

/// The outer error loses the place in the file; the inner one concerns this tensor alone.
fn tensor(cursor: &mut Cursor) -> io::Result<io::Result<Array>> {
    let offset = cursor.offset();
    ensure!(cursor.u64()? == TENSOR_MAGIC, "no tensor starts at byte {offset}");
    let _reserved_and_device = cursor.array::<16>()?;
    let rank = cursor.u32()?;
    let (code, bits, lanes) = (cursor.u8()?, cursor.u8()?, cursor.u16()?);
    let dims = (0..rank).map(|_| cursor.array().map(i64::from_le_bytes)).collect::<io::Result<Vec<_>>>()?;
    let len = cursor.u64()?;
    let data = cursor.span(len)?;
    Ok(dtype(code, bits, lanes).and_then(|dtype| Array::plain(dtype, array::shape(dims)?, data)))
}

fn dtype(code: u8, bits: u8, lanes: u16) -> io::Result<DType> {
    let name = match (code, bits, lanes) {
        (6, 8, 1) | (1, 1, 1) => "bool".into(),
        (0, 8.., 1) => format!("int{bits}"),
        (1, 8.., 1) => format!("uint{bits}"),
        (2, _, 1) => format!("float{bits}"),
        (4, _, 1) => format!("bfloat{bits}"),
        _ => String::new(),
    };
    DType::from_name(&name)
        .ok_or_else(|| invalid!("type code {code} of {bits} bits and {lanes} lanes is not supported"))
}

#[derive(Deserialize)]
struct GraphFile {
    nodes: Vec<Node>,
    #[serde(default)]
    node_row_ptr: Vec<usize>,
    #[serde(default)]
    attrs: Attrs,
}

#[derive(Deserialize)]
struct Node {
    op: String,
    name: String,
}

/// Each is a tag and a list with one item for each output of each node. Early graphs have neither.
#[derive(Default, Deserialize)]
struct Attrs {
    shape: Option<(String, Vec<Vec<u64>>)>,
    dltype: Option<(String, Vec<String>)>,
}

struct Graph {
    file_name: String,
    /// The row in `attrs` of each input and weight.
    rows: HashMap<String, usize>,
    attrs: Attrs,
}

impl Graph {
    /// `NAME.json` if that is a graph, or else `graph.json`.
    fn beside(params: &Path, files: &dyn Files) -> io::Result<Option<Self>> {
        let general = params.with_file_name("graph.json");
        for path in [params.with_extension("json"), general.clone()].iter().filter(|path| files.has(path)) {
            let file_name = path.file_name().unwrap_or_default().display().to_string();
            let json =
                files.get(path).and_then(|file| file.bytes()).map_err(|error| invalid!("{file_name}: {error}"))?;
            let graph: GraphFile = match serde_json::from_slice(json.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&json)) {
                Ok(graph) => graph,
                Err(error) if error.is_data() && *path != general => continue,
                Err(error) => bail!("{file_name} beside it is not a TVM graph: {error}"),
            };
            let inputs = graph.nodes.into_iter().enumerate().filter(|(_, node)| node.op == "null");
            let rows = inputs.map(|(index, node)| (node.name, *graph.node_row_ptr.get(index).unwrap_or(&index)));
            return Ok(Some(Self { file_name, rows: rows.collect(), attrs: graph.attrs }));
        }
        Ok(None)
    }

    fn check(&self, name: &str, array: &Array) -> io::Result<()> {
        let file = &self.file_name;
        let Some(&row) = self.rows.get(name) else { bail!("{file} has no input of this name") };
        if let Some((_, shapes)) = &self.attrs.shape {
            let Some(shape) = shapes.get(row) else { bail!("{file} lists no shape for it") };
            ensure!(*shape == array.shape, "its shape is {:?}, but {file} says {shape:?}", array.shape);
        }
        if let Some((_, dtypes)) = &self.attrs.dltype {
            let Some(dtype) = dtypes.get(row) else { bail!("{file} lists no dtype for it") };
            let declared = if dtype == "uint1" { Some(DType::Bool) } else { DType::from_name(dtype) };
            ensure!(declared == Some(array.dtype), "its dtype is {}, but {file} says {dtype:?}", array.dtype);
        }
        Ok(())
    }
}
