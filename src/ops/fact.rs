//! What is known of one tensor.

use std::{
    hash::{Hash, Hasher},
    sync::Arc,
};

use smallvec::SmallVec;

use super::Element;
use crate::program::{DType, Scalar};

/// The most elements of which the values are followed.
pub(super) const SMALL: usize = 64;
/// Paddle has at most nine axes. The limit keeps the work for one op bounded.
pub(super) const MAX_RANK: usize = 16;

pub(crate) type Shape = SmallVec<[Dim; 4]>;

/// The size of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dim {
    Fixed(i64),
    /// Equal symbols are equal sizes.
    Symbol(u32),
    Unknown,
}

impl Dim {
    pub(super) const ONE: Self = Self::Fixed(1);

    pub fn fixed(self) -> Option<i64> {
        match self {
            Self::Fixed(size) => Some(size),
            _ => None,
        }
    }

    /// Whether the two are sure to be equal.
    pub fn is(self, other: Self) -> bool {
        self == other && self != Self::Unknown
    }

    pub(super) fn map(self, compute: impl FnOnce(i64) -> Option<i64>) -> Self {
        self.fixed().and_then(compute).map_or(Self::Unknown, Self::from)
    }

    /// The more telling of two sizes that the op requires to be equal.
    pub(super) fn or(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unknown, _) | (Self::Symbol(_), Self::Fixed(_)) => other,
            _ => self,
        }
    }

    pub(super) fn plus(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fixed(0), size) | (size, Self::Fixed(0)) => size,
            _ => self.map(|size| size.checked_add(other.fixed()?)),
        }
    }

    pub(super) fn times(self, other: Self) -> Self {
        match (self, other) {
            (Self::Fixed(0), _) | (_, Self::Fixed(0)) => Self::Fixed(0),
            (Self::ONE, size) | (size, Self::ONE) => size,
            _ => self.map(|size| size.checked_mul(other.fixed()?)),
        }
    }

    pub(super) fn over(self, divisor: i64) -> Self {
        if divisor == 1 { self } else { self.map(|size| size.checked_div(divisor)) }
    }

    pub(super) fn product(dims: &[Self]) -> Self {
        dims.iter().copied().fold(Self::ONE, Self::times)
    }
}

impl From<i64> for Dim {
    fn from(size: i64) -> Self {
        if size < 0 { Self::Unknown } else { Self::Fixed(size) }
    }
}

/// The default knows nothing. Of a tensor array, it describes every item.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Fact {
    pub dtype: Option<DType>,
    /// `None` when the rank is unknown.
    pub shape: Option<Shape>,
    /// In row-major order, for a small tensor of fixed shape.
    elements: Option<Arc<[Element]>>,
    /// Set when no element is negative: the factor by which constants have made them larger than a size. It tells
    /// arithmetic on sizes from that of a hash, which overflows.
    pub(super) magnitude: Option<f32>,
}

/// A derived one would copy the shape a size at a time.
impl Clone for Fact {
    #[inline]
    fn clone(&self) -> Self {
        Self { elements: self.elements.clone(), magnitude: self.magnitude, ..self.like() }
    }
}

impl Hash for Fact {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let symbol = |symbol: u32| -2 - i64::from(symbol);
        self.dtype.map_or(-1, |dtype| dtype.0).hash(state);
        for dim in self.axes().unwrap_or_default() {
            match *dim {
                Dim::Fixed(size) => size.hash(state),
                Dim::Symbol(it) => symbol(it).hash(state),
                Dim::Unknown => (-1i64).hash(state),
            }
        }
        for element in self.elements().unwrap_or_default() {
            match *element {
                Element::Number(number) => number.to_f64().abs().to_bits().hash(state),
                Element::Size(it) => symbol(it).hash(state),
                Element::Unknown => {}
            }
        }
    }
}

impl Fact {
    /// -1 in `dims` is an unknown size.
    pub fn of(dtype: DType, dims: &[i64]) -> Self {
        Self::new(Some(dtype), dims.iter().copied().map(Dim::from))
    }

