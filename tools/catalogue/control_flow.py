"""Branches, loops, tensor arrays and in-place updates, as `to_static` writes them."""

from __future__ import annotations

from typing import Any

import paddle

from harness.models import (
    Forward,
    Tensor,
    given,
    model,
    positive,
    real,
    traced,
    weight,
)


def script(function: Forward, *inputs: Any) -> None:
    """Not a decorator, since `to_static` would trace that too."""
    traced(function.__name__, lambda: function, *inputs)


BOTH_SIGNS = given([1.0, 2.0, 0.5], [-1.0, -2.0, 0.5], "float32")
TRIPS = given(3, 5)


def if_else(x: Tensor) -> Any:
    if x.sum() > 0:
        y, n = x * 2, x.max()
    else:
        y, n = x - 1, x.min()
    return y, n


def if_without_else(x: Tensor) -> Any:
    y = x.exp()
    if x[0] > 0:
        y = y + 1
    return y


def if_nested(x: Tensor, y: Tensor) -> Any:
    if x[0] > 0:
        y = x + y if y[0] > 0 else x * y
    return y


def if_changes_shape(x: Tensor) -> Any:
    y = paddle.concat([x, x]) if x[0] > 0 else x[:2]
    return y * 2


def if_on_size(x: Tensor) -> Any:
    if paddle.shape(x)[0] > 3:
        x = x[:3]
    return x.tanh()


def if_writes_element(x: Tensor) -> Any:
    y = x * 2
    if x[0] > 0:
        y[1] = 7.0
    return y + 1


def while_counter(x: Tensor, n: Tensor) -> Any:
    i = paddle.zeros([], "int64")
    while i < n:
        x, i = x * 0.5 + i.astype("float32"), i + 1
    return x, i


def while_never_entered(x: Tensor, n: Tensor) -> Any:
    for _ in range(n):
        x = x + 1
    return x


def while_on_value(x: Tensor) -> Any:
    while x.sum() < 40:
        x = x * 2
    return x


def while_rotates(x: Tensor, y: Tensor, n: Tensor) -> Any:
    for _ in range(n):
        previous = x
        x = x + y
        y = previous
    return x, y


def while_nested(x: Tensor, n: Tensor) -> Any:
    for i in range(n):
        for _ in range(i):
            x = x * 0.9 + 1
    return x


def while_with_branch(x: Tensor, n: Tensor) -> Any:
    for i in range(n):
        x = x + 1 if i % 2 == 0 else x * 2
    return x


def while_with_break(x: Tensor, n: Tensor) -> Any:
    for _ in range(n):
        x = x * 2
        if x.sum() > 30:
            break
    return x


def while_grows(x: Tensor, n: Tensor) -> Any:
    for _ in range(n):
        x = paddle.concat([x, x[-1:] * 2])
    return x


def while_writes_rows(x: Tensor) -> Any:
    out = paddle.zeros_like(x)
    for i in range(paddle.shape(x)[0]):
        out[i] = x[i] + out[i - 1]
    return out


def array_stacked(x: Tensor) -> Any:
    rows = []
    for i in range(paddle.shape(x)[0]):
        rows.append(x[i] * 2)
    return paddle.stack(rows, 1)


def array_shorter_on_second_run(x: Tensor, n: Tensor) -> Any:
    rows = []
    for _ in range(n):
        x = x + 1
        rows.append(x)
    return paddle.concat(rows)


def array_of_0d(x: Tensor) -> Any:
    items = []
    for i in range(paddle.shape(x)[0]):
        items.append(x[i] * 2)
    return paddle.stack(items)


def array_read_back(x: Tensor, n: Tensor) -> Any:
    rows = paddle.tensor.create_array("float32", [x])
    for i in range(n):
        paddle.tensor.array_write(paddle.tensor.array_read(rows, i) * 2, i + 1, rows)
    return paddle.tensor.array_read(rows, n), paddle.tensor.array_length(rows)


def array_last_item(x: Tensor, n: Tensor) -> Any:
    rows = [x]
    for _ in range(n):
        rows.append(rows[-1] * 2)
    return rows[-1]


def array_inside_loop(x: Tensor, n: Tensor) -> Any:
    for i in range(n):
        rows = [x]
        for _ in range(n - i):
            rows.append(x * 0.5)
        x = paddle.stack(rows).sum(0)
    return x


def inplace_chain(x: Tensor) -> Any:
    y = x * 2
    before = y + 1
    y.add_(x).scale_(0.5).clip_(-1, 1).tanh_()
    return before, y


