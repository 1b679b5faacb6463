#include <math.h>
#include <stdio.h>

int main(void) {
  long total = 0;
  #pragma omp parallel for reduction(+:total)
  for (int i = 0; i < 1500000; i++) total += (long)(1000 * sin(i) * cos(3.0 * i) * erf(sin(2.0 * i)) * atan(tan(0.1 * i)));
  printf("%ld\n", total);
}
