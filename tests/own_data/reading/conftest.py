import pickle

import openpyxl
import pytest

from helpers import read_table

from .samples import make_csv


@pytest.fixture
def read_content(tmp_path):
    def read_content(content, name="data.csv", label="outcome", group="patient", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, label, group, **options)

    return read_content


@pytest.fixture
def read_csv_text(tmp_path):
    def read_csv_text(content, label=None, **options):
        (tmp_path / "t.csv").write_text(content, encoding="utf-8", newline="")
        return read_table(tmp_path / "t.csv", label, **options)

    return read_csv_text


@pytest.fixture
def read_column(read_csv_text):
    def read_column(cells, **options):
        content = "x;z\n" + "".join(f"{cell};1\n" for cell in cells)
        return read_csv_text(content, **options)[0].x.tolist()

    return read_column


@pytest.fixture
def make_workbook(tmp_path):
    def make_workbook(rows, **cells):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        for coordinate, value in cells.items():
            book.active[coordinate] = value
        book.save(tmp_path / "t.xlsx")
        return tmp_path / "t.xlsx"

    return make_workbook


@pytest.fixture
def write_csv(tmp_path):
    def write_csv(content, encoding="utf-8"):
        (tmp_path / "t.csv").write_text(content, encoding=encoding, newline="")
        return tmp_path / "t.csv"

    return write_csv


@pytest.fixture
def read_after_training(write_csv):
    """Train on some cells, save the frame's head as a model does, and read other cells like it."""

    def read_after_training(training, new, **options):
        X = read_table(write_csv(make_csv(training * 4)), "y", **options)[0]
        like = pickle.loads(pickle.dumps(X.head(0)))
        return read_table(write_csv(make_csv(new)), None, like=like)[0].x.tolist()

    return read_after_training
