// Three bitwise folds of quantized samples, into the fields of a struct.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static double wave(double x) { return sin(x) * cos(0.37 * x) + sin(sqrt(x + 2)) * log(x + 3); }

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 30;
  struct { unsigned long seen, always, parity; } bits = {0, ~0UL, 0};
  for (int i = 0; i < n; i++) {
    unsigned long level = (unsigned long)(1000 * fabs(wave(i * 0.01)));
    bits.seen |= 1UL << level / 256;
    bits.always &= level | 0xf0;
    bits.parity ^= level;
  }
  printf("%lx %lx %lx\n", bits.seen, bits.always, bits.parity);
  return 0;
}
