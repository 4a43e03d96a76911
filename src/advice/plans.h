#pragma once

#include <filesystem>

#include "advice/draft.h"
#include "data/open.h"

// Each settles some keys of a draft, and explains them.
namespace paceline::advice {

/// What the net must fit.
struct Problem {
  const Splits& splits;
  /// The samples that are trained on, once any are held out.
  int64_t samples = 0;
  /// 1 for regression.
  int outputs = 0;

  bool is_large() const { return samples > 10'000; }
  int batch_size() const { return is_large() ? 128 : 32; }
};

/// The label, and the columns that are no inputs or hold categories. Throws InputError.
void plan_columns(const std::filesystem::path& table, int threads, Draft& draft);

/// These two choose the layers and how they are trained.
void plan_for_features(const Problem& problem, Draft& draft);
void plan_for_images(const Problem& problem, Draft& draft);

/// The size that image files of a `typical` shape are best given.
Shape working_shape(const Shape& typical);

void plan_augmentation(const Problem& problem, Draft& draft);

/// As many as take about a minute on two cores, within bounds.
int64_t epochs_for(const Problem& problem, const ModelSettings& model, int64_t least, int64_t most);

/// Whether each class looks on average as it does in a mirror.
bool classes_are_symmetric(const Dataset& data);

}  // namespace paceline::advice
