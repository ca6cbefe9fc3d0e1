/* The start and the end of the process. */
#include <stdlib.h>

#include "sync.h"

void *const __dso_handle;
const char __libc_single_threaded;

int *__errno_location(void) {
  static _Thread_local int error;
  return &error;
}

enum { MAX_HANDLERS = 1024 };
static int count;
static struct {
  void (*function)(void *), *argument;
} handlers[MAX_HANDLERS];

/* If main calls pthread_exit, the process exits when its last thread ends. A thread of ours waits for
   that, but only if there is a handler to call, so that most traces do not show it. */
static enum { MAIN_RUNS, MAIN_HAS_LEFT, EXIT_IS_AWAITED } stage;

static void exit_last(void *unused, void *also_unused) {
  __tb_begin();
  for (int thread = 0; thread < PARKED_THREAD; thread++)
    if (thread != __tb_self() && __tb_status(thread) == THREAD_RUNNING) __tb_block(NULL, thread);
  __tb_end();
  exit(0);
}

static void await_exit(void) {
  if (stage == MAIN_HAS_LEFT && count) stage = EXIT_IS_AWAITED, __tb_spawn(exit_last, NULL, NULL, 0);
}

void __tb_leave_main(void) {
  ATOMICALLY;
  if (stage == MAIN_RUNS) stage = MAIN_HAS_LEFT, await_exit();
}

int __cxa_atexit(void (*function)(void *), void *argument, void *module) {
  ATOMICALLY;
  if (count == MAX_HANDLERS) __tb_unsupported("more than 1,024 functions to call at exit");
  handlers[count].function = function, handlers[count++].argument = argument;
  return await_exit(), 0;
}

int atexit(void (*function)(void)) { return __cxa_atexit((void (*)(void *))function, NULL, NULL); }

void exit(int status) {
  __tb_end_thread();
  for (;;) {
    __tb_begin();
    if (!count) __tb_exit(status);
    void (*function)(void *) = handlers[--count].function, *argument = handlers[count].argument;
    handlers[count].function = NULL, handlers[count].argument = NULL;
    __tb_end();
    function(argument);
  }
}

void _Exit(int status) { __tb_exit(status); }
void _exit(int status) { __tb_exit(status); }
void abort(void) { __tb_fail_assertion("calls abort"); }

void __assert_fail(const char *assertion, const char *file, unsigned line, const char *function) {
  __tb_fail_assertion(assertion);
}

int main(int argc, char **argv, char **environment);

void __tb_start(void) {
  static char *environment[1];
  int last = 0;
  while (__tb_destructors[last]) last++;
  while (last) atexit(__tb_destructors[--last]);
  for (int index = 0; __tb_constructors[index]; index++) __tb_constructors[index]();
  exit(main(__tb_argc, __tb_argv, environment));
}
