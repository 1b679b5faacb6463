#include <cmath>
#include <cstdio>
#include <ctime>
#include <unistd.h>

// Each part takes a fixed CPU time, so that its share does not depend on the machine.
template <int Ticks> inline __attribute__((always_inline)) void spin() {
  for (clock_t end = clock() + Ticks; clock() < end;)
    for (volatile int i = 0; i < 100000; i = i + 1) {}
}

__attribute__((noinline)) void realigned(int n) {
  alignas(64) volatile char block[64];
  volatile char *scratch = static_cast<char *>(__builtin_alloca(n));
  scratch[0] = block[0] = 0;
  spin<100000>();
  scratch[0] = block[1];
}

int main(int argc, char **) {
  spin<200000>(); // inlined
  realigned(argc); // called
  volatile double x = 0.5;
  for (clock_t end = clock() + 100000; clock() < end;)
    for (int i = 0; i < 2000; i++) x = erf(x) + 0.1; // library
  usleep(100000); // sleeps
  return 3;
}
