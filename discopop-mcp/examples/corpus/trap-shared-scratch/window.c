#include <math.h>

double window[24];

int window_energy(int start) {
  double sum = 0;
  for (int k = 0; k < 24; k++) window[k] = sin(0.1 * (start + k * k));
  for (int k = 0; k < 24; k++) sum += window[k] * window[23 - k];
  return (int)(1e4 * sum);
}
