// An integer count over a callee that returns early.
#include <stdio.h>
#include <stdlib.h>

static int is_prime(int k) {
  for (int d = 2; d * d <= k; d++) {
    if (k % d == 0) return 0;
  }
  return 1;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 100;
  int count = 0;
  for (int k = 2 * n; k < 3 * n; k++) {
    count += is_prime(k);
  }
  printf("%d primes\n", count);
  return 0;
}
