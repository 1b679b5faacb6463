// A convolution with a 19 by 19 kernel.
#include <cstdio>
#include <cstdlib>

constexpr int kRadius = 9;

static void blur(float *out, const float *in, int n) {
  for (int y = kRadius; y < n - kRadius; y++) {
    for (int x = kRadius; x < n - kRadius; x++) {
      float sum = 0;
      for (int dy = -kRadius; dy <= kRadius; dy++) {
        for (int dx = -kRadius; dx <= kRadius; dx++) sum += in[(y + dy) * n + x + dx] / (1 + dx * dx + dy * dy);
      }
      out[y * n + x] = sum;
    }
  }
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 22;
  float *in = new float[n * n], *out = new float[n * n]();
  for (int i = 0; i < n * n; i++) in[i] = static_cast<float>(i * 37 % 256);
  blur(out, in, n);
  n *= n;
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ static_cast<long>(out[i])) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
