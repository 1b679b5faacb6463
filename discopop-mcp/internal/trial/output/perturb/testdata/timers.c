#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static double seconds(clockid_t id) {
  struct timespec t;
  clock_gettime(id, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}

/* Sleeps for 0.2 s, works for 0.05 s of true CPU time, and prints what each clock says. */
int main(void) {
  struct timeval before, after;
  struct rusage usage;
  gettimeofday(&before, NULL);
  double start = seconds(CLOCK_MONOTONIC);
  time_t began = time(NULL);
  usleep(200000);
  gettimeofday(&after, NULL);
  double slept = seconds(CLOCK_MONOTONIC) - start;
  while (seconds(CLOCK_PROCESS_CPUTIME_ID) < 0.5) {
  }
  getrusage(RUSAGE_SELF, &usage);
  printf("%f %f %ld %f %f\n", slept, (after.tv_sec - before.tv_sec) + (after.tv_usec - before.tv_usec) * 1e-6,
         (long)(time(NULL) - began), (double)clock() / CLOCKS_PER_SEC,
         usage.ru_utime.tv_sec + usage.ru_stime.tv_sec + (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6);
  return 0;
}
