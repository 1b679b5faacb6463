// The sampler that is linked into a program and its shared libraries. Without
// DISCOPOP_MCP_SAMPLES it does nothing.
//
// Each thread has a timer on its own CPU clock. The kernel sends such a signal
// as the thread returns to user code, so it interrupts no sleep, read or poll.
// A blocked thread gets no signal: a watcher thread reads its stack from
// outside, and also gives new threads their timers.
#include "table.h"
#include "unwind.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <ucontext.h>

// Programs seldom use this one, and where it has no handler, as after an exec, it is ignored.
#define SIGNAL SIGURG

enum {
  MAX_THREADS = 1024,
  PERIOD = 1000000, // In nanoseconds. The kernel rounds it up to its tick.
  WATCH_PERIOD = 5000000,
  WATCH_PERIOD_PER_THREAD = 250000,
  // A frame takes about 20 ns, so this pause keeps the cost of deep stacks near 2%.
  PAUSE_PER_FRAME = 1000,
  WATCHER_STACK = 1 << 16,
};

struct thread {
  int id, timer;
  // On the thread's CPU clock. The first two are the signal handler's.
  uint64_t charged, next_sample, watched;
  uint64_t last_ran, queued;
  uint32_t blocked_at;
};

static struct state {
  char watcher_stack[WATCHER_STACK];
  struct thread threads[MAX_THREADS];
  struct walk walks[MAX_THREADS], watcher_walk;
} *state;
static unsigned thread_count;
static int enabled;

// The kernel's own struct sigaction.
static struct action { uintptr_t handler, rest[3]; } our_action;

static uint64_t read_clock(long clock) {
  struct timespec t;
  return kernel(SYS_clock_gettime, clock, &t, 0, 0) ? 0 : t.tv_sec * 1000000000ull + t.tv_nsec;
}

// cpu_clock is what pthread_getcpuclockid would give for a thread's id.
static long cpu_clock(int id) { return ~(long)id * 8 + 6; }

static uint32_t record(const struct walk *w, int id) {
  uint32_t node = child(0, KEY(ROOT, table->tags[id % TAGS].value));
  for (unsigned i = w->count, next; i-- && (next = child(node, w->frames[i].key));) node = next;
  return node;
}

static void on_signal(int number, siginfo_t *info, void *context) {
  uintptr_t slot = (uintptr_t)info->si_value.sival_ptr - (uintptr_t)state->threads;
  if (info->si_code != SI_TIMER || slot >= sizeof state->threads) return;
  struct thread *t = info->si_value.sival_ptr;
  uint64_t now = read_clock(CLOCK_THREAD_CPUTIME_ID);
  if (now < t->next_sample) return;
  const mcontext_t *m = &((ucontext_t *)context)->uc_mcontext;
#if defined(__x86_64__)
  struct registers r = {m->gregs[REG_RIP], m->gregs[REG_RSP], m->gregs[REG_RBP]};
#else
  struct registers r = {m->pc, m->sp, m->regs[FP], m->regs[RA]};
#endif
  struct walk *w = &state->walks[t - state->threads];
  w->memory = -1;
  t->next_sample = now + (uint64_t)unwind(w, r) * PAUSE_PER_FRAME;
  struct node *node = &table->nodes[record(w, t->id)];
  ADD(node->running, now - t->charged);
  ADD(node->samples, 1);
  t->charged = now;
}

static void add_thread(int id, uint64_t cpu_time) {
  struct thread *t = state->threads + thread_count;
  for (unsigned i = 0; i < thread_count; i++) {
    if (state->threads[i].id == id) return;
    if (!state->threads[i].id) t = &state->threads[i];
  }
  if (t == state->threads + MAX_THREADS) return;
  *t = (struct thread){.charged = cpu_time, .watched = cpu_time};
  struct { void *value; int number, notify, id, padding[11]; } event = {t, SIGNAL, 4 /* SIGEV_THREAD_ID */, id};
  if (kernel(SYS_timer_create, cpu_clock(id), &event, &t->timer, 0)) return;
  t->id = id;
  thread_count += t == state->threads + thread_count;
  kernel(SYS_timer_settime, t->timer, 0, (&(struct itimerspec){{0, PERIOD}, {0, PERIOD}}), 0);
}

static void remove_thread(struct thread *t) {
  if (t->id) kernel(SYS_timer_delete, t->timer, 0, 0, 0);
  t->id = 0;
}

static uint64_t parse_number(const char *text, unsigned base) {
  uint64_t value = 0;
  for (; (*text >= '0' && *text <= '9') || (*text >= 'a' && *text <= 'f'); text++)
    value = value * base + (*text <= '9' ? *text - '0' : *text - 'a' + 10);
  return value;
}

