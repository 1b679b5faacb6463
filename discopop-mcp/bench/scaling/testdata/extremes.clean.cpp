#include <algorithm>
#include <cmath>
#include <cstdio>

int main() {
  double low = 1e9, high = -1e9;
#pragma omp parallel reduction(min : low) reduction(max : high)
  {
#pragma omp for
    for (int i = 0; i < 1000000; i++) {
      double v = i;
      for (int k = 1; k < 6; k++) v = std::sin(v) * std::log(i + k);
      {
        low = std::min(low, v);
        if (v > high) high = v;
      }
    }
  }
  std::printf("%.6f %.6f\n", low, high);
}
