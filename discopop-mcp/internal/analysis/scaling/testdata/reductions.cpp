#include <cstdio>
#include <cstdlib>
#include <initializer_list>

static const int n = 500;
static long data[n], total;

static long guarded_sum() {
  long sum = 7;
#pragma omp parallel for default(none) shared(sum, data)
  for (int i = 0; i < n; i++) {
#pragma omp critical // critical: reduction
    { sum += data[i]; }
  }
  return sum;
}

static long two_guards() {
  long sum = 0, best = -1;
#pragma omp parallel
  {
#pragma omp for nowait
    for (int i = 0; i < n; i++) {
      if (i % 2) {
#pragma omp critical(both) // critical: reduction
        {
          sum++;
          if (data[i] > best) best = data[i];
        }
      } else {
#pragma omp critical(both)
        sum += 2;
      }
    }
  }
  return sum + best;
}

static long used_in_the_region() {
  long sum = 0, twice = 0;
#pragma omp parallel
  {
#pragma omp for
    for (int i = 0; i < n; i++)
#pragma omp atomic // atomic: reduction
      sum += i;
#pragma omp single
    twice = 2 * sum;
  }
  return twice;
}

static long small_array() {
  int bins[4] = {1, 2, 3, 4};
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic // atomic: reduction
    bins[data[i] % 4]++;
  }
  return bins[1];
}

static long large_array() {
  static int bins[1 << 20];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp atomic // atomic:
    bins[data[i]]++;
  }
  return bins[1];
}

static long hands_out_places() {
  int next = 0, places[n];
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    int mine;
#pragma omp atomic capture // atomic:
    mine = next++;
    places[mine] = 1;
  }
  return next + places[3];
}

static long guards_a_call() {
  long sum = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp critical // critical:
    sum += std::rand() % 5;
  }
  return sum;
}

static long keeps_an_index() {
  long best = -1, at = 0;
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
#pragma omp critical // critical:
    if (data[i] > best) best = data[i], at = i;
  }
  return best + at;
}

static void add_one() {
#pragma omp atomic
  total++;
}

static long also_in_a_callee() {
#pragma omp parallel for
  for (int i = 0; i < n; i++) {
    add_one();
#pragma omp atomic // atomic:
    total += 2;
  }
  return total;
}

int main() {
  for (int i = 0; i < n; i++) data[i] = i * 7 % n;
  for (auto f : {guarded_sum, two_guards, used_in_the_region, small_array, large_array, hands_out_places, guards_a_call, keeps_an_index, also_in_a_callee})
    std::printf("%ld\n", f());
}
