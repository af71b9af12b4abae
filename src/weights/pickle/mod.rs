//! `.pdparams` and `.pdopt`: numpy arrays in pickled containers, whose keys are joined with `/`.

mod machine;

use std::{
    io::{self, Read},
    sync::Arc,
};

use self::machine::{Id, Object, Pickle};
use super::{
    DType,
    array::{self, Array, Data, Pieces},
    catalog::Catalog,
    error::{bail, ensure, invalid},
    numpy::layout::Element,
    span::Span,
    tensor::CHUNK_BYTES,
};

const MAX_DEPTH: usize = 64;
/// Maps the keys of a state dict to the names that programs use.
const NAME_TABLE: &str = "StructuredToParameterName@@";
/// Lists the arrays that were too large for the protocol, and their parts.
const SPLIT_TABLE: &str = "UnpackBigParamInfor@@";

pub(super) fn read(file: &Span) -> io::Result<Catalog> {
    let (pickle, root) = Pickle::read(file)?;
    // A container can be referred to many times over, so a short file can describe a vast tree.
    let budget = file.len().saturating_mul(64).saturating_add(1 << 20);
    let mut walk = Walk { pickle: &pickle, catalog: Catalog::default(), budget };
    walk.visit(root, "", 0)?;
    Ok(walk.catalog)
}

struct Walk<'a> {
    pickle: &'a Pickle,
    catalog: Catalog,
    /// How many more bytes of names may be made.
    budget: u64,
}

impl Walk<'_> {
    fn visit(&mut self, id: Id, name: &str, depth: usize) -> io::Result<()> {
        ensure!(depth <= MAX_DEPTH, "its containers nest deeper than the limit of {MAX_DEPTH}");
        match &self.pickle.objects[id] {
            Object::Array { state } => self.catalog.add(name, array(self.pickle, *state))?,
            Object::Sequence(items) => {
                for (index, &item) in items.iter().enumerate() {
                    let child = self.child(name, &index.to_string())?;
                    self.visit(item, &child, depth + 1)?;
                }
            }
            Object::Dict(_) => {
                let mut split_table = None;
                for (key, value) in self.entries(id)? {
                    let child = self.child(name, &key)?;
                    match key.as_str() {
                        NAME_TABLE => self.aliases(value, name)?,
                        SPLIT_TABLE => split_table = Some(value),
                        _ => self.visit(value, &child, depth + 1)?,
                    }
                }
                if let Some(table) = split_table {
                    self.rejoin(table, name)?;
                }
            }
            Object::Int(value) => {
                self.number(name, Array::plain(DType::Int64, Vec::new(), value.to_le_bytes().to_vec()))
            }
            Object::Float(value) => {
                self.number(name, Array::plain(DType::Float64, Vec::new(), value.to_le_bytes().to_vec()));
            }
            Object::Long(bytes) => self.number(name, Array::plain(DType::UInt8, vec![bytes.len()], bytes.clone())),
            &Object::Scalar { dtype, data } => {
                let scalar =
                    element(self.pickle, dtype).and_then(|it| stored(self.pickle, it, Vec::new(), false, data));
                self.number(name, scalar);
            }
            _ => {}
        }
        Ok(())
    }

    fn number(&mut self, name: &str, number: io::Result<Array>) {
        self.catalog.numbers.insert(name.to_owned(), number.map_err(|error| error.to_string()));
    }

    fn spend(&mut self, bytes: usize) -> io::Result<()> {
        let left = self.budget.checked_sub(bytes as u64 + 8);
        self.budget = left.ok_or_else(|| invalid!("it repeats its containers too often to list them"))?;
        Ok(())
    }

    fn child(&mut self, parent: &str, key: &str) -> io::Result<String> {
        self.spend(parent.len() + key.len())?;
        Ok(if parent.is_empty() { key.to_owned() } else { format!("{parent}/{key}") })
    }

    fn entries(&mut self, dict: Id) -> io::Result<Vec<(String, Id)>> {
        let pickle = self.pickle;
        let Object::Dict(items) = &pickle.objects[dict] else { bail!("one of Paddle's tables in it is not a dict") };
        let entry = |(position, &[key, value]): (usize, &[Id; 2])| {
            let key = match pickle.objects[key] {
                Object::Int(number) => number.to_string(),
                Object::Text(_) | Object::Bytes(_) => pickle.text(key)?,
                _ => format!("#{position}"),
            };
            self.spend(key.len()).map(|()| (key, value))
        };
        items.as_chunks().0.iter().enumerate().map(entry).collect()
    }

    fn aliases(&mut self, table: Id, parent: &str) -> io::Result<()> {
        for (key, value) in self.entries(table)? {
            let (name, alias) = (self.child(parent, &key)?, self.pickle.text(value)?);
            self.spend(alias.len())?;
            self.catalog.aliases.insert(name, alias);
        }
        Ok(())
    }

    fn rejoin(&mut self, table: Id, parent: &str) -> io::Result<()> {
        for (key, description) in self.entries(table)? {
            let fields = self.entries(description)?;
            let field = |name| match fields.iter().find(|field| field.0 == name) {
                Some(field) => Ok(field.1),
                None => bail!("the split array {key:?} has no `{name}`"),
            };
            let shape = shape(self.pickle, field("OriginShape")?)?;
            let mut parts = Vec::new();
            for &part in self.pickle.sequence(field("slices")?)? {
                let name = self.child(parent, &self.pickle.text(part)?)?;
                let missing = || Err(format!("its part {name:?} is missing"));
                parts.push(self.catalog.arrays.remove(&name).unwrap_or_else(missing).map_err(io::Error::other));
            }
            let name = self.child(parent, &key)?;
            self.catalog.add(name, parts.into_iter().collect::<Result<_, _>>().and_then(|parts| join(shape, parts)))?;
        }
        Ok(())
    }
}

