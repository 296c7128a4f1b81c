"""Turn the book's MyST markup into the plain Markdown that JupyterLab shows."""

import posixpath
import re
from dataclasses import dataclass, field

from pybtex.database import parse_file

from .chapters import ROOT

BIBLIOGRAPHY = parse_file(ROOT / "book" / "references.bib").entries
HEADING = re.compile(r"^(?:\((?P<label>[\w-]+)\)=\n)?#+ (?P<title>.+)$", re.M)
EQUATION = re.compile(r"\n\$\$ \(([\w-]+)\)")


def _strip_latex(latex: str) -> str:
    return re.sub(r"[{}]|\\`", "", latex.replace(r"\`e", "è"))


def format_citation(key: str, style: str) -> str:
    """Authors and year, in running text (``t``) or in brackets (``p``), linked if possible."""
    entry = BIBLIOGRAPHY[key]
    names = [
        _strip_latex(" ".join(p.prelast_names + p.last_names)) for p in entry.persons["author"]
    ]
    authors = f"{names[0]} et al." if len(names) > 2 else " and ".join(names)
    year, doi = entry.fields["year"], entry.fields.get("doi")
    text = f"{authors} ({year})" if style == "t" else f"{authors}, {year}"
    if url := entry.fields.get("url", doi and f"https://doi.org/{doi}"):
        text = f"[{text}]({url})"
    return text if style == "t" else f"({text})"


def format_references(markup: str) -> str:
    """A list of the works that ``markup`` cites; empty if it cites none."""
    lines = []
    for key in sorted(set(re.findall(r"\{cite:[tp]\}`(\w+)`", markup))):
        fields = BIBLIOGRAPHY[key].fields
        journal = f" *{fields['journal']}*." if "journal" in fields else ""
        lines.append(
            f"- {format_citation(key, 't')}. {_strip_latex(fields['title']).rstrip('.')}.{journal}"
        )
    return "\n".join(["## References", "", *lines]) if lines else ""


@dataclass(frozen=True)
class LinkTarget:
    """A page, such as ``notebooks/soak``, and a heading on it with its anchor in the built book."""

    page: str
    heading: str = ""
    anchor: str = ""


@dataclass
class BookIndex:
    """The headings, equations and figures that a page's markup can refer to."""

    local_pages: list[str]  # the pages that are notebooks in the reader's directory
    base_url: str = ""  # of the published book, if it has one
    titles: dict[str, str] = field(default_factory=dict)
    targets: dict[str, LinkTarget] = field(default_factory=dict)
    equations: dict[str, tuple[int, str]] = field(default_factory=dict)

    def add_page(self, page: str, markup: str, figures: list[str]) -> None:
        """Index a page's headings, equations and figures. Add pages in the book's order."""
        self.targets[page] = LinkTarget(page)
        for match in HEADING.finditer(markup):
            slug = re.sub(r"[^\w\- ]", "", match["title"].lower()).replace(" ", "-")
            self.titles.setdefault(page, match["title"])
            link_target = LinkTarget(page, match["title"], match["label"] or slug)
            self.targets[f"{page}#{slug}"] = self.targets[match["label"] or ""] = link_target
        for label in EQUATION.findall(markup):
            self.equations[label] = len(self.equations) + 1, page
        self.targets |= {name: LinkTarget(page, anchor=name) for name in figures}

    def _format_link(self, text: str, target: LinkTarget, page: str) -> str:
        heading = f"#{target.heading.replace(' ', '-')}" if target.heading else ""
        if target.page == page:
            return f"[{text}](<{heading}>)" if heading else text
        if target.page in self.local_pages:
            return f"[{text}](<{posixpath.basename(target.page)}.ipynb{heading}>)"
        if self.base_url:
            return f"[{text}]({self.base_url.rstrip('/')}/{target.page}.html#{target.anchor})"
        return f"{text} (in the book: *{self.titles[target.page]}*)"

    def to_plain_markdown(self, markup: str, page: str, glued_values: dict[str, str]) -> str:
        """The markup with its numbers, citations, equations and links written out."""

        def replace_link(match: re.Match[str]) -> str:
            text, target = match.groups()
            path = posixpath.normpath(posixpath.join(posixpath.dirname(page), target))
            path = page + target if target.startswith("#") else path
            key = target if target in self.targets else re.sub(r"\.(ipynb|md)\b", "", path)
            return self._format_link(text, self.targets[key], page)

        def replace_equation(match: re.Match[str]) -> str:
            number, equation_page = self.equations[match[1]]
            return self._format_link(
                f"({number})", LinkTarget(equation_page, anchor=f"equation-{match[1]}"), page
            )

        def read_include(match: re.Match[str]) -> str:
            return ((ROOT / page).parent / match[1]).read_text("utf-8")

        substitutions = [
            (r"```\{include\} (\S+)\n```", read_include),
            (r"^\([\w-]+\)=\n", ""),
            (r"\[([^\]]+)\]\((?!https?:)([^)]+)\)", replace_link),
            (r"\{glue:text\}`(\w+)`", lambda match: glued_values[match[1]]),
            (r"\{cite:([tp])\}`(\w+)`", lambda match: format_citation(match[2], match[1])),
            (r"\{eq\}`([\w-]+)`", replace_equation),
            (EQUATION.pattern, lambda match: f"\n\\tag{{{self.equations[match[1]][0]}}}\n$$"),
        ]
        for pattern, replacement in substitutions:
            markup = re.sub(pattern, replacement, markup, flags=re.M)
        return markup
