/// @file
/// Describing a recipe, a model or data.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "paceline/export.h"
#include "paceline/recipe.h"
#include "paceline/runtime.h"

namespace paceline {

/// One layer of a net.
struct LayerReport {
  /// Its index in the matching torch.nn.Sequential: "0", "4.layers.1".
  std::string name;
  /// As recipes spell it.
  std::string type;
  /// Channels, height and width, or a count of features.
  std::vector<int64_t> output;
  /// Trainable values.
  int64_t parameters = 0;
  /// The forward pass's operations for one sample.
  int64_t flops = 0;
};

/// A net's shapes and sizes.
struct NetworkReport {
  /// Of one sample, after padding.
  std::vector<int64_t> input;
  /// From the input on. A residual's branches follow it as layers of their own.
  std::vector<LayerReport> layers;
  /// The sum over the layers.
  int64_t parameters = 0;
  /// Likewise. A multiply-add counts as two operations.
  int64_t flops = 0;
};

/// What threads do between two barriers.
struct PhaseReport {
  /// What is shared out: "samples", "columns" or "rows". A card has one phase, "card".
  std::string split;
  /// Such as "forward 0 conv+max_pool+relu".
  std::vector<std::string> ops;
};

/// How a recipe's training step, or a model's inference, would run here.
struct PlanReport {
  /// The instruction set, such as "avx2".
  std::string simd;
  /// Those that a step is large enough for.
  int threads = 0;
  /// The samples that a thread takes through a phase together.
  int tile = 0;
  /// All but the data.
  double memory_bytes = 0;
  /// In the order in which they run.
  std::vector<PhaseReport> phases;
  /// "cpu" or "cuda".
  std::string device;
  /// On a card, the data and NVIDIA's libraries aside. 0 on the CPU.
  double card_bytes = 0;
};

/// One split of a data set.
struct SplitReport {
  /// "train", "validation" or "test".
  std::string name;
  /// Of all classes together.
  int64_t samples = 0;
  /// The samples of each class.
  std::vector<int64_t> counts;
};

/// One of a table's columns.
struct ColumnReport {
  /// As the header has it, if there is one.
  std::string name;
  /// "number", "category", "label", "id" or "ignored".
  std::string use;
  /// Of a "category". Each becomes a feature.
  std::vector<std::string> categories;
};

/// What a data set holds.
struct DataReport {
  /// Of one stored sample.
  std::vector<int64_t> shape;
  /// "byte" or "float".
  std::string element;
  /// Those that have samples.
  std::vector<SplitReport> splits;
};

/// Holds the parts that apply: all for a recipe, `data` for data, and the others for a model.
struct Inspection {
  /// As TOML: a recipe with every default written out, or a model's `[model]` table.
  std::optional<std::string> recipe;
  /// Of a recipe with data, or a model.
  std::optional<NetworkReport> network;
  /// Likewise.
  std::optional<PlanReport> plan;
  /// Of data, or a recipe's.
  std::optional<DataReport> data;
  /// Empty for regression.
  std::vector<std::string> classes;
  /// Of a table, or of the one that a model was trained on.
  std::vector<ColumnReport> columns;
};

/// Describes the recipe, model or data that `subject.file_or_name` names. A name that is both a
/// recipe and a data set counts as the recipe, whose report includes its data. A recipe that names
/// no data has no shapes, so it gets `recipe` alone. Throws InputError.
PACELINE_API Inspection inspect(const RecipeSource& subject, const Compute& compute = {});

}  // namespace paceline
