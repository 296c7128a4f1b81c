import gzip
from zipfile import ZipFile

import pytest

from helpers import read_table

from .samples import (
    CLEAN_CSV,
    CLEAN_GROUPS,
    CLEAN_X,
    CLEAN_Y,
    CSV_VARIANTS,
    SEMICOLON_CSV,
    assert_clean,
)


def test_read_table_gzip_encodings_xlsx_parquet(read_content, tmp_path):
    assert_clean(read_content(gzip.compress(SEMICOLON_CSV.encode()), "DATA.CSV.GZ"))
    assert_clean(read_content(CLEAN_CSV.encode("utf-16"), encoding="utf-16"))
    assert_clean(
        read_content(CSV_VARIANTS["ragged separators"].encode("cp1252"), encoding="cp1252")
    )
    frame = CLEAN_X.assign(outcome=CLEAN_Y, patient=CLEAN_GROUPS)
    frame.to_excel(tmp_path / "a.xlsx", startrow=2, startcol=1, index=False)
    frame.astype({"ward": "category"}).set_index("patient").to_parquet(tmp_path / "a.parquet")
    for name in "a.xlsx", "a.parquet":
        assert_clean(read_table(tmp_path / name, "outcome", "patient"))


@pytest.mark.parametrize("name", ["a.xlsx", "a.csv.gz", "a.parquet", "a.xls"])
def test_read_table_wrong_suffix_raises(read_content, name):
    with pytest.raises(ValueError, match=r"suffix says|Parquet|are not read"):
        read_content(CLEAN_CSV, name)


@pytest.mark.parametrize(
    "name", ["a.dta", "a.SAV", "a.rds", "a.arff", "a.feather", "a.json", "a.tar.gz", "a.unknown"]
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252"])
def test_read_table_unsupported_format_raises(tmp_path, name, encoding):
    (tmp_path / name).write_bytes(b"\x72\x02\x00\xff,\x00\n" * 9)
    with pytest.raises(ValueError, match=r"Save the table as one \.csv"):
        read_table(tmp_path / name, "y", encoding=encoding)


def test_read_table_directory_or_invalid_archive_raises(tmp_path):
    with pytest.raises(ValueError, match="is a directory"):
        read_table(tmp_path, "y")
    with ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("a.csv", "x,y")
    with pytest.raises(ValueError, match="not what its suffix says"):
        read_table(tmp_path / "a.xlsx", "y")
