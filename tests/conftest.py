import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora, which is not part of the project."""
    folder = os.environ.get("SPANWISE_CORPORA")
    if not folder:
        pytest.skip("SPANWISE_CORPORA is not set")
    assert Path(folder).is_dir(), f"SPANWISE_CORPORA names no folder: {folder}"
    return Path(folder)
