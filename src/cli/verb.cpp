#include "cli/verb.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>

#include "paceline/data.h"
#include "paceline/error.h"

namespace paceline::cli {
namespace {

Options options_of(const Verb& verb, bool flags) {
  Options found;
  for (const Options& group : verb.options) {
    std::ranges::copy_if(group, std::back_inserter(found),
                         [&](const Option& option) { return option.is_flag() == flags; });
  }
  return found;
}

}  // namespace

RecipeSource Arguments::recipe() const {
  RecipeSource source{subject, overrides, data};
  if (!epochs.empty()) source.overrides.push_back("train.epochs=" + epochs);
  if (!batch_size.empty()) source.overrides.push_back("train.batch_size=" + batch_size);
  if (!label.empty()) source.overrides.push_back("data.label=" + label);
  if (skip_broken) source.overrides.emplace_back("data.skip_broken=true");
  if (freeze) source.overrides.emplace_back("train.freeze=true");
  return source;
}

Compute Arguments::compute() const {
  if (device != "cpu" && device != "cuda") {
    throw InputError("--device must be cpu or cuda, not " + device);
  }
  return {threads,
          device == "cpu" ? Device::kCpu : Device::kCuda,
          {workers, stages.value_or(1), simulate, {latency, bandwidth}, worker_timeout},
          batches_per_step};
}

void Arguments::set_log_levels() const {
  paceline::set_log_levels(quiet ? "warning" : "info");
  if (!log.empty()) paceline::set_log_levels(log);
}

Options Verb::positionals() const {
  return options_of(*this, /*flags=*/false);
}

Options Verb::flags() const {
  return options_of(*this, /*flags=*/true);
}

std::vector<Verb> all_verbs() {
  return {init_verb(),    import_verb(),     train_verb(), eval_verb(),
          predict_verb(), export_verb(),     bench_verb(), inspect_verb(),
          fetch_verb(),   completion_verb(), manual_verb()};
}

Option help_flag() {
  return {"--help", "", "Print the help, or after a command its own, and exit"};
}

Option version_flag() {
  return {"--version", "", "Print the version and exit"};
}

Options recipe_argument() {
  return {{"RECIPE", "",
           fmt::format("A TOML file, or a built-in recipe: {}", fmt::join(builtin_recipes(), ", ")),
           &Arguments::subject}};
}

Options model_argument() {
  return {{"MODEL", "", "A model file or a run folder", &Arguments::subject}};
}

Options recipe_flags() {
  return {
      {"--data", "DATA",
       fmt::format("Use this data: a path, or one of {}", fmt::join(named_data_sets(), ", ")),
       &Arguments::data},
      {"--set", "KEY=VALUE", "Change a key of the recipe; may be repeated", &Arguments::overrides},
      {"--epochs", "N", "Short for --set train.epochs=N", &Arguments::epochs},
      {"--batch-size", "N", "Short for --set train.batch_size=N", &Arguments::batch_size}};
}

Options data_flags() {
  return {
      {"--label", "COLUMN", "The column to predict; short for --set data.label=COLUMN",
       &Arguments::label},
      {"--skip-broken", "", "Leave out images that cannot be decoded", &Arguments::skip_broken}};
}

Options image_flags() {
  return {data_flags().back(),
          {"--invert", "", "Swap dark and light in image files", &Arguments::invert},
          {"--centre", "", "Cut out the shape in each image file, and place it as in training",
           &Arguments::centre},
          {"--preview", "FILE.png", "Write the first 100 images as the model sees them",
           &Arguments::preview}};
}

Options compute_flags() {
  return {
      {"--threads", "N", "Use at most N threads (default: the usable cores)", &Arguments::threads},
      {"--device", "NAME", "cpu (the default) or cuda", &Arguments::device, {"cpu", "cuda"}},
      {"--simd",
       "NAME",
       "Use this instruction set, such as avx2 (default: the best one)",
       &Arguments::simd,
       {"avx512", "avx2", "ssse3", "neon"}}};
}

Options worker_flags() {
  const Workers defaults;
  return {{"--batches-per-step", "N",
           "Run N steps without a break, on a card as one graph; it changes no result",
           &Arguments::batches_per_step},
          {"--workers", "N", "Start N workers on this machine; leave it out under mpirun or srun",
           &Arguments::workers},
          {"--stages", "S", "Split the layers over S workers, as a pipeline", &Arguments::stages},
          {"--worker-timeout", "SECONDS",
           fmt::format("A worker that is silent this long ends the job (default: {})",
                       defaults.timeout_seconds),
           &Arguments::worker_timeout},
          {"--simulate", "", "Run the workers in this process, and estimate their speed",
           &Arguments::simulate},
          {"--latency", "MICROSECONDS",
           fmt::format("Of a simulated link (default: {})", defaults.link.latency_microseconds),
           &Arguments::latency},
          {"--bandwidth", "MBIT/S",
           fmt::format("Of a simulated link (default: {})", defaults.link.megabits_per_second),
           &Arguments::bandwidth}};
}

Options output_flags() {
  return {{"--json", "", "Print the result as one JSON object", &Arguments::json},
          {"--quiet", "", "Print no progress or notes", &Arguments::quiet},
          {"--log",
           "LEVELS",
           "Such as parallel=debug, or warning,data=info",
           &Arguments::log,
           {"debug", "info", "warning", "error"}}};
}

}  // namespace paceline::cli
