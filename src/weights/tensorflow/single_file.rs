//! The checkpoint format from before TensorFlow 0.12, whose table holds the values themselves.

use std::{collections::HashMap, io};

use bytes::Bytes;
use prost::Message;

use super::{
    constant,
    proto::{SavedMeta, SavedSlice, SavedSlices, SavedTensor, Tensor},
    slices::{self, Part},
    table::Table,
};
use crate::weights::{
    array::{self, Array},
    catalog::Catalog,
    error::ensure,
};

pub(super) fn read(meta: SavedMeta, table: Table) -> io::Result<Catalog> {
    let mut stored: HashMap<Bytes, Vec<SavedSlice>> = HashMap::new();
    for value in table.into_values() {
        let slice = SavedSlice::decode(SavedSlices::decode(value)?.data)?;
        stored.entry(slice.name.clone()).or_default().push(slice);
    }
    let mut catalog = Catalog::default();
    for tensor in meta.tensor {
        catalog.add(array::text(&tensor.name), variable(&tensor, stored.remove(&tensor.name).unwrap_or_default()))?;
    }
    Ok(catalog)
}

fn variable(tensor: &SavedTensor, stored: Vec<SavedSlice>) -> io::Result<Array> {
    let (dtype, shape) = (super::dtype(tensor.dtype)?, super::shape(tensor.shape.as_ref())?);
    let part = |saved: SavedSlice| {
        let slice = saved.slice.unwrap_or_default();
        let shape: Vec<_> = slices::extents(&slice, &shape)?.iter().map(|extent| extent.1).collect();
        let (count, bytes) = constant::typed_values(dtype, &Tensor::decode(saved.data)?, u64::MAX);
        ensure!(count == array::element_count(&shape)?, "a slice of shape {shape:?} holds {count} values");
        Ok(Part { slice, array: Array::plain(dtype, shape, bytes)? })
    };
    let parts = stored.into_iter().map(part).collect::<io::Result<_>>()?;
    slices::join(dtype, shape, parts)
}
