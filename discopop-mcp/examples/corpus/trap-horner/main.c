// x = x*3 + digit looks like a sum, and has no race as one.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 300;
  unsigned long x = 0;
  for (int i = 0; i < n; i++) { // serial
    unsigned long digit = (unsigned long)(1.5 + 1.4 * sin(i) * cos(sqrt(i)));
    x = x * 3 + digit;
  }
  printf("number %lu\n", x);
  return 0;
}
