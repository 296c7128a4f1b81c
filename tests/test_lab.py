"""Open a reader's notebook in JupyterLab, run it, and follow a link."""

import json
import os
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect

from scripts import reader

pytestmark = pytest.mark.site
TIMEOUT_MS = 90_000


@pytest.fixture
def lab_server(tmp_path):
    reader.copy_reader_notebooks(tmp_path / "lab")
    directory_types = "RUNTIME", "CONFIG", "DATA"
    env = {f"JUPYTER_{name}_DIR": str(tmp_path / name) for name in directory_types}
    env |= {"JUPYTERLAB_WORKSPACES_DIR": str(tmp_path), "JUPYTERLAB_SETTINGS_DIR": str(tmp_path)}
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root", "--ip=127.0.0.1"]
    command += ["--LabApp.news_url=None", "--LabApp.extension_manager=readonly"]
    command += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    with subprocess.Popen(command, cwd=tmp_path / "lab", env={**os.environ, **env}) as server:
        try:
            while not list(tmp_path.glob("RUNTIME/jpserver-*-open.html")):
                assert server.poll() is None
                time.sleep(0.2)
            (server_file,) = tmp_path.glob("RUNTIME/jpserver-*.json")
            yield json.loads(server_file.read_text())
        finally:
            server.terminate()


def test_jupyterlab_renders_and_runs_chapter(browser, lab_server):
    page = browser.new_page(viewport={"width": 1200, "height": 9000})  # so that all cells render
    page.set_default_timeout(TIMEOUT_MS)
    page.goto(f"{lab_server['url']}lab/tree/derivation.ipynb?token={lab_server['token']}")
    notebook = page.locator(".jp-Notebook:visible")
    expect(notebook).to_contain_text("Hocking (2026a) shows", timeout=TIMEOUT_MS)
    expect(notebook).to_contain_text("For Higgs the switch is at 0.440.", timeout=TIMEOUT_MS)
    expect(notebook.locator("mjx-container[display]")).to_have_count(4, timeout=TIMEOUT_MS)
    assert not any(text in notebook.inner_text() for text in ("{glue", "{cite", "assert", "$$"))

    expect(page.get_by_text("| Idle")).to_be_visible(timeout=TIMEOUT_MS)
    page.get_by_role("menuitem", name="Edit").click()
    page.get_by_text("Clear Outputs of All Cells").click()
    expect(notebook).not_to_contain_text("all 11 rows match")
    page.get_by_role("menuitem", name="Run", exact=True).click()
    page.get_by_text("Run All Cells", exact=True).click()
    expect(notebook).to_contain_text("all 11 rows match", timeout=TIMEOUT_MS)

    notebook.get_by_role("link", name="The next chapter").click()
    expect(notebook.locator("h1")).to_contain_text("Higgs and Laribi", timeout=TIMEOUT_MS)
    page.close()
