"""Small EM problems, and a step too plain to be wrong."""

import numpy as np
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from support import definition_of

from crosskernel.model.catalogue import find_workload

EM = find_workload("em")
ROWS = 211


def problem_of(points, k=3, covariance="full", iterations=2, start=None, **params):
    """`start` is the weights, the means and the covariances."""
    points = np.asarray(points, np.float32).reshape(len(points), -1)
    if start is not None:
        start = table_of(*start)
    params = EM.params_type(k=k, covariance=covariance, iterations=iterations, **params)
    return definition_of(EM).fitting(points, params, start)


def table_of(*parts):
    return np.hstack([np.reshape(part, (len(parts[0]), -1)) for part in parts]).astype(np.float32)


def parts_of(problem, table):
    return definition_of(EM).split(table, problem.inputs["points"].shape[1], problem.params.full)


def blobs(d, rows=ROWS, seed=0):
    """Groups that overlap, with correlated columns."""
    rng = np.random.default_rng([d, seed])
    means = rng.standard_normal((4, d)) * 3 / np.sqrt(d)
    shared = rng.standard_normal((rows, 1)) * rng.standard_normal(d) / np.sqrt(d)
    return means[rng.integers(4, size=rows)] + shared + rng.standard_normal((rows, d))


def plain_step(problem, table):
    """The log-likelihood under a mixture, and the next mixture, as a textbook gives them."""
    points, params = problem.inputs["points"].astype(np.float64), problem.params
    scores = [
        np.log(weight) + multivariate_normal(mean, covariance).logpdf(points)
        for weight, mean, covariance in zip(*parts_of(problem, table.astype(float)), strict=True)
    ]
    totals, rows = logsumexp(scores, axis=0), []
    for shares in np.exp(scores - totals):
        covariance = np.atleast_2d(np.cov(points.T, aweights=shares, bias=True))
        covariance += params.reg * np.eye(len(covariance))
        kept = covariance.ravel() if params.full else covariance.diagonal()
        rows.append([shares.mean(), *np.average(points, 0, shares), *kept])
    return totals.mean(), np.array(rows)
