// Three loops over samples. Compilers treat each differently.

void mix(float* out, const float* in, float gain, int n) {
  for (int i = 0; i < n; ++i)
    out[i] += gain * in[i];
}

void smooth(float* samples, int n) {
  for (int i = 1; i < n; ++i)
    samples[i] += 0.5f * samples[i - 1];
}

int first_clipped(const float* samples, int n) {
  for (int i = 0; i < n; ++i)
    if (samples[i] > 1.0f) return i;
  return -1;
}
