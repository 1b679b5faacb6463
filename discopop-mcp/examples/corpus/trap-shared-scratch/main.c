// A callee in another file works in a static buffer.
#include <stdio.h>
#include <stdlib.h>

int window_energy(int start);

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 60;
  int *energy = malloc(n * sizeof *energy);
  for (int i = 0; i < n; i++) {
    energy[i] = window_energy(i);
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ energy[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
