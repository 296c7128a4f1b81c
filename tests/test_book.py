"""The chapters' pairs and outputs, and proof that the checks on them can fail."""

import ast
import re
import shutil
import subprocess
import symtable
import sys
from pathlib import Path

import jupytext
import nbformat
import pytest
from joblib import parallel_config
from nbclient.exceptions import CellExecutionError

import helpers
from helpers import published
from scripts import build, reader
from scripts.chapters import (
    NOTEBOOK_DIRECTORY,
    ROOT,
    SOURCES,
    execute_chapters,
    find_study_chapters,
    is_pair_stale,
)


@pytest.fixture(params=SOURCES, ids=lambda source: source.stem)
def source(request):
    return request.param


def test_chapter_pair_in_sync(source):
    assert not is_pair_stale(source), f"Run: make refresh CHAPTERS={source.stem}"


def test_chapter_outputs_complete_and_checked(source):
    for cell in nbformat.read(source.with_suffix(".ipynb"), 4).cells:
        assert "nbval" not in (cell.source + str(cell.metadata)).lower()
        assert cell.cell_type != "code" or cell.execution_count
        for output in cell.get("outputs", []):
            assert output.get("name") != "stderr"
            mime_bundle = output.get("data", {})
            assert " rows x " not in mime_bundle.get("text/plain", "")
            if "image/png" in mime_bundle:
                assert re.fullmatch(r"<figure \w{12}>", mime_bundle["text/plain"])
                assert cell.metadata.mystnb.image.alt and cell.metadata.mystnb.figure.caption


def test_public_api_used_in_chapters_and_documented():
    cells = [cell for source in SOURCES for cell in jupytext.read(source).cells]
    code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
    code += "".join(file.read_text() for file in (ROOT / "helpers/own_data").glob("*.py"))
    names = [*helpers.__all__, *published.__all__, "differences"]
    functions = [name for name in names if name == "SOAK" or not name.isupper()]
    assert [name for name in functions if not re.search(rf"{name}[(,]", code)] == ["FitError"]
    reference = (ROOT / "book/api.md").read_text()
    assert [name for name in helpers.__all__ if f"helpers.{name}\n" not in reference] == []


def test_load_stored_chapter_adds_notice():
    title, notice = (
        build.load_stored_chapter(NOTEBOOK_DIRECTORY / "rows.py").cells[0].source.split("\n\n")[:2]
    )
    assert title.startswith("# ") and "stored outputs" in notice


@pytest.mark.slow
@pytest.mark.parametrize(
    ("statement", "is_tolerated"),
    [
        ("from studies.store import RefitMismatchError as E; raise E('differs')", True),
        ("assert False, 'differs'", True),
        ("raise ValueError('a fault')", False),
    ],
)
def test_collect_chapters_uses_stored_outputs_if_check_fails(tmp_path, statement, is_tolerated):
    source = tmp_path / "chapter.py"
    source.write_text(f"# %% [markdown]\n# # Title\n\n# %%\n{statement}\n")
    nbformat.write(jupytext.read(source), source.with_suffix(".ipynb"))
    with parallel_config(backend="sequential"):
        with pytest.raises(CellExecutionError):
            execute_chapters([source], reuse=False) if is_tolerated else build.collect_chapters(
                [source]
            )
        if is_tolerated:
            notebooks, reasons = build.collect_chapters([source])
            assert "another processor" in notebooks[source].cells[0].source
            assert reasons[source][0].endswith("differs")


def test_is_pair_stale_edited_source(tmp_path):
    for suffix in ".py", ".ipynb":
        shutil.copy(NOTEBOOK_DIRECTORY / f"derivation{suffix}", tmp_path)
    source = tmp_path / "derivation.py"
    assert not is_pair_stale(source)
    source.write_text(source.read_text("utf-8").replace("140, 60", "140, 61", 1), "utf-8")
    assert is_pair_stale(source)


