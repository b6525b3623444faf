"""FASTA as people have it, the choice of scores, the refusals, and what `solve` writes."""

import gzip
import json

import numpy as np
import pytest
from Bio import SeqIO
from running import assert_refused, crosskernel
from support import assert_right, definition_of

from crosskernel.model.backend import Hardware
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job
from crosskernel.system.errors import InputError
from crosskernel.system.modules import import_file

NW = find_workload("nw")
(_, TUNED) = NW.implementations(["numpy"])


@pytest.fixture
def files(tmp_path):
    def files(first, second):
        paths = [tmp_path / "a.fa", tmp_path / "b.fa"]
        for path, data in zip(paths, (first, second), strict=True):
            path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return paths

    return files


def firsts_of(problem):
    alphabet = problem.context["scoring"].alphabet
    pairs = definition_of(NW).sequences_of(problem.inputs["residues"], problem.inputs["pairs"])
    return ["".join(alphabet[code] for code in first) for first, _ in pairs]


PLAIN = ">one first\nACGTNRACGT\n>two\n>three\nGGYC\n"


@pytest.mark.parametrize(
    "data",
    [
        PLAIN,
        ">one\nacgT\nNr\nACGT\n>two\n>three\nggyc",
        PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r"),
        "\n\n>one\n\nACGTN RACGT\t\n\n>two\n\n >three\n  GGYC\n\n",
        ";made by hand\n>one\nACGTN\n; a remark\nRACGT\n>two\n>three\nGGYC\n",
        "\ufeff>one\nACGTNRACGT\n\ufeff>two\n>three\nGGYC\n",
        PLAIN.encode("utf-16"),
        PLAIN.replace("first", "größer > 5").encode("cp1252"),
        gzip.compress(PLAIN.encode(), mtime=0),
    ],
    ids=["plain", "wrapped", "CRLF", "CR", "blanks", "comments", "BOM", "UTF-16", "cp1252", "gzip"],
)
def test_dialects_give_the_same_sequences(files, data):
    problem = NW.read(files(data, PLAIN), {})
    assert firsts_of(problem) == ["ACGTNRACGT", "", "GGYC"]
    assert [first for first, _ in problem.context["names"]] == ["one", "two", "three"]


@pytest.mark.parametrize(
    ("first", "second", "chosen", "name"),
    [
        ("GATTACA", "gcatgcu", {}, "match 1, mismatch -1"),
        ("ACGTRYKN", "", {}, "match 1, mismatch -1"),
        ("ACGTACGTAX", "ACGT", {}, "match 1, mismatch -1"),
        ("MKVLAAGE", "GATTACA", {}, "BLOSUM62"),
        ("MKWHDRSA", "MKWHDRSA", {}, "BLOSUM62"),
        ("GATTACA", "GATTACA", {"matrix": "Blosum62"}, "BLOSUM62"),
        ("GATTACA", "GATRACA", {"matrix": "nuc.4.4"}, "NUC.4.4"),
        ("MKVLU", "MKVLO", {"match": "5"}, "match 5, mismatch -1"),
    ],
)
def test_the_scores_suit_the_sequences(files, first, second, chosen, name):
    problem = NW.read(files(f">a\n{first}", f">b\n{second}"), chosen)
    assert problem.context["scoring"].name == name
    assert chosen or name in problem.notes[0]


def test_the_gaps_of_an_earlier_alignment_are_dropped(files):
    problem = NW.read(files(">one\n--ACG-TN\nRA..CGT\n>two\n---\n>three\nGG~YC\n", PLAIN), {})
    assert firsts_of(problem) == ["ACGTNRACGT", "", "GGYC"]
    assert problem.notes[0] == "a.fa: dropped 9 gaps of an earlier alignment"


def test_dna_against_rna_is_remarked_on(files):
    assert "both T and U" in NW.read(files(">a\nACGT", ">b\nACGU"), {}).notes[1]


