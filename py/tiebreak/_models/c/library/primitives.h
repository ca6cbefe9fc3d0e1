/* What the interpreter itself provides. The rest of the library is C on top of these, compiled like
   the user's code, so that its accesses are checked and can race.

   A definition in the user's program takes the place of one here. One here takes the place of an
   inline function or a template from a header. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define NO_RETURN __attribute__((noreturn))

/* An atomic section runs as one, and other threads may run after it. Sections nest. The accesses in
   one never race with those in another, or with atomic ones. */
void __tb_begin(void);
void __tb_end(void);

/* In a section: the thread cannot take it now, so all that the section has done is undone. `object`
   is what it waits for, or NULL for a thread's end. `holder` alone can release it, unless that is -1. */
NO_RETURN void __tb_block(const void *object, int holder);

/* Every number below `count`, each in a run of its own. */
unsigned __tb_choose(unsigned count);

/* False, and in another run true, unless spurious wake-ups are off. A deadlock is judged by false. */
bool __tb_spurious(void);

/* Says that this run has one value of an input that has more, so that no proof may be claimed. */
void __tb_sampled(void);

/* The run fails. A message reads like "frees a pointer twice", or is the text of an assertion. */
NO_RETURN void __tb_fail_assertion(const char *message);
NO_RETURN void __tb_fail(const char *message);

/* A runtime error that real systems survive. If those are not checked, the run goes on. */
void __tb_misuse(const char *message);

/* The run breaks an assumption, and does not count. */
NO_RETURN void __tb_discard(void);

/* The search ends with an error that says that `what` is not supported. */
NO_RETURN void __tb_unsupported(const char *what);

/* Ends all threads. */
NO_RETURN void __tb_exit(int status);

/* Threads are numbered from 0, which runs `__tb_start`. A number is free again once it is reaped.
   Threads for which none is left share the last, and never run. */
enum { MAX_THREADS = 255, PARKED_THREAD = MAX_THREADS - 1 };
enum { THREAD_UNKNOWN, THREAD_RUNNING, THREAD_FINISHED };
int __tb_self(void);
/* This gives the thread's number too, to code that treats all threads alike. `change` is 1 if that code
   stores the number in shared memory, -1 if it is gone from there again, and 0 if it is only compared.
   Threads that are mentioned nowhere can then stand in for each other, which `__tb_self` rules out. */
int __tb_mention(int change);
/* A `stack_size` of 0 stands for the usual one. */
int __tb_spawn(void (*entry)(void *, void *), void *first, void *second, unsigned stack_size);
int __tb_status(int thread);
void *__tb_reap(int finished_thread);
NO_RETURN void __tb_finish(void *result);

/* Memory is aligned for anything, and allocating never fails. `__tb_size` and `__tb_free` fail unless
   they get the start of a live allocation. */
void *__tb_allocate(size_t size, bool is_zeroed);
size_t __tb_size(void *allocation);
void __tb_free(void *allocation);

/* These do the work of memmove and memset at once, if no other thread could see it half done. If one
   could, they return false and leave it to the caller. Copying keeps what is uninitialised so. */
bool __tb_copy(void *to, const void *from, size_t size);
bool __tb_fill(void *to, int byte, size_t size);

/* Shows text in the trace. The text must lie in the caller's own frame, or be constant. */
void __tb_print(const char *text, size_t size);

bool __tb_is_initialised(uint64_t value);

/* Writes the magnitude of a finite number as printf's %f or %e would, without a terminator. Returns
   the length, which may exceed `room`. The buffers of both must lie in the caller's own frame. */
size_t __tb_format_float(char *to, size_t room, double number, int conversion, int precision);
double __tb_parse_float(const char *text, size_t size);

/* Leaves calls until one has a landing pad, which then gets `exception`. For each of its catch clauses
   but `catch (...)`, the pad asks `__tb_catches(exception, type_info)`, which the C++ library defines.
   If no call has a pad, the thread calls `__tb_uncaught(exception)`. NULL is caught by no clause that names
   a type, and then goes to `__tb_unwound()`. */
NO_RETURN void __tb_unwind(void *exception);

/* The linker makes these. The lists end in NULL. */
extern int __tb_argc;
extern char *__tb_argv[];
extern void (*const __tb_constructors[])(void), (*const __tb_destructors[])(void);

/* The interpreter also knows, by their own names: setjmp and longjmp, the functions of <math.h> on
   float and double that take and give only such numbers, rand, random and __VERIFIER_nondet_*. It turns
   LLVM's memcpy, memmove and memset into calls of memmove and memset. */

#ifdef __cplusplus
}
#endif
