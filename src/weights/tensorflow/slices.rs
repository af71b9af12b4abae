//! Joins a variable that is stored as slices, without holding it in memory.

use std::{
    cmp::Reverse,
    collections::BinaryHeap,
    io::{self, BufReader, Read},
    sync::Arc,
};

use super::proto::Slice;
use crate::weights::{
    DType,
    array::{self, Array, Data, Stream},
    error::{bail, ensure, invalid},
};

pub(super) struct Part {
    pub slice: Slice,
    pub array: Array,
}

/// The start and length on each axis of a slice of `shape`.
pub(super) fn extents(slice: &Slice, shape: &[u64]) -> io::Result<Vec<(u64, u64)>> {
    ensure!(slice.extent.len() == shape.len(), "a slice has another rank than the shape {shape:?}");
    let extents = slice.extent.iter().zip(shape).map(|(extent, &dim)| {
        let start = u64::try_from(extent.start).ok()?;
        let len = extent.length.filter(|&len| len != -1).map_or(Some(dim), |len| len.try_into().ok())?;
        (start.checked_add(len)? <= dim).then_some((start, len))
    });
    extents.collect::<Option<_>>().ok_or_else(|| invalid!("a slice lies outside the shape {shape:?}"))
}

pub(super) fn join(dtype: DType, shape: Vec<u64>, parts: Vec<Part>) -> io::Result<Array> {
    let len = array::element_count(&shape)?;
    let (mut placed, mut stored) = (Vec::new(), 0u64);
    for Part { slice, array } in parts {
        let extents = extents(&slice, &shape)?;
        let fits = array.dtype == dtype && extents.iter().map(|extent| &extent.1).eq(&array.shape);
        ensure!(fits, "a slice is stored as {} {:?}, which is not what the index says", array.dtype, array.shape);
        stored = stored.saturating_add(array.len);
        if array.len > 0 {
            placed.push(Placed::new(extents, &shape, array));
        }
    }
    ensure!(stored == len, "its slices hold {stored} elements, but the shape {shape:?} has {len}");
    if let [whole] = &placed[..] {
        return Ok(whole.array.clone());
    }
    ensure!(dtype != DType::String || len == 0, "sliced strings are not supported");
    let placed: Arc<[Placed]> = placed.into();
    Array::new(dtype, shape, Data::encoded(move || Ok(Joined::new(Arc::clone(&placed)))))
}

/// A slice as equally long runs of the whole variable's bytes.
struct Placed {
    array: Array,
    first_run: u64,
    run_len: u64,
    /// Count and stride in bytes of each axis over which the runs repeat, innermost first.
    outer: Vec<(u64, u64)>,
}

impl Placed {
    fn new(extents: Vec<(u64, u64)>, shape: &[u64], array: Array) -> Self {
        let mut stride = array.dtype.width() as u64;
        let mut placed = Self { array, first_run: 0, run_len: stride, outer: Vec::new() };
        for (&(start, len), &dim) in extents.iter().zip(shape).rev() {
            placed.first_run += start * stride;
            if placed.run_len == stride {
                placed.run_len *= len;
            } else {
                placed.outer.push((len, stride));
            }
            stride *= dim;
        }
        placed
    }

    fn run_start(&self, mut run: u64) -> Option<u64> {
        let mut start = self.first_run;
        for &(count, stride) in &self.outer {
            start += run % count * stride;
            run /= count;
        }
        (run == 0).then_some(start)
    }
}

/// Each slice's elements occur in the whole in the order in which they are stored, so the slices can be merged.
struct Joined {
    slices: Arc<[Placed]>,
    streams: Vec<Option<BufReader<Stream>>>,
    /// The start, slice and number of each slice's next run.
    queue: BinaryHeap<Reverse<(u64, usize, u64)>>,
    position: u64,
}

impl Joined {
    fn new(slices: Arc<[Placed]>) -> Self {
        let queue = slices.iter().enumerate().map(|(index, slice)| Reverse((slice.first_run, index, 0))).collect();
        Self { streams: slices.iter().map(|_| None).collect(), slices, queue, position: 0 }
    }
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while let Some(&Reverse((start, index, run))) = self.queue.peek().filter(|_| filled < buffer.len()) {
            let slice = &self.slices[index];
            let stream = match &mut self.streams[index] {
                Some(stream) => stream,
                unopened => unopened.insert(BufReader::new(slice.array.stream()?)),
            };
            let end = start + slice.run_len;
            if !(start..end).contains(&self.position) {
                bail!("its slices overlap or leave a gap");
            }
            let count = (end - self.position).min((buffer.len() - filled) as u64) as usize;
            stream.read_exact(&mut buffer[filled..filled + count])?;
            filled += count;
            self.position += count as u64;
            if self.position == end {
                self.queue.pop();
                match slice.run_start(run + 1) {
                    Some(next) => self.queue.push(Reverse((next, index, run + 1))),
                    None => self.streams[index] = None,
                }
                ensure!(self.queue.peek().is_none_or(|next| next.0.0 == end), "its slices overlap or leave a gap");
            }
        }
        Ok(filled)
    }
}
