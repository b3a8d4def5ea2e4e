"""A file's bytes, out of any zip or gzip and within the size limit."""

import gzip
import io
import zlib
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

from smarthome.errors import SmarthomeError, suggest

MOST_FILE_BYTES = 500 * 10**6
ZIP_MARK, GZIP_MARK = b"PK\x03\x04", b"\x1f\x8b"
WORKBOOK_PARTS = {"[Content_Types].xml", "mimetype"}
NOT_DATA = ("/", ".pdf", ".xsl", ".xslt", ".html", ".css", ".ds_store")


def read_bytes(path: Path) -> bytes:
    try:
        _check_size(path.stat().st_size)
        with path.open("rb") as file:
            return file.read() if path.is_file() else _limited(file)
    except FileNotFoundError:
        beside = sorted(file.name for file in path.parent.glob("*"))
        raise SmarthomeError(f"no such file. {suggest(path.name, beside)}") from None
    except OSError as error:
        raise SmarthomeError(f"cannot be read as a file ({error.strerror}).") from None


def unpacked(raw: bytes, member: str | None) -> bytes:
    """What an archive holds. A workbook, which is a zip too, is only measured."""
    try:
        if raw.startswith(GZIP_MARK):
            raw = _limited(io.BufferedReader(gzip.GzipFile(fileobj=io.BytesIO(raw))))
        for _ in range(2):  # a workbook inside a zip, or a zip that was zipped again
            if raw.startswith(ZIP_MARK):
                raw = _from_zip(ZipFile(io.BytesIO(raw)), member) or raw
        return raw
    except SmarthomeError:
        raise
    except (BadZipFile, OSError, EOFError, RuntimeError, ValueError, zlib.error) as error:
        raise SmarthomeError(f"is not a workbook or archive that can be read ({error}).") from None


def _from_zip(archive: ZipFile, member: str | None) -> bytes | None:
    if WORKBOOK_PARTS.intersection(archive.namelist()):
        _check_size(sum(part.file_size for part in archive.infolist()))
        return None
    names = [n for n in archive.namelist() if not n.lower().endswith(NOT_DATA) and "__MAC" not in n]
    chosen = [member] if member in names else [name for name in names if (member or "") in name]
    if len(chosen) != 1:
        listed = suggest(member or "", names)
        raise SmarthomeError(f"holds {len(names)} files of data. Set member to one. {listed}")
    _check_size(archive.getinfo(chosen[0]).file_size)
    with archive.open(chosen[0]) as file:
        return _limited(file) or b"\n"


def _limited(file: IO[bytes]) -> bytes:
    content = file.read(MOST_FILE_BYTES + 1)
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > MOST_FILE_BYTES:
        raise SmarthomeError(
            f"is too large: the limit is {MOST_FILE_BYTES / 1e6:.0f} MB, once unpacked. "
            "Export fewer columns or days."
        )
