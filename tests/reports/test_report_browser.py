"""The page as headless Chromium lays it out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from report_samples import FOREIGN, LONG, MARKUP, sample

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)
SHOWN = ["full", "detect", "odd names", "plan", "broken audit"]
DESKTOP, PHONE = 1000, 380

pytestmark = pytest.mark.usefixtures("chromium")

# Reports hold no script, so a page around them takes the measurements.
MEASURE = """
addEventListener("load", () => {
  const found = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => {
    const all = selector => [...page.querySelectorAll(selector)];
    const spills = element => element.scrollWidth > element.clientWidth + 1;
    return {
      title: page.title,
      text: page.body.innerText,
      scripts: page.scripts.length,
      fetched: page.defaultView.performance.getEntriesByType("resource").length,
      spills: spills(page.documentElement),
      clipped: all(".fa-scroll").filter(spills).length,
      pictures: all(".fa-strip, .fa-curve").map(svg => [svg.clientWidth, svg.clientHeight]),
    };
  });
  document.body.innerHTML = "<pre></pre>";
  document.querySelector("pre").textContent = JSON.stringify(found);
});
"""


def chromium(folder, page, *flags):
    path = folder / "page.html"
    path.write_text(page, encoding="utf-8")
    # Chromium refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    profile = f"--user-data-dir={folder / 'profile'}"
    command = [CHROMIUM, *OFFLINE, *as_root, profile, *flags, path.as_uri()]
    return subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    views = [(name, width) for name in SHOWN for width in (DESKTOP, PHONE)]
    frames = "".join(
        f'<iframe width="{width}" srcdoc="{html.escape(sample(name).to_html())}"></iframe>'
        for name, width in views
    )
    page = f'<!DOCTYPE html><meta charset="utf-8"><script>{MEASURE}</script>{frames}'
    dom = chromium(tmp_path_factory.mktemp("browser"), page, "--dump-dom")
    found = json.loads(html.unescape(re.search(r"<pre>(\[.*)</pre>", dom, re.DOTALL)[1]))
    return dict(zip(views, found, strict=True))


@pytest.mark.parametrize("name", SHOWN)
def test_pictures_have_room_and_nothing_is_cut_off(measured, name):
    desktop, phone = measured[name, DESKTOP], measured[name, PHONE]
    assert (desktop["spills"], desktop["clipped"], phone["spills"]) == (False, 0, False)
    for view in (desktop, phone):
        assert view["pictures"]
        assert all(width >= 140 and height >= 20 for width, height in view["pictures"])
        assert (view["scripts"], view["fetched"]) == (0, 0)


def test_names_are_shown_and_never_run(measured):
    page = measured["odd names", DESKTOP]
    assert all(name in page["text"] for name in (*MARKUP, *FOREIGN, LONG))
    assert page["title"].startswith("Is the gap")


def test_the_page_prints_on_a_few_sheets(tmp_path):
    chromium(tmp_path, sample("full").to_html(), f"--print-to-pdf={tmp_path / 'report.pdf'}")
    sheets = len(re.findall(rb"/Type\s*/Page\b", (tmp_path / "report.pdf").read_bytes()))
    assert 2 <= sheets <= 5