@pytest.mark.parametrize(
    ("first", "chosen", "words"),
    [
        (">p\nMK\n>q\n>sel x\nMKV\nLuE", {}, 'a.fa record 3 ("sel"), position 5: BLOSUM62 has no'),
        (">p\n>q\nJMK\n>r\n", {}, 'record 2 ("q"), position 1: BLOSUM62 has no residue "J"'),
        (">\n1 acgt\n>q\n>r\n", {}, "a.fa record 1, position 1: '1' is not a residue"),
        (">p\nAß\n>q\n>r\n", {}, "position 2: 'ß' is not a residue"),
        (">p\nACGT\n", {}, "a.fa has 1 record and b.fa has 3"),
        ("\n \n", {}, "a.fa has no records"),
        ("\nACGT\n" + PLAIN, {}, "a.fa line 2: FASTA starts with"),
        ("@read\nACGT\n+\nIIII\n", {}, "convert FASTQ"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], {}, "cut short"),
        (PLAIN, {"gap": "-4"}, "write gap=4"),
        (PLAIN, {"gap": "0.5"}, "--set gap=0.5"),
        (PLAIN, {"match": str(2**40)}, "--set match="),
        (PLAIN, {"match": str(10**8)}, "pair 1 has 20 residues"),
        (PLAIN, {"gap": str(10**8)}, "overflow 32 bits"),
        (PLAIN, {"matrix": "blosum62", "match": "2"}, "one or the other"),
        (PLAIN, {"matrix": "blossum62"}, 'did you mean "blosum62"'),
        (PLAIN, {"matrix": "gonnet1992"}, "whole numbers"),
        (PLAIN, {"matrix": "schneider"}, "single residues"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_refusals_name_the_cause(files, first, chosen, words):
    with pytest.raises(InputError) as refusal:
        NW.read(files(first, PLAIN), chosen)
    assert words in str(refusal.value)


def test_there_must_be_two_files(files, tmp_path):
    first, _ = files(PLAIN, PLAIN)
    with pytest.raises(InputError, match="two FASTA files"):
        NW.read([first], {})
    with pytest.raises(InputError, match=r"absent\.fa: no such file"):
        NW.read([first, tmp_path / "absent.fa"], {})


@pytest.mark.parametrize(
    ("length", "free_bytes", "words"),
    [(4_096, 2**20, "16.0 MiB of memory.*1.0 MiB is free"), (46_341, 2**40, "kernels can index")],
)
def test_a_traceback_that_cannot_fit_is_refused(files, monkeypatch, length, free_bytes, words):
    monkeypatch.setattr(import_file(NW.folder / "inputs.py"), "free_host_bytes", lambda: free_bytes)
    paths = files(">a\n" + "A" * length, ">b\n" + "C" * length)
    with pytest.raises(InputError, match=f"{words}.*traceback=false"):
        NW.read(paths, {})
    assert NW.read(paths, {"traceback": "false"}).shape.endswith("score only")


@pytest.mark.parametrize("module", ["diagonals", "strips"])
def test_scores_alone_take_linear_memory(files, module):
    problem = NW.read(files(">a\n" + "A" * 10**5, ">b\n" + "C" * 10**5), {"traceback": "false"})
    tuning = {"per_lane": 8, "unroll": 4}
    job = Job(problem.params, {}, tuning, Hardware(1), None, problem.inputs)
    buffers = import_file(NW.folder / f"{module}.py").buffers(job)
    assert sum(buffer.nbytes for buffer in buffers.values()) < 13 * 10**5


def test_real_proteins_of_unequal_lengths(compute, data_dir):
    paths = [data_dir / "sequences" / name for name in ("cow.fa", "pig.fa")]
    problem = NW.read(paths, {})
    assert firsts_of(problem) == [str(record.seq) for record in SeqIO.parse(paths[0], "fasta")]
    for program in (TUNED, *NW.peers()):
        assert_right(NW, problem, compute(NW, program, problem))


def test_solve_prints_and_writes_the_alignment(files, tmp_path):
    paths, output = files(">a\n" + "T" * 64 + "GCA", ">b\ngca"), tmp_path / "aligned.fasta"
    options = ["--backend=numpy", "--set=match=2", "--set=gap=2", "--json", "--output", output]
    answer = json.loads(crosskernel("solve", "nw", *paths, *options).stdout)
    assert answer["scores"] == [-122]
    assert answer["alignments"] == [["T" * 64 + "GCA", "-" * 64 + "GCA"]]
    assert output.read_text().splitlines() == [
        *(">a score=-122", "T" * 60, "TTTTGCA"),
        *(">b score=-122", "-" * 60, "----GCA"),
    ]
    assert_refused(crosskernel("solve", "nw", *paths, "--output", paths[1]), "also an input")


def test_scores_are_written_without_a_traceback(files, tmp_path):
    problem = NW.read(files(PLAIN, PLAIN), {"traceback": "false"})
    outputs = NW.oracle(problem)
    assert NW.answer(problem, outputs) == {"scores": [10, 0, 4], "alignments": []}
    for name in ("scores.csv", "scores.npy"):
        NW.write(problem, outputs, tmp_path / name)
    assert (tmp_path / "scores.csv").read_text().split()[:2] == ["first,second,score", "one,one,10"]
    assert np.load(tmp_path / "scores.npy").tolist() == [10, 0, 4]
    with pytest.raises(InputError, match="with traceback"):
        NW.write(problem, outputs, tmp_path / "aligned.fa")
    assert not (tmp_path / "aligned.fa").exists()
