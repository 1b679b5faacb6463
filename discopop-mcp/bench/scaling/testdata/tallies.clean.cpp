#include <cmath>
#include <cstdio>
#include <omp.h>

struct Tally {
  long inside, tried;
  char padding[112];
};

alignas(64) static Tally tallies[1024];

int main() {
#pragma omp parallel for
  for (int i = 0; i < 50000000; i++) {
    const int thread = omp_get_thread_num();
    const double x = i * 0.754877666 - std::floor(i * 0.754877666), y = i * 0.569840291 - std::floor(i * 0.569840291);
    tallies[thread].inside += x * x + y * y < 1;
  }
  long inside = 0;
  for (const Tally &t : tallies) inside += t.inside;
  std::printf("%ld\n", inside);
}
