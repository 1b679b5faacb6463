#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void) {
  const long size = 64 << 10, frames = 120000;
  long total = 0;
  #pragma omp parallel for reduction(+:total)
  for (int camera = 0; camera < 2; camera++) {
    char *volatile canvas = malloc(size);
    for (long frame = 0; frame < frames; frame++) {
      memset(canvas, frame & 63, size);
      total += canvas[frame % size];
    }
    free(canvas);
  }
  printf("%ld\n", total);
}
