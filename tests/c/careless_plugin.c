/* Two counters, with one of the slips that an audit should find: fault=0 is none. */
#include <tiebreak.h>

enum { NONE, PADDING, WRITES_TO_STATE, LEFTOVERS, POINTER, STATIC_SCRATCH, LOCKED_SCRATCH };
typedef struct {
  uint8_t small;
  uint32_t count;
  uint8_t *outside;
} State;

static int fault;
static uint8_t cells[8];
static int64_t changed;
static State scratch;
static volatile char lock;

static bool successors(void *context, const void *state, size_t size, tb_sink *out) {
  const State old = *(const State *)state;
  State own, *next = fault >= STATIC_SCRATCH ? &scratch : &own;
  (void)context;
  if (fault == WRITES_TO_STATE) ((State *)state)->small = 9;
  if (fault == POINTER) ++old.outside[changed];
  if (changed) tb_emit(out, state, size, 2);
  while (fault == LOCKED_SCRATCH && __sync_lock_test_and_set(&lock, 1)) continue;
  for (uint32_t action = 0; action < 2; action++) {
    /* Work that has just used the stack leaves the same bytes at each call for one state. */
    if (fault != PADDING) memset(next, fault == LEFTOVERS ? old.small + 16 * (int)old.count : 0, size);
    next->small = (uint8_t)((old.small + action) % 10);
    next->count = (old.count + 1 - action) % 10;
    next->outside = old.outside;
    tb_emit(out, next, size, action);
  }
  if (fault == LOCKED_SCRATCH) __sync_lock_release(&lock);
  return true;
}

static bool describe(void *context, const void *state, size_t size, tb_text *out) {
  const State *shown = state;
  (void)context, (void)size;
  return tb_printf(out, "small=%d count=%u", shown->small, (unsigned)shown->count);
}

TB_PLUGIN(loader) {
  static State initial;
  tb_model_def def = tb_model_def_init();
  fault = (int)tb_param_int(loader, "fault", NONE, NONE, LOCKED_SCRATCH);
  changed = tb_param_int(loader, "cell", 0, 0, 7);
  initial.outside = fault == POINTER ? cells : NULL;
  def.state_size = sizeof initial, def.initial = &initial;
  def.successors = successors, def.thread_safe = fault >= STATIC_SCRATCH;
  def.describe = tb_param_int(loader, "printer", 1, 0, 1) ? describe : NULL;
  return tb_define(loader, &def);
}
