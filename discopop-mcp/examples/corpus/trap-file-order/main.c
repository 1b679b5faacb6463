// The result is the order of the records in a file; stdout never changes.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  FILE *out = fopen("crossings.out", "w");
  if (!out) return 1;
  for (int i = 0; i < n; i++) { // serial
    if (j0(i * 0.01) * j0(i * 0.01 + 0.01) < 0) fprintf(out, "%d\n", i);
  }
  if (fclose(out) != 0) return 1;
  puts("done");
  return 0;
}
