"""Execute the chapters and build the book in _build/html, leaving the sources as they are."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat

from .chapters import ROOT, SOURCES, describe_missing_data, execute_chapters, list_packaged_files
from .reader import make_reader_notebooks

BUILD_DIRECTORY = ROOT / "_build"
STAGING_DIRECTORY = BUILD_DIRECTORY / "source"
MISSING_DATA = "This chapter's data were not available when the book was built"
FAILED_CHECK = (
    "A result of this chapter differed on the machine that built the book, which rounding on "
    "another processor can cause"
)


def load_stored_chapter(source: Path, reason: str = MISSING_DATA) -> nbformat.NotebookNode:
    """The chapter as last refreshed, with a notice under its title."""
    notebook = nbformat.read(source.with_suffix(".ipynb"), 4)
    title, _, body = notebook.cells[0].source.partition("\n")
    notice = f":::{{note}}\n{reason}. The page shows stored outputs.\n:::"
    notebook.cells[0].source = f"{title}\n\n{notice}\n{body}"
    return notebook


def collect_chapters(
    sources: list[Path],
) -> tuple[dict[Path, nbformat.NotebookNode], dict[Path, list[str]]]:
    """Each chapter, executed if that is possible; and why any shows stored outputs instead."""
    reasons = {
        source: messages for source in sources if (messages := describe_missing_data(source))
    }
    notebooks = {source: load_stored_chapter(source) for source in reasons}
    runnable = [source for source in sources if source not in reasons]
    for source, result in execute_chapters(runnable, reuse=True, strict=False).items():
        if isinstance(result, str):
            notebooks[source], reasons[source] = load_stored_chapter(source, FAILED_CHECK), [result]
        else:
            notebooks[source] = result
    return notebooks, reasons


def write_kit(chapters: dict[str, nbformat.NotebookNode], path: Path) -> None:
    """Write a ZIP of all notebooks, linked to each other, and the sources of their package."""
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for file in [ROOT / "pyproject.toml", *list_packaged_files()]:
            archive.write(file, file.relative_to(ROOT))
        archive.write(ROOT / "scripts" / "kit_readme.md", "README.md")
        for page, notebook in make_reader_notebooks(chapters, local_links=True).items():
            archive.writestr(f"notebooks/{Path(page).name}.ipynb", nbformat.writes(notebook))


def main() -> None:
    notebooks, reasons = collect_chapters(SOURCES)

    # Start afresh: Sphinx does not notice when a number that one page takes from another changes.
    shutil.rmtree(BUILD_DIRECTORY, ignore_errors=True)
    shutil.copytree(ROOT / "book", STAGING_DIRECTORY / "book")
    for name in "_config.yml", "_toc.yml", "CHANGELOG.md":
        shutil.copy(ROOT / name, STAGING_DIRECTORY)
    (STAGING_DIRECTORY / "notebooks").mkdir()
    for source, notebook in notebooks.items():
        nbformat.write(notebook, STAGING_DIRECTORY / "notebooks" / f"{source.stem}.ipynb")
    chapters = {f"notebooks/{source.stem}": notebook for source, notebook in notebooks.items()}
    write_kit(chapters, STAGING_DIRECTORY / "book" / "notebooks-kit.zip")
    program = Path(sys.executable).with_name("jupyter-book")
    options = ["--path-output", str(ROOT), "--warningiserror", "--keep-going", "--quiet"]
    subprocess.run(
        [program, "build", STAGING_DIRECTORY, *options], check=True, stdout=subprocess.DEVNULL
    )
    # Replace the files behind each page's download button.
    for page, notebook in make_reader_notebooks(chapters, local_links=False).items():
        nbformat.write(notebook, BUILD_DIRECTORY / "html" / "_sources" / f"{page}.ipynb")

    for source, messages in reasons.items():
        print(f"\n{source.name} shows stored outputs, because", *messages, sep="\n  ")
    print(f"\nThe book is built. Open {(BUILD_DIRECTORY / 'html' / 'index.html').as_uri()}")


if __name__ == "__main__":
    main()
