//! Ops that factorise matrices, solve with them, or move their diagonals.

use super::{Call, Dim, Entry, Fact, Shape, arithmetic::broadcast_shapes, like_operand, op, unary::real_part};
use crate::program::DType;

pub(super) const OPS: &[Entry] = &[
    op("solve triangular_solve", |call| solution(&call.x()?, &call.input("Y")?)),
    op("cholesky_solve", |call| solution(&call.input("Y")?, &call.x()?)),
    op("eigh eigvalsh", eigenvalues).slots("X", "Eigenvalues"),
    op("qr", qr).slots("X", "R"),
    op("svd", svd).slots("X", "S"),
    op("lu", lu),
    op("kron", kron),
    op("diag_v2", diag),
    op("diagonal", diagonal).slots("Input", "Out"),
    op("spectral_norm", like_operand).slots("Weight", "Out"),
    op("bilinear_tensor_product", |call| Some(call.x()?.sized([call.x()?.dim(0), call.input("Weight")?.dim(0)]))),
];

/// The matrices of a tensor.
struct Matrices {
    x: Fact,
    batch: Shape,
    rows: Dim,
    columns: Dim,
}

impl Matrices {
    fn of(x: Fact) -> Option<Self> {
        let (batch, &[rows, columns]) = x.axes()?.split_last_chunk()?;
        Some(Self { batch: Shape::from_slice(batch), rows, columns, x })
    }

    fn least(&self) -> Dim {
        self.rows.map(|rows| Some(rows.min(self.columns.fixed()?)))
    }

    fn with<const COUNT: usize>(&self, sizes: [Dim; COUNT]) -> Fact {
        self.x.sized(self.batch.iter().copied().chain(sizes))
    }
}

/// Fewer axes on the right may stand for vectors, which releases tell from matrices in different ways.
fn solution(matrix: &Fact, right: &Fact) -> Option<Fact> {
    let (left, right) = (Matrices::of(matrix.clone())?, Matrices::of(right.clone())?);
    let batch = broadcast_shapes(&left.batch, &right.batch, -1);
    (right.batch.len() >= left.batch.len()).then(|| right.x.sized(batch.into_iter().chain([right.rows, right.columns])))
}

fn eigenvalues(call: &mut Call) -> Option<Fact> {
    let matrices = Matrices::of(call.x()?)?;
    if call.kind() == "eigh" {
        call.also("Eigenvectors", matrices.x.like());
    }
    Some(matrices.with([matrices.rows]).of_dtype(real_part(call)?.dtype))
}

fn qr(call: &mut Call) -> Option<Fact> {
    let matrices = Matrices::of(call.x()?)?;
    let inner = if call.text("mode") == b"complete" { matrices.rows } else { matrices.least() };
    if call.text("mode") != b"r" {
        call.also("Q", matrices.with([matrices.rows, inner]));
    }
    Some(matrices.with([inner, matrices.columns]))
}

fn svd(call: &mut Call) -> Option<Fact> {
    let matrices @ Matrices { rows, columns, .. } = &Matrices::of(call.x()?)?;
    let (least, is_full) = (matrices.least(), call.flag("full_matrices"));
    call.also("U", matrices.with([*rows, if is_full { *rows } else { least }]));
    call.also("VH", matrices.with([if is_full { *columns } else { least }, *columns]));
    Some(matrices.with([least]).of_dtype(real_part(call)?.dtype))
}

fn lu(call: &mut Call) -> Option<Fact> {
    let matrices = Matrices::of(call.x()?)?;
    call.also("Pivots", matrices.with([matrices.least()]).of_dtype(Some(DType::INT32)));
    Some(matrices.x.like())
}

fn kron(call: &mut Call) -> Option<Fact> {
    let (x, y) = (call.x()?, call.input("Y")?);
    let rank = x.rank()?.max(y.rank()?);
    let size =
        |of: &Fact, axis: usize| (axis + of.rank().unwrap_or(0)).checked_sub(rank).map_or(Dim::ONE, |it| of.dim(it));
    let product =
        Fact::new(x.dtype.filter(|_| x.dtype == y.dtype), (0..rank).map(|axis| size(&x, axis).times(size(&y, axis))));
    (rank > 0).then_some(product)
}

fn diagonal_length(rows: Dim, columns: Dim, offset: i64) -> Dim {
    rows.map(|rows| {
        let columns = columns.fixed()?.checked_sub(offset.max(0))?;
        Some(rows.checked_add(offset.min(0))?.min(columns)).filter(|length| *length > 0)
    })
}

fn diag(call: &mut Call) -> Option<Fact> {
    let (x, offset) = (call.x()?, call.int("offset", 0)?);
    match *x.axes()? {
        [length] => Some(x.sized([length.plus(offset.saturating_abs().into()); 2])),
        [rows, columns] => Some(x.sized([diagonal_length(rows, columns, offset)])),
        _ => None,
    }
}

fn diagonal(call: &mut Call) -> Option<Fact> {
    let x = call.x()?;
    let [first, second] = [x.axis(call.int("axis1", 0)?)?, x.axis(call.int("axis2", 1)?)?];
    let kept = x.axes()?.iter().enumerate().filter(|(axis, _)| ![first, second].contains(axis)).map(|(_, size)| *size);
    Some(x.drawn(kept.chain([diagonal_length(x.dim(first), x.dim(second), call.int("offset", 0)?)])))
}
