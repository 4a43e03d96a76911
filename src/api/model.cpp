#include "paceline/model.h"

#include <algorithm>
#include <utility>

#include "api/loaded_model.h"
#include "api/runtime.h"
#include "base/error.h"
#include "base/files.h"
#include "data/images/codecs.h"
#include "data/images/image_files.h"
#include "data/open.h"
#include "model/inference.h"
#include "model/onnx_export.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

template <class Value>
void append(std::vector<Value>& all, std::vector<Value> more) {
  all.insert(all.end(), std::move_iterator(more.begin()), std::move_iterator(more.end()));
}

/// `input` is as the user typed it.
void add_predictions(Predictions& all, Predictions added, Dataset samples,
                     const std::string& input) {
  append(all.labels, std::move(added.labels));
  append(all.probabilities, std::move(added.probabilities));
  append(all.values, std::move(added.values));
  for (int64_t row = std::ssize(samples.files); row < samples.size; ++row)
    all.names.push_back(fmt::format("{}:{}", input, row));
  append(all.names, std::move(samples.files));
  for (size_t column = 0; column < all.ids.size(); ++column) {
    if (column < samples.ids.size()) append(all.ids[column], std::move(samples.ids[column]));
    all.ids[column].resize(all.names.size());
  }
}

/// A shell's `--preview *.png` must not cost the first photo.
void write_preview(const Dataset& samples, const fs::path& file) {
  if (samples.shape.flat)
    reject("--preview shows images, but the model takes {} features", samples.shape.text());
  if (fs::exists(fs::symlink_status(file)))
    reject("--preview needs a new file, but {} is there", file.string());
  write_atomically(file, encode_png(contact_sheet(samples)));
}

bool is_one_image(const std::string& input) {
  return is_image_file(input) && is_file(input);
}

Request request_for(const Model::Loaded& model, const ImageOptions& options = {}) {
  const StoredModel& stored = model.stored();
  const std::optional<Ink>& ink = stored.preprocessing.ink;
  if (options.centre && !ink)
    reject("--centre needs a model that was trained on images with a plain background");
  return {.settings = {.skip_broken = options.skip_broken},
          .form = stored.preprocessing.form(),
          .classes = stored.classes,
          .edits = {options.invert, options.centre ? ink : std::nullopt},
          .threads = model.threads()};
}

/// Runs `infer`, which is paceline::evaluate or paceline::predict, over all the samples.
template <class Infer>
auto infer_all(const Model::Loaded& model, const Dataset& samples, const ImageOptions& options,
               const Infer& infer) {
  if ((options.invert || options.centre) && samples.files.empty())
    reject("--invert and --centre change PNG and JPEG files, but {} has none", samples.origin);
  require_compatible(samples, model.stored().preprocessing);
  if (!options.preview.empty()) write_preview(samples, options.preview);
  return model.with_learner([&](Learner& learner) {
    return infer(learner, samples, all_rows(samples), model.stored().network.head());
  });
}

/// `source` is a path, or samples in memory.
template <class Source>
Evaluation evaluate_source(const Model::Loaded& model, const Source& source,
                           const ImageOptions& options) {
  return explain_bad_alloc("evaluating", [&] {
    return infer_all(model, open_for_evaluation(source, request_for(model, options)), options,
                     [](auto&&... arguments) { return evaluate(arguments...); });
  });
}

template <class Read>
std::shared_ptr<const Model::Loaded> load(const Compute& compute, const LearnerFactory& learner,
                                          const Read& read) {
  return explain_bad_alloc("loading the model", [&] {
    const Backend backend(compute, learner);
    const int threads = thread_count(compute);
    auto loaded = std::make_shared<const Model::Loaded>(
        read(learner ? Layers::kForbidden : Layers::kRequired), backend, threads);
    loaded->prepare();
    return loaded;
  });
}

/// With its two paths swapped, a command would write over a model.
void require_onnx_name(const fs::path& file) {
  if (extension_of(file) != ".onnx")
    reject("the file to export to must end in .onnx, which {} does not", file.string());
}

}  // namespace

Model::Model(std::shared_ptr<const Loaded> loaded) : loaded_(std::move(loaded)) {}

Model::Model(const fs::path& path, const Compute& compute, const LearnerFactory& learner)
    : loaded_(load(compute, learner, [&](Layers layers) { return load_model(path, layers); })) {}

Model Model::from_bytes(std::string_view bytes, const Compute& compute,
                        const LearnerFactory& learner) {
  return Model(load(compute, learner, [&](Layers layers) { return decode_model(bytes, layers); }));
}

const std::vector<std::string>& Model::classes() const {
  return loaded_->stored().classes;
}

std::vector<int64_t> Model::input_shape() const {
  return loaded_->stored().preprocessing.shape.sizes();
}

std::vector<ColumnReport> Model::columns() const {
  return report_columns(loaded_->stored().preprocessing.table);
}

std::vector<std::string> Model::id_columns() const {
  return loaded_->stored().preprocessing.table.names_for(Column::Use::kId);
}

const Tensors& Model::weights() const {
  return loaded_->stored().weights;
}

Evaluation Model::evaluate(const std::string& data, const ImageOptions& options) const {
  return evaluate_source(*loaded_, data, options);
}

Evaluation Model::evaluate(const Samples& samples) const {
  return evaluate_source(*loaded_, samples, {});
}

Predictions Model::predict(const std::string& data, const ImageOptions& options) const {
  return predict_all({data}, options);
}

Predictions Model::predict(const Samples& samples) const {
  return explain_bad_alloc("predicting", [&] {
    return infer_all(*loaded_, open_for_prediction(samples, request_for(*loaded_)), {},
                     paceline::predict);
  });
}

Predictions Model::predict_all(const std::vector<std::string>& data,
                               const ImageOptions& options) const {
  return explain_bad_alloc("predicting", [&] {
    const Request request = request_for(*loaded_, options);
    ImageOptions left = options;
    Predictions all{.ids = std::vector<std::vector<std::string>>(id_columns().size())};
    for (auto next = data.begin(); next != data.end();) {
      const std::string& input = *next;
      const auto images_end = std::find_if_not(next, data.end(), is_one_image);
      Dataset samples = images_end > next ? read_images({next, images_end}, input, request)
                                          : open_for_prediction(input, request);
      Predictions added = infer_all(*loaded_, samples, left, paceline::predict);
      add_predictions(all, std::move(added), std::move(samples), input);
      left.preview.clear();  // It is of the first samples only.
      next = std::max(images_end, next + 1);
    }
    return all;
  });
}

std::string Model::bytes() const {
  return explain_bad_alloc("saving", [&] { return encode_model(loaded_->stored()); });
}

void Model::save(const fs::path& file) const {
  if (std::error_code unknown; is_file(file) && fs::file_size(file, unknown) > 0 && !is_model(file))
    reject("{} is not a model, so it is not replaced by one", file.string());
  write_atomically(file, bytes());
}

void Model::export_onnx(const fs::path& file) const {
  require_onnx_name(file);
  if (loaded_->stored().network.layers.empty())
    reject("only the learner that trained this model knows its layers, so it cannot be exported");
  explain_bad_alloc("exporting", [&] { write_atomically(file, encode_onnx(loaded_->stored())); });
}

void export_onnx(const fs::path& model, const fs::path& file) {
  require_onnx_name(file);
  explain_bad_alloc("exporting", [&] {
    Model(std::make_shared<const Model::Loaded>(load_model(model), Backend(), 1)).export_onnx(file);
  });
}

}  // namespace paceline
