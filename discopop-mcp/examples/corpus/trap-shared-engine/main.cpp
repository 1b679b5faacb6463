// A generator object whose method lives in another file.
#include <cmath>
#include <cstdio>
#include <cstdlib>

#include "generator.h"

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 200;
  Generator generator;
  int *noise = new int[n];
  for (int i = 0; i < n; i++) { // serial
    double radius = std::sqrt(-2 * std::log(generator.uniform()));
    noise[i] = static_cast<int>(1000 * std::tanh(radius * std::cos(6.283185307 * generator.uniform())));
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ noise[i]) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
