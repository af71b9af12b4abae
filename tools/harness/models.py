"""The vocabulary of the catalogue: seeded inputs, and models that take them.

In a shape, `-n` is a dynamic dimension: its size is n in the first input set and 2n in the second.
"""

from __future__ import annotations

import importlib
import operator
import zlib
from dataclasses import dataclass, replace
from typing import Any, Callable, Sequence

import numpy as np
import paddle

Tensor = Any
Forward = Callable[..., Any]

NAN, INF = float("nan"), float("inf")
HALVES = (-2.5, -1.5, -1.0, -0.5, -0.0, 0.0, 0.5, 1.0, 1.5, 2.5, 3.0, 6.0)
NON_FINITE = (NAN, INF, -INF, 0.0, -1.5, 2.0)


@dataclass(frozen=True)
class Input:
    shape: tuple[int, ...]
    dtype: str
    kind: str
    values: tuple[Any, ...]

    @property
    def declared_shape(self) -> list[int]:
        return [max(size, -1) for size in self.shape]

    def sample(self, random: Any, input_set: int) -> Any:
        sizes = [size if size >= 0 else -size * (input_set + 1) for size in self.shape]
        if self.kind == "given":
            drawn = self.values[input_set]
        elif self.kind == "among":  # every value appears, if there is room
            drawn = random.permutation(np.resize(random.permutation(self.values), int(np.prod(sizes)))).reshape(sizes)
        elif self.kind == "integers":
            drawn = random.randint(*self.values, size=sizes)
        else:
            drawn = random.uniform(*self.values, size=sizes)
        return np.array(drawn, dtype=self.dtype)


def real(*shape: int, low: float = -3, high: float = 3, dtype: str = "float32") -> Input:
    return Input(shape, dtype, "uniform", (low, high))


def positive(*shape: int, dtype: str = "float32") -> Input:
    return real(*shape, low=0.2, high=3, dtype=dtype)


def unit(*shape: int, dtype: str = "float32") -> Input:
    return real(*shape, low=0.05, high=0.95, dtype=dtype)


def ints(*shape: int, low: int = -9, high: int = 10, dtype: str = "int64") -> Input:
    return Input(shape, dtype, "integers", (low, high))


def index(size: int, *shape: int, dtype: str = "int64") -> Input:
    """Valid positions along an axis of this size."""
    return ints(*shape, low=0, high=size, dtype=dtype)


def flags(*shape: int) -> Input:
    return among((False, True), *shape, dtype="bool")


def among(values: Sequence[Any], *shape: int, dtype: str = "float32") -> Input:
    return Input(shape, dtype, "among", tuple(values))


def ties(*shape: int, dtype: str = "float32") -> Input:
    return among((-1, 0, 2), *shape, dtype=dtype)


def given(first: Any, second: Any = None, dtype: str = "int64") -> Input:
    """The exact values of both input sets. A dimension in which they differ is dynamic."""
    second = first if second is None else second
    shape = tuple(a if a == b else -a for a, b in zip(np.shape(first), np.shape(second)))
    return Input(shape, dtype, "given", (first, second))


def of_dtype(dtype: str, *shape: int) -> Input:
    if dtype == "bool":
        return flags(*shape)
    if "int" in dtype:
        return ints(*shape, low=0 if dtype == "uint8" else -9, dtype=dtype)
    return real(*shape, dtype=dtype)


def weight(*shape: int, low: float = -1, high: float = 1, dtype: str = "float32") -> Tensor:
    """A parameter, which is saved in the weights file."""
    values = np.random.uniform(low, high, shape).astype(dtype)
    return paddle.create_parameter(list(shape), dtype, default_initializer=paddle.nn.initializer.Assign(values))


@dataclass(frozen=True)
class call:
    """`paddle.<path>(*inputs, *arguments, **options)`, looked up late because old releases lack some functions."""

    path: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]

    def __init__(self, path: str, *arguments: Any, **options: Any) -> None:
        self.__dict__.update(path=path, arguments=arguments, options=options)

    def __call__(self, *inputs: Tensor) -> Any:
        function = operator.attrgetter(self.path.replace("F.", "nn.functional."))(paddle)
        return function(*inputs, *self.arguments, **self.options)


def since(release: str, forward: Forward) -> Forward:
    """For what earlier releases leave undefined: they read stray memory, or the result depends on the CPU."""

    def defined(*inputs: Tensor) -> Any:
        if paddle.__version__ < release:
            raise NotImplementedError(f"the result is not defined before {release}")
        return forward(*inputs)

    return defined


@dataclass(frozen=True)
class Model:
    name: str
    build: Forward
    inputs: tuple[Input, ...]
    traced: bool
    group: str = ""
    """The models of a group can be saved side by side."""

    @property
    def seed(self) -> int:
        return zlib.crc32(self.name.encode())


MODELS: dict[str, Model] = {}


def model(name: str, forward: Forward, *inputs: Input) -> None:
    """Add a model built in static mode. `forward` returns a tensor or nested lists of them."""
    _register(Model(name, forward, inputs, traced=False))


def traced(name: str, make: Forward, *inputs: Input) -> None:
    """Add a model saved by `jit.save`. `make()` returns a layer, or a function that Paddle can read the source of."""
    _register(Model(name, make, inputs, traced=True))


def _register(entry: Model) -> None:
    if MODELS.setdefault(entry.name, entry) is not entry:
        raise ValueError(f"two models are called {entry.name}")


def load_family(family: str) -> None:
    importlib.import_module(f"catalogue.{family}")
    for name, entry in MODELS.items():
        MODELS[name] = replace(entry, group=entry.group or (name if entry.traced else family))


def side_by_side(models: list[Model]) -> Model:
    """One model with the inputs and outputs of all."""

    def build(*inputs: Tensor) -> list[Any]:
        remaining = iter(inputs)
        return [part.build(*(next(remaining) for _ in part.inputs)) for part in models]

    inputs = tuple(spec for part in models for spec in part.inputs)
    return models[0] if len(models) == 1 else Model(" ".join(part.name for part in models), build, inputs, traced=False)
