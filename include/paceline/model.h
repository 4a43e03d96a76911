/// @file
/// Using a trained model.
#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "paceline/evaluation.h"
#include "paceline/export.h"
#include "paceline/inspect.h"
#include "paceline/learner.h"
#include "paceline/runtime.h"
#include "paceline/samples.h"
#include "paceline/tensor.h"

namespace paceline {

/// How a model reads PNG and JPEG files.
struct ImageOptions {
  /// Leaves out image files that cannot be decoded, with a warning.
  bool skip_broken = false;
  /// Swaps dark and light in image files.
  bool invert = false;
  /// Cuts out the shape in each image file, and places it as those of training were. It is for
  /// models that were trained on a plain background.
  bool centre = false;
  /// Unless empty, a new PNG file that gets the first 100 images, as the model sees them.
  std::filesystem::path preview{};
};

/// A trained model, ready for use. It never changes, so copies share it.
///
/// Any number of threads may use it at once. Each call that overlaps others takes its own copy of
/// the weights and its own Compute::threads, which are kept for later calls.
///
/// `data` is the name of a data set, a folder or a file. Where it has a test split, that is used.
/// A damaged model, and data that does not fit the model, throw InputError.
class PACELINE_API Model {
 public:
  /// `path` is a model file or a run folder. One that a CustomLearner trained needs its `learner`.
  explicit Model(const std::filesystem::path& path, const Compute& compute = {},
                 const LearnerFactory& learner = {});
  /// The same for what bytes() gave.
  static Model from_bytes(std::string_view bytes, const Compute& compute = {},
                          const LearnerFactory& learner = {});

  /// The name of each class index. Empty for regression.
  const std::vector<std::string>& classes() const;
  /// Of one sample: channels, height and width, or a count of features.
  std::vector<int64_t> input_shape() const;
  /// Of the table that it was trained on, if any.
  std::vector<ColumnReport> columns() const;
  /// Those among them that are copied to a table's predictions.
  std::vector<std::string> id_columns() const;
  /// As in its file.
  const Tensors& weights() const;

  /// Scores labelled files.
  Evaluation evaluate(const std::string& data, const ImageOptions& options = {}) const;
  /// Scores labelled samples in memory.
  Evaluation evaluate(const Samples& samples) const;

  /// Needs no labels.
  Predictions predict(const std::string& data, const ImageOptions& options = {}) const;
  /// The samples of one after those of the other. Image files are decoded side by side.
  Predictions predict_all(const std::vector<std::string>& data,
                          const ImageOptions& options = {}) const;
  /// Leaves the names and ids empty.
  Predictions predict(const Samples& samples) const;

  /// The content of its file.
  std::string bytes() const;
  /// Writes that. Throws InputError if `file` holds anything but a model, and RunError if it cannot
  /// be written.
  void save(const std::filesystem::path& file) const;
  /// Writes it as ONNX, with its preprocessing. Throws InputError if `file` is not named *.onnx,
  /// and RunError if it cannot be written.
  void export_onnx(const std::filesystem::path& file) const;

  /// @cond
  class Loaded;
  explicit Model(std::shared_ptr<const Loaded> loaded);
  const Loaded& loaded() const { return *loaded_; }
  /// @endcond

 private:
  std::shared_ptr<const Loaded> loaded_;
};

/// Does Model::export_onnx() for a model file or run folder.
PACELINE_API void export_onnx(const std::filesystem::path& model,
                              const std::filesystem::path& file);

}  // namespace paceline
