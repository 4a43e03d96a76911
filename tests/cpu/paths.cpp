#include "cpu/paths.h"

#include "cpu/emulated_kernels.h"

namespace paceline::testing {

std::string planned_ops(const reference::Case& test_case, const cpu::Options& options) {
  const Network network = resolve_network(test_case.model, test_case.input(), test_case.classes);
  std::string ops;
  for (const PhaseSummary& phase : cpu::summarise_plan(network, options).phases) {
    for (const std::string& op : phase.ops) ops += phase.split + ": " + op + "\n";
  }
  return ops;
}

std::vector<const cpu::Kernels*> all_kernels() {
  std::vector<const cpu::Kernels*> tables = cpu::supported_kernels();
  tables.push_back(&emulated_avx512_kernels());
  return tables;
}

}  // namespace paceline::testing
