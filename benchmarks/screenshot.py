"""Remake docs/images/report.png from the example corpus: python benchmarks/screenshot.py"""

from pathlib import Path

from chromium import chromium

import spanwise

ROOT = Path(__file__).parent.parent
# The picture shows the top of the page and its first documents.
_SHORTENED = """
#labels, .row, #modes, [id^="section-"], #notices, #more, footer, .passage:nth-child(n + 5) {
  display: none;
}
html { scrollbar-gutter: auto; }
#documents { min-height: 0 !important; }
"""


def main() -> None:
    report = spanwise.evaluate(ROOT / "examples/gold.jsonl", ROOT / "examples/baseline.jsonl")
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1160, "height": 600})
        page.set_content(report.to_html())
        page.add_style_tag(content=_SHORTENED)
        page.screenshot(path=ROOT / "docs/images/report.png", full_page=True)


if __name__ == "__main__":
    main()
