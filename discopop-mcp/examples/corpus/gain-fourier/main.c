// A direct Fourier transform, with two sums in the inner loop.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 24;
  double *signal = malloc(n * sizeof *signal), *power = malloc(n * sizeof *power);
  for (int t = 0; t < n; t++) signal[t] = t % 12 + t % 5;
  for (int k = 0; k < n; k++) {
    double re = 0, im = 0;
    for (int t = 0; t < n; t++) {
      double angle = 2 * M_PI * ((long)k * t % n) / n;
      re += signal[t] * cos(angle);
      im += signal[t] * sin(angle);
    }
    power[k] = re * re + im * im;
  }
  for (int k = 0; k < n; k += n / 6) printf("%d %.6g\n", k, 1 + power[k]);
  return 0;
}
