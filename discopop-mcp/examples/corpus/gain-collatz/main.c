// A sum over a while loop of unknown length.
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 40;
  long total = 0;
  for (int i = 1; i <= n; i++) {
    long value = i, steps = 0;
    while (value != 1) {
      value = value % 2 ? 3 * value + 1 : value / 2;
      steps++;
    }
    total += steps;
  }
  printf("%ld steps\n", total);
  return 0;
}
