import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data_dir():
    """The folder that holds COMPAS and Adult, which the project does not ship."""
    folder = Path(os.environ.get("FAIRNESS_ADVERSARY_DATA", ROOT.parent / "shared" / "data"))
    if not (folder / "compas.csv").exists():
        pytest.skip("COMPAS and Adult are absent: set FAIRNESS_ADVERSARY_DATA to their folder")
    return folder
