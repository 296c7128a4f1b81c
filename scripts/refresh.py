"""Rewrite each chapter's .ipynb, with fresh outputs, from its .py."""

import argparse
import os

import nbformat

from .chapters import (
    NOTEBOOK_DIRECTORY,
    SOURCES,
    describe_missing_data,
    execute_chapters,
    find_study_chapters,
    recompute_studies,
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chapters", nargs="*", help="names, such as soak; all by default")
    parser.add_argument("--studies", action="store_true", help="recompute long studies first")
    arguments = parser.parse_args()
    sources = [NOTEBOOK_DIRECTORY / f"{name}.py" for name in arguments.chapters] or SOURCES
    if unknown := [source.name for source in sources if source not in SOURCES]:
        parser.error(f"no such chapter: {', '.join(unknown)}")
    if arguments.studies:
        try:
            sources = find_study_chapters(sources, os.environ.get("HELPERS_STUDIES", "").split())
        except ValueError as error:
            parser.exit(1, f"{error}\n")
    if messages := [line for source in sources for line in describe_missing_data(source)]:
        parser.exit(1, "\n".join(["Nothing was refreshed, because", *dict.fromkeys(messages), ""]))
    for source in sources if arguments.studies else []:
        recompute_studies(source)
    for source, notebook in execute_chapters(sources, reuse=False).items():
        nbformat.write(notebook, source.with_suffix(".ipynb"))


if __name__ == "__main__":
    main()
