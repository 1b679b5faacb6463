/* The dependence probe: it decides when each loop is watched, and takes the program's calls.

   The program is compiled as for the kernel's AddressSanitizer, which needs no runtime of clang's.
   That puts a test of one byte, which stands for a gigabyte of addresses, before each access. While
   the bytes are zero the program runs at nearly its own speed; otherwise it reports every access. */
#define _GNU_SOURCE
#define __PROBE_UNSEEN
#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <sched.h>
#include <stdarg.h>

#include "markers.h"
#include "results.h"
#include "shadow.h"
#include "watch.h"

#define EXPORT __attribute__((visibility("default")))
#define HOOK ((const struct frame *)__builtin_frame_address(0))
#define PER_THREAD static __thread __attribute__((tls_model("initial-exec")))

/* A window needs three iterations in a row to tell anything, or two if they are very long. After each
   window a loop runs unwatched until its count has doubled, so that early and late iterations are seen. */
enum { IN_A_ROW = 3, WINDOWS = 12, STARTS = 2, IDLE_REPORTS = 4096 };

static long loop_count, first_window, later_window, overtime;
static char directory[4096];
static struct watcher *watchers;
static struct __probe_counts unwatched[MAX_LOOPS] = {[0 ... MAX_LOOPS - 1] = {.due = __PROBE_NEVER}};
EXPORT struct __probe_counts *__probe_counts = unwatched;

static char switches[1L << (48 - SHADOW_SCALE)];
EXPORT char *__asan_shadow_memory_dynamic_address = switches;

/* A watching watcher belongs to one thread, which needs no lock for it. The lock guards all the rest. */
PER_THREAD struct watcher *mine[MAX_LOOPS];
PER_THREAD long mine_count, busy, idle_reports;
static struct watcher *resting[MAX_LOOPS]; /* not watching, but with a shadow */
static long resting_count, watching_count, trailing_count;
static char locked;

static void lock(void) {
  while (__atomic_test_and_set(&locked, __ATOMIC_ACQUIRE)) sched_yield();
}
static void unlock(void) { __atomic_clear(&locked, __ATOMIC_RELEASE); }

static void take_out(struct watcher **list, long *count, struct watcher *w) {
  for (long i = 0; i < *count; i++)
    if (list[i] == w) list[i] = list[--*count];
}

static void set_state(struct watcher *w, int state) {
  watching_count += (state == WATCHING) - (w->state == WATCHING);
  trailing_count += (state == TRAILING) - (w->state == TRAILING);
  take_out(mine, &mine_count, w), take_out(resting, &resting_count, w);
  w->state = state;
  if (state == IDLE && !w->frame && w->left <= 0) shadow_drop(&w->shadow);
  if (state == WATCHING) mine[mine_count++] = w;
  else if (w->shadow.blocks) resting[resting_count++] = w;
  if (state != IDLE && !switches[0]) memset(switches, 0x80, sizeof switches);
}

static int is_mine(const struct watcher *w) {
  for (long i = 0; i < mine_count; i++)
    if (mine[i] == w) return 1;
  return 0;
}

/* close_window sets when the next one opens, after so many iterations in all. */
static void close_window(struct watcher *w, long iterations) {
  w->overtime = w->overtime + w->left > 0 ? w->overtime + w->left : 0;
  w->left = 0, w->in_window = 0, w->windows++;
  __probe_counts[w - watchers].due = w->windows < WINDOWS ? 2 * iterations + 1 : __PROBE_NEVER;
  w->found->gaps = 1;
}

static void stop_if_all_are_spent(void) {
  for (long i = 0; i < loop_count; i++)
    if (watchers[i].windows < WINDOWS) return;
  _exit(0);
}

static int is_window_over(const struct watcher *w) {
  return w->left <= 0 && w->in_window >= (-w->left > w->overtime / 2 ? 2 : IN_A_ROW);
}

/* give_up leaves an iteration that is too long. The starts of the next ones can still show
   a dependence, and a later entry may have shorter ones. */
static void give_up(struct watcher *w) {
  lock();
  close_window(w, __probe_counts[w - watchers].iterations + w->iteration);
  if (w->windows <= STARTS) __probe_counts[w - watchers].due = 0;
  set_state(w, IDLE);
  stop_if_all_are_spent();
  unlock();
}

static void end_iteration(struct watcher *w) {
  uint64_t in_a_row = w->now - w->resumed + 1;
  w->found->observed++, w->in_window++, w->left--;
  if (in_a_row > w->found->consecutive) w->found->consecutive = in_a_row;
}

static void follow(struct watcher *w, const struct frame *hook, long count, va_list variables) {
  w->frame = (uint64_t)hook->caller;
  w->fresh_below = count < 0 || count > MAX_VARIABLES ? (uint64_t)(hook + 1) : w->frame;
  for (w->variable_count = 0; w->fresh_below == w->frame && w->variable_count < count; w->variable_count++) {
    w->variables[w->variable_count].begin = (uint64_t)va_arg(variables, void *);
    w->variables[w->variable_count].size = va_arg(variables, size_t);
  }
}