@pytest.mark.slow
def test_nbval_detects_changed_table_and_figure(tmp_path):
    notebook = nbformat.read(NOTEBOOK_DIRECTORY / "higgs_laribi.ipynb", 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    increment_template = "{0}.assign(pos={0}.pos + ({0}.index == 89))"
    edits = {
        "table(higgs_grid[": f"table({increment_template.format('higgs_grid')}[",
        "higgs_grid, **published.HIGGS, log=True": (
            f"{increment_template.format('higgs_grid')}, **published.HIGGS, log=True"
        ),
    }
    edited_indices = [
        i for i, cell in enumerate(code) if any(old_text in cell.source for old_text in edits)
    ]
    for i, edit in zip(edited_indices, edits.items(), strict=True):
        code[i].source = code[i].source.replace(*edit)
    notebook.cells = code[: edited_indices[-1] + 1]
    nbformat.write(notebook, tmp_path / "edited.ipynb")
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-c",
        ROOT / "pyproject.toml",
        tmp_path / "edited.ipynb",
    ]
    report = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert [int(n) for n in re.findall(r"^FAILED .*::Cell (\d+)", report, re.M)] == edited_indices


@pytest.mark.parametrize("local_links", [True, False])
def test_make_reader_notebooks_no_markup_checks_or_dead_links(local_links, monkeypatch):
    monkeypatch.delenv("BOOK_URL", raising=False)
    notebooks = {
        Path(p).name: n
        for p, n in reader.make_reader_notebooks(
            reader.load_stored_chapters(), local_links=local_links
        ).items()
    }

    def join_cells(name, cell_type):
        return "\n".join(c.source for c in notebooks[name].cells if c.cell_type == cell_type)

    for name, notebook in notebooks.items():
        nbformat.validate(notebook)
        prose = join_cells(name, "markdown")
        assert not re.findall(r"\{[\w:-]+\}`|```\{|\)=\n|\$\$ \(", prose)
        assert not re.findall(
            r"\bassert\b|glue_values\(|myst_nb|\.refit\(", join_cells(name, "code")
        )
        for link in re.findall(r"\]\((?!https:)<?([^)>]+)", prose):
            file, _, anchor = link.partition("#")
            headings = re.findall(r"(?m)^#+ (.+)", join_cells(Path(file).stem or name, "markdown"))
            assert not anchor or anchor in [heading.replace(" ", "-") for heading in headings]
    prose = join_cells("derivation", "markdown")
    assert "[Hocking (2026a)](https://" in prose and "For Higgs the switch is at 0.440." in prose
    assert "\\tag{2}" in prose and "from equation (2)" in prose


def test_make_reader_notebooks_links_to_book_url(monkeypatch):
    monkeypatch.setenv("BOOK_URL", "https://example.org/book/")
    notebook = reader.make_reader_notebooks(reader.load_stored_chapters(), local_links=False)[
        "notebooks/soak"
    ]
    assert "(https://example.org/book/book/files.html#assignment-format)" in nbformat.writes(
        notebook
    )


def test_copy_reader_notebooks_never_overwrites(tmp_path, capsys):
    reader.copy_reader_notebooks(tmp_path)
    (tmp_path / "own_data.ipynb").write_text("my work")
    reader.copy_reader_notebooks(tmp_path)
    assert (tmp_path / "own_data.ipynb").read_text() == "my work"
    assert capsys.readouterr().out.count("\n") == 1
    assert subprocess.run(["git", "check-ignore", "-q", "lab/x.ipynb"], cwd=ROOT).returncode == 0


def test_make_book_path_with_space(tmp_path):
    clone = tmp_path / "my book"
    (clone / ".venv/bin").mkdir(parents=True)
    (clone / ".tools/bin").mkdir(parents=True)
    for name in "Makefile", "requirements.txt", "pyproject.toml":
        shutil.copy(ROOT / name, clone)
    for program in ".tools/bin/uv", ".venv/bin/python":
        (clone / program).symlink_to(shutil.which("echo"))
    assert "-m scripts.build" in subprocess.check_output(
        ["make", "-s", "book"], cwd=clone, text=True
    )


README_FINDINGS = {
    "training": ["on {logistic_worse} of our samples", "` on {ours_worse}."],
    "mistakes": ["by {smote_ap} on average"],
    "fair_test": ["gain of {forest_gain} in accuracy"],
}


def test_readme_findings_match_glued_values():
    findings = (ROOT / "README.md").read_text("utf-8").split("## Findings")[1].split("##")[0]
    chapters = reader.load_stored_chapters()
    for name, phrases in README_FINDINGS.items():
        for phrase in phrases:
            phrase = phrase.format(**reader.get_glued_values(chapters[f"notebooks/{name}"]))
            assert phrase in findings
            findings = findings.replace(phrase, "")
    assert not re.findall(r"\d+", re.sub(r"\(https:\S+\)", "", findings))
    assert reader.get_glued_values(chapters["notebooks/experiments"])["matching"] == "53"  # of 54


