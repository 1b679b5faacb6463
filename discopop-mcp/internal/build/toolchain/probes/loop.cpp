// The same loop over memory from operator new. Headers would cost the profiler seconds.
int main() {
  int *values = new int[100];
  for (int i = 0; i < 100; i++) {
    values[i] = i * i;
  }
  bool wrong = values[9] != 81;
  delete[] values;
  return wrong;
}
