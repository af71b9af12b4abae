"""Where the names that Paddle keeps for its own translator do not settle a row of tables/pir/lowering.tsv."""

from __future__ import annotations

# Ops that src/pir lowers without a row's help. Their rows hold only the name.
BY_CODE = frozenset(
    """array_length array_pop array_read array_to_tensor array_write assert assign assign_out assign_value cast
    create_array data empty_like fetch fill full full_int_array full_like full_with_tensor memcpy print shape shape64
    share_data slice_array_dense""".split()  # noqa: SIM905
)

COUNTERPARTS = {
    "deformable_conv": "deformable_conv",
    "matrix_rank_tol": "matrix_rank",
    "repeat_interleave_with_tensor_index": "repeat_interleave",
    "set_value_with_tensor": "set_value",
    "split_with_num": "split",
    "sync_batch_norm": "batch_norm",
    "tril": "tril_triu",
    "triu": "tril_triu",
}

# `_` has no bearing on the outputs, or is left to code. `>` marks the name of a result.
RENAMED: dict[str, dict[str, str]] = {
    "arange": {"dtype": "_"},
    "batch_norm": {">reserve_space": "_"},
    "dropout": {"seed": "_", "fix_seed": "_"},
    "embedding": {"sparse": "_"},
    "increment": {"value": "step:float"},
    "matrix_rank_tol": {"atol_tensor": "TolTensor"},
    "one_hot": {"num_classes": "depth:int|depth_tensor"},
    "repeat_interleave": {"output_size": "_"},
    "repeat_interleave_with_tensor_index": {"repeats": "RepeatsTensor", "output_size": "_"},
    "rnn": {"dropout_state_in": "_"},
    "set_value": {"values": "_"},
    "set_value_with_tensor": {"values": "ValueTensor"},
    "split": {"sections": "sections:ints|SectionsTensorList*", "axis": "axis:int|AxisTensor"},
    "split_with_num": {"axis": "axis:int|AxisTensor"},
}
