#include "paceline/model.h"

#include <algorithm>
#include <utility>

#include "api/runtime.h"
#include "api/setup.h"
#include "base/error.h"
#include "base/files.h"
#include "base/machine.h"
#include "data/images/codecs.h"
#include "data/images/image_files.h"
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

}  // namespace

struct Model::Loaded {
  Loaded(const fs::path& path, const Backend& backend, const cpu::Options& options)
      : stored(load_model(path)), threads(options.threads) {
    require_memory(inference_bytes(stored.network, backend.summarise_plan(stored.network, options)),
                   "the model " + path.string());
    learner = backend.make_learner(stored.network, stored.preprocessing, options);
    learner->pack(std::exchange(stored.weights, {}), learner->weights());
  }

  Request request_for(const ImageOptions& options) const {
    const std::optional<Ink>& ink = stored.preprocessing.ink;
    if (options.centre && !ink)
      reject("--centre needs a model that was trained on images with a plain background");
    return {.settings = {.skip_broken = options.skip_broken},
            .form = stored.preprocessing.form(),
            .classes = stored.classes,
            .edits = {options.invert, options.centre ? ink : std::nullopt},
            .threads = threads};
  }

  /// `options.preview` is of the first samples only.
  void accept(const Dataset& samples, const ImageOptions& options, bool first = true) const {
    if ((options.invert || options.centre) && samples.files.empty()) {
      reject("--invert and --centre change PNG and JPEG files, but {} has none", samples.origin);
    }
    require_compatible(samples, stored.preprocessing);
    if (first && !options.preview.empty()) write_preview(samples, options.preview);
  }

  /// Its weights have moved into the learner.
  StoredModel stored;
  int threads;
  std::unique_ptr<Learner> learner;
};

Model::Model(const fs::path& path, const Compute& compute)
    : loaded_(explain_bad_alloc("loading the model", [&] {
        return std::make_unique<Loaded>(path, Backend(compute).opened(),
                                        cpu::Options{.threads = thread_count(compute)});
      })) {}

Model::Model(Model&&) noexcept = default;
Model& Model::operator=(Model&&) noexcept = default;
Model::~Model() = default;

const std::vector<std::string>& Model::classes() const {
  return loaded_->stored.classes;
}

std::vector<std::string> Model::id_columns() const {
  return loaded_->stored.preprocessing.table.names_for(Column::Use::kId);
}

Evaluation Model::evaluate(const std::string& data, const ImageOptions& options) {
  return explain_bad_alloc("evaluating", [&] {
    const Dataset samples = open_for_evaluation(data, loaded_->request_for(options));
    loaded_->accept(samples, options);
    return paceline::evaluate(*loaded_->learner, samples, all_rows(samples),
                              loaded_->stored.network.head());
  });
}

Predictions Model::predict(const std::string& data, const ImageOptions& options) {
  return predict_all({data}, options);
}

Predictions Model::predict_all(const std::vector<std::string>& data, const ImageOptions& options) {
  return explain_bad_alloc("predicting", [&] {
    const Request request = loaded_->request_for(options);
    Predictions all{.ids = std::vector<std::vector<std::string>>(id_columns().size())};
    for (auto next = data.begin(); next != data.end();) {
      const std::string& input = *next;
      const auto images_end = std::find_if_not(next, data.end(), is_one_image);
      Dataset samples = images_end > next ? read_images({next, images_end}, input, request)
                                          : open_for_prediction(input, request);
      loaded_->accept(samples, options, next == data.begin());
      Predictions added = paceline::predict(*loaded_->learner, samples, all_rows(samples),
                                            loaded_->stored.network.head());
      add_predictions(all, std::move(added), std::move(samples), input);
      next = std::max(images_end, next + 1);
    }
    return all;
  });
}

void export_onnx(const fs::path& model, const fs::path& file) {
  // With the two swapped, a model would be written over.
  if (extension_of(file) != ".onnx")
    reject("the file to export to must end in .onnx, which {} does not", file.string());
  explain_bad_alloc("exporting", [&] { write_atomically(file, encode_onnx(load_model(model))); });
}

}  // namespace paceline
