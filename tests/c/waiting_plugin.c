/* Its one expansion succeeds only if something else sets `stage` to 2 meanwhile. */
#include <tiebreak.h>
#include <time.h>

volatile int stage;

static bool wait_for_host(void *context, const void *state, size_t size, tb_sink *out) {
  const time_t began = time(NULL);
  (void)context, (void)state, (void)size, (void)out;
  for (stage = stage ? stage : 1; stage != 2 && time(NULL) - began < 20;) continue;
  return stage == 2;
}

TB_PLUGIN(loader) {
  tb_model_def def = tb_model_def_init();
  def.initial = "", def.state_size = 1, def.successors = wait_for_host;
  return tb_define(loader, &def);
}
