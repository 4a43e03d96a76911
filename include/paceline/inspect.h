#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paceline/recipe.h"
#include "paceline/runtime.h"

namespace paceline {

struct LayerReport {
  /// Its index in the matching torch.nn.Sequential: "0", "4.layers.1".
  std::string name;
  std::string type;
  /// Channels, height and width, or a count of features.
  std::vector<int64_t> output;
  /// Trainable values, and the forward pass's operations for one sample. A residual's branches
  /// follow it as layers of their own.
  int64_t parameters = 0;
  int64_t flops = 0;
};

struct NetworkReport {
  /// Of one sample, after padding.
  std::vector<int64_t> input;
  std::vector<LayerReport> layers;
  /// Sums over the layers. A multiply-add counts as two operations.
  int64_t parameters = 0;
  int64_t flops = 0;
};

/// What threads do between two barriers.
struct PhaseReport {
  /// What is shared out: "samples", "columns" or "rows". A card has one phase, "card".
  std::string split;
  std::vector<std::string> ops;
};

/// How a recipe's training step, or a model's inference, would run here.
struct PlanReport {
  std::string simd;
  int threads = 0;
  /// The samples that a thread takes through a phase together.
  int tile = 0;
  /// All but the data.
  double memory_bytes = 0;
  std::vector<PhaseReport> phases;
  /// "cpu" or "cuda".
  std::string device;
  /// On a card, the data and NVIDIA's libraries aside. 0 on the CPU.
  double card_bytes = 0;
};

struct SplitReport {
  /// "train", "validation" or "test".
  std::string name;
  int64_t samples = 0;
  /// The samples of each class.
  std::vector<int64_t> counts;
};

struct ColumnReport {
  std::string name;
  /// "number", "category", "label", "id" or "ignored".
  std::string use;
  std::vector<std::string> categories;
};

struct DataReport {
  /// Of one stored sample.
  std::vector<int64_t> shape;
  /// "byte" or "float".
  std::string element;
  std::vector<SplitReport> splits;
};

/// Holds the parts that apply: all for a recipe, `data` for data, and the others for a model.
struct Inspection {
  /// As TOML: a recipe with every default written out, or a model's `[model]` table.
  std::optional<std::string> recipe;
  std::optional<NetworkReport> network;
  std::optional<PlanReport> plan;
  std::optional<DataReport> data;
  /// Empty for regression.
  std::vector<std::string> classes;
  /// Of a table, or of the one that a model was trained on.
  std::vector<ColumnReport> columns;
};

/// Describes the recipe, model or data that `subject.file_or_name` names. A name that is both a
/// recipe and a data set counts as the recipe, whose report includes its data. A recipe that names
/// no data has no shapes, so it gets `recipe` alone. Throws InputError.
Inspection inspect(const RecipeSource& subject, const Compute& compute = {});

}  // namespace paceline
