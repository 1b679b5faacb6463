/* A shadow remembers, for each piece of memory that a loop touched, its last write and the first
   read since then. Times count the loop's watched iterations, from 1. */
#include <sys/resource.h>

struct cell {
  uint32_t written, read;
  uint16_t writer, reader : 15, reread : 1;
};

/* Blocks are small, since a lookup in a large table touches little of each page.
   Their cells cover 8 bytes, until a narrower access splits them. */
enum { BLOCK = 256, WIDEST = 3, CHUNK = 1 << 20, FIRST_SLOTS = 1 << 10 };

struct block {
  uint64_t number : 62, width : 2; /* a cell covers 1 << width bytes */
  struct cell *cells;
};

struct shadow {
  struct block *blocks;
  uint64_t slots, used;
  char *chunk; /* starts with a pointer to the one before */
  uint64_t chunk_used;
};

static long shadow_bytes, most_shadow_bytes;

/* All shadows together get 256 MB and five times the program's own memory. */
static void *shadow_reserve(long size) {
  long total = __atomic_add_fetch(&shadow_bytes, size, __ATOMIC_RELAXED), free_of_charge = 256L << 20;
  struct rusage usage;
  int allowed = total <= free_of_charge || total <= most_shadow_bytes ||
                (getrusage(RUSAGE_SELF, &usage) == 0 && total <= free_of_charge + 5 * (usage.ru_maxrss * 1024 - most_shadow_bytes));
  void *memory = allowed ? reserve(size) : 0;
  if (!memory) __atomic_sub_fetch(&shadow_bytes, size, __ATOMIC_RELAXED);
  else if (total > most_shadow_bytes) most_shadow_bytes = total;
  return memory;
}

static void shadow_release(void *memory, long size) {
  munmap(memory, size);
  __atomic_sub_fetch(&shadow_bytes, size, __ATOMIC_RELAXED);
}

static void shadow_drop(struct shadow *s) {
  for (char *chunk = s->chunk, *before; chunk; chunk = before) {
    before = *(char **)chunk;
    shadow_release(chunk, CHUNK);
  }
  if (s->blocks) shadow_release(s->blocks, s->slots * sizeof *s->blocks);
  *s = (struct shadow){0};
}

static inline uint64_t mix(uint64_t key) { return key * 0x9e3779b97f4a7c15 >> 32; }

/* shadow_slot returns a block, or the empty slot for it. Neighbours share a cache line. */
static inline struct block *shadow_slot(const struct shadow *s, uint64_t number) {
  for (uint64_t i = mix(number / 4) * 4 + number % 4;; i++) {
    struct block *b = &s->blocks[i & (s->slots - 1)];
    if (!b->cells || b->number == number) return b;
  }
}

static int shadow_grow(struct shadow *s) {
  struct shadow old = *s;
  uint64_t slots = old.slots ? 4 * old.slots : FIRST_SLOTS;
  struct block *blocks = shadow_reserve(slots * sizeof *blocks);
  if (!blocks) return 0;
  s->blocks = blocks, s->slots = slots;
  for (uint64_t i = 0; i < old.slots; i++)
    if (old.blocks[i].cells) *shadow_slot(s, old.blocks[i].number) = old.blocks[i];
  if (old.blocks) shadow_release(old.blocks, old.slots * sizeof *blocks);
  return 1;
}

/* shadow_make makes a block, or splits its cells. It returns null when memory is used up. */
static __attribute__((noinline)) struct block *shadow_make(struct shadow *s, uint64_t number, unsigned width) {
  if (2 * s->used >= s->slots && !shadow_grow(s)) return 0;
  uint64_t count = BLOCK >> width;
  if (!s->chunk || s->chunk_used + count * sizeof(struct cell) > CHUNK) {
    char *chunk = shadow_reserve(CHUNK);
    if (!chunk) return 0;
    *(char **)chunk = s->chunk;
    s->chunk = chunk, s->chunk_used = sizeof chunk;
  }
  struct cell *cells = (struct cell *)(s->chunk + s->chunk_used);
  s->chunk_used += count * sizeof *cells;
  struct block *b = shadow_slot(s, number);
  for (uint64_t i = 0; b->cells && i < count; i++) cells[i] = b->cells[i >> (b->width - width)];
  s->used += !b->cells;
  *b = (struct block){number, width, cells};
  return b;
}

/* shadow_block returns the block in which a range starts, with cells that fit the range. */
static inline struct block *shadow_block(struct shadow *s, uint64_t address, uint64_t size) {
  unsigned width = __builtin_ctzl(address | size | 1 << WIDEST);
  struct block *b = s->blocks ? shadow_slot(s, address / BLOCK) : 0;
  return b && b->cells && b->width <= width ? b : shadow_make(s, address / BLOCK, width);
}

/* FOR_CELLS visits the cells of a block that lie between two addresses. */
#define FOR_CELLS(c, b, begin, end)                                                                          \
  for (struct cell *c = (b)->cells + (((begin) > (b)->number * BLOCK ? (begin) % BLOCK : 0) >> (b)->width), \
                   *last = (b)->cells + (((end) < ((b)->number + 1) * BLOCK ? ((end) - 1) % BLOCK : BLOCK - 1) >> (b)->width); \
       c <= last; c++)

/* FOR_BLOCKS visits the blocks that exist between two addresses. */
#define FOR_BLOCKS(b, s, begin, end)                                                    \
  for (uint64_t number = (begin) / BLOCK; (s)->blocks && number * BLOCK < (end); number++) \
    for (struct block *b = shadow_slot(s, number); b && b->cells; b = 0)

static void shadow_forget(struct shadow *s, uint64_t begin, uint64_t end) {
  FOR_BLOCKS(b, s, begin, end) FOR_CELLS(c, b, begin, end) *c = (struct cell){0};
}