    pub fn new(dtype: Option<DType>, shape: impl IntoIterator<Item = Dim>) -> Self {
        let mut sizes = Shape::new();
        shape.into_iter().take(MAX_RANK + 1).for_each(|size| sizes.push(size));
        Self { shape: (sizes.len() <= MAX_RANK).then_some(sizes), ..Self::unranked(dtype) }
    }

    pub fn unranked(dtype: Option<DType>) -> Self {
        Self { dtype, ..Self::default() }
    }

    pub fn rank(&self) -> Option<usize> {
        self.shape.as_ref().map(Shape::len)
    }

    /// The sizes, with -1 for each that is not fixed.
    pub fn dims(&self) -> Option<Vec<i64>> {
        Some(self.shape.as_ref()?.iter().map(|dim| dim.fixed().unwrap_or(-1)).collect())
    }

    /// The elements of a small tensor that is the same in every run, as the kernel would hold them.
    pub fn constant(&self) -> Option<Vec<Scalar>> {
        self.elements()?.iter().map(|element| element.number()).collect()
    }

    /// True for sizes, indices and what is computed from them, for instance.
    pub fn is_non_negative(&self) -> bool {
        self.magnitude.is_some()
    }

    /// Whether the tensor is sure to have no elements.
    pub fn is_empty(&self) -> bool {
        self.count() == Dim::Fixed(0)
    }

    /// Whether the two are sure to have one shape.
    pub fn has_shape_of(&self, other: &Self) -> bool {
        self.shape == other.shape && self.shape.as_ref().is_some_and(|shape| !shape.contains(&Dim::Unknown))
    }

    pub fn elements(&self) -> Option<&[Element]> {
        self.elements.as_deref()
    }

