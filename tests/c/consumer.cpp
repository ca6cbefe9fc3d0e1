// The header from C++: lambdas as callbacks, and handles in smart pointers.
#include <tiebreak.h>

#include <iostream>
#include <memory>

TB_PLUGIN(loader) {
  const uint64_t start = 27;
  tb_model_def def = tb_model_def_init();
  def.state_size = sizeof start;
  def.initial = &start;
  def.successors = [](void *, const void *state, size_t size, tb_sink *out) {
    const uint64_t n = *static_cast<const uint64_t *>(state), next = n % 2 ? 3 * n + 1 : n / 2;
    return tb_emit(out, &next, size, 0);
  };
  def.goal = [](void *, const void *state, size_t, bool *holds) {
    *holds = *static_cast<const uint64_t *>(state) == 1;
    return true;
  };
  return tb_define(loader, &def);
}

int main() {
  tb_model *model = nullptr;
  tb_result *result = nullptr;
  if (tb_model_from_plugin(tb_plugin, nullptr, &model, nullptr) != TB_OK) return 1;
  const std::unique_ptr<tb_model, decltype(&tb_model_free)> own_model(model, tb_model_free);
  if (tb_check(model, nullptr, &result, nullptr) != TB_OK) return 1;
  const std::unique_ptr<tb_result, decltype(&tb_result_free)> own_result(result, tb_result_free);
  // The Collatz sequence from 27 has 111 steps.
  if (tb_trace_length(tb_result_trace(result)) != 111) return 1;
  std::cout << "ok\n";
}