static long next(struct watcher *w, long iteration, const struct frame *hook, long count, va_list variables) {
  struct __probe_counts *counts = &__probe_counts[w - watchers];
  int goes_on = w->frame == (uint64_t)hook->caller && iteration > 1;
  if (iteration > counts->longest) counts->longest = iteration; /* The loop may never be left. */
  if (is_mine(w) && goes_on) {
    end_iteration(w);
    if (!is_window_over(w)) return w->now++, w->iteration = iteration, iteration + 1;
    lock();
    close_window(w, counts->iterations + iteration);
    set_state(w, IDLE);
    stop_if_all_are_spent();
    unlock();
  }
  lock();
  long due = counts->due - counts->iterations;
  int jumped_out = is_mine(w) && w->frame <= (uint64_t)hook->caller;
  if (w->state == WATCHING && !jumped_out) { /* A recursive call, or another thread. */
    w->found->gaps = 1;
    due = 2 * iteration + 64;
  } else if (iteration >= due || jumped_out) {
    w->resumed = ++w->now;
    w->iteration = iteration, w->from_start = iteration == 1;
    w->found->gaps |= !w->from_start || jumped_out;
    if (!goes_on) w->entered = w->now, follow(w, hook, count, variables);
    if (w->left <= 0 && w->in_window == 0) w->left = w->windows ? later_window : first_window;
    counts->due = 0;
    set_state(w, WATCHING);
    due = iteration + 1;
  } else if (due > iteration + iteration / 8) {
    due = iteration + iteration / 8 + 1; /* to keep the count fresh */
  }
  unlock();
  return due;
}

EXPORT long __probe_next(long loop, long iteration, long count, ...) {
  if (busy || !results) return __PROBE_NEVER;
  int error = errno;
  va_list variables;
  va_start(variables, count);
  busy = 1;
  long due = next(&watchers[loop], iteration, HOOK, count, variables);
  busy = 0;
  va_end(variables);
  errno = error;
  return due;
}

EXPORT void __probe_leave(long loop) {
  if (busy || !results || watchers[loop].frame != (uint64_t)HOOK->caller) return;
  struct watcher *w = &watchers[loop];
  busy = 1;
  lock();
  if (w->frame == (uint64_t)HOOK->caller) {
    int watched = is_mine(w);
    if (watched) end_iteration(w);
    if (watched && is_window_over(w)) close_window(w, __probe_counts[loop].iterations);
    w->frame = 0;
    set_state(w, watched && w->trail > 0 && w->shadow.blocks ? TRAILING : IDLE);
  }
  unlock();
  busy = 0;
}

static __attribute__((noinline)) void report_outside(uint64_t address, uint64_t size, int writes) {
  lock();
  for (long i = resting_count - 1; i >= 0; i--) {
    struct watcher *w = resting[i];
    if (w->state == TRAILING) trail(w, address, size, writes);
    if (w->state == TRAILING && w->trail <= 0) set_state(w, IDLE);
  }
  /* Switching takes microseconds, so it waits until the reports have cost as much. */
  if (!watching_count && !trailing_count) memset(switches, 0, sizeof switches);
  unlock();
}

static inline __attribute__((always_inline)) void report(const void *address, uint64_t size, int writes, const struct frame *hook) {
  if (busy || !size) return;
  busy = 1;
  for (long i = mine_count - 1; i >= 0; i--) {
    struct watcher *w = mine[i];
    watch(w, (uint64_t)address, size, writes, hook);
    if (w->left < -w->overtime) give_up(w);
  }
  if (trailing_count || (!watching_count && ++idle_reports % IDLE_REPORTS == 0)) report_outside((uint64_t)address, size, writes);
  busy = 0;
}

/* A very large function calls the second form of each hook for every access, without the test. */
#define ACCESS(name, size, writes)                                                        \
  EXPORT void __asan_report_##name##_noabort(void *at) { report(at, size, writes, HOOK); } \
  EXPORT void __asan_##name##_noabort(void *at) { if (switches[0]) report(at, size, writes, HOOK); }
#define ACCESSES(size) ACCESS(load##size, size, 0) ACCESS(store##size, size, 1)
ACCESSES(1) ACCESSES(2) ACCESSES(4) ACCESSES(8) ACCESSES(16)

EXPORT void __asan_loadN_noabort(void *at, size_t size) { if (switches[0]) report(at, size, 0, HOOK); }
EXPORT void __asan_storeN_noabort(void *at, size_t size) { if (switches[0]) report(at, size, 1, HOOK); }

