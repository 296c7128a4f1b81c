"""Write the notebooks that readers open: numbers filled in, links that work, and no checks."""

import ast
import os
import re
from copy import deepcopy
from hashlib import sha256
from pathlib import Path

import nbformat
import yaml
from nbformat import NotebookNode
from nbformat.v4 import new_markdown_cell, new_notebook

from studies import GLUE_MIME_PREFIX

from .chapters import ROOT, SOURCES
from .plain import BookIndex, format_references

TOC = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))
CHAPTERS = [chapter for part in TOC["parts"] for chapter in part["chapters"]]
PAGES = [TOC["root"], *(page["file"] for c in CHAPTERS for page in [c, *c.get("sections", [])])]
# The pages that chapters link to for look-up.
REFERENCE_PAGES = ["book/files", "book/data", "book/running", "book/speed", "book/glossary"]
INSTALL_NOTICE = (
    '*To run this notebook, install its package once: `pip install ".[notebooks]"`, in a clone of '
    'the book\'s repository or in the unzipped kit from its page "Install and run".*'
)


def load_stored_chapters() -> dict[str, NotebookNode]:
    """Every chapter as last refreshed, by page."""
    return {f"notebooks/{s.stem}": nbformat.read(s.with_suffix(".ipynb"), 4) for s in SOURCES}


def _join_markdown(notebook: NotebookNode) -> str:
    return "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def _get_figure_metadata(cell: NotebookNode) -> dict[str, str]:
    return cell.metadata.get("mystnb", {}).get("figure", {})


def get_glued_values(notebook: NotebookNode) -> dict[str, str]:
    """Return the values that the chapter's cells have glued, by name."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return {
        output.metadata.scrapbook.name: ast.literal_eval(text)
        for output in outputs
        if (text := output.get("data", {}).get(GLUE_MIME_PREFIX + "text/plain", ""))
        and not text.startswith("<")
    }


def _convert_notebook(notebook: NotebookNode, page: str, book: BookIndex) -> NotebookNode:
    glued_values, cells = get_glued_values(notebook), []
    for cell in deepcopy(notebook.cells):
        tags, caption = cell.metadata.get("tags", []), _get_figure_metadata(cell).get("caption")
        if "remove-cell" in tags:
            continue
        is_hidden = "hide-input" in tags or "hide-cell" in tags
        cell.metadata = {"jupyter": {"source_hidden": True}} if is_hidden else {}
        if cell.cell_type == "markdown":
            cell.source = book.to_plain_markdown(cell.source, page, glued_values)
        else:
            cell.source = re.sub(
                r"(?m)^(from studies import .*)", _remove_glue_imports, cell.source
            )
        cells += [cell, new_markdown_cell(f"*{caption}*")] if caption else [cell]
    if bibliography := format_references(_join_markdown(notebook)):
        cells.append(new_markdown_cell(bibliography))
    for index, cell in enumerate(cells):
        cell.id = f"cell-{index}"
    metadata = {name: notebook.metadata.get(name) for name in ("kernelspec", "language_info")}
    return new_notebook(cells=cells, metadata={k: v for k, v in metadata.items() if v})


def _remove_glue_imports(match: re.Match[str]) -> str:
    return re.sub(r", (glue_values|glue_figure)\b|\b(glue_values|glue_figure), ", "", match[1])


def make_reader_notebooks(
    chapters: dict[str, NotebookNode], *, local_links: bool
) -> dict[str, NotebookNode]:
    """Return notebooks by page. They link to each other if ``local_links``, else to BOOK_URL."""
    pages = {
        page: chapters.get(page)
        or new_notebook(cells=[new_markdown_cell((ROOT / f"{page}.md").read_text("utf-8"))])
        for page in PAGES
    }
    output_pages = [*chapters, *REFERENCE_PAGES] if local_links else list(chapters)
    book = BookIndex(output_pages if local_links else [], os.environ.get("BOOK_URL", ""))
    for page, notebook in pages.items():
        book.add_page(
            page,
            _join_markdown(notebook),
            [f["name"] for f in map(_get_figure_metadata, notebook.cells) if f],
        )
    notebooks = {page: _convert_notebook(pages[page], page, book) for page in output_pages}
    for notebook in [] if local_links else notebooks.values():
        notebook.cells.insert(0, new_markdown_cell(INSTALL_NOTICE, id="install"))
    return notebooks


def copy_reader_notebooks(output_directory: Path) -> None:
    """Write the stored chapters to ``output_directory``, without overwriting any file."""
    output_directory.mkdir(exist_ok=True)
    for page, notebook in make_reader_notebooks(load_stored_chapters(), local_links=True).items():
        file = output_directory / f"{Path(page).name}.ipynb"
        source_hash = sha256("".join(cell.source for cell in notebook.cells).encode()).hexdigest()[
            :12
        ]
        if not file.exists():
            notebook.metadata.edition = source_hash
            nbformat.write(notebook, file)
        elif source_hash not in file.read_text("utf-8"):
            print(f"The book has changed. For the new {file.name}, rename or delete yours.")


if __name__ == "__main__":
    copy_reader_notebooks(ROOT / "lab")
