//! Paddle's inference models: weights, which only the program names, and the program's own constants.

pub(crate) mod constant;
mod desc;
mod json;
mod records;

use std::{
    collections::{BTreeMap, HashMap},
    fmt, io,
    path::{Path, PathBuf},
};

use bytes::Bytes;

use super::{
    DType,
    array::{Array, Catalog},
    error::{bail, ensure, invalid},
    locate,
    span::Span,
};
use crate::{disk::layout, finding::Severity, model::Body, pir, program, target::Release};

/// A weight, input or output as a program declares it.
#[derive(Clone, Debug)]
pub(crate) struct Declared {
    pub name: String,
    /// `None` for anything but a dense tensor of a known type.
    pub dtype: Option<DType>,
    /// Negative for a size that is known only at run time.
    pub dims: Vec<i64>,
}

impl Declared {
    /// Releases before 2.5 have no 0-D tensors, and write `[1]` for one.
    pub fn allows(&self, shape: &[u64]) -> bool {
        let fits = |(&dim, &size): (&i64, &u64)| dim < 0 || dim as u64 == size;
        matches!((&self.dims[..], shape), ([], [1]) | ([1], []))
            || self.dims.len() == shape.len() && self.dims.iter().zip(shape).all(fits)
    }

    /// Passes on an array that has this dtype and shape.
    pub fn admit(&self, array: Array) -> io::Result<Array> {
        let (dtype, shape) = (array.dtype, &array.shape);
        ensure!(
            self.dtype == Some(dtype) && self.allows(shape),
            "it is {dtype} {shape:?}, but the program says {self}"
        );
        Ok(array)
    }
}

impl fmt::Display for Declared {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.dtype {
            Some(dtype) => write!(f, "{dtype} {:?}", self.dims),
            None => f.write_str("something other than a dense tensor of a known dtype"),
        }
    }
}

/// An op or a variable in a form that both program formats share, for comparing.
pub(crate) struct Item {
    pub block: usize,
    /// The op's position in its block; `None` for a variable.
    pub index: Option<usize>,
    /// The op's type, or the variable's name.
    pub label: String,
    /// Each operand and attribute that a kernel can read, in full. The literal is not among them.
    pub fields: BTreeMap<String, String>,
    /// The fields that say what the other program means by leaving them out.
    pub defaults: Vec<String>,
    pub literal: Option<io::Result<Array>>,
}

/// A program file of either format, read as it stands: any op is accepted, so that any model can be run.
pub(crate) struct Model {
    pub path: PathBuf,
    /// The file, without a byte order mark.
    pub bytes: Bytes,
    body: Body,
}

/// Where a program's weights are stored.
pub(crate) enum Storage {
    Combined(PathBuf),
    /// One file for each, in this folder.
    Separate(PathBuf),
}

impl Model {
    pub fn read(path: &Path) -> io::Result<Self> {
        let file = Span::closed(path)?;
        file.refuse_lfs_pointer()?;
        ensure!(file.len() <= program::MAX_BYTES, "it is larger than a program can be, 2 GiB");
        let bytes = file.bytes()?;
        let body = crate::Model::decode(bytes.clone()).map_err(|error| invalid!("{error}"))?.body;
        let bytes = bytes.slice_ref(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        Ok(Self { path: path.to_owned(), bytes, body })
    }

    pub fn is_json(&self) -> bool {
        matches!(self.body, Body::Json(_))
    }

    /// What the file says of its origin, which no kernel reads.
    pub fn stamp(&self) -> String {
        match &self.body {
            Body::ProgramDesc(program) => desc::stamp(program),
            Body::Json(document) => format!("JSON version {}", document.version),
        }
    }

    /// In the order of a combined file's records.
    pub fn weights(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::weights(program),
            Body::Json(document) => json::weights(document),
        }
    }

