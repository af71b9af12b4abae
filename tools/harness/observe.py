"""Inside a runtime: run a program, and hold progmig's facts against every tensor that an op reads.

A `py_func` op before each op sees its operands, in loops and branches too.
"""

from __future__ import annotations

import json
import math
from pathlib import Path
from typing import Any, Dict, Iterator

import numpy as np
import paddle

from harness import batch
from harness.cases import Case

Fact = Dict[str, Any]
core = paddle.base.core if hasattr(paddle, "base") else paddle.fluid.core
DENSE_TENSOR = 7
# These list what their block may touch, or have operands of which all but one are left over from an earlier round.
NOT_READ = {("while", "X"), ("conditional_block", "Input"), ("select_input", "X")}


def is_symbol(claim: Any) -> bool:
    return isinstance(claim, str) and claim.startswith("s")


def is_same(claim: Any, actual: Any) -> bool:
    if not isinstance(claim, str):
        return bool(claim == actual)
    real = float(claim)
    return math.isnan(actual) if math.isnan(real) else real == actual and np.signbit(real) == np.signbit(actual)


def faults(fact: Fact, tensor: Any, symbols: dict[str, int]) -> Iterator[str]:
    """How `fact` is false of `tensor`. A symbol that `symbols` lacks is given the size that it has here."""

    def differs(claims: list[Any], actuals: list[Any]) -> bool:
        return len(claims) != len(actuals) or any(
            symbols.setdefault(claim, actual) != actual if is_symbol(claim) else not is_same(claim, actual)
            for claim, actual in zip(claims, actuals)
            if claim is not None
        )

    if fact["dtype"] not in (None, int(tensor._dtype())):
        yield f"dtype {fact['dtype']} is {int(tensor._dtype())}"
    if fact["shape"] is not None and differs(fact["shape"], tensor.shape()):
        yield f"shape {fact['shape']} is {tensor.shape()}"
    if fact["elements"] or fact["is_non_negative"]:
        values = np.array(tensor)
        if int(tensor._dtype()) == int(core.VarDesc.VarType.BF16):
            values = (values.astype("uint32") << 16).view("float32")
        if fact["elements"] and differs(fact["elements"], values.ravel().tolist()):
            yield f"elements {fact['elements']} are {values.ravel().tolist()[:64]}"
        if fact["is_non_negative"] and (values < 0).any():
            yield f"an element is {values.min()}"


class Observer:
    def __init__(self, program: Any, facts: list[dict[str, Fact]]) -> None:
        self.facts = facts
        self.seen: dict[tuple[int, str], Fact] = {}
        self.false: dict[str, str] = {}
        self.symbols: dict[str, int] = {}
        self.writers = {name: op.type for block in program.blocks for op in block.ops for name in op.output_arg_names}
        self.watch(program, program.global_block(), in_loop=False)

    def watch(self, program: Any, block: Any, in_loop: bool) -> None:
        for position, op in reversed(list(enumerate(block.ops))):
            if op.has_attr("sub_block"):
                self.watch(program, program.block(op._block_attr_id("sub_block")), in_loop or op.type == "while")
            names = [name for slot in op.input_names if (op.type, slot) not in NOT_READ for name in op.input(slot)]
            variables = [block._var_recursive(name) for name in dict.fromkeys(names) if block._find_var_recursive(name)]
            keys = [(var.block.idx, var.name) for var in variables if int(var.type) == DENSE_TENSOR]
            keys = [(home, name) for home, name in keys if home < len(self.facts) and name in self.facts[home]]
            if keys:
                probe = block.desc._insert_op(position)
                probe.set_type("py_func")
                probe.set_input("X", [name for _, name in keys])
                probe.set_output("Out", [])
                probe._set_attr("forward_callable_id", self.register(keys, in_loop))
                probe._set_attr("backward_callable_id", -1)
                probe.check_attrs()

    def register(self, keys: list[tuple[int, str]], in_loop: bool) -> int:
        def look(*tensors: Any) -> tuple[None]:
            # A symbol that is first met in a loop has another size in the next round.
            symbols = dict(self.symbols) if in_loop else self.symbols
            for (home, name), tensor in zip(keys, tensors):
                if tensor is not None:
                    fact = self.seen[home, name] = self.facts[home][name]
                    for fault in faults(fact, tensor, symbols):
                        self.false.setdefault(name, f"{name} from {self.writers.get(name, 'the weights')}: {fault}")
            return (None,)  # which stands for no output

        return int(core._append_python_callable_object_and_return_id(look))


def run(program: Any, weights: Path, inputs: Any) -> None:
    """In a scope of its own, since some releases keep a tensor array from one run to the next."""
    static, block = paddle.static, program.global_block()
    ends = sorted((op for op in block.ops if op.type in ("feed", "fetch")), key=lambda op: op.attr("col"))
    feed = {name: inputs[name] for op in ends if op.type == "feed" for name in op.output("Out")}
    outputs = [block.var(op.input("X")[0]) for op in ends if op.type == "fetch"]
    runner = static.Executor(paddle.CPUPlace())
    with static.scope_guard(static.Scope()):
        if weights.exists():
            static.deserialize_persistables(program, weights.read_bytes(), runner)
        runner.run(program, feed, outputs, return_numpy=False)


def observe(job: list[str]) -> str:
    """Takes a case, a program for it, the facts, and the file for what was seen, even of a run that fails."""
    case, (program_file, facts_file, result_file) = Case(Path(job[0])), map(Path, job[1:])
    paddle.enable_static()
    program = paddle.static.deserialize_program(program_file.read_bytes())
    observer = Observer(program, json.loads(facts_file.read_text()))
    program = paddle.static.deserialize_program(program.desc.serialize_to_string())
    try:
        for inputs, _ in case.input_sets():
            observer.symbols.clear()
            run(program, case.weights, np.load(inputs))
    finally:
        values = [fact for (_, name), fact in observer.seen.items() if name in observer.writers]
        result_file.write_text(json.dumps({"false": list(observer.false.values()), "values": values}))
    return ""


if __name__ == "__main__":
    if hasattr(paddle, "disable_signal_handler"):  # it hangs on a damaged heap
        paddle.disable_signal_handler()
    batch.serve(observe, retry_failures=False)
