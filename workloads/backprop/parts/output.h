// The small end of the network, which both OpenMP variants share. Entry 0 of w2 is its bias.

#include <math.h>

static float sigmoid(float z) { return 1 / (1 + expf(-z)); }

// Updates w2 and returns the output. `units` arrives holding the hidden units' sums, and leaves
// holding their deltas: how far each unit's weights move per unit of input.
static float output_layer(float* units, float* w2, float* change2, float target, float rate,
                          float momentum, int h) {
  float total = w2[0];
  for (int j = 0; j < h; ++j) {
    units[j] = sigmoid(units[j]);
    total += units[j] * w2[j + 1];
  }
  const float output = sigmoid(total);
  const float delta = rate * (target - output) * output * (1 - output);
  for (int j = 0; j < h; ++j) {
    const float hidden = units[j];
    units[j] = delta * w2[j + 1] * hidden * (1 - hidden);
    change2[j + 1] = delta * hidden + momentum * change2[j + 1];
    w2[j + 1] += change2[j + 1];
  }
  change2[0] = delta + momentum * change2[0];
  w2[0] += change2[0];
  return output;
}
