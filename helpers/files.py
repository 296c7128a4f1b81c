"""Atomic file writes."""

import os
import shutil
from contextlib import ExitStack, suppress
from pathlib import Path
from uuid import uuid4


def _copy_permissions(source: Path, target: Path) -> None:
    """Copy the mode of ``source`` to ``target``, and its group and owner where permitted."""
    if hasattr(os, "chown"):  # not on Windows
        source_stat = source.stat()
        with suppress(OSError):
            os.chown(target, -1, source_stat.st_gid)
            os.chown(target, source_stat.st_uid, -1)
    with suppress(PermissionError):  # some network file systems do not support chmod
        shutil.copymode(source, target)


def write_atomic(path: Path, content: bytes, *, replace: bool = True) -> bool:
    """Write a temporary file and rename it to ``path``, so that no reader sees a partial file.

    A symbolic link is followed, and a replaced file keeps its permissions. With ``replace=False``,
    an existing file is kept, even one that another process creates concurrently.
    Returns whether ``path`` now holds ``content``.
    """
    path = path.resolve()
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The directory {path.parent} does not exist.")
    temporary_path = path.with_name(f".{uuid4().hex}.part")
    is_replacing = replace and path.exists()
    try:
        # The existing file may be private, so use mode 0o600 until its permissions are copied.
        temporary_path.touch(0o600 if is_replacing else 0o666, exist_ok=False)
        with temporary_path.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if is_replacing:
            _copy_permissions(path, temporary_path)
        with ExitStack() as rollback:
            if not replace:
                path.touch(exist_ok=False)  # exclusive creation: only one process succeeds
                rollback.callback(path.unlink)
            temporary_path.replace(path)
            rollback.pop_all()
    except FileExistsError:
        return path.is_file() and path.read_bytes() == content
    finally:
        temporary_path.unlink(missing_ok=True)
    return True
