"""What a page looks like in Chromium."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

HOSTILE = "<script>document.title='hacked'</script><img src=x onerror=\"document.title='hacked'\">"
# The report forbids scripts, so an outer page inspects it in a frame.
_INSPECTOR = """<body><iframe style="width:{width}px;height:900px" src="report.html" onload="
const page = this.contentDocument, all = (query) => [...page.querySelectorAll(query)];
document.body.textContent = JSON.stringify({{
  title: page.title, scripts: all('script').length,
  overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth,
  requests: this.contentWindow.performance.getEntriesByType('resource').length, {facts}}})"></iframe>"""


def inspect(report, folder, facts, width=1100):
    """`facts` are the fields of a JavaScript object. Every report must be inert, self-contained and not too wide."""
    browser = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if browser is None:
        pytest.skip("Chromium is not on PATH")
    (folder / "report.html").write_text(report, encoding="utf-8")
    (folder / "inspector.html").write_text(_INSPECTOR.format(width=width, facts=facts))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync"
    flags += " allow-file-access-from-files dump-dom" + " no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={folder / 'profile'}",
        (folder / "inspector.html").as_uri(),
    ]
    dump = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True).stdout
    seen = json.loads(html.unescape(re.search(r"<body>(.*)</body>", dump, re.DOTALL)[1]))
    assert (seen["title"], seen["scripts"], seen["requests"], seen["overflows"]) == ("hf-pulse report", 0, 0, False)
    return seen
