"""Lays a page out in Chromium, as a desktop and a phone would."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

WIDTHS = 1280, 390
# Frames, since a headless window cannot be as narrow as a phone.
_FRAME = '<iframe width="{}" height="800" srcdoc="{}"></iframe>'
_MEASURE = """<script>onload = () => {
  const found = [...document.querySelectorAll("iframe")].map(({contentDocument: page}) => ({
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    broken: [...page.images].filter(image => !image.naturalWidth).length,
    headings: page.querySelectorAll("h1").length,
  }));
  document.body.innerHTML = `<pre>${JSON.stringify(found)}</pre>`;
}</script>"""
_OFFLINE = "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"
_NO_DESKTOP = {f"DBUS_{bus}_BUS_ADDRESS": "disabled:" for bus in ("SYSTEM", "SESSION")}


def assert_fits(text, folder):
    """The page loads, its plots draw, and it never scrolls sideways."""
    if not (browser := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    frames = "".join(_FRAME.format(width, html.escape(text)) for width in WIDTHS)
    (path := folder / "frames.html").write_text(f"<meta charset=utf-8>{frames}{_MEASURE}", "utf-8")
    flags = "--headless", "--no-sandbox", *_OFFLINE, f"--user-data-dir={folder / 'profile'}"
    command = [browser, *flags, "--dump-dom", path.as_uri()]
    shown = subprocess.check_output(command, text=True, env=os.environ | _NO_DESKTOP)
    found = json.loads(re.search("<pre>(.*)</pre>", shown)[1])
    assert found == [{"overflow": 0, "broken": 0, "headings": 1}] * len(WIDTHS)
