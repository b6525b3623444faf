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


def test_the_verdict_comes_first_and_the_sources_last(page):
    parts = ["Fastest with transfers", "Results", "Pareto", "ladder", "Before", "Funk et al."]
    parts += ["Threats to", "CUDA has a caveat", "workloads/clusters --size=full", "def assign"]
    positions = [page.text.index(part, page.text.index(parts[0])) for part in parts]
    assert positions == sorted(positions)


def test_it_refers_to_nothing_outside_itself(page):
    ids = Counter(value for name, value in page.attributes if name == "id")
    assert max(ids.values()) == 1
    links = [value for name, value in page.attributes if name.endswith(("src", "href"))]
    links += re.findall(r"url\(([^)]*)\)", page.html)
    assert {link for link in links if not link.startswith("data:")} <= {f"#{i}" for i in ids}
    assert not page.tags["script"]


def test_a_ladder_is_drawn_only_where_it_has_distinct_rungs(page):
    assert page.tags["svg"] == 3 + 2


def test_an_extrapolated_time_is_marked_wherever_it_is_shown(page):
    assert page.text.count("9.40 s") == page.text.count("≈9.40 s") == 3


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


def test_the_recorded_run_has_its_own_section_and_baseline(tmp_path):
    recorded = [Recorded(gpu_run(), frozenset({"clusters/cuda_tuned"}))]
    page = Page(laptop_run(), tmp_path, recorded)
    local, other = page.text.rsplit("Recorded on another machine", 1)
    assert "3.91 ms" not in local
    assert "stale" not in local
    assert other.startswith(": Example GPU 80GB")
    assert "CUDA tuned (GPU, staged, stale) is 38.9× as fast" in other
    assert "Clusters: stream" not in other


@pytest.mark.parametrize(
    ("record", "charts", "words"),
    [
        (run(complete=False), 0, "holds no cases"),
        (run(cases=[case()], complete=False), 0, "did not finish"),
        (run(row("cuda/tuned", "error", reason="out of memory")), 0, "out of memory"),
        (run(cpu("peer/lib", 3)), 1, "Only peers were timed"),
        (run(cpu("numpy/simple", 3)), 1, "no other row timed"),
        (run(gpu("cuda/simple", 3, 1), gpu("triton/simple", 3, 1)), 2, "Total, with transfers"),
        (
            run(gpu("cuda/tuned", 3, 1, phases=None, compute=None), gpu("peer/x", 9, 1)),
            1,
            "not split",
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
