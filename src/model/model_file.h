#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <variant>

#include "base/tensor.h"
#include "data/dataset.h"
#include "data/preprocessing.h"
#include "graph/network.h"
#include "paceline/error.h"
#include "recipe/recipe.h"

namespace paceline {

/// The model file's name in a run folder.
inline constexpr const char* kModelFileName = "model.safetensors";

/// A sound file that only a later Paceline reads.
class NewerFormat : public InputError {
 public:
  using InputError::InputError;
};

/// Throws NewerFormat if `version` is above `newest_known`.
void require_known_format(const char* what, int version, int newest_known);

/// Puts the file's name before any complaint of `use`.
template <class Use>
auto naming_file(const std::filesystem::path& file, const Use& use) {
  const std::string start = "cannot use " + file.string() + ": ";
  try {
    return use();
  } catch (const NewerFormat& error) {
    throw NewerFormat(start + error.what());
  } catch (const InputError& error) {
    throw InputError(start + error.what());
  }
}

/// What makes a model file a checkpoint. The checksum covers it, and using the model ignores it.
struct Attachment {
  std::string text;
  Tensors tensors;
};

/// All that a model file holds.
struct StoredModel {
  Network network;
  Preprocessing preprocessing;
  /// Empty for regression.
  Classes classes;
  Tensors weights;
  std::optional<Attachment> checkpoint;
};

/// The content of its file, which depends on `model` alone. Throws RunError if a value is not
/// finite.
std::string encode_model(StoredModel model);

/// Whether `path` is meant as a model, be it sound or not: a run folder, or a safetensors file.
bool is_model(const std::filesystem::path& path);

/// `path` is a model file or a run folder. Throws InputError if it is damaged, of a newer format,
/// or holds tensors only. A model without layers is one that a CustomLearner trained.
StoredModel load_model(const std::filesystem::path& path, Layers layers = Layers::kRequired);

/// The same for the content of a file.
StoredModel decode_model(std::string_view content, Layers layers);

/// As load_model, but a state dict that PyTorch saved gives its tensors.
std::variant<StoredModel, Tensors> load_model_or_tensors(const std::filesystem::path& path);

/// Throws InputError, naming them, if any tensor is missing, extra, misshapen or not finite.
void require_fit(const Tensors& tensors, const Network& network);

}  // namespace paceline