    pub fn inputs(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::interface(program, program.feeds()),
            Body::Json(document) => document.inputs().into_iter().map(json::declared).collect(),
        }
    }

    pub fn outputs(&self) -> Vec<Declared> {
        match &self.body {
            Body::ProgramDesc(program) => desc::interface(program, program.fetches()),
            Body::Json(document) => document.outputs().into_iter().map(json::declared).collect(),
        }
    }

    fn release(&self) -> Release {
        match &self.body {
            Body::ProgramDesc(program) => desc::release(program),
            Body::Json(document) => document.release(),
        }
    }

    /// The variables and ops, in a form to compare with those of `other`. Beside a ProgramDesc, JSON is lowered.
    pub fn items(&self, other: &Self) -> io::Result<Vec<Item>> {
        match &self.body {
            Body::ProgramDesc(program) => Ok(desc::items(program, self.release(), other.release())),
            Body::Json(document) if other.is_json() => Ok(json::items(document)),
            Body::Json(document) => {
                let (program, findings) = pir::lower(document);
                if let Some(obstacle) = findings.iter().find(|finding| finding.severity == Severity::Blocking) {
                    bail!("it cannot be lowered to compare it with a ProgramDesc: {}", obstacle.message);
                }
                Ok(desc::items(&program, self.release(), other.release()))
            }
        }
    }

    fn constants(&self) -> Vec<(String, io::Result<Array>)> {
        match &self.body {
            Body::ProgramDesc(program) => desc::constants(program),
            Body::Json(document) => json::constants(document),
        }
    }

    /// `None` if the program has no weights, or none lie beside it.
    pub fn storage(&self) -> Option<Storage> {
        Storage::beside(&self.path, &self.weights())
    }

    pub fn lacks_weights(&self) -> bool {
        self.storage().is_none() && !self.weights().is_empty()
    }
}

/// A combined file, or the file of one weight, which has no name.
pub(super) fn read_records(file: &Span, path: &Path) -> io::Result<Catalog> {
    let candidates = layout::programs_for(path);
    let mut first_error = None;
    for program in candidates.iter().filter(|program| program.is_file() && *program != path) {
        let model = Model::read(program).map_err(|error| invalid!("its program {}: {error}", program.display()));
        match model.and_then(|model| records::combined(file, &model.weights())) {
            Ok(catalog) => return Ok(catalog),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    if let Some(error) = first_error {
        return Err(error);
    }
    let names: Vec<_> = candidates.iter().filter_map(|program| program.file_name()).collect();
    ensure!(
        super::format::Format::from_name(path).is_none(),
        "its tensors are named by the program, but none of {names:?} lies beside it"
    );
    let mut catalog = Catalog::default();
    catalog.add("", Ok(records::single(file)?))?;
    Ok(catalog)
}

/// The weights beside a program, and its constants. An op's constant is named after what the op writes.
pub(super) fn read_program(path: &Path) -> io::Result<Catalog> {
    let model = Model::read(path)?;
    let mut catalog = match model.storage() {
        Some(storage) => storage.scan(&model.weights()).or_else(|error| {
            let mut unreadable = Catalog::default();
            let cause = || invalid!("{}: {error}", storage.path().display());
            model.weights().iter().try_for_each(|weight| unreadable.add(&weight.name, Err(cause())))?;
            Ok::<_, io::Error>(unreadable)
        })?,
        None => Catalog::default(),
    };
    let mut uses: HashMap<_, usize> = model.weights().into_iter().map(|weight| (weight.name, 1)).collect();
    for (name, array) in model.constants() {
        let count = uses.entry(name.clone()).and_modify(|count| *count += 1).or_insert(1);
        catalog.add(if *count == 1 { name } else { format!("{name}#{count}") }, array)?;
    }
    Ok(Catalog { model: Some(model), ..catalog })
}

/// In the order of a combined file's records.
pub(crate) fn weights_of(model: &crate::Model) -> Vec<Declared> {
    match &model.body {
        Body::ProgramDesc(program) => desc::weights(program),
        Body::Json(document) => json::weights(document),
    }
}

impl Storage {
    /// `None` if there are no `weights`, or none lie beside the program.
    pub fn beside(program: &Path, weights: &[Declared]) -> Option<Self> {
        let folder = layout::folder_of(program);
        let is_separate = || weights.iter().any(|weight| folder.join(&weight.name).is_file());
        match layout::weights_for(program) {
            _ if weights.is_empty() => None,
            Some(file) => Some(Self::Combined(file)),
            None => (program.extension().is_none() && is_separate()).then(|| Self::Separate(folder.to_owned())),
        }
    }

    /// Holds the stored count, dtypes, shapes and lengths against `weights`, reading headers only.
    pub fn scan(&self, weights: &[Declared]) -> io::Result<Catalog> {
        match self {
            Self::Combined(path) => records::combined(&Span::open(path)?, weights),
            Self::Separate(folder) => {
                let mut catalog = Catalog::default();
                for weight in weights {
                    let file = locate::file_inside(folder, &weight.name).map_err(|error| invalid!("its file: {error}"));
                    catalog.add(&weight.name, file.and_then(|file| weight.admit(records::single(&file)?)))?;
                }
                Ok(catalog)
            }
        }
    }

    pub fn path(&self) -> &Path {
        let (Self::Combined(path) | Self::Separate(path)) = self;
        path
    }
}
