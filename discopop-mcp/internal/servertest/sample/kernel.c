#include "kernel.h"

#include <math.h>

void damp(double *values, int n) {
  for (int i = 0; i < n; i++) {
    values[i] = atan(values[i]) * exp(-1e-7 * i);
  }
}