static void find_threads(long tasks, int watcher) {
  struct entry { uint64_t inode, offset; uint16_t size; char type, name[]; };
  uint64_t entries[512];
  kernel(SYS_lseek, tasks, 0, SEEK_SET, 0);
  for (long size; (size = kernel(SYS_getdents64, tasks, entries, sizeof entries, 0)) > 0;) {
    for (struct entry *e = (void *)entries; (char *)e < (char *)entries + size; e = (void *)((char *)e + e->size)) {
      int id = parse_number(e->name, 10);
      if (id && id != watcher) add_thread(id, 0);
    }
  }
}

// read_about gives one of a thread's files in /proc, or "". The text lasts until the next call.
static const char *read_about(long tasks, int id, const char *name) {
  static char text[256];
  char *path = text + 16;
  append(path, text + sizeof text, name);
  for (; id; id /= 10) *--path = '0' + id % 10;
  long file = kernel(SYS_openat, tasks, path, O_RDONLY, 0), size = kernel(SYS_read, file, text, sizeof text - 1, 0);
  kernel(SYS_close, file, 0, 0, 0);
  text[size > 0 ? size : 0] = 0;
  return text;
}

// count_queued reads the second number of "schedstat".
static void count_queued(long tasks, struct thread *t) {
  const char *c = read_about(tasks, t->id, "/schedstat");
  while (*c && *c++ != ' ') continue;
  uint64_t queued = parse_number(c, 10);
  if (queued > t->queued) ADD(table->queued, queued - t->queued), t->queued = queued;
}

// is_blocked reads "syscall", which says "running" or ends in the stack pointer and the pc.
static int is_blocked(long tasks, int id, struct registers *r) {
  *r = (struct registers){0};
  for (const char *c = read_about(tasks, id, "/syscall"); *c; c++)
    if (*c == 'x') r->sp = r->pc, r->pc = parse_number(c + 1, 16);
  return r->pc != 0;
}

// watch_threads charges the blocked threads. If none runs, it returns the one that ran last.
static struct thread *watch_threads(long tasks, uint64_t now, uint64_t elapsed) {
  struct thread *last = NULL;
  int any_runs = 0;
  for (struct thread *t = state->threads; t < state->threads + thread_count; t++) {
    uint64_t cpu_time = t->id ? read_clock(cpu_clock(t->id)) : 0, used = cpu_time - t->watched;
    if (!cpu_time) {
      remove_thread(t);
      continue;
    }
    t->watched = cpu_time;
    if (used) t->last_ran = now, t->blocked_at = 0;
    struct registers r;
    int ran_throughout = used > elapsed - elapsed / 32;
    if (used && !ran_throughout) count_queued(tasks, t);
    if (ran_throughout || !is_blocked(tasks, t->id, &r)) {
      any_runs = 1;
      continue;
    }
    if (!t->blocked_at) {
      unwind(&state->watcher_walk, r);
      // If it woke meanwhile, the outer frames may be of another call.
      if (read_clock(cpu_clock(t->id)) != cpu_time && state->watcher_walk.count > 1) state->watcher_walk.count = 1;
      t->blocked_at = record(&state->watcher_walk, t->id);
    }
    ADD(table->nodes[t->blocked_at].blocked, elapsed);
    if (!last || t->last_ran >= last->last_ran) last = t;
  }
  return any_runs ? NULL : last;
}

// keep_signal puts the handler back if the program reset it, and gives way if it set one of its own.
static int keep_signal(void) {
  struct action current;
  kernel(SYS_rt_sigaction, SIGNAL, 0, &current, 8);
  if (current.handler <= (uintptr_t)SIG_IGN) return !kernel(SYS_rt_sigaction, SIGNAL, &our_action, 0, 8);
  return current.handler == our_action.handler;
}

