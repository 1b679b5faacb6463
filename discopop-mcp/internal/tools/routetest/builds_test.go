package routetest

import "testing"

// Only the probe can tell the two loops apart. They wait, so their shares hold on a busy machine too.
func TestLoopsInLibrariesAreProbedThroughAScriptAForkAndAThread(t *testing.T) {
	s := newScene(t)
	s.write("CMakeLists.txt", `cmake_minimum_required(VERSION 3.16)
project(p C)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
add_library(spread SHARED lib/spread.c)
add_library(carry STATIC lib/carry.c)
target_precompile_headers(spread PRIVATE <unistd.h>)
add_executable(prog main.c)
target_link_libraries(prog spread carry pthread)
`)
	s.write("lib/spread.c", `void spread(long *to, const int *where, int n) {
  for (int i = 0; i < n; i++)
    to[where[i]] = usleep(30000) + i;
}
`)
	s.write("lib/carry.c", `#include <unistd.h>
void carry(long *to, const int *where, int n) {
  for (int i = 0; i < n; i++)
    to[where[i] / 2] = usleep(10000) + to[where[i] / 2] * 3 + i;
}
`)
	s.write("main.c", `#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
void spread(long *, const int *, int), carry(long *, const int *, int);
static long a[16];
static int where[16];
static void *work(void *unused) {
  FILE *data = fopen("data/where.txt", "r");
  for (int i = 0; i < 16; i++) fscanf(data, "%d", &where[i]);
  spread(a, where, 16);
  carry(a, where, 16);
  printf("%ld\n", a[3]);
  return unused;
}
int main(void) {
  pthread_t thread;
  if (fork()) return wait(0) < 0;
  pthread_create(&thread, 0, work, 0);
  return pthread_join(thread, 0);
}
`)
	s.write("data/where.txt", "15 14 13 12 11 10 9 8 7 6 5 4 3 2 1 0\n")
	s.write("start.sh", "build/prog | tee result.txt\n")
	s.do("profile_program", args{"build": "cmake -S . -B build -DCMAKE_BUILD_TYPE=Release && cmake --build build", "run": "sh start.sh"}).
		want(`{"hot_loops": [
			{"file": "lib/spread.c", "line": 2, "verdict": "parallel", "observed": "all 16 iterations"},
			{"file": "lib/carry.c", "line": 3, "verdict": "blocked", "observed": "all 16 iterations"}]}`)
}
