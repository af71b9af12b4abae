"""Move PaddlePaddle models between format versions, and check them before deployment.

A migration either gives a program that computes the same outputs on its target, or raises `Refused`, which names every
obstacle, and writes nothing.

    progmig.migrate("inference/", "2.4", "legacy/")
    data = progmig.to_legacy(program)

A model is the path of a program file, a prefix, a folder or an archive; the bytes of a program file; or a
`paddle.static.Program`. One that cannot be read raises `OSError` or `ValueError`.

`migrate`, `check` and `inspect` share these keywords, which stand for the options of the command:

    allow       rules whose obstacles are accepted, such as "unknown-op" for a custom op
    from_       the Paddle release that exported the model, when the file does not tell
    no_onednn   the deployment has oneDNN off, so leave out the detours around its faults
    as_json     give a .pdmodel as JSON, for `jit.load` on Paddle 3
    shape       the sizes to fix, as in {"x": [1, 3, 640, 640]}; -1 leaves a size free
    stop_at     the tensors that become the outputs
    start_at    the tensors that become inputs
    rename      new names for inputs and outputs, as in {"x": "images"}

`verify`, and `migrate` with `verify=True`, share these:

    python_a    the Python, or its environment's folder, that runs the original; by default this one
    python_b    the one that runs the model under test; by default this one
    inputs      arrays by name, or a file of them; otherwise they are random
    range       the range of a random input, as in {"ids": (0, 999)}
    seed        the seed of the random inputs
    engine      "predictor", "paddlex", "jit-load" or "executor"
    rtol, atol  the tolerance for floats
    timeout     the seconds after which a run is stopped
    locate      find the first op at which the two runs part
    save_case   a new folder for the smallest piece that shows the fault
"""

from ._functions import check, inspect, migrate, to_legacy, to_unified, verify
from ._native import VERSION as __version__
from ._report import Finding, Place, Refused, Report, Result
from ._summary import Operation, Port, Summary
from ._verification import Verification

__all__ = [
    "Finding",
    "Operation",
    "Place",
    "Port",
    "Refused",
    "Report",
    "Result",
    "Summary",
    "Verification",
    "__version__",
    "check",
    "inspect",
    "migrate",
    "to_legacy",
    "to_unified",
    "verify",
]
