// operator[] inserts into a shared std::map.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 60;
  std::map<int, int> latest;
  for (int i = 0; i < n; i++) { // serial
    latest[static_cast<int>(40 * std::sin(i) * std::cos(std::sqrt(i)))] = i;
  }
  for (const auto &entry : latest) std::printf("%d %d\n", entry.first, entry.second);
  return 0;
}
