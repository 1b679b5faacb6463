/* Appended to start.c, this makes every clock of a process run RATE times as fast, and jump ahead at each reading. */
#include <dlfcn.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>
#include <time.h>

#define BILLION INT64_C(1000000000)
#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static int (*real_clock)(clockid_t, struct timespec *);
static int64_t started;

static int64_t nanoseconds(struct timespec t) { return t.tv_sec * BILLION + t.tv_nsec; }

static int64_t monotonic(void) {
  struct timespec t;
  real_clock(CLOCK_MONOTONIC, &t);
  return nanoseconds(t);
}

__attribute__((constructor)) static void start(void) {
  if (!real_clock) {
    real_clock = NEXT(clock_gettime);
    started = monotonic();
  }
}

/* Returns the sum of the jumps so far. With them no interval is zero, and a seed taken from the date shows.
   They are uneven, so that a ratio of two timings moves too, and they shrink, so that their sum stays in minutes. */
static int64_t jump(void) {
  static int64_t readings, sum;
  int64_t n = __atomic_fetch_add(&readings, 1, __ATOMIC_RELAXED);
  return __atomic_add_fetch(&sum, BILLION / 7 * (8 + n * n % 7) * 32 / (32 + n), __ATOMIC_RELAXED);
}

int clock_gettime(clockid_t id, struct timespec *out) {
  start(); /* another library's constructor may come first */
  if (real_clock(id, out) != 0) return -1;
  int64_t now = nanoseconds(*out);
  if (id == CLOCK_PROCESS_CPUTIME_ID || id == CLOCK_THREAD_CPUTIME_ID || id < 0) {
    now *= RATE;
  } else {
    now += (monotonic() - started) * (RATE - 1);
  }
  now += jump();
  out->tv_sec = now / BILLION;
  out->tv_nsec = now % BILLION;
  return 0;
}

int timespec_get(struct timespec *out, int base) {
  return base == TIME_UTC && clock_gettime(CLOCK_REALTIME, out) == 0 ? base : 0;
}

/* Declared under another name, as the C libraries disagree on the second parameter's type. */
int fast_gettimeofday(struct timeval *out, void *zone) __asm__("gettimeofday");
int fast_gettimeofday(struct timeval *out, void *zone) {
  struct timespec now;
  if (NEXT(gettimeofday)(out, zone) != 0 || clock_gettime(CLOCK_REALTIME, &now) != 0) return -1;
  if (out) TIMESPEC_TO_TIMEVAL(out, &now);
  return 0;
}

time_t time(time_t *out) {
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  if (out) *out = now.tv_sec;
  return now.tv_sec;
}

clock_t clock(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return (clock_t)(nanoseconds(now) / (BILLION / CLOCKS_PER_SEC));
}

static void speed_up(struct timeval *t) {
  int64_t micros = (t->tv_sec * INT64_C(1000000) + t->tv_usec) * RATE + jump() / 1000;
  t->tv_sec = micros / 1000000;
  t->tv_usec = micros % 1000000;
}

/* Memory use and page faults also repeat, and also change with threads. */
static void inflate(struct rusage *usage) {
  speed_up(&usage->ru_utime);
  speed_up(&usage->ru_stime);
  usage->ru_maxrss *= RATE;
  usage->ru_minflt *= RATE;
  usage->ru_majflt += RATE;
}

int fast_getrusage(int who, struct rusage *out) __asm__("getrusage");
int fast_getrusage(int who, struct rusage *out) {
  if (NEXT(getrusage)(who, out) != 0) return -1;
  inflate(out);
  return 0;
}

pid_t wait4(pid_t pid, int *status, int options, struct rusage *out) {
  pid_t child = NEXT(wait4)(pid, status, options, out);
  if (child > 0 && out) inflate(out);
  return child;
}

pid_t wait3(int *status, int options, struct rusage *out) { return wait4(-1, status, options, out); }

clock_t times(struct tms *out) {
  clock_t ticks = NEXT(times)(out), ahead = jump() / (BILLION / 100);
  if (out) {
    out->tms_utime = out->tms_utime * RATE + ahead;
    out->tms_stime = out->tms_stime * RATE + ahead;
    out->tms_cutime = out->tms_cutime * RATE + ahead;
    out->tms_cstime = out->tms_cstime * RATE + ahead;
  }
  return ticks * RATE + ahead;
}
