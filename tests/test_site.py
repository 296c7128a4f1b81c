"""Read the built book in Chromium."""

import re
import subprocess
import sys
from urllib.parse import unquote, urldefrag

import pytest
from playwright.sync_api import expect

from scripts.chapters import ROOT
from scripts.reader import PAGES

from .serving import serve

pytestmark = pytest.mark.site


@pytest.fixture(scope="module")
def site_url():
    with serve(ROOT / "_build/html") as url:
        yield url


@pytest.fixture
def page(browser, site_url):
    """A page with a phone's viewport. An external or failed request or a script error fails."""
    page, errors = browser.new_page(viewport={"width": 390, "height": 800}), []

    def block_request(route):
        errors.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(site_url), block_request)
    page.on("response", lambda response: response.status >= 400 and errors.append(response.url))
    page.on("pageerror", lambda error: errors.append(error.message))
    yield page
    page.close()
    assert errors == []


@pytest.mark.parametrize("name", PAGES)
def test_page_renders_with_valid_links(page, site_url, name):
    page.goto(f"{site_url}{name}.html", wait_until="networkidle")
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    expect(page.locator("mjx-merror, article img:not([alt])")).to_have_count(0)
    prose = page.locator("article :is(p, li)").all_inner_texts()
    assert [text for text in prose if re.search(r"\$|{glue|{cite|``", text)] == []
    for alt, width in page.locator("article img").evaluate_all(
        "all => all.map(i => [i.alt, i.naturalWidth])"
    ):
        assert len(alt.split()) >= 8 and width > 0

    captions = page.locator("article table.dataframe").evaluate_all(
        "all => all.map(table => table.caption?.textContent)"
    )
    assert all(captions)
    assert len(set(captions)) == len(captions)

    page.locator("article details").evaluate_all("all => all.forEach(d => d.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator(".bd-article-container").evaluate("e => e.scrollWidth - e.clientWidth") <= 1

    for link in set(page.locator("a[href]").evaluate_all("all => all.map(a => a.href)")):
        if link.startswith(site_url):
            url, anchor = urldefrag(link)
            target = ROOT / "_build/html" / unquote(url.removeprefix(site_url))
            assert target.is_file(), link
            assert not anchor or f'id="{unquote(anchor)}"' in target.read_text("utf-8"), link
    if name.startswith("notebooks/"):
        expect(page.locator(f"a[href$='_sources/{name}.ipynb']")).to_have_count(1)


def test_menu_on_phone_opens_chapter(page, site_url):
    page.goto(f"{site_url}index.html")
    page.wait_for_url("**/book/index.html")
    link = page.locator(".bd-docs-nav").get_by_role("link", name="Your own data")
    expect(link).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1")).to_contain_text("Your own data")


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("feasible region", "Two subsets of equal size"),
        ("prevalence", "Glossary"),
        ("AUPRC", "Glossary"),
        ("RMSE", "Glossary"),
        ("walk-forward", "Glossary"),
        ("leakage", "What each mistake costs"),
        ("confidence interval", "One holdout, or cross-validation?"),
        ("confidence interval", "Can the intervals and the advice be trusted?"),
    ],
)
def test_search_finds_page(page, site_url, query, title):
    page.goto(f"{site_url}book/index.html")
    page.locator("button.search-button__button:visible").first.click()
    page.keyboard.type(query)
    page.keyboard.press("Enter")
    expect(page.locator("#search-results").first).to_contain_text(title)


def test_contents_drawer_closes_after_click(page, site_url):
    page.goto(f"{site_url}notebooks/fair_test.html")
    page.locator("button.secondary-toggle:visible").click()
    page.locator("dialog[open]").get_by_role("link", name="Verdict").click()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.locator("#verdict h2")).to_be_in_viewport()


