// Times the parallel regions of an OpenMP program, as a tool of the runtime
// (OMPT; OpenMP 5.0, chapter 4). Each thread charges its time to one account at
// a time: the work of a region, or the wait at one barrier or taskwait. While it
// works, its samples are tagged with the region or barrier that it passed last.
// read.go reads the file.
#include "table.h"

#include <dlfcn.h>
#include <omp-tools.h>
#include <pthread.h>
#include <string.h>

enum { SITES = 1024, ROWS = 256 };
enum kind { REGION = 1, BARRIER, TASKWAIT };
// The wait at a region's end has no site. The runtime reports its end only when
// the next region starts, so the reader takes it to be the time that is left.
enum { NO_SITE = 0, AT_END = SITES };

struct site {
  uint32_t kind, region;
  uint64_t offset;
  uint64_t entries, wall, team_time, padding[2];
  uint32_t next_barrier, more_padding;
  char module[PATH_BYTES];
};

static struct file {
  uint32_t version, last_site, last_row, most_threads, cores, padding[3];
  uint64_t until_last_end, reserved[3];
  struct site sites[SITES];
  // One row for each thread, so that they share no cache line.
  struct account { uint64_t time, count, start_delay; } accounts[ROWS][SITES];
} *file;

static uint32_t live_threads;

static __thread struct thread {
  struct account *row;
  uint32_t *tag;
  // Nested regions count as the work of the outermost.
  uint32_t depth, region, site, passed, team;
  uint64_t since, forked;
  const void *region_code;
  struct { const void *code; uint32_t region, site; } cache[SITES];
} self;

static uint64_t now(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static uint32_t register_site(enum kind kind, uint32_t region, const void *code) {
  Dl_info info;
  struct link_map *map;
  if (!dladdr1(code, &info, (void **)&map, RTLD_DL_LINKMAP)) return NO_SITE;
  const char *module = table->modules[module_number(map->l_name)];
  uint64_t offset = (uintptr_t)code - 1 - map->l_addr;
  for (uint32_t i = 1; i <= LOAD(file->last_site) && i < SITES; i++) {
    const struct site *s = &file->sites[i];
    if (LOAD(s->kind) == kind && s->region == region && s->offset == offset && !strcmp(s->module, module)) return i;
  }
  uint32_t i = ADD(file->last_site, 1);
  if (i >= SITES) return NO_SITE;
  file->sites[i].region = region, file->sites[i].offset = offset;
  strcpy(file->sites[i].module, module);
  STORE(file->sites[i].kind, kind);
  return i;
}

static pthread_mutex_t registering = PTHREAD_MUTEX_INITIALIZER;

static uint32_t find_site(enum kind kind, uint32_t region, const void *code) {
  unsigned i = ((uintptr_t)code + region) * 0x9e3779b97f4a7c15 >> 54;
  // Looking a site up takes microseconds, so two with the same hash must not evict each other.
  for (int tries = 8; tries && self.cache[i].code && (self.cache[i].code != code || self.cache[i].region != region); tries--) i = (i + 1) % SITES;
  if (self.cache[i].code != code || self.cache[i].region != region) {
    pthread_mutex_lock(&registering);
    self.cache[i].site = register_site(kind, region, code);
    pthread_mutex_unlock(&registering);
    self.cache[i].code = code, self.cache[i].region = region;
  }
  return self.cache[i].site;
}

static void charge_to(uint32_t site) {
  if (site == self.site) return;
  uint64_t time = now();
  if (self.site != NO_SITE && self.site != AT_END) self.row[self.site].time += time - self.since;
  self.site = site, self.since = time;
  *self.tag = site == self.region ? self.passed : AT_END;
}

static void on_thread_begin(ompt_thread_t type, ompt_data_t *data) {
  self.row = file->accounts[ADD(file->last_row, 1) % ROWS];
  self.tag = &table->tags[kernel(SYS_gettid, 0, 0, 0, 0) % TAGS].value;
  *self.tag = type == ompt_thread_initial ? NO_SITE : AT_END;
  uint32_t live = ADD(live_threads, 1), most = LOAD(file->most_threads);
  while (live > most && !__atomic_compare_exchange_n(&file->most_threads, &most, live, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) continue;
}

static void on_thread_end(ompt_data_t *data) { ADD(live_threads, -1); }

// A region's data is its site, above the low 48 bits of the time at which it began. That of a nested one is 0.
static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel, unsigned requested, int flags, const void *code) {
  parallel->value = 0;
  if (self.depth || !self.row) return;
  uint32_t site = find_site(REGION, 0, code);
  if (site == NO_SITE) return;
  *self.tag = AT_END;
  self.region_code = code, self.forked = now();
  parallel->value = KEY(site, self.forked << 16 >> 16);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags, const void *code) {
  if (self.depth || !self.forked) return;
  struct site *s = &file->sites[self.region];
  uint64_t time = now(), wall = time - self.forked;
  ADD(s->entries, 1), ADD(s->wall, wall), ADD(s->team_time, wall * self.team);
  file->until_last_end = time - table->started;
  self.forked = 0, self.region = self.site = *self.tag = NO_SITE;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task, unsigned team, unsigned index, int flags) {
  if (flags & ompt_task_initial || !self.row) return;
  if (endpoint == ompt_scope_end) {
    if (self.depth && !--self.depth) charge_to(AT_END);
    return;
  }
  task->value = NO_SITE;
  if (self.depth++) return;
  self.passed = self.region = parallel->value >> 48, self.team = team;
  if (self.region == NO_SITE) return;
  charge_to(self.region);
  self.row[self.region].count++;
  self.row[self.region].start_delay += (self.since - parallel->value) << 16 >> 16;
}

static int is_accounted(void) { return self.depth == 1 && self.region != NO_SITE; }

// A task's data is the site at which it waits, because its thread runs other tasks meanwhile.
static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel, ompt_data_t *task, const void *code) {
  if (!is_accounted() || !task) return;
  int for_tasks = kind == ompt_sync_region_taskwait || kind == ompt_sync_region_taskgroup;
  if (endpoint == ompt_scope_end) {
    if (!for_tasks && task->value != NO_SITE && task->value < AT_END) {
      if (file->sites[self.passed].next_barrier != task->value) file->sites[self.passed].next_barrier = task->value;
      self.passed = task->value;
    }
    if (self.site != AT_END) charge_to(self.region);
    task->value = NO_SITE;
    return;
  }
  // Before LLVM 19 the region's last barrier has no kind of its own. Workers then give no address for it.
  int is_last = kind == 9 || (kind == 2 && (!code || code == self.region_code));
  uint32_t site = is_last ? AT_END : code ? find_site(for_tasks ? TASKWAIT : BARRIER, self.region, code) : NO_SITE;
  if (site == NO_SITE) return;
  if (site != AT_END) self.row[site].count++;
  charge_to(task->value = site);
}

