// The assignment step of k-means, over std::vector.
#include <cstdio>
#include <cstdlib>
#include <vector>

constexpr int kDimensions = 8;

static int nearest(const double *point, const double *centres, int count) {
  int best = 0;
  double shortest = 1e300;
  for (int c = 0; c < count; c++) { // serial
    double distance = 0;
    for (int d = 0; d < kDimensions; d++) {
      double gap = point[d] - centres[c * kDimensions + d];
      distance += gap * gap;
    }
    if (distance < shortest) {
      shortest = distance;
      best = c;
    }
  }
  return best;
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 20;
  std::vector<double> points(n * kDimensions);
  std::vector<int> cluster(n);
  for (int i = 0; i < n * kDimensions; i++) points[i] = i * 2654435761UL % 10007;
  for (int i = 0; i < n; i++) {
    cluster[i] = nearest(&points[i * kDimensions], points.data(), 6 + n / 100);
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ cluster[i]) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