    /// What holds for a tensor that may be either.
    pub fn join(&self, other: &Self) -> Self {
        let shapes = self.shape.as_ref().zip(other.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
        let common = |(a, b): (&Dim, &Dim)| if a == b { *a } else { Dim::Unknown };
        let joined = Self {
            dtype: self.dtype.filter(|_| self.dtype == other.dtype),
            shape: shapes.map(|(a, b)| a.iter().zip(b).map(common).collect()),
            elements: None,
            magnitude: self.magnitude.zip(other.magnitude).map(|(a, b)| a.max(b)),
        };
        match self.elements().zip(other.elements()) {
            Some((a, b)) => joined.holding(a.iter().zip(b).map(|(a, b)| if a == b { *a } else { Element::Unknown })),
            None => joined,
        }
    }

    /// `join` for a variable that a loop overwrites, where a magnitude that grows might do so without end.
    pub fn widen(&self, other: &Self) -> Self {
        let mut joined = self.join(other);
        if joined.magnitude > self.magnitude.map(|magnitude| magnitude.max(1.0)) {
            joined.magnitude = Some(f32::INFINITY);
        }
        joined
    }

    /// Forgets the symbols from `first` on.
    pub fn forget_symbols(&mut self, first: u32) {
        for dim in self.shape.iter_mut().flatten() {
            if matches!(dim, Dim::Symbol(symbol) if *symbol >= first) {
                *dim = Dim::Unknown;
            }
        }
        let is_stale = |element: &Element| matches!(element, Element::Size(symbol) if *symbol >= first);
        if let Some(elements) = self.elements.take_if(|elements| elements.iter().any(is_stale)) {
            self.elements = Some(elements.iter().map(|it| if is_stale(it) { Element::Unknown } else { *it }).collect());
        }
    }

    pub(super) fn axes(&self) -> Option<&[Dim]> {
        self.shape.as_deref()
    }

    pub(super) fn dim(&self, axis: usize) -> Dim {
        self.axes().and_then(|shape| shape.get(axis).copied()).unwrap_or(Dim::Unknown)
    }

    /// An axis that may count from the end, as one that does not.
    pub(super) fn axis(&self, axis: i64) -> Option<usize> {
        position(axis, self.rank()?)
    }

    pub(super) fn count(&self) -> Dim {
        self.axes().map_or(Dim::Unknown, Dim::product)
    }

    pub(super) fn small_count(&self) -> Option<usize> {
        usize::try_from(self.count().fixed()?).ok().filter(|count| *count <= SMALL)
    }

    /// A tensor of this shape with other elements.
    pub(super) fn of_dtype(&self, dtype: Option<DType>) -> Self {
        Self { dtype, shape: self.axes().map(Shape::from_slice), elements: None, magnitude: None }
    }

    /// A tensor of this dtype and shape with other elements.
    pub(super) fn like(&self) -> Self {
        self.of_dtype(self.dtype)
    }

    /// A tensor of this dtype with other elements.
    pub(super) fn sized(&self, shape: impl IntoIterator<Item = Dim>) -> Self {
        Self::new(self.dtype, shape)
    }

    /// Some of these elements, in any order and number.
    pub(super) fn drawn(&self, shape: impl IntoIterator<Item = Dim>) -> Self {
        Self { magnitude: self.magnitude, ..self.sized(shape) }
    }

    /// `drawn`, where not even the rank is known.
    pub(super) fn scattered(&self) -> Self {
        Self { magnitude: self.magnitude, ..Self::unranked(self.dtype) }
    }

    /// These elements in their order.
    pub(super) fn reshaped(&self, shape: impl IntoIterator<Item = Dim>) -> Self {
        let result = self.drawn(shape);
        Self { elements: self.elements.clone().filter(|it| result.small_count() == Some(it.len())), ..result }
    }

    /// The shape with another size on one axis.
    pub(super) fn resized(&self, axis: usize, size: Dim) -> Option<Shape> {
        let mut shape = self.shape.clone()?;
        *shape.get_mut(axis)? = size;
        Some(shape)
    }

    pub(super) fn bounded(self, magnitude: Option<f32>) -> Self {
        Self { magnitude, ..self }
    }

    /// Says that the elements are sizes, counts or indices.
    pub(super) fn counting(self) -> Self {
        self.bounded(Some(1.0))
    }

    /// Takes the elements, converted to the dtype, if the tensor is small and they are enough.
    pub(super) fn holding(mut self, elements: impl IntoIterator<Item = Element>) -> Self {
        let (Some(count), Some(dtype)) = (self.small_count(), self.dtype) else { return self };
        let elements: SmallVec<[_; 8]> = elements.into_iter().take(count).map(|it| it.cast(dtype)).collect();
        if elements.len() == count && (count == 0 || elements.iter().any(|it| *it != Element::Unknown)) {
            let largest = elements.iter().try_fold(0f32, |largest, it| Some(largest.max(it.magnitude()?)));
            let is_known = !elements.contains(&Element::Unknown);
            self.magnitude = if is_known { largest } else { self.magnitude };
            self.elements = Some(elements[..].into());
        }
        self
    }

    /// The slices at `indices` of one axis, in a tensor of `shape`.
    pub(super) fn picked(&self, axis: usize, indices: impl Iterator<Item = i64> + Clone, shape: Shape) -> Self {
        let result = self.drawn(shape);
        let (Some(elements @ [_, ..]), Some(dims)) = (self.elements(), self.axes()) else { return result };
        let size = |dims| Dim::product(dims).fixed().unwrap_or(1) as usize;
        let (row, slice) = (size(&dims[axis..]), size(&dims[axis + 1..]));
        result.holding(elements.chunks(row).flat_map(|row| {
            let at = move |index| usize::try_from(index).ok().and_then(|index| row.chunks(slice).nth(index));
            let padded = move |index| (0..slice).map(move |offset| at(index).map_or(Element::Unknown, |it| it[offset]));
            indices.clone().take(SMALL).flat_map(padded)
        }))
    }
}

/// The place among `count` of an index that may count from the end.
pub(super) fn position(index: i64, count: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + count as i64 } else { index }).ok().filter(|index| *index < count)
}
