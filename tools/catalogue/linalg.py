"""Matrix products, decompositions, complex numbers and transforms."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from harness.models import (
    Forward,
    Tensor,
    call,
    given,
    model,
    of_dtype,
    real,
    weight,
)


def definite(x: Tensor) -> Tensor:
    """A well-conditioned symmetric matrix, so that rounding stays small."""
    return paddle.matmul(x, x, transpose_y=True) * 0.1 + paddle.eye(3) * 2


PRODUCTS = {
    "matrices": ((-2, 3), (3, 4)),
    "batched": ((-2, 2, 3), (3, 4)),
    "broadcast": ((2, 1, 2, 3), (3, 3, 2)),
    "vectors": ((3,), (3,)),
    "vector_left": ((3,), (2, 3, 4)),
    "vector_right": ((-2, 3), (3,)),
}
for label, shapes in PRODUCTS.items():
    model(f"matmul_{label}", call("matmul"), *(real(*shape) for shape in shapes))
model("matmul_transposed", call("matmul", True, True), real(2, 3, 4), real(2, 5, 3))
for dtype in ("int32", "int64", "float64"):
    model(f"matmul_{dtype}", call("matmul"), of_dtype(dtype, 2, 3), of_dtype(dtype, 3, 2))
model("linear", lambda x: F.linear(x, weight(3, 4), weight(4)), real(-2, 2, 3))
model("linear_matrix", lambda x: F.linear(x, weight(3, 4), weight(4)), real(-2, 3))
model("linear_without_bias", lambda x: F.linear(x, weight(3, 4)), real(-2, 3))
model("linear_of_vector", lambda x: F.linear(x, weight(3, 4), weight(4)), real(3))
model("bilinear", lambda x, y: F.bilinear(x, y, weight(2, 3, 4), weight(1, 2)), real(-2, 3), real(-2, 4))
model("bmm", call("bmm"), real(-2, 2, 3), real(-2, 3, 4))
model("mv", call("mv"), real(2, 3), real(3))
model("dot", call("dot"), real(4), real(4))
model("dot_batched", call("dot"), real(2, 4), real(2, 4))
model("outer", call("outer"), real(2), real(3))
model("addmm", call("addmm", beta=0.5, alpha=-2.0), real(2, 4), real(2, 3), real(3, 4))
model("addmm_broadcast", call("addmm"), real(4), real(2, 3), real(3, 4))
model("baddbmm", call("baddbmm", beta=0.5, alpha=-2.0), real(2, 2, 4), real(2, 2, 3), real(2, 3, 4))
model("kron", call("kron"), real(2, 2), real(2, 3))
model("cross", call("cross", axis=1), real(3, 3), real(3, 3))
model("cross_first_axis", call("cross"), real(2, 3), real(2, 3))
model("trace", call("trace"), real(3, 3))
model("trace_batched", call("trace", 1, 2, 1), real(2, 3, 4))
model("multi_dot", lambda *xs: paddle.linalg.multi_dot(list(xs)), real(2, 3), real(3, 4), real(4, 2))
model("tensordot", call("tensordot", 1), real(2, 3), real(3, 4))
model("einsum_attention", lambda q, k: paddle.einsum("bqhd,bkhd->bhqk", q, k), real(-1, 2, 2, 3), real(-1, 4, 2, 3))
model("einsum_outer", lambda x, y: paddle.einsum("i,j->ij", x, y), real(-2), real(3))
model("einsum_to_0d", lambda x, y: paddle.einsum("i,i->", x, y), real(3), real(3))
model("einsum_transpose", lambda x: paddle.einsum("...ij->...ji", x), real(2, 3, 4))
model("einsum_trace", lambda x: paddle.einsum("bii->b", x), real(2, 3, 3))

OF_DEFINITE: dict[str, Forward] = {
    "inverse": call("inverse"),
    "det": call("linalg.det"),
    "slogdet": call("linalg.slogdet"),
    "cholesky": call("linalg.cholesky", upper=True),
    "matrix_power": call("linalg.matrix_power", -2),
    "matrix_rank": call("linalg.matrix_rank", hermitian=True),
    "eigvalsh": call("linalg.eigvalsh", "U"),
    "eigh": lambda x: paddle.linalg.eigh(x, "U")[0],
    "svd": lambda x: paddle.linalg.svd(x, full_matrices=True)[1],
    "qr": call("linalg.qr", "complete"),
    "lu": call("linalg.lu", get_infos=True),
    "lu_unpack": lambda x: paddle.linalg.lu_unpack(*paddle.linalg.lu(x)),
    "solve": lambda x: paddle.linalg.solve(x, x.exp()),
    "triangular_solve": lambda x: paddle.linalg.triangular_solve(x, x.exp(), upper=False, transpose=True),
    "cholesky_solve": lambda x: paddle.linalg.cholesky_solve(x.exp(), x, upper=True),
}
for name, apply in OF_DEFINITE.items():
    model(name, lambda x, apply=apply: apply(definite(x)), real(2, 3, 3))
for name in ("det", "slogdet", "matrix_rank"):
    model(f"{name}_of_one_matrix", lambda x, apply=OF_DEFINITE[name]: apply(definite(x)), real(3, 3))

model("complex", call("complex"), real(-2, 3), real(3))
model("complex_parts", lambda x, y: [(z := paddle.complex(x, y).conj()).real(), z.imag(), z.abs()], real(3), real(3))
model(
    "complex_rotation", lambda x, y: paddle.as_real(paddle.as_complex(x) * paddle.as_complex(y)), real(3, 2), real(3, 2)
)
model("complex_angle", lambda x: paddle.angle(paddle.as_complex(x)), real(3, 2))
model("fft", lambda x: paddle.fft.ifft(paddle.as_complex(x), axis=0, norm="ortho"), real(4, 3, 2))
model("rfft", call("fft.rfft", norm="forward"), real(-2, 8))
model("irfft", lambda x: paddle.fft.irfft2(paddle.as_complex(x), s=[4, 5]), real(4, 3, 2))
model("frame", call("signal.frame", 4, 2), real(2, 12))
model("overlap_add", call("signal.overlap_add", 2), real(2, 4, 3))
model("stft", lambda x: paddle.signal.stft(x, 8, 4).abs(), real(2, 24))
model(
    "einsum_dynamic_one",
    lambda x, y: paddle.einsum("bi,bi->b", x, y),
    given([[1, 2]], [[1, 2], [3, 4], [5, 6]], "float32"),
    given([[1, 2], [3, 4]], [[5, 6]], "float32"),
)
