#include "work.h"

#include <unistd.h>

long slowSquare(int i, int pause) {
  usleep(pause);
  return (long)i * i;
}

long total(const long *values, int n) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    sum += values[i];
  }
  return sum;
}
