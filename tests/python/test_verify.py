"""Models that run in the Python of the tests, which is the default."""

from pathlib import Path

import pytest

import progmig

paddle = pytest.importorskip("paddle")
np = pytest.importorskip("numpy")
pytestmark = pytest.mark.skipif(not paddle.__version__.startswith("2.6"), reason="the fault is one of 2.6")


@pytest.fixture
def case(checkout):
    """The default predictor divides the other way round."""
    return checkout / "tests/cases/predictors/smaller_dividend_262"


def test_a_difference_is_a_result_and_is_located(case):
    arrays = dict(np.load(case / "inputs.npz"))
    found = progmig.verify(case, case, inputs=arrays, locate=True, save_inputs="fed.npz")
    assert not found and found.failure is None and not found.outputs[0]["equal"]
    assert found.search["location"]["place"]["op_type"] == "elementwise_div"
    assert "different: " in str(found)
    assert all(np.array_equal(array, arrays[name]) for name, array in np.load("fed.npz").items())
    assert progmig.verify(case, case, inputs="fed.npz", no_onednn=True).equal


def test_a_migration_is_written_only_if_it_agrees(case):
    with pytest.raises(progmig.Refused) as raised:
        progmig.migrate(case, "2.4", "out", verify=True)  # It makes no detour, and still runs on 2.6.
    assert raised.value.findings[0].rule == "verify-failed" and not Path("out").exists()
    ranges = {port.name: (1, 2.5) for port in progmig.inspect(case).inputs}
    report = progmig.migrate(case, "2.6", "out", verify=True, range=ranges, seed=7, rtol=1e-3)
    assert report.results[0].verification["equal"] and "within rtol 1e-3" in str(report)
    assert progmig.check("out", "2.6")


def test_what_keeps_a_model_from_running_raises(case):
    for call, error, words in [
        (lambda: progmig.verify(case, case, python_a=Path("absent")), OSError, "absent"),
        (lambda: progmig.verify(case, "absent"), (OSError, ValueError), "absent"),
        (lambda: progmig.verify(case, case, inputs={"absent": [1.0]}), ValueError, "absent"),
        (lambda: progmig.verify(case, case, rtol=-1), ValueError, "rtol"),
        (lambda: progmig.migrate(case, "2.6", "out", locate=True), ValueError, "not provided: --verify"),
        (lambda: progmig.migrate(progmig.to_unified(case), "2.6", verify=True), ValueError, "no weights"),
    ]:
        with pytest.raises(error, match=words):
            call()