fn join(shape: Vec<u64>, parts: Vec<Array>) -> io::Result<Array> {
    let dtype = parts.first().ok_or_else(|| invalid!("it is split into no parts"))?.dtype;
    ensure!(parts.iter().all(|part| part.dtype == dtype), "its parts have different dtypes");
    array::check_size(dtype, &shape, parts.iter().map(Array::byte_len).fold(0, u64::saturating_add))?;
    let parts: Arc<[Array]> = parts.into();
    let open = move || {
        let (parts, mut next, mut stream) = (Arc::clone(&parts), 1, parts[0].stream()?);
        Ok(Pieces::new(move || {
            let mut piece = Vec::new();
            if stream.by_ref().take(CHUNK_BYTES as u64).read_to_end(&mut piece)? == 0 {
                let Some(part) = parts.get(next) else { return Ok(None) };
                (stream, next) = (part.stream()?, next + 1);
            }
            Ok(Some(piece.into()))
        }))
    };
    Array::new(dtype, shape, Data::encoded(open))
}

fn shape(pickle: &Pickle, id: Id) -> io::Result<Vec<u64>> {
    let dims = pickle.sequence(id)?;
    ensure!(dims.len() <= array::MAX_RANK, "the shape has {} dimensions; the limit is {}", dims.len(), array::MAX_RANK);
    let dim = |&id: &Id| if let Object::Int(dim) = pickle.objects[id] { Some(dim) } else { None };
    array::shape(dims.iter().map(dim).collect::<Option<Vec<_>>>().ok_or_else(|| invalid!("its shape is no shape"))?)
}

fn element(pickle: &Pickle, id: Id) -> io::Result<Element> {
    let Object::DType { code, state: Some(state) } = pickle.objects[id] else { bail!("it has no dtype") };
    let &[_, order, ..] = pickle.sequence(state)? else { bail!("its dtype has no byte order") };
    let mut element = Element::parse(&(pickle.text(order)? + &pickle.text(code)?))?;
    // numpy has no bfloat16, and Paddle passes its bits as uint16.
    if element.dtype == DType::UInt16 {
        element.dtype = DType::BFloat16;
    }
    Ok(element)
}

fn array(pickle: &Pickle, state: Option<Id>) -> io::Result<Array> {
    let state = pickle.sequence(state.ok_or_else(|| invalid!("the array has no contents"))?)?;
    let &[_version, dims, dtype, fortran, data] = state else { bail!("the array's state is not numpy's") };
    let (shape, element) = (shape(pickle, dims)?, element(pickle, dtype)?);
    stored(pickle, element, shape, matches!(pickle.objects[fortran], Object::Int(1)), data)
}

fn stored(pickle: &Pickle, element: Element, shape: Vec<u64>, fortran: bool, data: Id) -> io::Result<Array> {
    match &pickle.objects[data] {
        Object::Bytes(span) => element.array(shape, fortran, Data::Plain(span.clone()), Some(span.len())),
        Object::Latin1(span) => {
            let (span, size) = (span.clone(), element.byte_len(&shape)?);
            let fits = (size..=size.saturating_mul(2)).contains(&span.len());
            ensure!(fits, "{} {shape:?} takes {size} bytes, which is not what is stored", element.dtype);
            element.array(shape, fortran, Data::encoded(move || latin1(&span, size)), None)
        }
        _ => bail!("the array's contents are not bytes"),
    }
}

/// Decodes text to the `size` bytes that it stands for.
fn latin1(text: &Span, mut size: u64) -> io::Result<impl Read + use<>> {
    let mut cursor = text.cursor()?;
    Ok(Pieces::new(move || {
        let mut utf8 = cursor.bytes(cursor.remaining().min(CHUNK_BYTES as u64))?;
        if utf8.last().is_some_and(|&byte| byte >= 0xc0) {
            utf8.push(cursor.u8()?);
        }
        let characters = str::from_utf8(&utf8).map_err(io::Error::other)?.chars();
        let bytes = characters.map(u8::try_from).collect::<Result<Vec<_>, _>>().map_err(io::Error::other)?;
        let left = size.checked_sub(bytes.len() as u64).filter(|&left| (left == 0) == (cursor.remaining() == 0));
        size = left.ok_or_else(|| invalid!("its data is not as long as its shape says"))?;
        Ok((!bytes.is_empty()).then(|| bytes.into()))
    }))
}
