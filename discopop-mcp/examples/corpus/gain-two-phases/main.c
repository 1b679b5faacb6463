// Two hot loops in a row, of which each gives half the gain.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 20;
  double *density = malloc(n * sizeof *density), *pressure = malloc(n * sizeof *pressure), total = 0;
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += exp(-abs(i - j) * 0.01) * (2 + sin(j));
    density[i] = sum;
  }
  for (int i = 0; i < n; i++) {
    double sum = 0;
    for (int j = 0; j < n; j++) sum += pow(density[j], 1.4) / (1 + abs(i - j));
    pressure[i] = sum;
  }
  for (int i = 0; i < n; i++) total += pressure[i];
  printf("pressure %.9g\n", total);
  return 0;
}