/* An access of an odd size or alignment is tested at both its ends, and each test reports it. */
PER_THREAD const char *odd_start;
static inline int is_second(const char *at, size_t size) {
  int second = odd_start && at == odd_start + size - 1;
  odd_start = second ? 0 : at;
  return second;
}
EXPORT void __asan_report_load_n_noabort(char *at, size_t size) { if (!is_second(at, size)) report(at, size, 0, HOOK); }
EXPORT void __asan_report_store_n_noabort(char *at, size_t size) { if (!is_second(at, size)) report(at, size, 1, HOOK); }

EXPORT void *__asan_memmove(void *to, const void *from, size_t size) {
  if (switches[0]) report(from, size, 0, HOOK), report(to, size, 1, HOOK);
  return memmove(to, from, size);
}
EXPORT void *__asan_memcpy(void *, const void *, size_t) __attribute__((alias("__asan_memmove")));

EXPORT void *__asan_memset(void *to, int byte, size_t size) {
  if (switches[0]) report(to, size, 1, HOOK);
  return memset(to, byte, size);
}

/* The compiler's other calls, and those of libraries that see a sanitizer. */
static void nothing(void) {}
#define IGNORED(name) EXPORT void name(void) __attribute__((alias("nothing")));
IGNORED(__asan_handle_no_return)
IGNORED(__asan_poison_memory_region)
IGNORED(__asan_unpoison_memory_region)
IGNORED(__sanitizer_cov_bool_flag_init)
IGNORED(__sanitizer_annotate_contiguous_container)
IGNORED(__sanitizer_annotate_double_ended_contiguous_container)

/* Directives are ignored in this build, so a program must not divide its work for more than one thread. */
IGNORED(omp_set_num_threads)
EXPORT int omp_get_max_threads(void) { return 1; }
EXPORT int omp_get_num_procs(void) { return 1; }

/* Calls through pointers are noted during the whole run. */
EXPORT void __sanitizer_cov_trace_pc_indir(uint64_t callee) {
  uint64_t site = HOOK->pc, first = mix(site + 31 * callee);
  for (uint64_t i = first; results && i < first + 16; i++) {
    struct call *call = &results->calls[i % MAX_CALLS];
    if (call->site == site && call->callee == callee) return;
    if (!call->site && __sync_bool_compare_and_swap(&call->site, 0, site)) {
      call->callee = callee;
      note_code(site), note_code(callee);
      return;
    }
  }
}

/* Memory that is freed and allocated again carries no dependence. */
static void forget(void *memory, size_t size) {
  if (busy) return;
  busy = 1;
  uint64_t begin = (uint64_t)memory, end = begin + size;
  for (long i = 0; i < mine_count; i++) shadow_forget(&mine[i]->shadow, begin, end);
  if (resting_count) {
    lock();
    for (long i = 0; i < resting_count; i++) shadow_forget(&resting[i]->shadow, begin, end);
    unlock();
  }
  busy = 0;
}

static void (*real_free)(void *);
static void *(*real_realloc)(void *, size_t);

static void find_allocator(void) {
  PER_THREAD volatile char finding; /* dlsym itself may free. */
  if (finding) return;
  finding = 1;
  real_realloc = dlsym(RTLD_NEXT, "realloc"), real_free = dlsym(RTLD_NEXT, "free");
}

EXPORT void free(void *memory) {
  if (!real_free) find_allocator();
  if (memory && (mine_count || resting_count)) forget(memory, malloc_usable_size(memory));
  if (real_free) real_free(memory);
}

EXPORT void *realloc(void *memory, size_t size) {
  if (!real_realloc) find_allocator();
  size_t before = memory && (mine_count || resting_count) ? malloc_usable_size(memory) : 0;
  void *moved = real_realloc(memory, size);
  size_t kept = !before || (!moved && size) ? before : moved == memory ? malloc_usable_size(moved) : 0;
  if (kept < before) forget((char *)memory + kept, before - kept);
  return moved;
}

/* start also runs in the child of a fork, which gets its own results. */
static void start(void) {
  results = open_results(directory, loop_count);
  watchers = results ? reserve(loop_count * sizeof *watchers) : 0;
  if (!watchers) results = 0;
  __probe_counts = results ? results->counts : unwatched;
  mine_count = resting_count = watching_count = trailing_count = locked = 0;
  for (long i = 0; results && i < loop_count; i++) {
    watchers[i].found = &results->loops[i];
    watchers[i].overtime = overtime, watchers[i].trail = first_window / 4;
  }
}

__attribute__((constructor)) static void set_up(void) {
  const char *dir = getenv("DISCOPOP_MCP_PROBE"), *plan = getenv("DISCOPOP_MCP_PROBE_PLAN");
  if (!dir || !plan || sscanf(plan, "%ld %ld %ld %ld", &loop_count, &first_window, &later_window, &overtime) != 4) return;
  snprintf(directory, sizeof directory, "%s", dir);
  start();
  pthread_atfork(0, 0, start);
}

__attribute__((destructor)) static void finish(void) {
  if (results) results->finished = 1;
}
