// strtok() remembers its place between calls.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int add_fields(int record) {
  char text[64];
  snprintf(text, sizeof text, "%d,%d,%d,%d", record, record % 97, record / 7, 5);
  int sum = 0;
  for (char *field = strtok(text, ","); field; field = strtok(NULL, ",")) sum += atoi(field);
  return sum;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  int *sums = malloc(n * sizeof *sums);
  for (int i = 0; i < n; i++) { // serial
    sums[i] = add_fields(i);
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ sums[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
