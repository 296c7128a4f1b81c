"""Cache files with corruption detection: a checksum line, followed by the content."""

from hashlib import sha256
from pathlib import Path

from ..files import write_atomic


def _compute_checksum(path: Path, content: bytes) -> bytes:
    """The checksum includes the file name, so that swapped entries are detected."""
    return sha256(path.name.encode() + content).hexdigest().encode()


def write_cache_entry(path: Path, content: bytes) -> None:
    """Store ``content`` for :func:`read_cache_entry`."""
    write_atomic(path, _compute_checksum(path, content) + b"\n" + content)


def read_cache_entry(path: Path) -> bytes | None:
    """The stored content; None if the file is missing or its checksum does not match."""
    try:
        checksum, _, content = path.read_bytes().partition(b"\n")
    except FileNotFoundError:
        return None
    return content if checksum == _compute_checksum(path, content) else None
