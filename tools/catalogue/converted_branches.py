"""Branches that the converters of the tools rebuild. Every name starts with `converted_`."""

from __future__ import annotations

import paddle
import paddle.nn.functional as F

from harness.models import Input, Tensor, given, traced


def branch_of_another_size(x: Tensor) -> Tensor:
    return x[: paddle.shape(x)[0] - 1] * 2 if x.sum() > 0 else x + 1


def branch_of_one_row(x: Tensor) -> Tensor:
    return x[:1] * 2 if x.sum() > 0 else x + 1


def branch_on_a_part(x: Tensor) -> Tensor:
    tests = paddle.split(paddle.stack([x.sum() < 0, x.sum() > 0]).reshape([2]), 2)
    return x * 2 if tests[1] else x + 1


def loop_on_a_part(x: Tensor) -> Tensor:
    y = paddle.split(x, 2, 1)[1]
    while y.sum() < 20:
        y = paddle.abs(y) * 2 + 1
    return y


for function in (branch_of_another_size, branch_of_one_row, branch_on_a_part, loop_on_a_part):
    traced(
        f"converted_{function.__name__}",
        lambda it=function: it,
        given([[-1, -2]] * 2, [[1, 2], [3, 4], [5, 6]], "float32"),
    )


def branch_of_one_shape(x: Tensor) -> Tensor:
    return x * 2 if x.sum() > 0 else x + 1


def branch_then_more(x: Tensor) -> Tensor:
    return branch_of_one_shape(x).sin().cos()


def branch_then_sum(x: Tensor) -> Tensor:
    return branch_of_one_shape(x).sum(1).sin()


def branch_twice(x: Tensor) -> Tensor:
    return branch_of_one_shape(-branch_of_one_shape(x)).sin() * x


def branch_of_repeated_rows(x: Tensor) -> Tensor:
    return branch_of_one_shape(paddle.repeat_interleave(x, 2, -2)).sum(0)


def branch_of_scalars_on_a_row(x: Tensor) -> Tensor:
    low, high = x.min(), x.max()
    return low if x.sum().reshape([1]) > 0 else high


def branch_that_counts(x: Tensor) -> list[Tensor]:
    count = (x > 0).astype("int64").sum()
    total = count
    if paddle.shape(x)[0] > 1:
        for _ in range(paddle.shape(x)[1] % 3 + 1):
            total = total + 1
    return [count, total]


def branch_that_may_overwrite(x: Tensor) -> Tensor:
    y = x + 1
    if x.sum() > 0:
        y = y * 2
    return y


def branch_that_may_assign(x: Tensor) -> Tensor:
    y = x + 1
    if x.sum() > 0:
        paddle.assign(y * 2, y)
    return y


def choice_of_values(x: Tensor) -> Tensor:
    low, high = x - 1, x.exp()
    return (low if x.sum() > 0 else high) * 3


def choice_of_the_input(x: Tensor) -> Tensor:
    other = x.sin()
    return x if x.sum() > 0 else other


def choice_that_swaps(x: Tensor) -> list[Tensor]:
    first, second = x.sin(), x.cos()
    if x.sum() > 0:
        first, second = second, first
    return [first, second - first]


def choice_of_truths(x: Tensor) -> Tensor:
    above, below = x > 5, x < -2
    return (above if x.sum() > 0 else below).astype("int32")


def choice_in_a_loop(x: Tensor) -> Tensor:
    low, high, total = x - 1, x + 1, x * 0
    for step in range(paddle.shape(x)[0] + 1):
        total = total + (low if step % 2 == 0 else high)
    return total


def choice_of_sizes_in_a_list(x: Tensor) -> Tensor:
    rows = F.softmax(x, 1)
    if x.sum() > 0:
        rows = paddle.concat([rows, rows], -1)
    items = [rows]
    for _ in range(paddle.shape(x)[0]):
        items.append(2 - rows)
    return paddle.stack(items)


ONE_DYNAMIC_SHAPE = Input((-2, 2), "float32", "given", ([[-1, -2], [-3, -4]], [[5, 6], [7, 8]]))
ONE_FIXED_SHAPE = given([[-1, -2], [-3, -4]], [[5, 6], [7, 8]], "float32")
CHOICES = (choice_of_values, choice_of_the_input, choice_that_swaps, choice_of_truths, choice_in_a_loop)
FOLLOWED = (branch_then_more, branch_then_sum, branch_twice)
for forward in (branch_of_one_shape, branch_that_may_overwrite, branch_that_may_assign, *FOLLOWED, *CHOICES):
    traced(f"converted_{forward.__name__}", lambda it=forward: it, ONE_DYNAMIC_SHAPE)
for forward in (branch_that_counts, branch_of_repeated_rows, branch_of_scalars_on_a_row, choice_of_sizes_in_a_list):
    traced(f"converted_{forward.__name__}", lambda it=forward: it, ONE_FIXED_SHAPE)
for forward in CHOICES:
    traced(f"converted_fixed_{forward.__name__}", lambda it=forward: it, ONE_FIXED_SHAPE)
