import pandas as pd
import pytest


@pytest.mark.parametrize("labels", [("0", "1"), ("Yes", "No"), ("TRUE", "FALSE")])
def test_read_table_na_among_binary_labels_is_missing(read_content, labels):
    content = "x,y\n" + "".join(f"{i},{[*labels, 'NA'][i % 3]}\n" for i in range(9))
    with pytest.raises(ValueError, match=r"3 missing.*'NA'.*line 4.*skip_unlabelled=True"):
        read_content(content, label="y", group=None)
    X, y, _ = read_content(content, label="y", group=None, skip_unlabelled=True)
    assert X.x.tolist() == y.index.tolist() == [0, 1, 3, 4, 6, 7] and set(y) == set(labels)
    assert "NA" in set(read_content(content, label="y", group=None, text=["y"])[1])


def test_read_table_fractional_or_many_labels(read_content):
    for names in ["0.5", "1.5"], [f"class {i}" for i in range(30)]:
        assert set(read_content("\n".join(["y", *names * 2]), label="y", group=None)[1]) == set(
            names
        )
    with pytest.raises(ValueError, match="trailing zeros"):
        read_content("y\n1\n1\n1.0\n0\n0", label="y", group=None)


def test_read_table_like_keeps_class_named_na(read_content):
    content = "x,y\n" + "1,0\n2,1\n3,NA\n" * 2
    options = {"label": "y", "group": None, "text": ["y"]}
    like = read_content(content, **options)[0]
    assert set(read_content(content, like=like, **options)[1]) == {"0", "1", "NA"}


MISSING_NAME_CASES = {
    "null among labels": ("y", ["0", "1", "\\N"], "2 missing"),
    "a word among labels": ("y", ["0", "1", "missing"], "only word among numbers"),
    "null among groups": ("g", ["1", "2", "NULL"], "2 missing"),
    "null among coded groups": ("g", ["P1", "P2", "n/a"], "2 missing"),
    "a word among groups": ("g", ["1", "2", "unknown"], "only word among numbers"),
}


@pytest.mark.parametrize(
    ("role", "names", "message"), MISSING_NAME_CASES.values(), ids=MISSING_NAME_CASES
)
def test_read_table_possibly_missing_label_or_group_raises(read_csv_text, role, names, message):
    content = pd.DataFrame({"y": "a", "g": "b", role: names * 2}).to_csv(index=False)
    with pytest.raises(ValueError, match=rf"{message}.*text=\['{role}'\]"):
        read_csv_text(content, "y", group="g")
    _, y, groups = read_csv_text(content, "y", group="g", text=[role])
    assert {"y": y, "g": groups}[role].tolist() == names * 2


def test_read_table_na_among_named_groups_is_kept(read_csv_text):
    assert read_csv_text("g,x\nEU,1\nNA,2\nAS,3\n", group="g")[2].tolist() == ["EU", "NA", "AS"]


def test_read_table_all_labels_missing_raises(read_csv_text):
    with pytest.raises(ValueError, match="No row has a label"):
        read_csv_text("x,y\n1,\n2,\n", "y", skip_unlabelled=True)
