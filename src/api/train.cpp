#include "paceline/train.h"

#include <cmath>
#include <utility>

#include "api/engine.h"
#include "api/loaded_model.h"
#include "api/run.h"
#include "api/runtime.h"
#include "base/error.h"
#include "base/files.h"

namespace paceline {
namespace {

/// The recipe for the run folder, with paths that hold from any working directory.
std::string recipe_record(Settings settings) {
  anchor_paths(settings.data);
  return print_recipe(settings);
}

Interruption interruption_for(const TrainOptions& options, Stopwatch clock) {
  return [&options, clock]() -> std::optional<StopReason> {
    if (options.should_stop && options.should_stop()) return StopReason::kInterrupted;
    if (options.time_limit_seconds && clock.seconds() >= *options.time_limit_seconds)
      return StopReason::kTimeLimit;
    return std::nullopt;
  };
}

RunFolder::Use use_of(const TrainOptions& options) {
  return options.resume ? RunFolder::Use::kResume : RunFolder::Use::kNewRun;
}

Start start_of(const TrainOptions& options) {
  Start start{.new_last_layer = options.new_last_layer};
  if (!options.init.empty()) start.source = options.init;
  if (const auto* model = std::get_if<Model>(&options.init_from))
    start.source = &model->loaded().stored();
  if (const auto* tensors = std::get_if<Tensors>(&options.init_from)) start.source = tensors;
  return start;
}

void require_consistent(const RecipeSource& source, const Data* arrays,
                        const TrainOptions& options) {
  if (arrays != nullptr && !source.data.empty())
    reject("data is given both in memory and as {}", source.data);
  if (!options.init.empty() && !std::holds_alternative<std::monostate>(options.init_from))
    reject("starting weights are given both in memory and as {}", options.init.string());
  if (!options.write_files && (options.resume || !options.out.empty()))
    reject("{} needs a run folder, but this run is to write no files",
           options.resume ? "--resume" : "--out");
  if (options.learner && options.new_last_layer)
    reject("--new-last-layer needs a recipe's layers, and not a learner of one's own");
  if (std::isnan(options.time_limit_seconds.value_or(0))) reject("--time-limit must be a number");
}

/// `folder` is null on all workers but the first, and if no files are written.
TrainResult train_as_worker(const Call& call, Communicator& peers, const RunFolder* folder) {
  const TrainOptions& options = call.options;
  // Simulated workers are on threads of their own, where the caller's functions must not run.
  const bool on_callers_thread = peers.rank() == 0 || is_launched();
  const bool resumes =
      holds_on_any(peers, folder != nullptr && !folder->checkpoint_steps().empty());
  const Start weights = resumes ? Start() : start_of(options);
  if (!resumes && !weights.is_given() &&
      (call.setup.settings.train.freeze || options.new_last_layer)) {
    reject("{} needs --init, with the weights to keep",
           options.new_last_layer ? "--new-last-layer" : "train.freeze");
  }
  Engine engine(call.setup, peers, weights);
  const Job job = engine.job();
  Resumption start = resumes ? resume(folder, job, call.provenance) : Resumption{};

  // Nothing is refused from here on, so now the folder may be written to.
  if (options.on_start && on_callers_thread) options.on_start();
  job.anywhere(false);  // Whoever sees the run's files may count on every worker having started.
  std::optional<Records> records;
  if (folder != nullptr) {
    write_atomically(folder->recipe_file(), recipe_record(call.setup.settings));
    records.emplace(*folder, start);
  }
  Run run(call, job, records ? &*records : nullptr, std::move(start.state));
  TrainResult result =
      run.train([&] { return on_callers_thread ? call.interruption() : std::nullopt; });
  result.parallel = engine.parallel_report(options.compute.workers);
  return result;
}

TrainResult train_recipe(const RecipeSource& source, const Data* arrays,
                         const TrainOptions& options) {
  const Stopwatch clock;
  const Workplace workplace(options.compute, options.learner);
  require_consistent(source, arrays, options);
  const Recipe recipe =
      read_recipe(source, options.learner ? Layers::kForbidden : Layers::kRequired);
  std::optional<RunFolder> folder;
  if (options.write_files && workplace.placement().has_first)
    folder.emplace(options.out, recipe.name, use_of(options));
  const Stopwatch loading;
  const Setup setup(recipe.settings, workplace.placement(), arrays);
  setup.require_memory_to_train();
  const Call call{options,
                  setup,
                  folder ? setup.provenance() : Provenance(),
                  interruption_for(options, clock),
                  clock,
                  loading.seconds()};
  return workplace.run([&](Communicator& peers) {
    return train_as_worker(call, peers, folder && peers.rank() == 0 ? &*folder : nullptr);
  });
}

}  // namespace

TrainResult train(const RecipeSource& recipe, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, nullptr, options); });
}

TrainResult train(const RecipeSource& recipe, const Data& data, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, &data, options); });
}

std::filesystem::path reserve_run_folder(const RecipeSource& recipe, const TrainOptions& options) {
  RunFolder folder(options.out, read_recipe(recipe).name, use_of(options));
  folder.keep();
  return folder.path();
}

void release_run_folder(const std::filesystem::path& folder) {
  RunFolder::remove_if_unused(folder);
}

}  // namespace paceline
