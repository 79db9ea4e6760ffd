"""`check_gradients` raises no false alarm on the ops of the table, ties and zeros included."""

import dataclasses
import os

import numpy as np
import op_table_networks  # noqa: F401 (it adds rows)
import pytest
from hypothesis import strategies as st
from op_table import ROWS

from symgraph.testing import check_gradients
from symgraph.testing.strategies import Domain

EXAMPLES = int(os.environ.get("SYMGRAPH_TEST_EXAMPLES", "2"))
DIFFERENTIABLE = {
    name: row for name, row in ROWS.items() if row.order and any(x.dtype == "float64" for x in row.inputs)
}


@dataclasses.dataclass(frozen=True)
class Sampled(Domain):
    """A row's input. Rounding its samples puts some of them on kinks."""

    sample: object

    def arrays(self, shape, dtype, lengths):
        def sampled(seed, rounded):
            found = np.asarray(self.sample(np.random.default_rng(seed), shape, {"a": 1, **lengths}), dtype)
            spans_zero = dtype[0] == "f" and abs(found).max(initial=0) > 1 and found.min() < -0.5
            return np.asarray(np.round(found * 2) / 2, dtype) if rounded and spans_zero else found

        return st.builds(sampled, st.integers(0, 1000), st.booleans())


@pytest.mark.parametrize("row", DIFFERENTIABLE.values(), ids=DIFFERENTIABLE)
def test_no_false_alarm(row):
    dtypes = [("float64", "float32") if x.dtype == "float64" else (x.dtype,) for x in row.inputs]
    domains = [Sampled(x.axes, -1e3, 1e3, kinds, x.sample) for x, kinds in zip(row.inputs, dtypes)]
    shortest = max(row.shortest, 1)
    check_gradients(
        row.build,
        *domains,
        order=row.order,
        examples=EXAMPLES,
        min_length=shortest,
        max_length=shortest + 2,
        compiled=False,
    )