static void on_task_schedule(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next) {
  if (is_accounted() && next) charge_to(next->value != NO_SITE && next->value <= AT_END ? next->value : self.region);
}

// Threads that only stream through memory show whether a region's speed depends on the bandwidth.
static size_t traffic_words;
static pthread_barrier_t traffic_started;

static void *make_traffic(void *unused) {
  uint64_t *words = mmap(NULL, traffic_words * 8, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  pthread_barrier_wait(&traffic_started);
  while (words != MAP_FAILED) {
    for (size_t i = 0; i < traffic_words; i += 8) words[i]++;
    __asm__ volatile("" : : "r"(words) : "memory");
  }
  return NULL;
}

static void start_traffic(int threads) {
  traffic_words = (128 / threads + 16) << 17; // More than the caches hold: 128 MiB, and 16 for each.
  pthread_barrier_init(&traffic_started, NULL, threads + 1);
  pthread_t thread;
  while (threads--)
    if (pthread_create(&thread, NULL, make_traffic, NULL)) return;
  pthread_barrier_wait(&traffic_started);
}

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_thread_begin, (ompt_callback_t)on_thread_begin);
  set(ompt_callback_thread_end, (ompt_callback_t)on_thread_end);
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
  set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
  set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait);
  set(ompt_callback_task_schedule, (ompt_callback_t)on_task_schedule);
  return 1;
}

static void finalize(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  static ompt_start_tool_result_t result = {initialize, finalize};
  table = map_file("samples", sizeof *table);
  file = map_file("regions", sizeof *file);
  if (!table || !file) return NULL;
  file->version = 1;
  cpu_set_t allowed;
  if (!sched_getaffinity(0, sizeof allowed, &allowed)) file->cores = CPU_COUNT(&allowed);
  const char *traffic = getenv("DISCOPOP_MCP_TRAFFIC");
  if (traffic && atoi(traffic) > 0) start_traffic(atoi(traffic));
  return &result;
}
