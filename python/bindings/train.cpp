#include <chrono>

#include "bindings.h"

namespace paceline::python {
namespace {

namespace fs = std::filesystem;

/// With the fields of paceline.Progress.
nb::dict dict_of(const Progress& progress) {
  const std::optional<Evaluation>& validation = progress.validation;
  nb::dict fields;
  fields["epoch"] = progress.epoch;
  fields["step"] = progress.step;
  fields["samples"] = progress.samples;
  fields["train_seconds"] = progress.train_seconds;
  fields["learning_rate"] = progress.learning_rate;
  fields["loss"] = progress.epoch_loss;
  fields["accuracy"] = progress.epoch_accuracy;
  if (validation) fields["validation_loss"] = validation->loss;
  if (validation && !validation->errors) fields["validation_accuracy"] = validation->accuracy;
  return fields;
}

/// With the fields of paceline.Run, and the model and its history.
nb::dict dict_of(const TrainResult& result) {
  nb::dict fields;
  fields["run_dir"] = result.run_dir.empty() ? nb::none() : nb::cast(result.run_dir);
  fields["steps"] = result.steps;
  fields["samples"] = result.samples;
  fields["train_seconds"] = result.train_seconds;
  fields["train_loss"] = result.train_loss;
  fields["stop_reason"] = name_of(result.stop_reason);
  if (result.validation) fields["best_step"] = result.best_step;
  if (result.validation) fields["validation"] = python::dict_of(*result.validation);
  if (result.test) fields["test"] = python::dict_of(*result.test);
  fields["workers"] = result.parallel ? result.parallel->workers : 1;
  fields["model"] = Model(*result.model);
  nb::list history;
  for (const Progress& progress : result.history) history.append(dict_of(progress));
  fields["history"] = history;
  return fields;
}

/// It asks seldom: where another thread is busy in Python, each wait for the lock costs 5 ms.
void set_should_stop(TrainOptions& options, const nb::callable& ask) {
  using Clock = std::chrono::steady_clock;
  options.should_stop = [ask = share(ask), next = Clock::time_point()]() mutable {
    if (Clock::now() < next) return false;
    const Locked locked;
    next = Clock::now() + std::chrono::milliseconds(100);
    return nb::cast<bool>(call(*ask));
  };
}

/// `steer(progress, learning_rate)` returns the new rate, and whether to stop.
void set_steer(TrainOptions& options, const nb::callable& steer) {
  options.steer = [steer = share(steer)](const Progress& progress, Control& control) {
    const Locked locked;
    const nb::object decided = call(*steer, dict_of(progress), control.learning_rate);
    control = {nb::cast<double>(decided[0]), nb::cast<bool>(decided[1])};
  };
}

RecipeSource recipe_of(const fs::path& name, std::string text, std::vector<std::string> overrides,
                       const fs::path& data) {
  return {name, std::move(overrides), data, std::move(text)};
}

nb::dict train_on(const RecipeSource& recipe, const HeldData* held, const TrainOptions& options) {
  if (held == nullptr) return dict_of(without_gil([&] { return train(recipe, options); }));
  const Data data = held->view();
  return dict_of(without_gil([&] { return train(recipe, data, options); }));
}

std::string suggest(const std::variant<fs::path, const HeldData*>& source,
                    std::optional<bool> regression, std::vector<std::string> overrides) {
  const TaskKind task = !regression   ? TaskKind::kAutomatic
                        : *regression ? TaskKind::kRegression
                                      : TaskKind::kClassification;
  const SuggestOptions options{std::move(overrides), task};
  if (const auto* path = std::get_if<fs::path>(&source))
    return without_gil([&] { return suggest_recipe(path->string(), options); });
  const Data data = std::get<const HeldData*>(source)->view();
  return without_gil([&] { return suggest_recipe(data, options); });
}

void bind_options(nb::module_& module) {
  using Options = TrainOptions;
  nb::class_<Options>(module, "TrainOptions")
      .def(nb::init<>())
      .def_rw("out", &Options::out)
      .def_rw("write_files", &Options::write_files)
      .def_rw("keep_history", &Options::keep_history)
      .def_rw("init", &Options::init)
      .def_rw("new_last_layer", &Options::new_last_layer)
      .def_rw("resume", &Options::resume)
      .def_rw("time_limit_seconds", &Options::time_limit_seconds, nb::arg().none())
      .def_rw("compute", &Options::compute)
      .def_rw("show_progress", &Options::show_progress)
      .def("init_from_model",
           [](Options& options, const Model& model) { options.init_from = model; })
      .def("init_from_weights",
           [](Options& options, const FloatArrays& weights) {
             options.init_from = tensors_of(weights);
           })
      .def("set_learner",
           [](Options& options, const nb::object& maker) { options.learner = factory_of(maker); })
      .def("set_should_stop", set_should_stop)
      .def("set_steer", set_steer);
}

}  // namespace

void bind_train(nb::module_& module) {
  using namespace nb::literals;
  bind_options(module);
  nb::class_<RecipeSource>(module, "Recipe")
      .def(nb::new_(&recipe_of), "name"_a, "text"_a, "overrides"_a, "data"_a);
  module.def("train", train_on, "recipe"_a, "data"_a.none(), "options"_a);
  module.def("suggest", suggest, "data"_a, "regression"_a.none(), "overrides"_a);
}

}  // namespace paceline::python
