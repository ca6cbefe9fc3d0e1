/* A counter with one of the slips that an audit should find: fault=0 is none. */
#include <tiebreak.h>

enum { NONE, PADDING, WRITES_TO_STATE };
typedef struct {
  uint8_t small;
  uint32_t count;
} State;

static bool successors(void *fault, const void *state, size_t size, tb_sink *out) {
  State next;
  const uint32_t count = ((const State *)state)->count;
  if ((intptr_t)fault != PADDING) memset(&next, 0, size);
  if ((intptr_t)fault == WRITES_TO_STATE) ((State *)state)->small = 9;
  next.small = 1, next.count = (count + 1) % 10;
  return tb_emit(out, &next, size, 0);
}

static bool describe(void *context, const void *state, size_t size, tb_text *out) {
  const State *shown = state;
  (void)context, (void)size;
  return tb_printf(out, "small=%d count=%u", shown->small, (unsigned)shown->count);
}

TB_PLUGIN(loader) {
  static const State initial;
  tb_model_def def = tb_model_def_init();
  def.context = (void *)(intptr_t)tb_param_int(loader, "fault", NONE, NONE, WRITES_TO_STATE);
  def.state_size = sizeof initial, def.initial = &initial;
  def.successors = successors, def.describe = describe;
  return tb_define(loader, &def);
}
