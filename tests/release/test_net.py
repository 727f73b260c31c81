"""The frozen figures of every metric under every design still hold."""

import json

import net
import numpy as np
import pytest
from pinned import are_near

FROZEN = json.loads(net.FROZEN.read_text())


@pytest.mark.parametrize("cell", net.CELLS)
def test_values_stay_and_bounds_and_pvalues_stay_near(cell):
    """Bootstraps and shuffles may draw otherwise on another version of NumPy."""
    now, then = net.measured(cell), FROZEN[cell]
    assert (now is None) == (then is None)
    for part, frozen in (then or {}).items():
        assert now[part]["values"] == pytest.approx(frozen["values"], rel=1e-9)
        width = np.ptp(frozen["bounds"])
        assert now[part]["bounds"] == pytest.approx(frozen["bounds"], abs=0.1 * width)
        assert are_near(now[part]["pvalue"], frozen["pvalue"])
