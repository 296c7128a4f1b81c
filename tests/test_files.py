"""Atomic writes."""

from pathlib import Path

import pytest

from helpers.files import write_atomic


def test_write_atomic_failed_rename_leaves_nothing(tmp_path, monkeypatch):
    def raise_permission_error(*_):
        raise PermissionError

    monkeypatch.setattr(Path, "replace", raise_permission_error)
    with pytest.raises(PermissionError):
        write_atomic(tmp_path / "model", b"new", replace=False)
    assert list(tmp_path.iterdir()) == []
