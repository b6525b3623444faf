"""kNN's memory does not grow with references × queries."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from knn_problems import KNN, job_for, normal, problem_of, scratch_bytes, unused_files
from support import implementations, module_of, on_every_implementation

from crosskernel.system.errors import Unavailable


@pytest.fixture(scope="module")
def elsewhere():
    """Backends stay out of this process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:

        def call(*args):
            try:
                return executor.submit(*args).result()
            except ImportError as missing:
                pytest.skip(str(missing))

        yield call


@on_every_implementation("knn")
@pytest.mark.parametrize("d", [2, 32])
def test_scratch_is_a_term_in_references_plus_a_term_in_queries(elsewhere, implementation, d):
    """The largest has 2^42 pairs: a bit for each would be 512 GiB."""
    shapes = [(n, d, m, 10) for n in (2**20, 2**24) for m in (2**14, 2**18)]
    least, more_queries, more_references, both = elsewhere(scratch_bytes, implementation, shapes)
    assert both - more_references == more_queries - least
    inputs_and_outputs = 4 * d * (2**24 + 2**18) + 80 * 2**18
    assert both < 1.1 * inputs_and_outputs + (200 << 20)


@on_every_implementation("knn")
def test_a_huge_k_is_taken_or_refused_by_name(elsewhere, implementation):
    try:
        (need,) = elsewhere(scratch_bytes, implementation, [(2**20, 2, 1, 2**19)])
    except Unavailable as refusal:
        assert "k=524,288 is above its limit of 1,024" in str(refusal)
    else:
        assert need < 1 << 30


@on_every_implementation("knn")
def test_one_query_leaves_the_product_unused(elsewhere, implementation):
    if implementation.level != "tuned" or implementation.backend == "numpy":
        pytest.skip("it has no file for the product")
    (name,) = elsewhere(unused_files, implementation, (2**20, 2, 1, 10))
    assert name.startswith("parts/product") and f"knn/{name}" in implementation.sources.texts()
    assert name not in elsewhere(unused_files, implementation, (2**20, 32, 4096, 10))


def peak_bytes(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "implementation",
    [one for one in implementations("knn") if one.backend == "numpy"],
    ids=lambda one: one.name,
)
def test_numpys_temporaries_stay_bounded(implementation):
    """Only NumPy allocates beyond its scratch. The distance matrix would be 256 MiB."""
    n, d, m, k = 2**17, 8, 2**9, 10
    module, problem = module_of(implementation), problem_of(*normal(n, d, m), k)
    job = job_for(implementation, n, d, m, k, threads=1)
    buffers = {**problem.outputs, **getattr(module, "scratch", lambda job: {})(job)}
    arrays = {name: np.empty(buffer.shape, buffer.dtype) for name, buffer in buffers.items()}
    job.arrays = SimpleNamespace(**problem.inputs, **arrays)
    assert peak_bytes(lambda: module.run(job)) < 48 << 20


def test_the_oracles_temporaries_stay_bounded():
    problem = problem_of(*normal(2**16, 8, 2**9), 10)
    assert peak_bytes(lambda: KNN.oracle(problem)) < 64 << 20
