#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "base/tensor.h"
#include "data/dataset.h"
#include "data/preprocessing.h"
#include "graph/network.h"

namespace paceline {

/// The model file's name in a run folder.
inline constexpr const char* kModelFileName = "model.safetensors";

/// What makes a model file a checkpoint. The checksum covers it, and using the model ignores it.
struct Attachment {
  std::string text;
  Tensors tensors;
};

/// All that a model file holds.
struct StoredModel {
  Network network;
  Preprocessing preprocessing;
  Classes classes;
  Tensors weights;
  std::optional<Attachment> checkpoint;
};

/// The bytes depend on `model` alone. Throws RunError, and leaves `file` as it was, if a weight is
/// not finite or the write fails.
void save_model(StoredModel model, const std::filesystem::path& file);

/// Whether `path` is meant as a model, be it sound or not: a run folder, or a safetensors file.
bool is_model(const std::filesystem::path& path);

/// `path` is a model file or a run folder. Throws InputError if it is damaged, of a newer format,
/// or holds tensors only.
StoredModel load_model(const std::filesystem::path& path);

/// Reads just the tensors, also from a state dict that PyTorch saved. Throws InputError, naming
/// them, if any is missing, extra, misshapen or not finite.
Tensors load_weights(const std::filesystem::path& path, const Network& network);

}  // namespace paceline