def test_find_study_chapters_known_and_unknown_names():
    def find_chapter_names(*names):
        return [source.stem for source in find_study_chapters(SOURCES, list(names))]

    assert find_chapter_names("benchmarks_small", "forest_seeds") == [
        "experiments",
        "when_it_helps",
    ]
    stored = [file.stem for file in (NOTEBOOK_DIRECTORY / "results").glob("*.json")]
    assert find_chapter_names(*stored) == find_chapter_names("all")
    for invalid_names in [], ["all", "sok"]:
        with pytest.raises(ValueError, match="names from advice, advice_equals, "):
            find_chapter_names(*invalid_names)


def read_code_cells(source):
    return [cell for cell in jupytext.read(source).cells if cell.cell_type == "code"]


def test_chapter_asserts_have_messages(source):
    nodes = [node for cell in read_code_cells(source) for node in ast.walk(ast.parse(cell.source))]
    assert [ast.unparse(n) for n in nodes if isinstance(n, ast.Assert) and not n.msg] == []


def find_reads_and_writes(statement):
    """The global names that a statement uses, also as @name in a query, and those that it sets."""
    code = ast.unparse(statement)
    scopes = [module_scope := symtable.symtable(code, "cell", "exec")]
    for scope in scopes:
        scopes += scope.get_children()
    symbols = [symbol for scope in scopes for symbol in scope.get_symbols()]
    reads = {
        symbol.get_name() for symbol in symbols if symbol.is_referenced() and symbol.is_global()
    }
    writes = {
        s.get_name() for s in module_scope.get_symbols() if s.is_assigned() or s.is_imported()
    }
    if not isinstance(statement, ast.Assign):  # such as a loop, which reads its own variable
        reads -= writes
    # From Python 3.12 on, symtable lists a comprehension's variables among the global ones.
    loops = [node.target for node in ast.walk(statement) if isinstance(node, ast.comprehension)]
    local = {node.id for loop in loops for node in ast.walk(loop) if isinstance(node, ast.Name)}
    return reads - local | set(re.findall(r"@(\w+)", code)), writes - local


def find_hidden_dependencies(cells, tags=("remove-cell",)):
    """The names that a cell gets from one with such a tag. Folded cells may use each other's."""
    hidden, dependencies = set(), []
    for cell in cells:
        defined_names, cell_tags = set(), set(cell.metadata.get("tags", []))
        is_removed = bool(cell_tags & set(tags))
        is_checked = not is_removed or tags == ("remove-cell",)
        for statement in ast.parse(cell.source).body:
            reads, writes = find_reads_and_writes(statement)
            dependencies += sorted(reads & hidden - defined_names) * is_checked
            defined_names |= writes
        hidden = hidden | defined_names if is_removed else hidden - defined_names
    return dependencies


def test_chapter_cells_independent_of_removed_cells(source):
    assert find_hidden_dependencies(read_code_cells(source)) == []


def test_chapter_visible_cells_independent_of_hidden_cells(source):
    hidden_tags = ("remove-cell", "hide-input", "hide-cell")
    assert find_hidden_dependencies(read_code_cells(source), hidden_tags) == []


def test_find_hidden_dependencies_detects_read():
    removed_cell = nbformat.v4.new_code_cell("gain = 1", metadata={"tags": ["remove-cell"]})
    for source in "gain = gain + 1", "[gain for _ in 'ab']", "rows.query('a > @gain')":
        assert find_hidden_dependencies([removed_cell, nbformat.v4.new_code_cell(source)]) == [
            "gain"
        ]


PAGES_WITH_CODE = [
    page
    for page in [ROOT / "README.md", *sorted(ROOT.glob("book/*.md")), *SOURCES]
    if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES_WITH_CODE, ids=lambda page: page.name)
def test_markdown_python_blocks_run(page, tmp_path):
    assert page.suffix == ".md", "In a chapter, code goes in a cell, which nbval runs."
    for name in "visits.csv", "next_month.csv":
        (tmp_path / name).write_text("dose,outcome\n" + "1,ill\n2,well\n" * 2)
    for block in re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.S):
        subprocess.run([sys.executable, "-c", block], cwd=tmp_path, check=True)
