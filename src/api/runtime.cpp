#include "api/runtime.h"

#include <algorithm>

#include "base/error.h"
#include "base/log.h"
#include "base/machine.h"
#include "base/text.h"
#include "cpu/cpu.h"
#include "data/catalogue.h"
#include "paceline/data.h"
#include "paceline/recipe.h"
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

std::vector<std::string> builtin_recipes() {
  return builtin_recipe_names();
}

std::vector<std::string> named_data_sets() {
  return named_set_names();
}

std::filesystem::path fetch(const std::string& name) {
  return explain_bad_alloc("downloading", [&] { return fetch_named_set(name); });
}

int thread_count(const Compute& compute) {
  if (compute.device == Device::kCuda) reject("this build has no CUDA back end; use --device cpu");
  if (!compute.threads) return std::min(usable_cores(), kMaxThreads);
  if (*compute.threads < 1 || *compute.threads > kMaxThreads) {
    reject("--threads must be from 1 to {}, not {}", kMaxThreads, *compute.threads);
  }
  return *compute.threads;
}

void fail_out_of_memory(std::string_view activity) {
  fail("ran out of memory while {}; at most {} can be used here", activity,
       format_bytes(usable_memory()));
}

}  // namespace paceline
