#include "paceline/train.h"

#include <utility>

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

/// `folder` is null on all workers but the first.
TrainResult train_as_worker(const Call& call, Communicator& peers, const RunFolder* folder) {
  const TrainOptions& options = call.options;
  // Simulated workers are on threads of their own, where the caller's functions must not run.
  const bool on_callers_thread = peers.rank() == 0 || is_launched();
  const bool resumes =
      holds_on_any(peers, folder != nullptr && !folder->checkpoint_steps().empty());
  if (!resumes && options.init.empty() &&
      (call.setup.settings.train.freeze || options.new_last_layer)) {
    reject("{} needs --init, with the weights to keep",
           options.new_last_layer ? "--new-last-layer" : "train.freeze");
  }
  Engine engine(call.setup, peers, resumes ? Start() : Start{options.init, options.new_last_layer});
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

TrainResult train_recipe(const RecipeSource& source, const TrainOptions& options) {
  const Stopwatch clock;
  const Workplace workplace(options.compute);
  const Recipe recipe = read_recipe(source);
  std::optional<RunFolder> folder;
  if (workplace.placement().has_first) folder.emplace(options.out, recipe.name, use_of(options));
  const Stopwatch loading;
  const Setup setup(recipe.settings, workplace.placement());
  setup.require_memory_to_train();
  const Call call{
      options,          setup, setup.provenance(), interruption_for(options, clock), clock,
      loading.seconds()};
  return workplace.run([&](Communicator& peers) {
    return train_as_worker(call, peers, peers.rank() == 0 ? &*folder : nullptr);
  });
}

}  // namespace

TrainResult train(const RecipeSource& recipe, const TrainOptions& options) {
  return explain_bad_alloc("training", [&] { return train_recipe(recipe, options); });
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
