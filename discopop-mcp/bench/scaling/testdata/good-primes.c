#include <stdio.h>

int main(void) {
  int count = 0, largest = 0;
  #pragma omp parallel for schedule(dynamic, 1000)
  for (int n = 3; n < 2000000; n += 2) {
    int d = 3;
    while (d * d <= n && n % d) d += 2;
    if (d * d > n && n % 1000 == 999) {
      #pragma omp critical
      if (n > largest) largest = n;
      #pragma omp atomic
      count++;
    }
  }
  printf("%d %d\n", count, largest);
}
