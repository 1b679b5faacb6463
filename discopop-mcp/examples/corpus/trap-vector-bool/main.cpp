// Neighbouring elements of a vector<bool> share a word.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 150;
  std::vector<bool> above(n);
  for (int i = 0; i < n; i++) { // serial
    above[i] = std::sin(i) * std::cosh(std::cos(i)) > std::atan(i % 5 - 2);
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ above[i]) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
