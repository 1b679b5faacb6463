#include <stdio.h>

static unsigned long mix(unsigned long x, int rounds) {
  while (rounds--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9 + 1;
  return x;
}

enum { PIXELS = 100000 };
static unsigned long image[3][PIXELS];

int main(int argc, char **argv) {
  int channels = argc; // A grey image has one.
  #pragma omp parallel for collapse(2)
  for (int c = 0; c < channels; c++)
    for (int p = 0; p < PIXELS; p++) image[c][p] = mix(p + c, 2500);
  printf("%lu\n", image[0][PIXELS / 3]);
}
