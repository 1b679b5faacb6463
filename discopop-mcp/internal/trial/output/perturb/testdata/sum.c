#include <stdio.h>

int main(int argc, char **argv) {
  (void)argv;
  float sum = 0;
  for (int i = argc; i < 1000; i++) sum += 1.0f / i;
  printf("%.9g\n", sum);
}
