"""A parallel loop over the bodies, with a loop over the others inside it. Runs on a CPU too."""

import taichi as ti
import taichi.math as tm

from crosskernel.kit import Job

from .workload import Params

Rows = ti.types.ndarray(ti.f32, 2)


@ti.kernel
def accelerate(bodies: Rows, accelerations: Rows, softening: ti.f32):
    # An iteration of the outer loop owns a body, and adds up the pull of every body on it. Its pull
    # on itself is 0, since the softening keeps its weight finite.
    for i in range(bodies.shape[0]):
        own, total = tm.vec3(bodies[i, 0], bodies[i, 1], bodies[i, 2]), tm.vec3(0)
        for j in range(bodies.shape[0]):
            gap = tm.vec3(bodies[j, 0], bodies[j, 1], bodies[j, 2]) - own
            inverse = ti.rsqrt(softening * softening + gap.dot(gap))
            total += bodies[j, 3] * inverse * inverse * inverse * gap
        for axis in ti.static(range(3)):
            accelerations[i, axis] = total[axis]


def run(job: Job[Params]) -> None:
    accelerate(job.arrays.bodies, job.arrays.accelerations, job.params.softening)
