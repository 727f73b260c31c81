"""Remakes docs/images/report.png, the top of the demo's page. Needs Chromium on PATH.

python experiments/screenshot.py
"""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import fairness_adversary as fa

TARGET = Path(__file__).parent.parent / "docs" / "images" / "report.png"
WIDTH, HEIGHT, SCALE = 948, 1325, 1.5
OFFLINE = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
)


def photograph(chromium: str, page: str, target: Path) -> None:
    # Chromium refuses to start as root with its sandbox on.
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "report.html").write_text(page, encoding="utf-8")
        command = [
            *(chromium, *OFFLINE, *as_root, f"--user-data-dir={folder / 'profile'}"),
            *(f"--window-size={WIDTH},{HEIGHT}", f"--force-device-scale-factor={SCALE}"),
            *("--hide-scrollbars", "--disable-lcd-text", f"--screenshot={folder / 'full.png'}"),
            (folder / "report.html").as_uri(),
        ]
        subprocess.run(command, check=True, capture_output=True, timeout=120)
        # The page has few colours, and a palette makes the file a third of the size.
        with Image.open(folder / "full.png") as full:
            full.convert("RGB").quantize(256).save(target, optimize=True)


def main() -> None:
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        sys.exit("Chromium is not on PATH.")
    photograph(chromium, fa.demo().to_html(), TARGET)
    print(f"{TARGET.name}: {TARGET.stat().st_size / 1000:.0f} KB")


if __name__ == "__main__":
    main()
