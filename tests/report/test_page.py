import re
import subprocess
import sys
from collections import Counter
from html.parser import HTMLParser
from itertools import combinations

import pytest
from report.records import case, cpu, gpu, gpu_run, laptop_run, row, run

from crosskernel.report import Recorded, write_html
from crosskernel.report.charts.labels import Box, place_labels
from crosskernel.report.writers.listings import line_ranges


class Page(HTMLParser):
    def __init__(self, record, folder, recorded=()):
        super().__init__()
        self.tags, self.attributes, self.parts = Counter(), [], []
        write_html(record, folder / "report.html", recorded)
        self.html = (folder / "report.html").read_text(encoding="utf-8")
        self.feed(self.html)
        self.text = " ".join("".join(self.parts).split())

    def handle_starttag(self, tag, attrs):
        self.tags[tag] += 1
        self.attributes += attrs

    def handle_data(self, data):
        self.parts.append(data)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return Page(gpu_run(), tmp_path_factory.mktemp("page"))


def test_the_answer_comes_first_and_the_method_last(page):
    parts = ["tie for fastest", "Lines of code", "Results for", "Transfers take", "step by step"]
    parts += ["What catches each", "Total is the median", "workloads/clusters --size=full"]
    positions = [page.text.index(part, page.text.index(parts[0])) for part in parts]
    assert positions == sorted(positions)


def test_it_refers_to_nothing_outside_itself(page):
    ids = Counter(value for name, value in page.attributes if name == "id")
    assert max(ids.values()) == 1
    links = [value for name, value in page.attributes if name.endswith(("src", "href"))]
    links += re.findall(r"url\(([^)]*)\)", page.html)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{i}" for i in ids}
    assert not page.tags["script"]


def test_a_ladder_is_shown_only_where_it_has_distinct_rungs(page):
    assert page.tags["svg"] == 1 + 2
    assert page.text.count("step by step") == 1


def test_an_extrapolated_time_is_marked_wherever_it_is_shown(page):
    assert page.text.count("9.40 s") == page.text.count("≈9.40 s") == 1


def test_users_text_stays_text(tmp_path):
    name = '<marquee a="b">$x^$ {{ 1 }}'
    record = run(
        cpu("numpy/tuned", 1, case=name, notes=(name,), warnings=(name,)),
        cpu(f"numpy/{name}", 2, case=name),
        row("cuda/tuned", "error", case=name, reason=name, remedy=name),
        cases=[case(name, about=name, shape=name, params={name: name}, notes=(name,))],
        command=name,
    )
    record.sources = dict.fromkeys(record.sources, name)
    page = Page(record, tmp_path)
    assert not page.tags["marquee"]
    assert f"Clusters: {name}" in page.text


def test_the_recorded_run_leads_with_its_own_baseline(tmp_path):
    page = Page(laptop_run(), tmp_path, [Recorded(gpu_run(), frozenset())])
    _, recorded, _, local = page.text.split("Results for Clusters: ")
    assert recorded.startswith("photo, recorded on Example GPU 80GB")
    assert "3.91 ms 38.9×" in recorded
    assert local.startswith("photo, measured on the CPU") and "3.91 ms" not in local


def test_the_answer_quotes_no_ratio_from_a_stale_case(tmp_path):
    def answer(stale):
        text = Page(laptop_run(), tmp_path, [Recorded(gpu_run(), frozenset(stale))]).text
        return text.partition("Results for")[0]

    assert "38.9×" in answer([]) and "Stale" not in answer([])
    stale = answer(["clusters/cuda_tuned"])
    assert "38.9×" not in stale and "Stale" in stale


@pytest.mark.parametrize(
    ("record", "charts", "words"),
    [
        (run(complete=False), 0, "holds no cases"),
        (run(cases=[case()], complete=False), 0, "did not finish"),
        (run(row("cuda/tuned", "error", reason="out of memory")), 0, "out of memory"),
        (run(cpu("peer/lib", 3)), 0, "No ranking"),
        (run(cpu("numpy/simple", 3)), 0, "the only row of ours"),
        (run(gpu("cuda/simple", 3, 1), gpu("triton/simple", 3, 1)), 2, "tie for fastest"),
        (
            run(gpu("cuda/tuned", 3, 1, phases=None, compute=None), gpu("peer/x", 9, 1)),
            0,
            "3.00 ms",
        ),
    ],
)
def test_thin_records_still_give_a_page(tmp_path, record, charts, words):
    page = Page(record, tmp_path)
    assert page.tags["svg"] == charts
    assert words in page.text


def test_labels_of_crowded_points_do_not_overlap():
    points = [(150.0 + 3 * i, 240.0 - 2 * i) for i in range(8)] + [(150.0, 240.0)]
    frame = Box(0, 0, 316, 272)
    boxes = place_labels(points, [70] * len(points), 11, frame)
    assert all(frame.holds(box) for box in boxes)
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert not any(box.overlaps(Box.around(point, 8, 8)) for box in boxes for point in points)


def test_concept_lines_are_given_as_ranges():
    assert line_ranges([4, 5, 6, 9, 11, 12]) == "4–6, 9, 11–12"


def test_importing_the_reports_does_not_import_matplotlib():
    code = "import sys, crosskernel.report; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
