#include <cstdio>
#include <vector>

static void keep(std::vector<int> &kept, int i) {
  if (i % 3 == 0) kept.push_back(i);
}

int main() {
  std::vector<int> kept;
  kept.reserve(60);
  for (int i = 0; i < 60; i++) { // push_back
    keep(kept, i);
  }
  std::printf("%zu\n", kept.size());
}
