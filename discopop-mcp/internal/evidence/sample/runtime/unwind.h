// Walks a stack by the call frame information in .eh_frame (DWARF 5, 6.4).
//
// backtrace() will not do: it may take the loader's lock or call malloc, it
// crashes on hand-written code with wrong tables, and it cannot walk the stack
// of another thread. This follows only the stack pointer, the frame pointer and
// the return address, and ends the walk at anything else.

#if defined(__x86_64__)
enum { FP = 6, SP = 7, RA = 16 };
#else
enum { FP = 29, RA = 30, SP = 31 };
#endif

// Besides a register, the base of an address can be one of these.
enum { UNCHANGED = 200, CFA, UNKNOWN };

// A walk keeps this many different frames, and gives up at a depth that fills 8 MB of stack.
enum { MAX_FRAMES = 256, MAX_DEPTH = 1 << 18 };

struct address { uint8_t base, indirect; int32_t offset; };

// A rule tells where the caller's stack pointer (the CFA) points, and where the other two are saved.
struct rule { struct address cfa, fp, ra; };

struct registers { uintptr_t pc, sp, fp, link; };

struct walk {
  long memory; // /proc/self/mem for another thread's stack, or -1.
  uintptr_t readable_page;
  unsigned count;
  struct frame { uintptr_t pc; uint64_t key; struct rule rule; } frames[MAX_FRAMES];
};

struct module { uintptr_t start, end, bias; const char *name; const uint8_t *index; };

// The modules that were loaded at the start. Since glibc 2.35 the loader finds later ones too, without a lock.
static struct module first_modules[MODULES];
static unsigned first_module_count;
struct found_object { uint64_t flags; uintptr_t start, end; struct link_map *map; const uint8_t *index; uint64_t reserved[16]; };
extern int find_object(uintptr_t, struct found_object *) __asm__("_dl_find_object") __attribute__((weak));

static int remember_module(struct dl_phdr_info *info, size_t size, void *unused) {
  struct module m = {.bias = info->dlpi_addr, .name = info->dlpi_name ? info->dlpi_name : ""};
  for (const ElfW(Phdr) *p = info->dlpi_phdr; p < info->dlpi_phdr + info->dlpi_phnum; p++) {
    if (p->p_type == PT_GNU_EH_FRAME) m.index = (const uint8_t *)(m.bias + p->p_vaddr);
    if (p->p_type != PT_LOAD) continue;
    if (!m.end) m.start = m.bias + p->p_vaddr;
    m.end = m.bias + p->p_vaddr + p->p_memsz;
  }
  module_number(m.name); // A relative name holds only until the program changes its directory.
  first_modules[first_module_count++] = m;
  return first_module_count == MODULES;
}

static int find_module(uintptr_t pc, struct module *m) {
  struct found_object found;
  if (find_object && !find_object(pc, &found) && found.map) {
    *m = (struct module){found.start, found.end, found.map->l_addr, found.map->l_name ? found.map->l_name : "", found.index};
    return 1;
  }
  for (unsigned i = 0; i < first_module_count; i++)
    if (first_modules[i].start <= pc && pc < first_modules[i].end) return *m = first_modules[i], 1;
  return 0;
}

static uint64_t fixed(const uint8_t **p, int bytes) {
  uint64_t value = 0;
  for (int i = 0; i < bytes; i++) value |= (uint64_t)*(*p)++ << 8 * i;
  return value;
}

static int64_t leb128(const uint8_t **p, int is_signed) {
  uint64_t value = 0;
  unsigned shift = 0;
  do value |= (uint64_t)(**p & 127) << (shift & 63), shift += 7;
  while (*(*p)++ & 128);
  return is_signed && shift < 64 && (*p)[-1] & 64 ? value | ~0ull << shift : value;
}

// encoded_size is the size of a pointer in one of the DW_EH_PE formats that compilers use.
static int encoded_size(uint8_t encoding) { return (encoding & 7) == 2 ? 2 : (encoding & 7) == 3 ? 4 : 8; }