def test_table_header_and_first_column_sticky(page, site_url):
    page.goto(f"{site_url}notebooks/higgs_laribi.html")
    box = page.locator(".text_html").last
    box.scroll_into_view_if_needed()
    box.evaluate("box => box.scrollTo(200, 900)")
    frame, corner = box.bounding_box(), box.locator("th").first.bounding_box()
    assert box.evaluate("box => box.scrollLeft > 100 && box.scrollTop > 800")
    assert abs(corner["x"] - frame["x"]) < 3 and abs(corner["y"] - frame["y"]) < 3
    assert abs(box.locator("caption").bounding_box()["x"] - frame["x"]) < 3


@pytest.mark.parametrize("name", ["mistakes", "training", "when_it_helps"])
def test_table_first_column_narrow_on_phone(page, site_url, name):
    page.goto(f"{site_url}notebooks/{name}.html")
    widths = page.locator("table.dataframe th:first-child").evaluate_all(
        "all => all.map(th => th.getBoundingClientRect().width)"
    )
    assert max(widths) < 390 * 0.45


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("notebooks/")])
def test_table_no_overflow_on_desktop(page, site_url, name):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site_url}{name}.html")
    page.locator("article details").evaluate_all("all => all.forEach(d => d.open = true)")
    overflowing = page.locator(".text_html").evaluate_all(
        "all => all.filter(e => e.scrollWidth > e.clientWidth + 1).map(e => e.innerText)"
    )
    assert overflowing == []


def test_advice_table_fits_phone_and_strategy_column_first(page, site_url):
    page.goto(f"{site_url}notebooks/when_it_helps.html")
    advice = page.locator("#what-to-do table")
    assert advice.evaluate("table => table.getBoundingClientRect().right") <= 390
    headers = page.locator("table.dataframe").evaluate_all(
        "all => all.map(table => [...table.querySelectorAll('thead th')].map(th => th.textContent))"
    )
    assert {names.index("strategy") for names in headers if "strategy" in names} == {0}


def test_buttons_have_focus_outline(page, site_url):
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(f"{site_url}notebooks/derivation.html")
    page.keyboard.press("Tab")
    outline_styles = page.locator("button:visible").evaluate_all(
        "all => all.map(b => { b.focus(); return getComputedStyle(b).outlineStyle })"
    )
    assert len(outline_styles) > 4 and "none" not in outline_styles


def test_api_examples_run_as_copied(page, site_url, tmp_path):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.goto(f"{site_url}book/api.html", wait_until="networkidle")
    examples = []
    for button in page.locator("dd button.copybtn").all():
        button.click(force=True)
        examples.append(page.evaluate("navigator.clipboard.readText()"))
    assert len(set(examples)) == page.locator("dd div.doctest").count() >= 23
    script = f"for example in {examples!r}: exec(example, {{}})"
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)


def test_api_see_also_entries_have_descriptions(page, site_url):
    """Sphinx garbles a line that names two functions."""
    page.goto(f"{site_url}book/api.html")
    assert page.locator(".seealso dd").count() >= 23
    expect(page.locator(".seealso > p:not(.admonition-title)")).to_have_count(0)


def test_landing_page_link_targets_contain_quoted_numbers(page, site_url):
    page.goto(f"{site_url}book/index.html")
    findings = page.locator("#what-we-found > p").evaluate_all(
        "all => all.map(p => [p.textContent, [...p.querySelectorAll('a')].map(a => a.href)])"
    )
    n_numbers = 0
    for text, links in findings:
        target_text = ""
        for link in filter(lambda link: "/notebooks/" in link, links):
            page.goto(link)
            anchor = urldefrag(link).fragment
            target_text += page.locator(
                f"[id='{anchor}']" if anchor else "article"
            ).first.inner_text()
        numbers = re.findall(r"\d\.\d+|\d,\d{3}|\d+%(?! interval)", text)
        assert [number for number in numbers if number not in target_text] == [], text
        n_numbers += len(numbers)
    assert n_numbers == 3
