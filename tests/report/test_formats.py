"""Each format, read by the program that people will read it with."""

import csv
import io
import os
import re
import shutil
import subprocess
import unicodedata
from html import unescape
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from report.collections_of_runs import AWKWARD, SCRIPT, SPECIAL, with_users_names
from report.records import gpu_run

from crosskernel.report import write_html, write_report
from crosskernel.report.document import Cell, Column, Findings, Line, Table, walk
from crosskernel.report.sections.compose import compose
from crosskernel.report.wording import printable
from crosskernel.report.writers import latex, markdown, tex
from crosskernel.report.writers.tabular import table_csv

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PHONE_PX, A4_PX = 360, 688  # The page's width, less its margins.


def program(*names):
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.skip(f"{names[0]} is not on PATH")


def pdflatex(path):
    command = [program("pdflatex"), "-interaction=nonstopmode", "-halt-on-error", path.name]
    result = subprocess.run(command, cwd=path.parent, capture_output=True, check=False)
    log = path.with_suffix(".log").read_text(errors="replace")
    assert result.returncode == 0, log[-2000:]
    assert "Missing character" not in log
    return log


def pdf_text(path):
    command = [program("pdftotext"), "-raw", "-enc", "UTF-8", path, "-"]
    text = subprocess.run(command, capture_output=True, check=True).stdout.decode()
    return squeezed(text)


def squeezed(text):
    return "".join(unicodedata.normalize("NFKC", text).split())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / SPECIAL
    for kind in ("html", "markdown", "latex"):
        write_report(with_users_names(), kind, folder, full=True)
    return folder


def test_every_figure_is_svg_and_pdf_and_every_table_csv_and_booktabs(folder):
    for place, first, second in (("figures", ".svg", ".pdf"), ("tables", ".csv", ".tex")):
        stems = [{p.stem for p in (folder / place).glob(f"*{end}")} for end in (first, second)]
        assert stems[0] == stems[1] != set()
    for path in folder.glob("figures/*.svg"):
        assert not any(part.tag.endswith("script") for part in ElementTree.parse(path).iter())
    assert all(re.fullmatch(r"[a-z0-9.-]+", path.name) for path in folder.rglob("*"))


def test_the_formats_say_the_same(folder):
    blocks = list(walk(compose(with_users_names(), full=True).sections))
    texts = [item.text for b in blocks if isinstance(b, Findings) for item in b.items]
    texts += [c.text for b in blocks if isinstance(b, Table) for x in b.lines for c in x.cells]
    page, source, article = (
        (folder / f"report.{end}").read_text(encoding="utf-8") for end in ("html", "md", "tex")
    )
    page, rendered = unescape(page), unescape(MARKDOWN.render(source))
    for text in texts:
        assert text in page
        assert printable(text).strip() in rendered
        assert tex.escape(text) in article


def test_in_markdown_a_name_stays_text_and_every_link_leads_to_a_file(folder):
    for path in folder.rglob("*.md"):
        rendered = MARKDOWN.render(path.read_text(encoding="utf-8"))
        assert "<script" not in rendered
        assert all((folder / to).is_file() for to in re.findall('(?:src|href)="(.*?)"', rendered))
    rendered = MARKDOWN.render((folder / "report.md").read_text(encoding="utf-8"))
    assert "<h2>Clusters: &lt;script&gt;.csv" in rendered
    marked = (folder / "sources/clusters-tuned-sources.md").read_text(encoding="utf-8")
    assert marked.count("# ◀ thread indexing") == 1


@given(st.text("\\`*_[]()<>&#|~$!-+=.:; 1a\n", min_size=1).filter(str.strip))
def test_markdown_gives_any_text_back(text):
    opening, inline, _ = MARKDOWN.parse(markdown.escape(text))
    assert opening.type == "paragraph_open"
    assert [(t.type, t.content) for t in inline.children] == [("text", printable(text).strip())]


