// Distances between strings, each from a table on the callee's stack.
#include <cstdio>
#include <cstdlib>

static int letter(int word, int position) { return (word * 31 + position * position * (word % 5 + 1)) % 7; }

static int distance(int a, int b, int length) {
  int row[256];
  for (int j = 0; j <= length; j++) row[j] = j;
  for (int i = 1; i <= length; i++) { // serial
    int diagonal = row[0];
    row[0] = i;
    for (int j = 1; j <= length; j++) { // serial
      int replace = diagonal + (letter(a, i) != letter(b, j));
      int skip = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
      diagonal = row[j];
      row[j] = replace < skip ? replace : skip;
    }
  }
  return row[length];
}

int main(int argc, char **argv) {
  int n = argc > 1 ? std::atoi(argv[1]) : 4;
  int length = n < 255 ? n : 255;
  int *distances = new int[n * n];
  for (int pair = 0; pair < n * n; pair++) {
    distances[pair] = distance(pair / n, pair % n, length);
  }
  n *= n;
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ distances[i]) * 1099511628211UL; // serial
  std::printf("hash %lu\n", hash);
  return 0;
}
