/* Preloaded, this proves that it reached the project's own code, and sets its rounding mode if one is given. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A shell or another tool maps no file of the project. An interpreter may load one later. */
static int runs_project_code(void) {
  const char *root = getenv("DISCOPOP_MCP_PERTURB_ROOT");
  FILE *maps = root ? fopen("/proc/self/maps", "re") : NULL;
  char line[8192];
  int found = 0;
  if (!maps) return 0;
  while (!found && fgets(line, sizeof line, maps)) found = strstr(line, root) && strstr(line, " r-xp ");
  fclose(maps);
  return found;
}

static int prove(void) {
  const char *proof = getenv("DISCOPOP_MCP_PERTURB_PROOF");
  if (!proof || !runs_project_code()) return 0;
  close(open(proof, O_WRONLY | O_CREAT | O_CLOEXEC, 0644));
  return 1;
}

#ifdef ROUNDING
/* New threads inherit the mode. */
__attribute__((constructor)) static void set_rounding(void) {
  if (prove()) fesetround(ROUNDING);
}
#else
__attribute__((constructor)) static void prove_at_start(void) { prove(); }
__attribute__((destructor)) static void prove_at_exit(void) { prove(); }
#endif
