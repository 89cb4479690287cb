import pytest


@pytest.fixture
def save(tmp_path):
    """Write text or bytes under a name in the test's folder, and return the path."""

    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def small_blocks(monkeypatch):
    """Lets a short file span many blocks."""
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 256)
