import random

import pytest

from changed_data import story


@pytest.fixture(scope="session")
def sentences():
    return story(random.Random(0), 400)
