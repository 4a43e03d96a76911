#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "paceline/evaluation.h"
#include "paceline/runtime.h"

namespace paceline {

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

  /// The name of each class index.
  const std::vector<std::string>& classes() const;

  Evaluation evaluate(const std::string& data);

  /// Needs no labels.
  Predictions predict(const std::string& data);

 private:
  struct Loaded;
  std::unique_ptr<Loaded> loaded_;
};

}  // namespace paceline
