"""The small end of the network, which both NumPy variants share."""

import numpy as np

from crosskernel.kit import Job

from ..workload import Params


def sigmoid(z: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-z, 80)))  # Much further, and exp overflows float32.


def output_layer(
    job: Job[Params], sums: np.ndarray, target: float, change2: np.ndarray
) -> np.ndarray:
    """Updates w2, and returns how far each hidden unit's weights move per unit of input."""
    a, p = job.arrays, job.params
    hidden = np.concatenate([[1], sigmoid(sums)], dtype=np.float32)
    a.last_output[:] = output = sigmoid(hidden @ a.w2)
    delta = p.rate * (target - output) * output * (1 - output)
    deltas: np.ndarray = delta * a.w2[:, 0] * hidden * (1 - hidden)
    change2[:] = delta * hidden[:, None] + p.momentum * change2
    a.w2 += change2
    return deltas[1:]
