import pytest


@pytest.fixture
def write(tmp_path):
    """Writes lines to a file and returns its path."""

    def write(*lines, name="data.csv", encoding="utf-8", newline="\n"):
        path = tmp_path / name
        path.write_bytes((newline.join(lines) + newline).encode(encoding))
        return str(path)

    return write
