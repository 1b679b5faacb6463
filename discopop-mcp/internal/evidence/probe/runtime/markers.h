/* Every unit of the probed build includes this first. A watched loop becomes

     __PROBE_LOOP(7) for (...) __PROBE_BODY(7, 1, __PROBE_VAR(tmp)) { ... }

   Both markers are prefixes of a statement, so nothing has to be closed. While
   nobody watches, they only count. */
#if !defined __ASSEMBLER__ && !defined __PROBE_LOOP
#ifdef __cplusplus
extern "C" {
#endif

/* The instrumentation leaves other address spaces alone. */
#ifndef __PROBE_UNSEEN
#define __PROBE_UNSEEN __attribute__((address_space(1)))
#endif

#define __PROBE_NEVER (__LONG_MAX__ / 2)

struct __probe_counts {
  long entries, iterations, longest;
  long due; /* the count of iterations at which the runtime wants a call */
};

/* These names appear in the program's own code, where any other could be a macro. */
struct __probe_entry {
  long __loop, __iteration, __due;
  char __open, __reported;
};

#pragma GCC visibility push(default)
extern struct __probe_counts __PROBE_UNSEEN *__PROBE_UNSEEN __probe_counts;
/* Returns the iteration at which to call again. The variables, as pairs of address and size, are
   those of the caller's frame that outlive an iteration; a count of -1 means the whole frame.
   returns_twice keeps the caller from being inlined, so that the frame is its own. */
long __probe_next(long loop, long iteration, long variables, ...) __attribute__((returns_twice, nothrow, cold));
void __probe_leave(long loop) __attribute__((nothrow, cold));
#pragma GCC visibility pop

static __inline__ __attribute__((always_inline, nodebug)) long __probe_enter(long __loop) {
  __probe_counts[__loop].entries++;
  return __probe_counts[__loop].due - __probe_counts[__loop].iterations;
}

static __inline__ __attribute__((always_inline, nodebug)) void __probe_exit(struct __probe_entry *__e) {
  if (!__e->__open) return;
  __e->__open = 0;
  __probe_counts[__e->__loop].iterations += __e->__iteration;
  if (__e->__iteration > __probe_counts[__e->__loop].longest) __probe_counts[__e->__loop].longest = __e->__iteration;
  if (__builtin_expect(__e->__reported, 0)) __probe_leave(__e->__loop);
}

#ifdef __cplusplus
}
#define __PROBE_UNLESS_CONSTANT(run, constant) (__builtin_is_constant_evaluated() ? (constant) : (run))
#else
#define __PROBE_UNLESS_CONSTANT(run, constant) (run)
#endif

/* The cleanup is for return, goto and exceptions. In C89 it may come as late as the end of the block. */
#define __PROBE_LOOP(id)                                                          \
  for (struct __probe_entry __probe##id __attribute__((__cleanup__(__probe_exit))) =  \
           {id, 0, __PROBE_UNLESS_CONSTANT(__probe_enter(id), __PROBE_NEVER), 1, 0}; \
       __probe##id.__open; __PROBE_UNLESS_CONSTANT(__probe_exit(&__probe##id), (void)(__probe##id.__open = 0)))

#define __PROBE_NEXT(e, ...) \
  (__builtin_expect(++e.__iteration >= e.__due, 0) && (e.__reported = 1, e.__due = __probe_next(e.__loop, e.__iteration, (long)__VA_ARGS__)))

#define __PROBE_BODY(id, ...) if (__PROBE_NEXT(__probe##id, __VA_ARGS__), 0) {} else

/* For a body that is a loop under a pragma, which wants a loop after it. */
#define __PROBE_HINTED_BODY(id, ...) \
  for (int __probe_once##id = (__PROBE_NEXT(__probe##id, __VA_ARGS__), 1); __probe_once##id; __probe_once##id = 0)

#define __PROBE_VAR(v) __builtin_addressof(v), sizeof(v)
#endif
