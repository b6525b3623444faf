"""Problems for kNN's tests, and their answers by the plainest means."""

import dataclasses

import numpy as np
from scipy.spatial.distance import cdist
from support import definition_of, module_of

from crosskernel.devices.gpu import CARDS
from crosskernel.model.backend import Hardware
from crosskernel.model.catalogue import find_workload
from crosskernel.model.job import Job

KNN = find_workload("knn")


def problem_of(references, queries, k):
    tables = [np.asarray(rows, np.float32).reshape(len(rows), -1) for rows in (references, queries)]
    return definition_of(KNN).search(*tables, KNN.params_type(k=k))


def shard_of(problem, start, stop):
    references = problem.inputs["references"][start:stop]
    return dataclasses.replace(problem, inputs={**problem.inputs, "references": references})


def normal(n, d, m, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, d)), rng.standard_normal((m, d))


def lattice(n, d, m, seed=0):
    """Whole numbers, so that nothing is rounded and most distances tie."""
    rng = np.random.default_rng(seed)
    return rng.integers(3, size=(n, d)) + 100, rng.integers(3, size=(m, d)) + 100


def by_sorting(problem):
    table = cdist(problem.inputs["queries"], problem.inputs["references"])
    order = np.argsort(table, axis=1, kind="stable")[:, : problem.params.k]
    return {"indices": order.astype(np.int32), "distances": np.take_along_axis(table, order, 1)}


def job_for(implementation, n, d, m, k, threads=16):
    hardware = Hardware(threads) if implementation.backend == "numpy" else CARDS["H100"]
    shapes = {"references": (n, d), "queries": (m, d), "indices": (m, k), "distances": (m, k)}
    tuning = {key: values[0] for key, values in implementation.tunable.items()}
    return Job(KNN.params_type(k=k), shapes, tuning, hardware, None)


def unused_files(implementation, shape):
    """At that (n, d, m, k). This imports its backend."""
    return module_of(implementation).unused_files(job_for(implementation, *shape))


def scratch_bytes(implementation, shapes):
    """What it asks for at each (n, d, m, k). This imports its backend."""
    scratch = getattr(module_of(implementation), "scratch", lambda job: {})
    asked = [scratch(job_for(implementation, *shape)).values() for shape in shapes]
    return [sum(buffer.nbytes for buffer in buffers) for buffers in asked]
