"""A softmax in JAX, compiled and not, against SciPy."""

import os

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Leave memory for the inputs.

import jax
import jax.numpy as jnp
import numpy as np
import scipy.special

import crosskernel


def softmax(x):
    powers = jnp.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


result = crosskernel.bench(
    {"jit": crosskernel.on("jax", jax.jit(softmax)), "eager": crosskernel.on("jax", softmax)},
    reference=lambda x: scipy.special.softmax(x, -1),
    inputs=lambda width: np.random.randn(512, width).astype("float32"),
    over={"width": [1000]},
)
