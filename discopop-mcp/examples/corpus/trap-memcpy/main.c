// Each row starts as a memcpy of the row before, which the profile does not see.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  int (*state)[4] = calloc(n, sizeof *state);
  for (int i = 1; i < n; i++) { // serial
    memcpy(state[i], state[i - 1], sizeof state[i]);
    state[i][i % 4] += (int)(20 * sin(i) * tanh(cos(i)) * log(i));
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ state[i][0]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
