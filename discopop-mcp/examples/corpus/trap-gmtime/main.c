// gmtime() returns one buffer to every caller.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
  int n = argc > 1 ? atoi(argv[1]) : 200;
  int *daylight = malloc(n * sizeof *daylight);
  for (int i = 0; i < n; i++) { // serial
    time_t moment = i * 977L;
    const struct tm *date = gmtime(&moment);
    double tilt = asin(0.3978 * sin(0.0172 * (date->tm_yday - 80)));
    daylight[i] = (int)(458 * acos(-tan(tilt))) + date->tm_min;
  }
  unsigned long hash = 0;
  for (int i = 0; i < n; i++) hash = (hash ^ daylight[i]) * 1099511628211UL; // serial
  printf("hash %lu\n", hash);
  return 0;
}
