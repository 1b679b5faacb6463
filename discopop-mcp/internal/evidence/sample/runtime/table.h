// The file of samples. Every process of a run maps the same one and adds to it
// with atomic operations, so it is whole when they are killed, and its size is
// fixed. All zeros is an empty table. table.go reads it.
//
// Nothing here takes a lock or touches thread-local storage: it runs in a
// signal handler, and in a thread that the C library does not know of.
#define _GNU_SOURCE
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum { VERSION = 1, TAGS = 1024, MODULES = 256, PATH_BYTES = 1024, BUCKETS = 1 << 16, NODES = 1 << 17 };
enum { TABLE_FULL = 1, SIGNAL_TAKEN = 2, NO_WATCHER = 4 };

// A key is a module's number, from 1, and an address in it. The root of a stack has its thread's tag instead.
#define KEY(module, offset) ((uint64_t)(module) << 48 | (offset))
#define ROOT 0xffff

// A node is a frame in the tree of all stacks. Times are in nanoseconds.
struct node {
  uint64_t key;
  uint32_t parent, next_in_bucket;
  uint64_t running;
  uint64_t blocked;
  uint64_t idle; // The part of blocked in which no other thread ran either.
  uint64_t samples;
};

struct table {
  uint32_t version, problems, last_node, last_module;
  uint64_t cpu_time; // Of all processes, sampled or not.
  uint64_t queued;   // Time for which threads were ready to run, and had no core.
  uint64_t busy;     // A process that runs, and below it the id of its watcher thread; or 0.
  uint64_t idle_counted_until, reserved;
  uint64_t started; // When the latest program did, on the monotonic clock.
  // By thread id, each in a cache line of its own. Another tool may label a thread's samples here.
  struct { uint32_t value, padding[15]; } tags[TAGS];
  char modules[MODULES][PATH_BYTES];
  uint32_t buckets[BUCKETS];
  struct node nodes[NODES];
};

static struct table *table;

#define LOAD(place) __atomic_load_n(&(place), __ATOMIC_ACQUIRE)
#define STORE(place, value) __atomic_store_n(&(place), value, __ATOMIC_RELEASE)
#define ADD(place, value) __atomic_add_fetch(&(place), value, __ATOMIC_RELAXED)
#define REPORT(problem) __atomic_fetch_or(&table->problems, problem, __ATOMIC_RELAXED)

// kernel makes a system call without errno.
#define kernel(number, a, b, c, d) system_call(number, (long)(a), (long)(b), (long)(c), (long)(d))
static inline long system_call(long number, long a, long b, long c, long d) {
#if defined(__x86_64__)
  register long r10 __asm__("r10") = d;
  __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
  return number;
#elif defined(__aarch64__)
  register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c, x3 __asm__("x3") = d;
  __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3) : "memory");
  return x0;
#else
#error "sampling needs x86-64 or AArch64"
#endif
}

// map_file maps the run's file of that name. Each host has its own, since hosts share no memory.
static void *map_file(const char *name, size_t size) {
  const char *dir = getenv("DISCOPOP_MCP_SAMPLES");
  struct utsname host;
  char path[4096];
  if (!dir || uname(&host) || snprintf(path, sizeof path, "%s/%s.%s", dir, name, host.nodename) >= (int)sizeof path) return NULL;
  long file = kernel(SYS_openat, AT_FDCWD, path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) return NULL;
  // With a sparse file, a full disk would crash the program.
  long result = kernel(SYS_fallocate, file, 0, 0, size);
  if (result == -95 /* EOPNOTSUPP */) result = kernel(SYS_ftruncate, file, size, 0, 0);
  void *memory = result ? MAP_FAILED : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, (int)file, 0);
  kernel(SYS_close, file, 0, 0, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

static char *append(char *to, const char *end, const char *text) {
  while (*text && to < end - 1) *to++ = *text++;
  *to = 0;
  return to;
}

static __attribute__((noinline)) uint32_t register_module(const char *name) {
  char path[PATH_BYTES], *end = path;
  if (!*name) {
    long length = kernel(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", path, PATH_BYTES - 1);
    end += length > 0 ? length : 0;
  } else if (*name != '/' && kernel(SYS_getcwd, path, PATH_BYTES, 0, 0) > 0) {
    while (*end) end++;
    end = append(end, path + PATH_BYTES, "/");
  }
  append(end, path + PATH_BYTES, name);
  for (uint32_t module = 1; module <= LOAD(table->last_module) && module < MODULES; module++) {
    int i = 0;
    while (path[i] && path[i] == table->modules[module][i]) i++;
    if (path[i] == table->modules[module][i]) return module;
  }
  uint32_t module = ADD(table->last_module, 1);
  if (module >= MODULES) return 0;
  append(table->modules[module], table->modules[module] + PATH_BYTES, path);
  return module;
}

// module_number takes the loader's name for a module, which is empty for the program.
static uint32_t module_number(const char *name) {
  static uint64_t known[2 * MODULES]; // A name's hash, with the number in the low bits.
  uint64_t hash = 0xcbf29ce484222325;
  for (const char *c = name; *c; c++) hash = (hash ^ (uint8_t)*c) * 0x100000001b3;
  for (unsigned i = 0; i < 2 * MODULES; i++) {
    uint64_t *place = &known[(hash + i) % (2 * MODULES)], entry = LOAD(*place);
    if (!entry) STORE(*place, entry = hash << 16 | register_module(name));
    if (entry >> 16 == hash << 16 >> 16) return entry & 0xffff;
  }
  return 0;
}

// child finds or adds a node. Two threads may add the same one, which the reader merges.
static inline uint32_t child(uint32_t parent, uint64_t key) {
  uint32_t *bucket = &table->buckets[((key + parent * 0x1000193ull) * 0x9e3779b97f4a7c15) >> 48];
  uint32_t first = LOAD(*bucket);
  for (uint32_t n = first; n && n < NODES; n = table->nodes[n].next_in_bucket)
    if (table->nodes[n].key == key && table->nodes[n].parent == parent) return n;
  uint32_t n = LOAD(table->last_node) < NODES ? ADD(table->last_node, 1) : NODES;
  if (n >= NODES) {
    REPORT(TABLE_FULL);
    return 0;
  }
  table->nodes[n].key = key;
  table->nodes[n].parent = parent;
  do table->nodes[n].next_in_bucket = first;
  while (!__atomic_compare_exchange_n(bucket, &first, n, 0, __ATOMIC_RELEASE, __ATOMIC_ACQUIRE));
  return n;
}
