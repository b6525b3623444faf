// A thread owns a point and only labels it. The sums are left to the host.
#include "parts/label.cuh"
