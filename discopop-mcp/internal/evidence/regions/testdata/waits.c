// Sleeping stands in for work, so that the times do not depend on the machine.
#include <omp.h>
#include <unistd.h>

// Its region ends the function and shares nothing, so the compiler may jump to the runtime.
__attribute__((noinline)) void often(void) {
  #pragma omp parallel
  for (volatile int i = 0; i < 3000000; i++) {}
}

int main(void) {
  usleep(50000);
  #pragma omp parallel
  {
    usleep(omp_get_thread_num() ? 20000 : 220000);
    #pragma omp barrier
    #pragma omp single
    for (int i = 0; i < 2; i++) {
      #pragma omp task
      usleep(50000);
    }
  }
  for (int i = 0; i < 5; i++) often();
  return 2;
}
