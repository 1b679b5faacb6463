// Each iteration reads what the next one writes.
#include <stdio.h>

static int values[1000];

int main(void) {
#pragma omp parallel for schedule(static, 1)
  for (int i = 0; i < 999; i++) {
    values[i] = values[i + 1] + i;
  }
  printf("%d\n", values[500]);
  return 0;
}