def test_the_latex_compiles_and_prints_names_as_they_are(folder, tmp_path):
    main = shutil.copytree(folder, tmp_path / SPECIAL) / "report.tex"
    assert "Overfull" not in pdflatex(main)
    text = pdf_text(main.with_suffix(".pdf"))
    assert squeezed(SCRIPT) in text
    assert squeezed("5% & #1.csv") in text
    assert "[U+70B9][U+1F642]" in text
    assert "threadindexing" in text


def test_a_table_goes_into_a_plain_article_whatever_its_text_and_length(tmp_path):
    codes = [*range(0x530), *range(0x1D00, 0x2300), 0xD800, 0xFEFF, 0xFFFF, 0x1F642, 0x10FFFF]
    every = "".join(map(chr, codes))
    texts = [AWKWARD, "[1]", "*", *(every[i : i + 40] for i in range(0, len(every), 40))]
    lines = [Line([text, Cell(text, text, strong=True)], [text]) for text in texts]
    table = Table("t", AWKWARD, [Column(SPECIAL, wraps=True), Column("[b]", "*")], lines, SCRIPT)
    (tmp_path / "table.tex").write_text(latex.table(table), encoding="ascii")
    (tmp_path / "mine.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,graphicx,xcolor}\begin{document}"
        rf"\input{{table}}\ttfamily {tex.escape_code(every[:256])}\end{{document}}",
        encoding="ascii",
    )
    pdflatex(tmp_path / "mine.tex")
    assert "[U+10FFFF]" in pdf_text(tmp_path / "mine.pdf")


def test_a_csv_has_the_marks_and_the_unrounded_values_and_no_formula():
    line = Line(["=1+1.csv", Cell("≈3.91 ms", "3.9–4.0", 0.0039149)], ["A remark."])
    table = Table("t", "", [Column("Case"), Column("Total", "interval", unit="s")], [line])
    assert list(csv.reader(io.StringIO(table_csv(table).removeprefix("\ufeff")))) == [
        ["Case", "Total", "Total (interval)", "Total [s]", "Remarks"],
        ["'=1+1.csv", "≈3.91 ms", "3.9–4.0", "0.0039149", "A remark."],
    ]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    path = program("chromium", "chromium-browser", "google-chrome")
    root = hasattr(os, "geteuid") and os.geteuid() == 0  # For whom the sandbox cannot start.
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(
            executable_path=path,
            chromium_sandbox=not root,
            args=["--disable-background-networking"],
        )


@pytest.fixture(scope="module", params=["users' names", "every kind of row"])
def path(request, folder, tmp_path_factory):
    if request.param == "users' names":
        return folder / "report.html"
    path = tmp_path_factory.mktemp("page") / "report.html"
    write_html(gpu_run(), path)
    return path


# How far the page runs past the window, and the smallest type as shown, the charts' included.
MEASURE = """() => {
  const size = e => parseFloat(getComputedStyle(e).fontSize) * (e.getScreenCTM
    ? Math.hypot(e.getScreenCTM().a, e.getScreenCTM().b) : 1);
  const texts = document.querySelectorAll("p, dd, td, th, small, pre, svg text");
  return {
    excess: document.documentElement.scrollWidth - innerWidth,
    smallest: Math.min(...[...texts].map(size)),
  };
}"""


def test_in_a_browser_the_page_is_silent_and_fits_a_phone_and_paper(browser, path, tmp_path):
    page = browser.new_page(viewport={"width": PHONE_PX, "height": 740}, offline=True)
    complaints, requests = [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(path.as_uri())
    page.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    heading = page.locator("h2").nth(1 + (path.parent.name == SPECIAL)).inner_text()
    assert heading.startswith(("Clusters: photo", f"Clusters: {SCRIPT}"))
    on_phone = page.evaluate(MEASURE)

    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_PX, "height": 1000})
    on_paper = page.evaluate(MEASURE)
    page.pdf(path=tmp_path / "printed.pdf", format="A4")
    page.close()

    assert not complaints
    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
    assert on_phone["excess"] == on_paper["excess"] == 0
    assert min(on_phone["smallest"], on_paper["smallest"]) >= 6.5
    printed = pdf_text(tmp_path / "printed.pdf")
    assert all(squeezed(words) in printed for words in (heading, "Speed-up", "These commands"))
