"""dwbox report. With CHROMIUM set, the page is checked as that browser has parsed it."""

import os
import re
from html.parser import HTMLParser
from pathlib import Path

from harness import output
from history_support import REFUSED, TAINT, forbid_writing, prepare, taint

ELEMENTS = """html head body meta title style h1 h2 h3 p nav a b article code details summary pre
              div span table tbody tr th td"""
ATTRIBUTES = "lang charset http-equiv content name id class href tabindex style title"


class Page(HTMLParser):
    def __init__(self, box, *flags):
        super().__init__()
        self.elements, self.rows, self.text = [], [], ""
        self._row = None
        path = Path(output(box.dwbox("report", *flags)).strip())
        if browser := os.environ.get("CHROMIUM"):
            self.feed(output(box.outside(browser, "--headless", "--dump-dom", path.as_uri())))
        else:
            self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))
        if tag == "tr":
            self._row = []
            self.rows.append(self._row)
        elif tag in ("td", "th"):
            self._row.append("")

    def handle_endtag(self, tag):
        if tag == "table":
            self._row = None

    def handle_data(self, data):
        self.text += data
        if self._row:
            self._row[-1] += data.strip("\n")

    def values(self, name):
        return [attributes[name] for _, attributes in self.elements if name in attributes]

    def assert_links_hold(self):
        ids = self.values("id")
        assert len(ids) == len(set(ids))
        assert set(self.values("href")) <= {f"#{name}" for name in ids}

    def causes(self):
        """The targets of the links that follow "Because of"."""
        pairs = zip(self.elements, self.elements[1:], strict=False)
        return [
            link["href"]
            for (_, before), (tag, link) in pairs
            if before.get("class") == "because" and tag == "a"
        ]


def test_a_denial_links_to_the_read_behind_it(box):
    taint(box)
    box.sh("true")
    (denial,) = box.denials()
    read = denial["because"][0]["id"]
    page = Page(box)
    page.assert_links_hold()
    assert page.causes() == [f"#r{read}"]
    (row,) = (row for row in page.rows if row[0] == str(read))
    assert row[3:5] == ["fs:read", "~/project/.env (read_content)"]
    assert row[5].startswith("/usr/bin/cat ")
    assert TAINT.strip() in page.text
    assert ["~/project/after", "0", "0", "1"] in page.rows
    assert ["~/project/before", "0", "1", "0"] in page.rows
    assert ["~/project/.env", "1", "0", "0"] in page.rows
    assert len(re.findall(r"From \S+, for [\d.]+ s", page.text)) == 2
    assert "Nothing was denied." in Page(box, "--since", "2200-01-01").text


def test_hosts_are_listed_with_their_denials(box):
    prepare(box)
    box.sh("curl -s http://a.test/x; curl -s http://a.test/y; curl -s http://b.test:8080/")
    assert Page(box).rows[1:3] == [["a.test:80", "0", "0", "2"], ["b.test:8080", "0", "0", "1"]]


def test_hostile_names_and_arguments_stay_text(box):
    attack = "x\"'><img src=x onerror=alert(1)><script>&lt;"
    prepare(box, forbid_writing("*<img*"), "// </pre>")
    box.run("sh", "-c", 'echo 1 > "$1"; /bin/echo "$2"', "-", attack, "</table><h4>\u202e\x1b")
    page = Page(box)
    assert [f"~/project/{attack}", "0", "0", "1"] in page.rows
    assert "</table><h4>\\u{202e}\\x1b" in page.text
    assert {tag for tag, _ in page.elements} <= set(ELEMENTS.split())
    assert {name for _, found in page.elements for name in found} <= set(ATTRIBUTES.split())
    page.assert_links_hold()


def test_a_long_log_gives_a_bounded_page_that_says_so(box):
    prepare(box)
    box.python("""
        open('.env').read()
        for i in range(5100):
            try: open(f'f{i}', 'w')
            except PermissionError: pass
    """)
    page = Page(box)
    page.assert_links_hold()
    assert "5100denied" in page.text and "4800 older denials are left out" in page.text
    assert "older records are left out" in page.text and "less used ones are left out" in page.text
    assert "Because of fs:read on '~/project/.env'" in page.text and page.causes() == []


def test_the_page_goes_where_it_is_told_but_through_no_link(box):
    taint(box)
    victim = box.write("victim", "precious")
    (box.workspace / "report.html").symlink_to(victim)
    result = box.dwbox("report", "-o", "report.html")
    assert result.returncode == REFUSED and "symbolic link" in result.stderr
    assert victim.read_text() == "precious"
    output(box.dwbox("report", "-o", "page.html"))
    assert (box.workspace / "page.html").read_text() == output(box.dwbox("report", "-o", "-"))
