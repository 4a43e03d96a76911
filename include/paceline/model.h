#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "paceline/evaluation.h"
#include "paceline/runtime.h"

namespace paceline {

struct ImageOptions {
  /// Leaves out image files that cannot be decoded, with a warning.
  bool skip_broken = false;
  /// Swaps dark and light in image files.
  bool invert = false;
  /// Cuts out the shape in each image file, and places it as those of training were. It is for
  /// models that were trained on a plain background.
  bool centre = false;
  /// Unless empty, a new PNG file that gets the first 100 images, as the model sees them.
  std::filesystem::path preview;
};

/// A trained model, ready for use. One thread uses it at a time.
///
/// `data` is the name of a data set, a folder or a file. Where it has a test split, that is used.
/// A damaged model, and data that does not fit the model, throw InputError.
class Model {
 public:
  /// `path` is a model file or a run folder.
  explicit Model(const std::filesystem::path& path, const Compute& compute = {});
  Model(Model&&) noexcept;
  Model& operator=(Model&&) noexcept;
  ~Model();

  /// The name of each class index. Empty for regression.
  const std::vector<std::string>& classes() const;
  /// The columns of a table that are copied to its predictions.
  std::vector<std::string> id_columns() const;

  Evaluation evaluate(const std::string& data, const ImageOptions& options = {});

  /// Needs no labels.
  Predictions predict(const std::string& data, const ImageOptions& options = {});
  /// The samples of one after those of the other. Image files are decoded side by side.
  Predictions predict_all(const std::vector<std::string>& data, const ImageOptions& options = {});

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

/// Writes a model file or run folder as ONNX, with its preprocessing. Throws InputError if `file`
/// is not named *.onnx, and RunError if it cannot be written.
void export_onnx(const std::filesystem::path& model, const std::filesystem::path& file);

}  // namespace paceline
