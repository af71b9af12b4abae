"""What fills the fields of a template."""

from __future__ import annotations

from random import Random
from typing import Any, Callable, Dict, List, Sequence, Tuple

from corpora.composed.templates import WORDS

Shapes = List[Tuple[int, ...]]
"""One for each input set."""
Values = Dict[str, Tuple[str, Shapes]]
"""The dtype and the shapes of each variable."""

CONSTANTS: dict[str, list[float]] = {"f": [0.5, -1.5, 2, 0.1, -3, 1.0], "i": [2, 3, -2, -3, 1], "b": [True, False]}


class Fields(Dict[str, Any]):
    """The values of a template's fields, drawn when first asked for."""

    def __init__(self, values: Values, counts: list[str], dtypes: list[str], random: Random, a: str, o: str) -> None:
        super().__init__(a=a, o=o)
        self.known, self.counts, self.dtypes, self.random = values, counts, dtypes, random
        self.pick: Callable[[Sequence[Any]], Any] = random.choice
        self.layers: list[str] = []
        self.dtype_a, self.shapes = values[a]
        self.rank = len(self.shapes[0])
        self.least = [min(sizes) for sizes in zip(*self.shapes)]

    def __missing__(self, key: str) -> Any:
        name = key.rstrip("0123456789")
        self[key] = self.pick(WORDS[name].split()) if name in WORDS else getattr(self, name)()
        return self[key]

    def other(self, test: Callable[[str, Shapes], bool], fallback: str | None) -> Any:
        found = [name for name, value in self.known.items() if name != self["a"] and test(*value)]
        return self.pick([*found, fallback])

    def broadcasts(self, shapes: Shapes) -> bool:
        pairs = (pair for both in zip(shapes, self.shapes) for pair in zip(both[0][::-1], both[1][::-1]))
        return all(x == y or 1 in (x, y) for x, y in pairs)

    def b(self) -> Any:
        return self.other(lambda dtype, shapes: dtype == self.dtype_a and self.broadcasts(shapes), self["s9"])

    def mixed(self) -> Any:
        return self.other(lambda dtype, shapes: dtype != self.dtype_a and self.broadcasts(shapes), self["n9"])

    def same(self) -> Any:
        changed = "P.logical_not({a})" if self.dtype_a == "bool" else "(1 - {a})"
        return self.other(lambda *value: value == (self.dtype_a, self.shapes), changed.format_map(self))

    def s(self) -> Any:
        """A scalar of the operand's dtype."""
        name = self.other(lambda _, shapes: all(shape in ((), (1,)) for shape in shapes), None)
        if name is None:
            return "{a}.{minmax}()".format_map(self)
        return name if self.known[name][0] == self.dtype_a else f"{name}.astype('{self.dtype_a}')"

    def n(self) -> Any:
        """A small positive integer that is known only at run time."""
        name = self.pick([name for name, (_, shapes) in self.known.items() if shapes[0]])
        size = f"P.shape({name})[{self.pick([0, 0, -1])}]"
        return self.pick([*self.counts, size, size, f"({size} % 3 + 1)"])

    def c(self) -> Any:
        name = self.pick(list(self.known))
        dtype, shapes = self.known[name]
        if dtype == "bool":
            return f"{name}.any()" if shapes[0] else name
        return self.pick([f"({name}.sum() > 0)", f"({name}.flatten()[0] < 1)", f"({self.n()} > 2)"])

    def mask(self) -> Any:
        fallback = self["a"] if self.dtype_a == "bool" else "{a} > {s8}".format_map(self)
        return self.other(lambda dtype, shapes: dtype == "bool" and self.broadcasts(shapes), fallback)

    def k(self) -> Any:
        return self.pick(CONSTANTS[self.dtype_a[0]])

    def dtype(self) -> Any:
        return repr(self.pick(self.dtypes))

    def fresh(self) -> Any:
        return self.pick(["P.assign({a})", "{a}.clone()", "{same9}.clone()", "{a} + 1"]).format_map(self)

    def axis(self) -> Any:
        return self.pick(range(-self.rank, self.rank) or [0, -1])

    def axes(self) -> Any:
        return [axis - self.pick([0, self.rank]) for axis in sorted(self.order()[: self.pick([1, 2, 5])])]

    def order(self) -> Any:
        return self.random.sample(range(self.rank), self.rank)

    def keep(self) -> Any:
        return [-1] * self.rank

    def pads(self) -> Any:
        return [self.pick([0, 0, 1, 2]) for _ in range(2 * self.rank)]

    def up(self) -> Any:
        return self.pick(range(self.rank))

    def at(self, axis: int | None = None) -> str:
        return f"({self.n()} % {self.least[self['up'] if axis is None else axis]})"

    def ats(self) -> Any:
        return self.pick(["P.arange({n}) % {least}", "P.to_tensor([0, {least} - 1, 0])"]).format(
            n=self.n(), least=min(self.least)
        )

    def span(self, axis: int, step: int | None) -> str:
        """`start:end:step`, seldom empty on any input set."""
        bounds = [None, None, *range(-self.least[axis] - 1, self.least[axis] + 2)]
        while True:
            part = self.pick(bounds), self.pick(bounds), step
            if all(range(shape[axis])[slice(*part)] for shape in self.shapes) or self.random.random() < 0.02:
                return ":".join("" if bound is None else str(bound) for bound in part[: 3 if step else 2])

    def subscript(self, special: Callable[[int], str] | None = None) -> str:
        parts = []
        for axis, size in enumerate(self.least):
            steps = self.pick([None, None, 2, -1, -1, -2, 3])
            parts.append(self.pick([":", str(self.pick(range(-size, size))), self.span(axis, steps)]))
        count = self.pick(range(1, self.rank + 1))
        used = self.pick([range(count), range(count), range(self.rank - count, self.rank)])
        if special:
            for axis in {self.pick(used), self.pick(used)}:
                parts[axis] = special(axis)
        parts = ["..."] * (used[0] > 0) + [parts[axis] for axis in used]
        if self.random.random() < 0.15:
            parts.insert(self.pick(range(len(parts) + 1)), "None")
        return ", ".join(parts)

    def index(self) -> Any:
        return self.subscript()

    def computed(self) -> Any:
        forms = ["{at}", "{at}", "-1 - {at}", "{at}:", ":{n}", "-{n}:", "{at}:{at} + 2", "{at}::2", "{at}::-1"]
        return self.subscript(lambda axis: self.pick(forms).format(at=self.at(axis), n=self.n()))

    def fancy(self) -> Any:
        forms = ["[0, -1]", "P.to_tensor([-1, 0])", "P.arange({size})", "P.to_tensor([[0], [-1]])", "[0]"]
        return self.subscript(lambda axis: self.pick(forms).format(size=self.least[axis]))

    def layer(self, text: str) -> str:
        self.layers.append(f"layer {self['o']}l {text}")
        return f"{self['o']}l"

    def linear(self) -> Any:
        return self.layer(f"nn.Linear({self.least[-1]}, {self.pick([1, 3, 4])})")

    def norm(self) -> Any:
        return self.layer(f"nn.LayerNorm({self.least[-1]})")

    def embedding(self) -> Any:
        return self.layer("nn.Embedding(5, 4)")

    def conv(self) -> Any:
        conv = (
            f"nn.{self.pick(['Conv2D', 'Conv2DTranspose'])}({self.least[1]}, 3, {self['small']}, padding={self['bit']})"
        )
        return self.layer(self.pick([conv, f"nn.Sequential({conv}, nn.BatchNorm2D(3), nn.ReLU())"]))
