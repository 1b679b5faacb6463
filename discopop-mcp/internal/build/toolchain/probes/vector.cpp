// Needs the C++ standard library as well as OpenMP.
#include <vector>

int main() {
  std::vector<int> values(100);
#pragma omp parallel for
  for (int i = 0; i < 100; i++) {
    values[i] = i;
  }
  return values[99] != 99;
}