// A process's word that it runs holds until it takes it back, or until its watcher ends by exit or exec.
static int another_process_runs(uint64_t process) {
  uint64_t busy = LOAD(table->busy);
  if (busy && busy >> 32 != process && !kernel(SYS_tgkill, busy >> 32, (uint32_t)busy, 0, 0)) return 1;
  __atomic_compare_exchange_n(&table->busy, &busy, 0, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return 0;
}

static int watch(void *unused) {
  // Its files are a copy of the program's, and would keep pipes open.
  if (kernel(436 /* close_range */, 0, ~0u, 0, 0))
    for (int file = 0; file < 1024; file++) kernel(SYS_close, file, 0, 0, 0);
  long tasks = kernel(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY, 0);
  // Not /proc/self/mem, which cannot be opened once the main thread has left by pthread_exit.
  state->watcher_walk.memory = kernel(SYS_openat, AT_FDCWD, "/proc/thread-self/mem", O_RDONLY, 0);
  if (tasks < 0 || state->watcher_walk.memory < 0) return REPORT(NO_WATCHER), 0;
  uint64_t process = kernel(SYS_getpid, 0, 0, 0, 0), self = kernel(SYS_gettid, 0, 0, 0, 0);
  uint64_t before = read_clock(CLOCK_MONOTONIC), cpu_before = state->threads[0].watched;
  while (keep_signal()) {
    uint64_t period = WATCH_PERIOD + thread_count * WATCH_PERIOD_PER_THREAD;
    kernel(SYS_nanosleep, (&(struct timespec){0, period}), 0, 0, 0);
    uint64_t now = read_clock(CLOCK_MONOTONIC), elapsed = now - before;
    uint64_t own_time = read_clock(CLOCK_THREAD_CPUTIME_ID), cpu_time = read_clock(CLOCK_PROCESS_CPUTIME_ID) - own_time;
    ADD(table->cpu_time, cpu_time - cpu_before);
    before = now, cpu_before = cpu_time;
    find_threads(tasks, self);
    struct thread *waiting = watch_threads(tasks, now, elapsed);
    if (!waiting) {
      STORE(table->busy, process << 32 | self);
    } else if (!another_process_runs(process)) {
      // Several processes may wait at once, and the time passes only once.
      uint64_t counted = __atomic_exchange_n(&table->idle_counted_until, now, __ATOMIC_RELAXED);
      if (counted < now) ADD(table->nodes[waiting->blocked_at].idle, now - counted < elapsed ? now - counted : elapsed);
    }
  }
  for (unsigned i = 0; i < thread_count; i++) remove_thread(&state->threads[i]);
  return REPORT(SIGNAL_TAKEN), 0;
}

// start_process also runs after a fork, which copies neither timers nor threads.
static void start_process(void) {
  thread_count = 0;
  add_thread(kernel(SYS_gettid, 0, 0, 0, 0), read_clock(CLOCK_THREAD_CPUTIME_ID));
  // With pthread_create, malloc and shared_ptr would leave their faster single-threaded paths.
  uint64_t all = ~0ull, mask;
  kernel(SYS_rt_sigprocmask, SIG_SETMASK, &all, &mask, 8);
  int watcher = clone(watch, state->watcher_stack + WATCHER_STACK, CLONE_VM | CLONE_FS | CLONE_SIGHAND | CLONE_THREAD, NULL);
  if (watcher < 0) REPORT(NO_WATCHER);
  else STORE(table->busy, (uint64_t)kernel(SYS_getpid, 0, 0, 0, 0) << 32 | watcher);
  mask &= ~(1ull << (SIGNAL - 1));
  kernel(SYS_rt_sigprocmask, SIG_SETMASK, &mask, 0, 8);
}

static __attribute__((constructor(101))) void start(void) {
  struct action current;
  enabled = getenv("DISCOPOP_MCP_SAMPLES") != NULL;
  // Each of the project's modules has a copy of this code. The first to get here samples them all.
  if (!enabled || kernel(SYS_rt_sigaction, SIGNAL, 0, &current, 8) || current.handler > (uintptr_t)SIG_IGN) return;
  table = map_file("samples", sizeof *table);
  if (!table) return;
  state = mmap(NULL, sizeof *state, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (state == MAP_FAILED) return;
  table->version = VERSION;
  table->started = read_clock(CLOCK_MONOTONIC);
  dl_iterate_phdr(remember_module, NULL);
  struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
  sigfillset(&action.sa_mask); // A handler of the program could leave ours by longjmp.
  sigaction(SIGNAL, &action, NULL);
  kernel(SYS_rt_sigaction, SIGNAL, 0, &our_action, 8);
  pthread_atfork(NULL, NULL, start_process);
  start_process();
}

// Threads often block every signal. The linker's --wrap sends the project's calls here, and ours is left out.
#define WRAP(name)                                                                                             \
  int __real_##name(int, const sigset_t *, sigset_t *);                                                        \
  __attribute__((weak, visibility("hidden"))) int __wrap_##name(int how, const sigset_t *set, sigset_t *old) { \
    if (!enabled || !set || how == SIG_UNBLOCK) return __real_##name(how, set, old);                           \
    sigset_t without = *set;                                                                                   \
    sigdelset(&without, SIGNAL);                                                                               \
    return __real_##name(how, &without, old);                                                                  \
  }
WRAP(sigprocmask)
WRAP(pthread_sigmask)
