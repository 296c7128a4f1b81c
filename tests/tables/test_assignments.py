"""``save_assignment`` and ``load_assignment``."""

import os
from pathlib import Path

import pandas as pd
import pytest
from pyarrow import parquet, types

from helpers import assign_subsets, load_assignment, save_assignment

STORED = Path(__file__).parents[1] / "stored"  # written by release 0.1.0; never regenerate these
Y = pd.Series(["pos"] * 25 + ["neg"] * 21, index=range(46, 0, -1))
TABLE = assign_subsets(Y, [{"neg": 0.5}, {"neg": 0.2}], n_folds=3, random_state=0)
OTHER_TABLE = assign_subsets(Y, [{"neg": 0.5}], n_folds=3, random_state=1)


@pytest.fixture(params=["assignment.csv", "assignment.parquet"])
def path(request, tmp_path):
    return tmp_path / request.param


def test_load_assignment_reads_stored_and_new_files(path):
    for file in STORED / path.name, save_assignment(TABLE, path):
        pd.testing.assert_frame_equal(
            load_assignment(file), TABLE.reset_index(drop=True).rename_axis("row")
        )


def test_save_assignment_csv_format_unchanged(tmp_path):
    assert (
        save_assignment(TABLE, tmp_path / "a.csv").read_text()
        == (STORED / "assignment.csv").read_text()
    )


@pytest.mark.parametrize("data", [{"x": [1], "y": ["a"]}, {"row": [0], "fold": [0], "y": ["a"]}])
def test_save_assignment_never_replaces_data_file(path, data):
    getattr(pd.DataFrame(data), f"to_{path.suffix[1:]}")(path, index=False)
    original_bytes = path.read_bytes()
    with pytest.raises(FileExistsError, match="not an assignment table"):
        save_assignment(TABLE, path, overwrite=True)
    assert path.read_bytes() == original_bytes


def test_save_assignment_replaces_only_with_overwrite(path):
    save_assignment(TABLE, path)
    save_assignment(TABLE, path)
    with pytest.raises(FileExistsError, match="overwrite=True"):
        save_assignment(OTHER_TABLE, path)
    assert list(load_assignment(save_assignment(OTHER_TABLE, path, overwrite=True))) == list(
        OTHER_TABLE
    )


@pytest.mark.parametrize("mode", [0o600, 0o664], ids=oct)
def test_save_assignment_overwrite_keeps_permissions(path, mode):
    save_assignment(TABLE, path).chmod(mode)
    assert save_assignment(OTHER_TABLE, path, overwrite=True).stat().st_mode & 0o777 == mode


def test_save_assignment_overwrite_keeps_owner_and_group(path):
    current_owner = os.getuid(), max([os.getgid(), *os.getgroups()])
    owner = (1234, 5678) if os.getuid() == 0 else current_owner
    os.chown(save_assignment(TABLE, path), *owner)
    status = save_assignment(OTHER_TABLE, path, overwrite=True).stat()
    assert (status.st_uid, status.st_gid) == owner


def test_save_assignment_new_file_has_default_permissions(path):
    (reference := path.with_name("usual")).write_text("")
    assert save_assignment(TABLE, path).stat().st_mode == reference.stat().st_mode


def test_save_assignment_follows_symlink(path):
    (directory := path.parent / "elsewhere").mkdir()
    path.symlink_to(Path(directory.name, path.name))
    for table in TABLE, OTHER_TABLE:  # the link is dangling at first
        save_assignment(table, path, overwrite=True)
        assert path.is_symlink()
        assert list(load_assignment(directory / path.name)) == list(table)


LEVELS = {
    "categories in another order": pd.Categorical(["imbalanced", None], ["x", "imbalanced"], True),
    "all missing": [None, None],
    "text": pd.array(["balanced", None], "string"),
}


@pytest.mark.parametrize("case", LEVELS)
def test_save_assignment_accepts_any_level_dtype(path, case):
    table = pd.DataFrame({"fold": [1, 0], "größe": LEVELS[case]})
    expected = pd.Series(table["größe"].tolist(), dtype=TABLE.level_1.dtype)
    assert load_assignment(save_assignment(table, path))["größe"].equals(expected)


def test_save_assignment_long_csv_matches_pandas_and_round_trips(tmp_path):
    table = pd.concat([TABLE.assign(level_2=TABLE.level_2.where(Y == ""))] * 5000 + [TABLE])
    table = table.reset_index(drop=True).rename_axis("row")
    path = save_assignment(table, tmp_path / "a.csv")
    assert path.read_bytes() == table.to_csv(na_rep="NA", lineterminator="\n").encode()
    assert load_assignment(path).equals(table)


def test_save_assignment_failed_write_is_atomic(path, monkeypatch):
    original_bytes = save_assignment(TABLE, path).read_bytes()

    def raise_disk_full(descriptor):
        raise OSError("No space left")

    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        save_assignment(OTHER_TABLE, path, overwrite=True)
    assert path.read_bytes() == original_bytes and list(path.parent.iterdir()) == [path]


def test_save_assignment_invalid_table_or_suffix_raises(tmp_path):
    for table in TABLE.assign(y=Y), TABLE.rename(columns={"level_1": "=1+1"}), TABLE[["fold"]]:
        with pytest.raises(ValueError, match="An assignment table has"):
            save_assignment(table, tmp_path / "a.csv")
    with pytest.raises(ValueError, match="must end in"):
        save_assignment(TABLE, tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())


def test_save_assignment_parquet_schema_unchanged(tmp_path):
    converted_table = TABLE.astype({"fold": "int8", "level_1": object})
    written = parquet.read_schema(save_assignment(converted_table, tmp_path / "a.parquet"))
    stored = parquet.read_schema(STORED / "assignment.parquet")
    assert written.names == stored.names and written.types[:2] == stored.types[:2]
    assert all(map(types.is_dictionary, written.types[2:]))
