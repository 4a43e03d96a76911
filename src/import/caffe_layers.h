#pragma once

#include <string>
#include <vector>

#include "import/entry.h"
#include "recipe/settings.h"

/// What each of Caffe's layers is in a recipe.
namespace paceline::importing {

enum class Part {
  kData,
  /// One input and one output.
  kStep,
  kSum,
  kSplit,
  kLoss,
  /// It only shows or hides values, and may not lead to the loss.
  kReport,
};

/// Refuses a type that has no counterpart.
Part part_of(const Entry& layer);

/// The same for both syntaxes: "innerproduct" for InnerProduct and INNER_PRODUCT.
std::string type_of(const Entry& layer);

/// For messages: `layer "conv1"`.
std::string name_of(const Entry& layer);

/// Adds a step to the chain that leads up to it.
void append_step(const Entry& layer, std::vector<Layer>& chain);

/// Refuse all but a plain sum, and all but the mean cross-entropy.
void check_sum(const Entry& layer);
void check_loss(const Entry& layer);

}  // namespace paceline::importing
