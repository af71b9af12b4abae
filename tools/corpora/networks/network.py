"""The vocabulary in which a network is listed: where its class lives, what it takes, and how its package saves it."""

from __future__ import annotations

import importlib
from dataclasses import dataclass
from typing import Any, Callable, Tuple, Union

import numpy as np
import paddle

Layer = Any
Size = Union[int, Tuple[int, int]]
"""A pair is a dynamic size, as it is in the first input set and in the second."""

BATCH = (1, 2)
CLASSES = 10


def noise(random: Any, shape: list[int], _input_set: int) -> Any:
    return random.standard_normal(shape)


def size_in(input_set: int, size: Size) -> int:
    return size[input_set] if isinstance(size, tuple) else size


@dataclass(frozen=True)
class Feed:
    name: str
    shape: tuple[Size, ...]
    dtype: str = "float32"
    draw: Callable[[Any, list[int], int], Any] = noise

    def spec(self) -> Any:
        sizes = [None if isinstance(size, tuple) else size for size in self.shape]
        return paddle.static.InputSpec(sizes, self.dtype, self.name)

    def sample(self, random: Any, input_set: int) -> Any:
        return np.asarray(self.draw(random, [size_in(input_set, size) for size in self.shape], input_set), self.dtype)


def blotches(random: Any, shape: list[int], _input_set: int) -> Any:
    """Noise at three scales. White noise alone averages out, and every image would give the same answer."""
    batch, channels, height, width = shape
    coarse = {
        side: random.standard_normal((batch, channels, height // side + 1, width // side + 1)) for side in (1, 8, 32)
    }
    return 0.6 * sum(it.repeat(side, 2).repeat(side, 3)[:, :, :height, :width] for side, it in coarse.items())


def image(height: Size, width: Size, name: str = "x", batch: Size = BATCH) -> Feed:
    return Feed(name, (batch, 3, height, width), draw=blotches)


def as_it_is(layer: Layer, _example: list[Any]) -> Layer:
    return layer


@dataclass(frozen=True)
class Network:
    package: str
    build: Callable[[], Layer]
    feeds: list[Feed]
    deploy: Callable[[Layer, list[Any]], Layer] = as_it_is
    """What the package does to a trained network before it saves it."""
    takes_dict: bool = False
    not_on: tuple[str, ...] = ()
    """The releases that cannot export it, or whose outputs are no reference."""


NETWORKS: dict[str, Network] = {}


def find(path: str) -> Any:
    module, _, name = path.rpartition(".")
    return getattr(importlib.import_module(module), name)
