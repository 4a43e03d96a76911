#include "bindings.h"

namespace paceline::python {
namespace {

namespace fs = std::filesystem;

/// Each sample's class index and probabilities, or its value and None.
nb::tuple arrays_of(Predictions predictions) {
  if (const int64_t count = std::ssize(predictions.values); count > 0)
    return nb::make_tuple(array_of(std::move(predictions.values), {count}), nb::none());
  const int64_t count = std::ssize(predictions.labels);
  const int64_t classes = std::ssize(predictions.probabilities) / count;
  return nb::make_tuple(array_of(std::move(predictions.labels), {count}),
                        array_of(std::move(predictions.probabilities), {count, classes}));
}

nb::tuple predict(const Model& model, const HeldSamples& held) {
  const Samples samples = held.view();
  return arrays_of(without_gil([&] { return model.predict(samples); }));
}

nb::tuple predict_files(const Model& model, const std::vector<fs::path>& paths) {
  return arrays_of(without_gil([&] { return model.predict_all({paths.begin(), paths.end()}); }));
}

nb::dict evaluate(const Model& model, const HeldSamples& held) {
  const Samples samples = held.view();
  return dict_of(without_gil([&] { return model.evaluate(samples); }));
}

nb::dict evaluate_files(const Model& model, const fs::path& path) {
  return dict_of(without_gil([&] { return model.evaluate(path.string()); }));
}

nb::dict weights_of(const Model& model) {
  nb::dict arrays;
  for (const auto& [name, tensor] : model.weights())
    arrays[nb::cast(name)] = array_of(tensor.values, tensor.shape);
  return arrays;
}

nb::list columns_of(const Model& model) {
  nb::list columns;
  for (const ColumnReport& column : model.columns())
    columns.append(nb::make_tuple(column.name, column.use));
  return columns;
}

nb::bytes bytes_of(const Model& model) {
  const std::string bytes = without_gil([&] { return model.bytes(); });
  return nb::bytes(bytes.data(), bytes.size());
}

Model load(const fs::path& path, const Compute& compute, const nb::object& maker) {
  const LearnerFactory learner = factory_of(maker);
  return without_gil([&] { return Model(path, compute, learner); });
}

Model from_bytes(const nb::bytes& bytes, const Compute& compute, const nb::object& maker) {
  const LearnerFactory learner = factory_of(maker);
  const std::string_view content(bytes.c_str(), bytes.size());
  return without_gil([&] { return Model::from_bytes(content, compute, learner); });
}

}  // namespace

nb::dict dict_of(const Evaluation& evaluation) {
  nb::dict fields;
  fields["samples"] = evaluation.samples;
  fields["loss"] = evaluation.loss;
  if (const std::optional<Errors>& errors = evaluation.errors) {
    fields["rmse"] = errors->rmse;
    fields["mae"] = errors->mae;
    fields["r2"] = errors->r2;
    return fields;
  }
  std::vector<int64_t> counts;
  for (const std::vector<int64_t>& row : evaluation.confusion)
    counts.insert(counts.end(), row.begin(), row.end());
  const int64_t classes = std::ssize(evaluation.confusion);
  fields["accuracy"] = evaluation.accuracy;
  fields["confusion"] = array_of(std::move(counts), {classes, classes});
  return fields;
}

void bind_model(nb::module_& module) {
  using namespace nb::literals;
  const nb::call_guard<Unlocked> unlocked;
  nb::class_<Model>(module, "Model")
      .def("classes", &Model::classes)
      .def("input_shape", &Model::input_shape)
      .def("columns", columns_of)
      .def("weights", weights_of)
      .def("predict", predict)
      .def("predict_files", predict_files)
      .def("evaluate", evaluate)
      .def("evaluate_files", evaluate_files)
      .def("to_bytes", bytes_of)
      .def("save", &Model::save, unlocked)
      .def("export_onnx", &Model::export_onnx, unlocked);
  module.def("load", load, "path"_a, "compute"_a, "learner"_a.none());
  module.def("from_bytes", from_bytes, "content"_a, "compute"_a, "learner"_a.none());
}

}  // namespace paceline::python
