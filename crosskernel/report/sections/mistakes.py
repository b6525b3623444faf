"""The same six mistakes in each programming model, and what catches them."""

from statistics import median

from ...record.mistakes import MISTAKES, ModelMistakes, Observation, Study
from ..analysis.collection import hardware
from ..document import Cell, Column, Line, Section, Table
from ..wording import seconds, sentence

_WORDS = {
    "wrong answer": "nothing: wrong",
    "right answer": "nothing: right",
    "impossible": "cannot occur",
}


def mistakes_section(study: Study, messages: bool) -> Section:
    columns = [
        Column("Model", left=True),
        *(Column(name.capitalize(), left=True) for name in MISTAKES.values()),
        Column("Edit to result", unit="s"),
    ]
    note = (
        "Each mistake was made in one small program, written without crosskernel's checks. Where"
        " nothing catches it, the cell says how the answer came out. Under a cell is the checking"
        " tool that caught it, which is off by default. The last column is one run of an edited"
        f" program. Recorded on {hardware(study.machine)}"
        f"{'' if study.machine.gpu else ', with no GPU, so CUDA and Triton were only compiled'}."
    )
    lines = [_line(model, messages) for model in study.models]
    table = Table("mistakes", "What catches each mistake", columns, lines, note)
    return Section("The cost of a mistake", [table])


def _line(model: ModelMistakes, messages: bool) -> Line:
    seen = {name: model.mistakes[key] for key, name in MISTAKES.items()}
    edit_s = median(model.edit_s) if model.edit_s else None
    cells = [
        Cell(model.title, colour=model.colour),
        *(_cell(one, model) for one in seen.values()),
        Cell(seconds(edit_s), value=edit_s) if edit_s else Cell("–"),
    ]
    said = [
        sentence(f"{name.capitalize()}: {'; '.join(filter(None, [one.message, one.checker]))}")
        for name, one in seen.items()
        if messages and (one.message or one.checker) and one.outcome != "not run"
    ]
    return Line(cells, said)


def _cell(seen: Observation, model: ModelMistakes) -> Cell:
    text = _WORDS.get(seen.outcome, seen.outcome)
    return Cell(text, model.checker if seen.checker else "", bad=seen.outcome == "wrong answer")
