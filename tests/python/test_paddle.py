"""Programs that a real Paddle builds, and then loads and runs again."""

import pytest

import progmig

paddle = pytest.importorskip("paddle")
np = pytest.importorskip("numpy")

ARRAYS = {"bool_values", "int32_values", "int64_values", "fp16_values", "fp32_values", "fp64_values"}
on_2_6 = pytest.mark.skipif(not paddle.__version__.startswith("2.6"), reason="needs the unified form")


@pytest.fixture(autouse=True)
def static_mode():
    paddle.enable_static()


def patched(patch):
    """A program of `x[:1, :2] = patch`, the name of its result, and what that must be."""
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        x = paddle.static.setitem(paddle.static.data("x", [3, 4], patch.dtype), (slice(1), slice(2)), patch)
    expected = np.ones([3, 4], patch.dtype)
    expected[:1, :2] = patch
    return program, x.name, expected


def attributes(data):
    """As they are stored, since Paddle converts them when it loads a program."""
    ops = paddle.base.proto.framework_pb2.ProgramDesc.FromString(data).blocks[0].ops
    (op,) = (op for op in ops if op.type == "set_value")
    return {attribute.name for attribute in op.attrs}


def run(data, x, name):
    program = paddle.static.deserialize_program(data)
    return paddle.static.Executor(paddle.CPUPlace()).run(program, feed={"x": x}, fetch_list=[name])[0]


def extremes():
    yield np.array([True, False])
    for dtype in ("int32", "int64"):
        yield np.array([np.iinfo(dtype).min, np.iinfo(dtype).max], dtype)
    for dtype in ("float16", "float32", "float64"):
        limits = np.finfo(dtype)
        yield np.array([limits.min, limits.max], dtype)
        yield np.array([limits.tiny, -0.0], dtype)
        yield np.array([-np.inf, np.nextafter(limits.dtype.type(0), limits.dtype.type(1))], dtype)


@on_2_6
@pytest.mark.parametrize("patch", extremes(), ids=lambda patch: f"{patch.dtype}{patch.tolist()}")
def test_a_constant_keeps_every_bit_in_both_forms(patch):
    program, name, expected = patched(patch)
    normal, legacy = program.desc.serialize_to_string(), progmig.to_legacy(program)
    unified = progmig.to_unified(legacy)
    assert attributes(normal) & {*ARRAYS, "values"} == attributes(unified) & {*ARRAYS, "values"} == {"values"}
    assert attributes(legacy) & {*ARRAYS, "values"} == ARRAYS
    assert legacy == progmig.to_legacy(normal)
    assert program.desc.serialize_to_string() == normal
    for data in (normal, legacy, unified):
        found = run(data, np.ones_like(expected), name)
        assert (found.dtype, found.shape, found.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())


@on_2_6
@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_a_complex_constant_has_no_legacy_form(dtype):
    program, name, expected = patched(np.array([42.1 + 42.1j, 42.2 + 42.2j], dtype))
    with pytest.raises(RuntimeError, match="Invalid data type") as raised:
        progmig.to_legacy(program)
    assert [finding.rule for finding in raised.value.findings] == ["complex-constant"]
    assert np.array_equal(run(progmig.to_unified(program), np.ones_like(expected), name), expected)


def test_a_program_of_any_release_is_taken_with_its_ends():
    program = paddle.static.Program()
    with paddle.static.program_guard(program, paddle.static.Program()):
        x = paddle.static.data("x", [3, 4], "float32")
        y = paddle.tanh(x)
    if not hasattr(program, "desc"):
        with pytest.raises(ValueError, match="normalize_program"):
            progmig.to_legacy(program)
    summary = progmig.inspect(progmig.to_legacy(paddle.static.normalize_program(program, [x], [y])))
    assert summary.inputs == [progmig.Port("x", "float32", [3, 4])]
    assert (len(summary.outputs), summary.op_counts["tanh"], summary.targets["2.4"]) == (1, 1, "compatible")