def inplace_on_constant(x: Tensor) -> Any:
    y = paddle.zeros([2, 3])
    y[0] = x[1]
    y[:, 1] += 2
    return y


def inplace_keeps_copy(x: Tensor) -> Any:
    y = x * 2
    copy = paddle.assign(y)
    y[0] = 5.0
    return y, copy


def grown(x: Tensor, n: Tensor) -> Any:
    """Is declared with the size that it has in the first round."""
    i, sequence = paddle.zeros([1], "int64"), x * 1
    while i < n:
        sequence = paddle.concat([sequence, sequence[-1:] + 1])
        i = i + 1
    return sequence


def grown_and_read(x: Tensor, n: Tensor) -> Any:
    i, total, sequence = paddle.zeros([1], "int64"), paddle.zeros([1]), x * 1
    while i < n:
        total = total * 10 + paddle.gather(sequence, i)
        sequence = paddle.concat([sequence, sequence[-1:] + 1])
        i = i + 1
    return total


def shrunk_and_read(x: Tensor, n: Tensor) -> Any:
    i, total, sequence = paddle.zeros([1], "int64"), paddle.zeros([1]), x * 1
    while i < n:
        total = total * 10 + sequence[:1]
        sequence = sequence[1:] * 2
        i = i + 1
    return total


def grown_and_written(x: Tensor, n: Tensor) -> Any:
    return paddle.index_put(grown(x, n), (n,), paddle.full([1], 99.0))


def grown_and_masked(x: Tensor, n: Tensor) -> Any:
    sequence = grown(x, n)
    return paddle.index_put(sequence, (sequence > x + 1.5,), paddle.full([1], 99.0))


def grown_and_reversed(x: Tensor, n: Tensor) -> Any:
    return grown(x, n)[-1:-3:-1]


def grown_and_assigned(x: Tensor, n: Tensor) -> Any:
    sequence = grown(x, n) * 2
    sequence[2:-1] = 7.0
    return sequence


def assign_into(x: Tensor) -> Any:
    y = paddle.zeros([3])
    before = y + x
    paddle.assign(x * 2, y)
    return before, y + 1


def asserted(x: Tensor) -> Any:
    assert x.sum() > 0
    return x * 2


script(if_else, BOTH_SIGNS)
script(if_without_else, BOTH_SIGNS)
script(if_nested, BOTH_SIGNS, real(3))
script(if_changes_shape, BOTH_SIGNS)
script(if_on_size, real(-2, 3))
script(if_writes_element, BOTH_SIGNS)
script(while_counter, real(3), TRIPS)
script(while_never_entered, real(3), given(2, 0))
script(while_on_value, positive(3))
script(while_rotates, real(2), real(2), TRIPS)
script(while_nested, real(2), TRIPS)
script(while_with_branch, real(3), TRIPS)
script(while_with_break, positive(3), TRIPS)
script(while_grows, real(1, 2), TRIPS)
for use in (grown_and_read, grown_and_written, grown_and_masked, grown_and_reversed, grown_and_assigned):
    script(use, real(1), given([4], [3]))
script(shrunk_and_read, real(-6), given([4], [3]))
script(while_writes_rows, real(-3, 2))
script(array_stacked, real(-3, 2))
script(array_shorter_on_second_run, real(2), given(5, 2))
script(array_of_0d, real(-3))
script(array_read_back, real(2), TRIPS)
script(array_last_item, real(2), TRIPS)
script(array_inside_loop, real(2), given(3, 2))
script(inplace_chain, real(2, 3))
script(inplace_on_constant, real(2, 3))
script(inplace_keeps_copy, real(3))
script(assign_into, real(3))
script(asserted, positive(3))

model("cond", lambda x: paddle.static.nn.cond(x[0] > 0, lambda: x * weight(3), lambda: x), BOTH_SIGNS)
model(
    "cond_of_constants",
    lambda x: paddle.static.nn.cond(x[0] > 0, lambda: paddle.ones([2]), lambda: paddle.zeros([2])),
    BOTH_SIGNS,
)
model(
    "switch_case",
    lambda x, i: paddle.static.nn.switch_case(i, [lambda: x + 1, lambda: x * 2, lambda: -x]),
    real(3),
    given([2], [0], "int32"),
)
model(
    "while_loop",
    lambda x, n: paddle.static.nn.while_loop(
        lambda i, y: i < n, lambda i, y: [i + 1, y * x], [paddle.zeros([1], "int64"), x + 1]
    ),
    real(3),
    given([3], [1]),
)
