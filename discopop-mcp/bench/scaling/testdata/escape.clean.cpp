#include <cstdio>
#include <numeric>
#include <vector>

static int escape(double cr, double ci) {
  double r = 0, i = 0;
  int n = 0;
  for (; n < 1000 && r * r + i * i < 4; n++) {
    double next = r * r - i * i + cr;
    i = 2 * r * i + ci;
    r = next;
  }
  return n;
}

int main() {
  const int size = 900;
  std::vector<int> image(size * size), rows(size);
#pragma omp parallel
  {
#pragma omp for schedule(dynamic)
    for (int y = 0; y < size; y++)
      for (int x = 0; x < size; x++) image[y * size + x] = escape(-2 + 2.6 * x / size, 1.6 * y / size);
#pragma omp for
    for (int y = 0; y < size; y++) rows[y] = std::accumulate(&image[y * size], &image[y * size] + size, 0);
  }
  std::printf("%ld\n", std::accumulate(rows.begin(), rows.end(), 0L));
}
