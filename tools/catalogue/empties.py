"""Ops on a tensor that is empty in the first run, and not in the second."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from harness.models import Forward, Tensor, call, given, model, real, since, weight

READERS: dict[str, Forward] = {
    "sum": call("sum", 0),
    "sum_all": call("sum"),
    "sum_of_rows": call("sum", 1),
    "prod": call("prod", 0),
    "mean_of_rows": call("mean", 1),
    "max_of_rows": call("max", 1),
    "any": lambda x: paddle.any(x > 0, 0),
    "all": lambda x: paddle.all(x > 0),
    "argmax_of_rows": call("argmax", 1),
    "arithmetic": lambda x: x * weight(3) + 1,
    "cast": lambda x: (x > 0).astype("int64"),
    "concat": lambda x: paddle.concat([x, paddle.ones([1, 3])]),
    "cumsum": call("cumsum", 0),
    "gather": lambda x: paddle.gather(x, paddle.to_tensor([2, 0]), 1),
    "linear": lambda x: F.relu(paddle.matmul(x, weight(3, 4)) + weight(4)),
    "reshape": call("reshape", [-1, 1]),
    "slice": lambda x: x[:, 1],
    "softmax": call("F.softmax"),
    "sort": call("sort", 0),
    "split": call("split", 3, 1),
    "stack": lambda x: paddle.stack([x, -x], 2),
    "tile": call("tile", [1, 2]),
    "topk_of_rows": call("topk", 2),
    "transpose": call("transpose", [1, 0]),
    "unsqueeze": call("unsqueeze", 1),
    "where": lambda x: paddle.where(x > 0, x, -x),
}


def of_the_rest(reader: Forward) -> Forward:
    return lambda x: reader(x[2:])


def first_of_the_rest(x: Tensor) -> Tensor:
    return paddle.gather_nd(x[2:], paddle.to_tensor([[0]])) * 0


for label, reader in READERS.items():
    model(f"empty_{label}", of_the_rest(reader), real(-2, 3))
model("empty_gather_nd", since("3.0", first_of_the_rest), real(-2, 3))
model("empty_selection_sum", lambda x: paddle.masked_select(x, x > 5).sum(), given([1, 2], [7, 1], "float32"))
