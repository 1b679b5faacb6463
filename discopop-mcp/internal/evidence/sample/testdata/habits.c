// Each argument names something that programs do, and that sampling must survive.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double cpu(void) {
  struct timespec t;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t);
  return t.tv_sec + t.tv_nsec * 1e-9;
}
#define FOR(seconds) for (double end = cpu() + (seconds); cpu() < end;)
#define WORK(name) \
  __attribute__((noinline)) void *name(void *unused) { FOR(0.15) for (volatile int i = 0; i < 20000; i++) {} return #name; }
WORK(in_thread) WORK(in_child) WORK(in_handler) WORK(at_bottom) WORK(before) WORK(after)

static volatile int ticks, depth_left;
static void tick(int number) { ticks++; }
static void handler(int number) { in_handler(NULL), ticks++; }
__attribute__((noinline)) void descend(int depth) { depth ? descend(depth - 1) : (void)at_bottom(NULL), depth_left = depth; }
__attribute__((noinline)) void branch(int depth) {
  if (depth > 1) branch(depth - 1), depth_left = depth, branch(depth - 2), depth_left = 0;
}

int main(int argc, char **argv) {
#define IS(name) !strcmp(argv[1], name)
  if (IS("threads")) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    pthread_t threads[3];
    for (int i = 0; i < 3; i++) pthread_create(&threads[i], NULL, in_thread, NULL);
    pthread_exit(NULL);
  } else if (IS("fork")) {
    int ends[2];
    char byte;
    if (pipe(ends)) return 1;
    if (!fork()) close(ends[1]), in_child(NULL), _exit(read(ends[0], &byte, 1));
    close(ends[1]);
    int status;
    return wait(&status) < 0 || status;
  } else if (IS("exec")) {
    before(NULL);
    execl(argv[0], argv[0], "after", NULL);
  } else if (IS("after")) {
    after(NULL);
  } else if (IS("handlers")) {
    for (int number = 1; number < 32; number++) signal(number, SIG_DFL);
    signal(SIGPROF, tick), signal(SIGUSR1, handler);
    setitimer(ITIMER_PROF, &(struct itimerval){{0, 10000}, {0, 10000}}, NULL);
    raise(SIGUSR1);
    return ticks < 3;
  } else if (IS("urgent")) {
    before(NULL), signal(SIGURG, tick), usleep(200000), ticks = 0, after(NULL);
    return ticks > 5;
  } else if (IS("sleeps")) {
    FOR(0.2) {
      for (volatile int i = 0; i < 20000; i++) {}
      if (nanosleep(&(struct timespec){0, 1000}, NULL) || select(0, NULL, NULL, NULL, &(struct timeval){0, 1}) || poll(NULL, 0, 0)) return 1;
    }
  } else if (IS("loader")) {
    FOR(0.3) dlclose(dlopen("libm.so.6", RTLD_NOW)), free(strdup(argv[0]));
  } else if (IS("deep")) {
    descend(50000);
  } else if (IS("branches")) {
    FOR(0.2) branch(25);
  } else if (IS("killed")) {
    before(NULL), raise(SIGKILL);
  }
  return 0;
}