// expression understands a register plus an offset, perhaps loaded: realigned stacks and signal frames have that.
static struct address expression(const uint8_t **p) {
  int64_t length = leb128(p, 0);
  const uint8_t *q = *p, *end = *p += length;
  if (length < 2 || *q < 0x70 || *q > 0x8f) return (struct address){UNKNOWN}; // DW_OP_breg
  struct address a = {*q++ - 0x70};
  a.offset = leb128(&q, 1);
  if (q < end && *q == 0x06) a.indirect = 1, q++; // DW_OP_deref
  return q == end ? a : (struct address){UNKNOWN};
}

struct program { int64_t code_unit, data_unit; uintptr_t at, target; struct rule initial; };

// interpret applies instructions to a rule, up to the target address.
static void interpret(struct program *in, const uint8_t *p, const uint8_t *end, struct rule *rule) {
  struct rule remembered[4];
  unsigned depth = 0;
  while (p < end && in->at <= in->target) {
    uint8_t op = *p++;
    int64_t reg = op & 63;
    if (op >> 6) op &= 0xc0;
    else if ((op >= 0x05 && op <= 0x09) || op == 0x10 || op == 0x11 || (op >= 0x14 && op <= 0x16)) reg = leb128(&p, 0);
    struct address ignored, *saved = reg == FP ? &rule->fp : reg == RA ? &rule->ra : &ignored;
    switch (op) {
    case 0x00: case 0x2d: break; // nop, negate_ra_state
    case 0x2e: leb128(&p, 0); break; // GNU_args_size
    case 0x40: in->at += reg * in->code_unit; break; // advance_loc
    case 0x02: case 0x03: case 0x04: in->at += fixed(&p, 1 << (op - 2)) * in->code_unit; break;
    case 0x80: case 0x05: case 0x11: *saved = (struct address){CFA, 0, leb128(&p, op == 0x11) * in->data_unit}; break; // offset
    case 0xc0: case 0x06: *saved = reg == FP ? in->initial.fp : in->initial.ra; break; // restore
    case 0x07: saved->base = UNKNOWN; break; // undefined
    case 0x08: saved->base = UNCHANGED; break; // same_value
    case 0x09: case 0x14: case 0x15: leb128(&p, 0), saved->base = UNKNOWN; break; // register, val_offset
    case 0x10: *saved = expression(&p); break;
    case 0x16: expression(&p), saved->base = UNKNOWN; break; // val_expression
    case 0x0a: remembered[depth++ % 4] = *rule; break;
    case 0x0b: if (depth) *rule = remembered[--depth % 4]; break;
    case 0x0c: case 0x12: // def_cfa
      rule->cfa = (struct address){leb128(&p, 0)};
      rule->cfa.offset = op == 0x0c ? leb128(&p, 0) : leb128(&p, 1) * in->data_unit;
      break;
    case 0x0d: rule->cfa.base = leb128(&p, 0), rule->cfa.indirect = 0; break; // def_cfa_register
    case 0x0e: rule->cfa.offset = leb128(&p, 0); break; // def_cfa_offset
    case 0x13: rule->cfa.offset = leb128(&p, 1) * in->data_unit; break;
    case 0x0f: rule->cfa = expression(&p); break;
    default: rule->cfa.base = UNKNOWN; return;
    }
  }
}

// find_rule searches the sorted table of .eh_frame_hdr, in the one layout that linkers write.
static struct rule find_rule(const uint8_t *index, uintptr_t pc) {
  struct rule rule = {{UNKNOWN}, {UNCHANGED}, {UNCHANGED}};
  if (!index || *(const uint32_t *)index != 0x3b031b01) return rule;
  const struct { int32_t start, description; } *entry = (const void *)(index + 12);
  uint32_t count = *(const uint32_t *)(index + 8);
  if (!count) return rule;
  for (; count > 1; count -= count / 2)
    if ((uintptr_t)(index + entry[count / 2].start) <= pc) entry += count / 2;

