// An iteration owns a body, and adds up the pull of every body on it. A row of `bodies` is x, y, z
// and mass. A body's pull on itself is 0, since the softening keeps its weight finite.
#include <math.h>

void accelerate(const float* bodies, float* accelerations, int n, float softening) {
#pragma acc parallel loop gang worker vector deviceptr(bodies, accelerations)
  for (int i = 0; i < n; ++i) {
    const float x = bodies[4 * i], y = bodies[4 * i + 1], z = bodies[4 * i + 2];
    float ax = 0, ay = 0, az = 0;
#pragma acc loop seq
    for (int j = 0; j < n; ++j) {
      const float dx = bodies[4 * j] - x, dy = bodies[4 * j + 1] - y, dz = bodies[4 * j + 2] - z;
      const float inverse = 1 / sqrtf(softening * softening + dx * dx + dy * dy + dz * dz);
      const float weight = bodies[4 * j + 3] * inverse * inverse * inverse;
      ax += weight * dx;
      ay += weight * dy;
      az += weight * dz;
    }
    accelerations[3 * i] = ax;
    accelerations[3 * i + 1] = ay;
    accelerations[3 * i + 2] = az;
  }
}
