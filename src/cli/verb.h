#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "paceline/bench.h"
#include "paceline/model.h"
#include "paceline/recipe.h"
#include "paceline/runtime.h"

namespace paceline::cli {

inline constexpr const char* kPurpose = "Trains small and mid-size neural nets, fast";

/// All that a command line can say. Each verb reads the part that it declares.
struct Arguments {
  /// The first positional argument.
  std::string subject;
  std::vector<std::string> inputs;
  std::string data;
  std::vector<std::string> overrides;
  std::string epochs;
  std::string batch_size;
  std::string out;
  std::string init;
  bool new_last_layer = false;
  bool freeze = false;
  std::string label;
  std::string task;
  bool skip_broken = false;
  bool invert = false;
  bool centre = false;
  std::string preview;
  /// The file to export to.
  std::string target;
  bool resume = false;
  std::string time_limit;
  double warmup = BenchOptions{}.warmup_seconds;
  double seconds = BenchOptions{}.seconds;
  bool predict = false;
  std::optional<int> threads;
  std::string device = "cpu";
  std::string simd;
  std::optional<int> batches_per_step;
  std::optional<int> workers;
  std::optional<int> stages;
  std::optional<int> restarts;
  bool simulate = false;
  double latency = Link{}.latency_microseconds;
  double bandwidth = Link{}.megabits_per_second;
  double worker_timeout = Workers{}.timeout_seconds;
  std::string log;
  bool json = false;
  bool quiet = false;

  RecipeSource recipe() const;
  Compute compute() const;
  ImageOptions image_options() const { return {skip_broken, invert, centre, preview}; }
  void set_log_levels() const;
};

/// Plain data, so that only main.cpp compiles the parser.
struct Option {
  /// "--flag", or the name of a required positional argument.
  std::string name;
  /// What a flag's value is called in the help. Completion goes by this, or by a positional
  /// argument's name: offers.cpp knows what DIR, DATA and the like stand for.
  std::string value;
  std::string help;
  std::variant<bool Arguments::*, double Arguments::*, std::optional<int> Arguments::*,
               std::string Arguments::*, std::vector<std::string> Arguments::*>
      target;
  /// The words that completion offers. The code that takes the value checks it.
  std::vector<std::string> choices;

  bool is_flag() const { return name.starts_with("--"); }
  bool repeats() const {
    return std::holds_alternative<std::vector<std::string> Arguments::*>(target);
  }
};

using Options = std::vector<Option>;

struct Output {
  /// For standard output. A verb that fails throws, and so prints no half result.
  std::string text;
  int status = 0;
};

struct Verb {
  std::string name;
  std::string summary;
  /// In groups, so that verbs can share them.
  std::vector<Options> options;
  Output (*run)(const Arguments&);

  Options positionals() const;
  Options flags() const;
};

/// In the order of the help.
std::vector<Verb> all_verbs();

/// The parser acts on these itself, so they have no target.
Option help_flag();
Option version_flag();

Options recipe_argument();
Options model_argument();
/// Flags that change a recipe or how data is read, that say where it runs, and that shape the
/// output.
Options recipe_flags();
Options data_flags();
Options image_flags();
Options compute_flags();
Options worker_flags();
Options output_flags();

Verb train_verb();
Verb eval_verb();
Verb predict_verb();
Verb bench_verb();
Verb inspect_verb();
Verb fetch_verb();
Verb init_verb();
Verb import_verb();
Verb export_verb();
Verb completion_verb();
Verb manual_verb();

}  // namespace paceline::cli
