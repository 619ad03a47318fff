import pytest

from benchlake.metrics.catalogue import reset


@pytest.fixture(autouse=True)
def _from_zero():
    reset()
