/* Each process keeps its results in a file that it maps, so they survive any kind of end.
   results.go reads the same layout. */
#include <fcntl.h>
#include <link.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { VERSION = 1, MAX_LOOPS = 256, MAX_MODULES = 64, MAX_CALLS = 4096, MAX_SITES = 8192, MAX_DEPENDENCES = 8192, CALLERS = 6 };

/* A site is an instruction, with the call in the loop's function that led to it. */
struct site {
  uint64_t pc, callers[CALLERS], via;
  uint64_t flags;
};
enum { ENTERING = 1, LEAVING = 2, VIA_UNKNOWN = 4, IN_HANDLER = 8 };

enum kind { FLOW, ANTI, OUTPUT };
struct dependence {
  uint32_t kind, source, sink, distance;
};

struct findings {
  uint64_t observed, consecutive; /* iterations that were wholly watched; the most in a row */
  uint64_t gaps, lost;            /* some were not watched; a table was full */
  uint64_t site_count, dependence_count;
  struct site sites[MAX_SITES];
  struct dependence dependences[MAX_DEPENDENCES];
};

struct results {
  uint64_t version, finished, module_count;
  struct __probe_counts counts[MAX_LOOPS];
  struct module {
    uint64_t bias, begin, end;
    char path[1024];
  } modules[MAX_MODULES];
  struct call {
    uint64_t site, callee;
  } calls[MAX_CALLS];
  struct findings loops[];
};

static struct results *results;

static void *reserve(size_t size) {
  void *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? 0 : memory;
}

static int note_module(struct dl_phdr_info *info, size_t size, void *pc) {
  for (int i = 0; i < info->dlpi_phnum; i++) {
    uint64_t begin = info->dlpi_addr + info->dlpi_phdr[i].p_vaddr, end = begin + info->dlpi_phdr[i].p_memsz;
    if (info->dlpi_phdr[i].p_type != PT_LOAD || (uint64_t)pc < begin || (uint64_t)pc >= end) continue;
    uint64_t slot = __atomic_fetch_add(&results->module_count, 1, __ATOMIC_RELAXED);
    char path[4096];
    if (slot < MAX_MODULES) {
      struct module *m = &results->modules[slot];
      m->bias = info->dlpi_addr, m->begin = begin, m->end = end;
      if (realpath(*info->dlpi_name ? info->dlpi_name : "/proc/self/exe", path)) strncpy(m->path, path, sizeof m->path - 1);
    }
    return 1;
  }
  return 0;
}

/* note_code records which file an address of code belongs to, and returns whether there is one. */
static int note_code(uint64_t pc) {
  for (uint64_t i = 0; i < results->module_count && i < MAX_MODULES; i++)
    if (results->modules[i].begin <= pc && pc < results->modules[i].end) return 1;
  return pc && dl_iterate_phdr(note_module, (void *)pc);
}

/* open_results starts a new file. */
static struct results *open_results(const char *dir, long loops) {
  char path[4096];
  size_t size = sizeof(struct results) + loops * sizeof(struct findings);
  snprintf(path, sizeof path, "%s/probe.XXXXXX", dir);
  int file = mkostemp(path, O_CLOEXEC);
  struct results *mapped = MAP_FAILED;
  if (file >= 0 && ftruncate(file, size) == 0) mapped = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  if (mapped == MAP_FAILED) return 0;
  mapped->version = VERSION;
  return mapped;
}
