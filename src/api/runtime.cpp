#include "api/runtime.h"

#include <algorithm>
#include <climits>
#include <utility>

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/text.h"
#include "cpu/cpu.h"
#include "data/named/catalogue.h"
#include "paceline/data.h"
#include "paceline/recipe.h"
#include "parallel/ensemble.h"
#include "recipe/recipe.h"

namespace paceline {

std::string version() {
  return PACELINE_VERSION;
}

void use_simd(const std::string& name) {
  cpu::use_vector_target(name);
}

void set_log_levels(const std::string& levels) {
  log::set_levels(levels);
}

void set_log_sink(LogSink sink) {
  log::set_sink(std::move(sink));
}

std::vector<std::string> builtin_recipes() {
  return builtin_recipe_names();
}

std::map<std::string, std::string> recipe_key_meanings() {
  std::map<std::string, std::string> meanings;
  for (const KeyHelp& help : recipe_keys()) {
    // Such as schedule.gamma, which is declared again for another type.
    std::string& meaning = meanings[help.key];
    meaning += (meaning.empty() ? "" : ", or ") + help.meaning;
  }
  return meanings;
}

std::vector<std::string> named_data_sets() {
  return named_set_names();
}

std::filesystem::path fetch(const std::string& name) {
  return explain_bad_alloc("downloading", [&] { return fetch_named_set(name); });
}

void require_within(std::string_view flag, double value, double least, double most,
                    std::string_view unit) {
  if (value >= least && value <= most) return;  // Not so for NaN.
  reject("{} must be from {} to {}{}{}, not {}", flag, least, most, unit.empty() ? "" : " ", unit,
         value);
}

void require_valid(const Workers& workers) {
  require_within("--workers", workers.count.value_or(1), 1,
                 is_launched() ? INT_MAX : kMaxLocalWorkers);
  require_within("--stages", workers.stages, 1, kMaxLocalWorkers);
  require_within("--latency", workers.link.latency_microseconds, 0, 1e9);
  require_within("--bandwidth", workers.link.megabits_per_second, 1e-3, 1e9);
  require_within("--worker-timeout", workers.timeout_seconds, 0.2, 1e9);
  if (workers.count) require_whole_pipelines(*workers.count, workers.stages);
}

int thread_count(const Compute& compute) {
  if (!compute.threads) return std::min(usable_cores(), kMaxThreads);
  require_within("--threads", *compute.threads, 1, kMaxThreads);
  return *compute.threads;
}

void fail_out_of_memory(std::string_view activity) {
  fail("ran out of memory while {}; at most {} can be used here", activity,
       format_bytes(usable_memory()));
}

}  // namespace paceline
