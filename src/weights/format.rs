//! Picks the reader for a file.

use std::{io, path::Path};

use super::{
    catalog::Catalog,
    error::{bail, ensure},
    files::Files,
    numpy::{npy, npz},
    onnx,
    paddle::program::{self, Program},
    pickle, safetensors,
    span::Span,
    tensorflow::{checkpoint, graph, table},
    tvm,
};
use crate::naming;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    PaddleRecords,
    PaddleProgram,
    Pickle,
    Checkpoint,
    GraphDef,
    Onnx,
    Tvm,
    Npy,
    Npz,
    Safetensors,
}

impl Format {
    pub(super) fn from_name(path: &Path) -> Option<Self> {
        Some(match &*naming::suffix(path) {
            "pdiparams" | "__params__" => Self::PaddleRecords,
            "pdmodel" | "json" | "__model__" => Self::PaddleProgram,
            "pdparams" | "pdopt" => Self::Pickle,
            "index" | "ckpt" => Self::Checkpoint,
            "pb" => Self::GraphDef,
            "onnx" => Self::Onnx,
            "params" => Self::Tvm,
            "npy" => Self::Npy,
            "npz" => Self::Npz,
            "safetensors" => Self::Safetensors,
            _ => return None,
        })
    }

    fn from_content(file: &Span) -> io::Result<Option<Self>> {
        let head = file.head(16)?;
        Ok(Some(match &head[..] {
            _ if head.starts_with(npy::MAGIC) => Self::Npy,
            _ if head.starts_with(&tvm::FILE_MAGIC.to_le_bytes()) => Self::Tvm,
            // Before the short signatures: the length of its header can spell any of them.
            [_, _, _, _, 0, 0, 0, 0, b'{', ..] => Self::Safetensors,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Self::Npz,
            [0x80, 2..=5, ..] => Self::Pickle,
            _ if table::is_table(file)? => Self::Checkpoint,
            [0, 0, 0, 0, _, 0, 0, 0, 0, 0, 0, 0, ..] => Self::PaddleRecords,
            [b'{', ..] | [0xef, 0xbb, 0xbf, ..] => Self::PaddleProgram,
            // Protobuf has no signature. A program starts with a block's number, a graph with a node's name.
            [0x0a, rest @ ..] => match rest.iter().skip_while(|&&byte| byte >= 0x80).nth(1) {
                Some(0x08) => Self::PaddleProgram,
                Some(0x0a) => Self::GraphDef,
                _ => return Ok(None),
            },
            [0x08, ..] => Self::Onnx,
            _ => return Ok(None),
        }))
    }
}

pub(super) struct Contents {
    pub catalog: Catalog,
    pub format: Format,
    pub program: Option<Program>,
}

/// The content decides the format. The name only chooses which reader explains a file that is damaged.
pub(super) fn read(path: &Path, files: &dyn Files) -> io::Result<Contents> {
    let file = files.get(path)?.opened()?;
    file.refuse_lfs_pointer()?;
    ensure!(
        !path.ends_with("saved_model.pb"),
        "a SavedModel keeps its weights in a checkpoint; name `variables/variables.index` instead"
    );
    let format = match Format::from_content(&file)?.or_else(|| Format::from_name(path)) {
        // A model without weights may come with an empty weights file.
        Some(format) if file.len() > 0 || format == Format::PaddleRecords => format,
        _ if file.len() == 0 => bail!("the file is empty"),
        _ => bail!("not a tensor file of Paddle, TensorFlow, ONNX, TVM, numpy or safetensors"),
    };
    let catalog = match format {
        Format::PaddleRecords => program::records_of(&file, path, files, Format::from_name(path).is_some()),
        Format::PaddleProgram => {
            let (program, catalog) = Program::with_tensors(path, files)?;
            return Ok(Contents { catalog, format, program: Some(program) });
        }
        Format::Pickle => pickle::read(&file),
        Format::Checkpoint => checkpoint::read(&file, path, files),
        Format::GraphDef => graph::read(&file),
        Format::Onnx => onnx::read(&file, path, files),
        Format::Tvm => tvm::read(&file, path, files),
        Format::Npy => npy::read(&file),
        Format::Npz => npz::read(&file),
        Format::Safetensors => safetensors::read(&file),
    }?;
    Ok(Contents { catalog, format, program: None })
}
