#include <math.h>
#include <stdio.h>

int main(void) {
  double position[6] = {0}, velocity[6] = {1, 2, 3, 4, 5, 6};
  for (int step = 0; step < 200000; step++) {
    for (int d = 0; d < 6; d++) position[d] += 1e-3 * velocity[d];
    for (int d = 0; d < 6; d++) velocity[d] -= 1e-3 * sin(position[(d + 1) % 6]) + 1e-3 * atan(position[d]);
  }
  printf("%.3f\n", position[0]);
}
