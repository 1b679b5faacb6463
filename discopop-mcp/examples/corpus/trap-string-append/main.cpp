// += on a std::string is no sum.
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string>

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 100;
  std::string text;
  text.reserve(n);
  for (int i = 0; i < n; i++) { // serial
    text += static_cast<char>('m' + 12 * std::sin(i) * std::cos(std::cbrt(i)));
  }
  n = static_cast<int>(text.size());
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ text[i]) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
