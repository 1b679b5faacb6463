// A callee appends to a shared vector.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <vector>

static void keep_if_peak(std::vector<int> &peaks, int i) {
  if (std::sin(i * 1.3) * std::cos(i * 0.11) * std::tanh(i + 0.5) > 0.8) peaks.push_back(i);
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 100;
  std::vector<int> peaks;
  for (int i = 0; i < n; i++) { // serial
    keep_if_peak(peaks, i);
  }
  unsigned long hash = 0;
  for (size_t i = 0; i < peaks.size(); i++) hash = (hash ^ peaks[i]) * 1099511628211UL; // serial
  std::printf("%zu peaks, hash %lu\n", peaks.size(), hash);
  return 0;
}
