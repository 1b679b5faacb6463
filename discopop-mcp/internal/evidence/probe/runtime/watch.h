/* A watcher looks for one loop's dependences. Each has a shadow of its own, so nested loops
   cannot hide accesses from each other. */

enum { MAX_VARIABLES = 64, DEEPEST = 48 };

struct watcher {
  enum { IDLE, WATCHING, TRAILING } state; /* a trailing one sees which values are read after the loop */
  struct findings *found;
  struct shadow shadow;
  uint16_t site_index[2 * MAX_SITES], dependence_index[2 * MAX_DEPENDENCES]; /* 1 + the position */

  /* The entry that is followed. The stack below its frame is new in each iteration, but for its variables. */
  uint64_t frame, fresh_below;
  long variable_count;
  struct {
    uint64_t begin, size;
  } variables[MAX_VARIABLES];
  uint32_t now, entered, resumed; /* times: this iteration, the entry's first, and the first after a gap */
  char from_start;

  long left;    /* accesses until the window is over */
  long overtime; /* accesses that long iterations may still take beyond their windows */
  long trail;   /* accesses that may still be watched after the loop */
  long windows, in_window, iteration;
};

/* A frame record, as x86-64 and AArch64 both lay it out. */
struct frame {
  const struct frame *caller;
  uint64_t pc;
};

/* A frame further from the loop's than this is on another stack. */
static const uint64_t stack_span = 256 << 20;

static inline int is_sound(const struct frame *f, uint64_t top) { return f->caller > f && (uint64_t)f->caller <= top && (uint64_t)f->caller % 8 == 0; }

/* A signal handler returns to the system call rt_sigreturn. */
static int ends_signal(uint64_t pc) {
#ifdef __x86_64__
  static const char code[8] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f";
#else
  static const char code[8] = "\x68\x11\x80\xd2\x01\x00\x00\xd4";
#endif
  return note_code(pc) && note_code(pc + sizeof code - 1) && memcmp((void *)pc, code, sizeof code) == 0;
}

static __attribute__((noinline)) void describe_site(struct site *site, const struct frame *hook, uint64_t top) {
  const struct frame *f = hook->caller;
  for (int i = 0; i < CALLERS && (uint64_t)f != top; i++, f = f->caller) {
    if (ends_signal(f->pc)) site->flags |= IN_HANDLER;
    if (f->pc == site->via) break;
    site->callers[i] = f->pc;
    if (top - (uint64_t)f > stack_span || !is_sound(f, top)) break;
  }
  note_code(site->pc), note_code(site->via);
}

/* find_site returns the number of the access that called a hook, or -1 if there are too many. */
static inline long find_site(struct watcher *w, const struct frame *hook) {
  uint64_t pc = hook->pc, via = 0;
  const struct frame *f = hook->caller;
  for (int depth = 0; w->frame - (uint64_t)f - 1 < stack_span && depth < DEEPEST && is_sound(f, w->frame); depth++, f = f->caller) via = f->pc;
  int known = (uint64_t)f == w->frame; /* A library without frame pointers breaks the chain. */
  if (!known) via = 0;
  for (uint64_t i = mix(pc + 31 * via);; i++) {
    uint16_t *slot = &w->site_index[i % (2 * MAX_SITES)];
    if (*slot && w->found->sites[*slot - 1].pc == pc && w->found->sites[*slot - 1].via == via) return *slot - 1;
    if (*slot) continue;
    if (w->found->site_count == MAX_SITES) return -1;
    struct site *site = &w->found->sites[w->found->site_count];
    *site = (struct site){.pc = pc, .via = via, .flags = known ? 0 : VIA_UNKNOWN};
    describe_site(site, hook, w->frame);
    return (*slot = ++w->found->site_count) - 1;
  }
}

/* note_dependence takes a distance of 0 as unknown. */
static void note_dependence(struct watcher *w, enum kind kind, uint32_t source, uint32_t sink, uint32_t distance) {
  for (uint64_t i = mix((uint64_t)source << 18 | sink << 2 | kind);; i++) {
    uint16_t *slot = &w->dependence_index[i % (2 * MAX_DEPENDENCES)];
    if (!*slot && w->found->dependence_count == MAX_DEPENDENCES) {
      w->found->lost = 1;
      return;
    } else if (!*slot) {
      w->found->dependences[w->found->dependence_count] = (struct dependence){kind, source, sink, distance};
      *slot = ++w->found->dependence_count;
    }
    struct dependence *d = &w->found->dependences[*slot - 1];
    if (d->kind == kind && d->source == source && d->sink == sink) {
      if (distance && (distance < d->distance || !d->distance)) d->distance = distance;
      return;
    }
  }
}

static inline int is_earlier(const struct watcher *w, uint32_t time) { return w->entered <= time && time < w->now; }
static inline uint32_t distance_to(const struct watcher *w, uint32_t time) { return time >= w->resumed ? w->now - time : 0; }

static inline void touch(struct watcher *w, struct cell *c, uint32_t site, int writes) {
  if (is_earlier(w, c->written)) note_dependence(w, writes ? OUTPUT : FLOW, c->writer, site, distance_to(w, c->written));
  if (writes) {
    if (is_earlier(w, c->read)) note_dependence(w, ANTI, c->reader, site, c->reread && w->now - c->read > 1 ? 0 : distance_to(w, c->read));
    *c = (struct cell){.written = w->now, .writer = site};
    return;
  }
  if (c->written < w->entered && w->from_start) w->found->sites[site].flags |= ENTERING;
  if (c->read < w->entered) c->read = w->now, c->reader = site, c->reread = 0;
  else if (c->read != w->now) c->reread = 1;
}

static inline int is_fresh(const struct watcher *w, uint64_t address, const struct frame *hook) {
  if (address >= w->fresh_below || address < (uint64_t)hook || w->frame - (uint64_t)hook > stack_span) return 0;
  for (long i = 0; i < w->variable_count; i++)
    if (address - w->variables[i].begin < w->variables[i].size) return 0;
  return 1;
}

static inline void watch(struct watcher *w, uint64_t begin, uint64_t size, int writes, const struct frame *hook) {
  long site = find_site(w, hook);
  w->left--;
  if (site < 0) w->found->lost = 1;
  if (site < 0 || w->found->sites[site].flags & IN_HANDLER || is_fresh(w, begin, hook)) return;
  for (uint64_t at = begin, end = begin + size; at < end; at = (at / BLOCK + 1) * BLOCK) {
    struct block *b = shadow_block(&w->shadow, at, end - at < BLOCK ? end - at : 0);
    if (!b) { /* Out of memory: this ends the iteration's watch. */
      w->left = -w->overtime - 1;
      return;
    }
    FOR_CELLS(c, b, at, end) touch(w, c, site, writes);
    if (size > 16 && (w->left -= (size < BLOCK ? size : BLOCK) >> b->width) < -w->overtime) return;
  }
}

static void trail(struct watcher *w, uint64_t begin, uint64_t size, int writes) {
  w->trail -= 1 + size / BLOCK;
  FOR_BLOCKS(b, &w->shadow, begin, begin + size) FOR_CELLS(c, b, begin, begin + size) {
    if (writes) c->written = 0;
    else if (c->written >= w->entered) w->found->sites[c->writer].flags |= LEAVING;
  }
}
