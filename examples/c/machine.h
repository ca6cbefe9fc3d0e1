/* A small machine that runs threads from a table of statements, one statement in each step. It
 * shows Tiebreak the threads and their control flow, so that every thread heuristic works.
 *
 * A model includes it, defines `act`, and calls `define_machine`. */
#include <tiebreak.h>

enum { MAX_THREADS = 48, MAX_SHARED = 80, MAX_CALLS = 3, MAX_STATEMENTS = 64 };

typedef enum {
  DO,     /* `act` says NEXT or BLOCK */
  SLEEP,  /* the same, at a place where a thread may wait for ever */
  IF,     /* `act` says NEXT, or JUMP to `to` */
  ASSERT, /* `act` says NEXT or FAIL */
  GOTO,
  CALL,   /* to `to`; an argument that is not 0 lasts until the outermost call returns */
  RETURN,
  START,  /* the first thread that has not started */
  END
} Kind;

typedef enum { NEXT, JUMP, BLOCK, FAIL } Outcome;

typedef struct {
  Kind kind;
  const char *text;
  uint8_t to, argument;
} Statement;

/* Only bytes, so there is no padding. */
typedef struct {
  uint8_t at, started, calls, stack[MAX_CALLS], argument, count, value;
} Thread;

typedef struct {
  const Statement *code;
  int statements, shared, threads;
  uint8_t entry[MAX_THREADS];
  bool is_daemon[MAX_THREADS];
  int size[3]; /* the model's parameters */
  bool fixed;
} Machine;

/* A state is `shared` bytes, and then the threads. */
typedef uint8_t State[MAX_SHARED + MAX_THREADS * sizeof(Thread)];

/* Runs the statement at `me->at`, if it is of a kind that the machine does not know. */
static Outcome act(const Machine *machine, uint8_t *shared, Thread *me, Thread *all);

/* Makes `next` the state after a step of thread `i`. */
static Outcome step(const Machine *machine, const void *state, size_t size, int i, uint8_t *next) {
  Thread *all = (Thread *)(next + machine->shared), *me = &all[i];
  memcpy(next, state, size);
  const Statement *statement = &machine->code[me->at];
  Outcome outcome = NEXT;
  if (!me->started || statement->kind == END) return BLOCK;
  if (statement->kind == RETURN) {
    me->at = me->stack[--me->calls], me->stack[me->calls] = 0;
    if (me->calls == 0) me->argument = 0;
    return NEXT;
  } else if (statement->kind == CALL) {
    me->stack[me->calls++] = me->at + 1, outcome = JUMP;
    if (statement->argument) me->argument = statement->argument;
  } else if (statement->kind == START) {
    while (all->started) all++;
    all->started = true;
  } else {
    outcome = statement->kind == GOTO ? JUMP : act(machine, next, me, all);
  }
  me->at = outcome == JUMP ? statement->to : me->at + 1;
  return outcome;
}

static const Thread *threads_of(const Machine *machine, const void *state) {
  return (const Thread *)((const uint8_t *)state + machine->shared);
}

static bool successors(void *context, const void *state, size_t size, tb_sink *out) {
  const Machine *machine = context;
  for (int i = 0; i < machine->threads; i++) {
    State next;
    const Outcome outcome = step(machine, state, size, i, next);
    const uint32_t action = threads_of(machine, state)[i].at;
    if (outcome == FAIL) tb_fail(out, "assertion", action, i, 1);
    if (outcome == NEXT || outcome == JUMP) tb_emit_step(out, next, size, action, i, 1);
  }
  return true;
}

static bool show_threads(void *context, const void *state, size_t size, tb_threads *out) {
  const Machine *machine = context;
  for (int i = 0; i < machine->threads; i++) {
    const Thread *thread = &threads_of(machine, state)[i];
    const Kind kind = machine->code[thread->at].kind;
    uint32_t stack[MAX_CALLS], status = TB_ENABLED;
    State next;
    for (int call = 0; call < MAX_CALLS; call++) stack[call] = thread->stack[call];
    if (!thread->started) {
      status = TB_UNSTARTED;
    } else if (kind == END) {
      status = TB_FINISHED;
    } else if ((kind == DO || kind == SLEEP) && step(machine, state, size, i, next) == BLOCK) {
      status = TB_BLOCKED;
    }
    tb_add_thread(out, status, thread->at, stack, thread->calls);
  }
  return true;
}

static bool is_final(void *context, const void *state, size_t size, bool *holds) {
  const Machine *machine = context;
  (void)size;
  *holds = true;
  for (int i = 0; i < machine->threads; i++) {
    const Thread *thread = &threads_of(machine, state)[i];
    if (thread->started && !machine->is_daemon[i]) *holds &= machine->code[thread->at].kind == END;
  }
  return true;
}

static bool label(void *context, const void *state, size_t size, uint32_t action, int32_t thread,
                  tb_text *out) {
  (void)state, (void)size, (void)thread;
  return tb_printf(out, "%s", ((const Machine *)context)->code[action].text);
}

/* Returns how many facts it wrote. */
static size_t list_flow(const Machine *machine, tb_flow *facts) {
  size_t count = 0;
  for (uint32_t at = 0; at < (uint32_t)machine->statements; at++) {
    const Kind kind = machine->code[at].kind;
    const uint32_t to = machine->code[at].to;
    if (kind <= ASSERT || kind == START) facts[count++] = (tb_flow){TB_FLOW_EDGE, at, at + 1, 0};
    if (kind == IF || kind == GOTO) facts[count++] = (tb_flow){TB_FLOW_EDGE, at, to, 0};
    if (kind == CALL) facts[count++] = (tb_flow){TB_FLOW_CALL, at, to, at + 1};
    if (kind == RETURN) facts[count++] = (tb_flow){TB_FLOW_RETURN, at, 0, 0};
    if (kind == ASSERT) facts[count++] = (tb_flow){TB_FLOW_TARGET, at, 0, 0};
    if (kind == SLEEP) facts[count++] = (tb_flow){TB_FLOW_WAIT, at, 0, 0};
    for (int i = 1; kind == START && i < machine->threads; i++) {
      facts[count++] = (tb_flow){TB_FLOW_START, at, machine->entry[i], 0};
    }
  }
  return count;
}

/* Thread 0 is started, and `shared` is the first values of the shared bytes. */
static bool define_machine(tb_loader *loader, const char *name, const Machine *machine,
                           const uint8_t *shared) {
  static const char *const failures[] = {"assertion"};
  tb_flow facts[MAX_STATEMENTS * MAX_THREADS];
  State initial = {0};
  Thread *threads = (Thread *)(initial + machine->shared);
  tb_model_def def = tb_model_def_init();
  Machine *copy = malloc(sizeof *copy);
  if (!copy) return tb_refuse(loader, "out of memory");
  *copy = *machine;
  copy->fixed = tb_param_int(loader, "fixed", 0, 0, 1);
  memcpy(initial, shared, machine->shared);
  for (int i = 0; i < machine->threads; i++) threads[i].at = machine->entry[i];
  threads[0].started = true;

  def.name = name;
  def.context = copy, def.free_context = free;
  def.initial = initial, def.state_size = machine->shared + machine->threads * sizeof(Thread);
  def.successors = successors;
  def.failures = failures, def.failure_count = 1;
  def.is_final = is_final;
  def.threads = show_threads;
  def.control_flow = facts, def.control_flow_count = list_flow(machine, facts);
  def.label = label;
  def.thread_safe = true;
  return tb_define(loader, &def);
}