  const uint8_t *fde = index + entry->description, *fde_end = fde + 4;
  fde_end += fixed(&fde, 4);
  const uint8_t *cie = fde;
  cie -= fixed(&fde, 4);
  const uint8_t *cie_end = cie + 4;
  cie_end += fixed(&cie, 4);
  const uint8_t *augmentation = cie += 5;
  if (*augmentation != 'z') return rule;
  while (*cie++) continue;
  struct program in = {.at = (uintptr_t)(index + entry->start), .target = pc};
  in.code_unit = leb128(&cie, 0);
  in.data_unit = leb128(&cie, 1);
  leb128(&cie, 0); // The return address's register.
  int64_t skipped = leb128(&cie, 0);
  int pointer_size = 8;
  for (const uint8_t *data = cie; *++augmentation;) {
    if (*augmentation == 'R') pointer_size = encoded_size(*data++);
    if (*augmentation == 'P') data += 1 + encoded_size(*data);
    if (*augmentation == 'L') data++;
  }
  cie += skipped;
  fde += pointer_size;
  if (pc - in.at >= fixed(&fde, pointer_size)) return rule;
  skipped = leb128(&fde, 0);
  interpret(&in, cie, cie_end, &rule);
  in.initial = rule;
  interpret(&in, fde + skipped, fde_end, &rule);
  return rule;
}

// peek reads a word of the stack, or gives 0 for a bad address.
static uintptr_t peek(struct walk *w, uintptr_t address) {
  uintptr_t word = 0;
  if (address < 4096 || address % 8) return 0;
  if (w->memory >= 0) return kernel(SYS_pread64, w->memory, &word, 8, address) == 8 ? word : 0;
  if (address >> 12 != w->readable_page) {
    // The kernel reads the mask (EFAULT) before it refuses the operation (EINVAL).
    if (kernel(SYS_rt_sigprocmask, -1, address, 0, 8) != -22) return 0;
    w->readable_page = address >> 12;
  }
  return *(const uintptr_t *)address;
}

static uintptr_t locate(struct walk *w, struct address a, const struct registers *r, uintptr_t cfa) {
  uintptr_t base = a.base == SP ? r->sp : a.base == FP ? r->fp : a.base == CFA ? cfa : 0;
  return !base ? 0 : a.indirect ? peek(w, base + a.offset) : base + a.offset;
}

// unwind fills in the frames, innermost first, and returns the depth. A frame
// that repeats is kept once, so that recursion does not multiply the stacks.
static unsigned unwind(struct walk *w, struct registers r) {
  unsigned depth = 0;
  w->count = 0, w->readable_page = 0;
  while (r.pc && depth < MAX_DEPTH) {
    uintptr_t pc = r.pc - (depth > 0); // A return address may belong to the next line.
    struct frame *f = w->frames + w->count;
    while (f > w->frames && f[-1].pc != pc) f--;
    if (f > w->frames) {
      f--;
    } else {
      struct module m = {0};
      int known = find_module(pc, &m);
      if (w->count == MAX_FRAMES || (!known && depth)) break;
      f = &w->frames[w->count++];
      *f = (struct frame){pc, known ? KEY(module_number(m.name), pc - m.bias) : 0, find_rule(m.index, pc)};
    }
    struct rule rule = f->rule;
    if (rule.cfa.base == UNKNOWN && !depth) { // Most likely a stub of the linker, which has no frame.
      rule = (struct rule){{SP}, {UNCHANGED}, {UNCHANGED}};
#if defined(__x86_64__)
      rule.cfa.offset = 8, rule.ra = (struct address){CFA, 0, -8};
#endif
    }
    uintptr_t cfa = locate(w, rule.cfa, &r, 0);
    depth++;
    if (!cfa) break;
    r = (struct registers){
        // The top bits may hold a signature.
        .pc = (rule.ra.base == UNCHANGED ? r.link : peek(w, locate(w, rule.ra, &r, cfa))) << 16 >> 16,
        .sp = cfa,
        .fp = rule.fp.base == UNCHANGED ? r.fp : peek(w, locate(w, rule.fp, &r, cfa)),
    };
  }
  return depth;
}
