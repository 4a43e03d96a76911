#include <algorithm>
#include <array>
#include <cmath>

#include "advice/plans.h"
#include "data/images/ink.h"

namespace paceline::advice {
namespace {

using enum LayerType;

void add_block(std::vector<Layer>& layers, int filters, bool pools) {
  layers.push_back(
      {.type = kConv, .outputs = filters, .bias = false, .window = {3, 3}, .same_padding = true});
  // Ahead of the batch norm, it leaves that a quarter of the values.
  if (pools) layers.push_back({.type = kMaxPool, .window = {2, 2}, .stride = {2, 2}});
  layers.insert(layers.end(), {plain(kBatchNorm), plain(kRelu)});
}

/// How often the image can be halved before it is about 4 pixels across.
int halvings_of(const Shape& shape) {
  int count = 0;
  for (int side = std::min(shape.height, shape.width); side >= 6; side /= 2) ++count;
  return count;
}

/// Where a stroke lies matters, so the last layer sees every place.
std::vector<Layer> layers_for_shapes(const Shape& shape) {
  constexpr std::array kFilters{128, 64, 32, 16};
  std::vector<Layer> layers;
  const int halvings = halvings_of(shape);
  if (halvings < 3) add_block(layers, 32, /*pools=*/false);
  for (int left = halvings; left-- > 0;)
    add_block(layers, kFilters[std::min(left, 3)], /*pools=*/true);
  layers.push_back(dropout(0.2));
  return layers;
}

std::vector<Layer> layers_for_photos(const Shape& shape) {
  constexpr std::array kFilters{192, 128, 64, 24};
  std::vector<Layer> layers;
  const int halvings = halvings_of(shape);
  if (halvings <= 3) add_block(layers, kFilters.back(), /*pools=*/false);
  for (int left = halvings; left-- > 0;) {
    const int filters = kFilters[std::min(left, 3)];
    add_block(layers, filters, /*pools=*/true);
    if (left == 0 || left == 2)
      add_block(layers.emplace_back(plain(kResidual)).layers, filters, /*pools=*/false);
  }
  layers.push_back(plain(kGlobalAvgPool));
  return layers;
}

bool shows_shapes(const Dataset& data) {
  constexpr int kLeastPhotoSide = 16;
  return std::min(data.shape.height, data.shape.width) < kLeastPhotoSide ||
         measure_ink(data, all_rows(data)) ||
         (data.element == Element::kFloat && data.shape.channels == 1);
}

}  // namespace

Shape working_shape(const Shape& typical) {
  constexpr double kMostPixels = 64 * 64;
  const double scale =
      std::min(1.0, std::sqrt(kMostPixels / static_cast<double>(typical.pixels())));
  // Sides that halve evenly lose no border to the pools.
  const auto scaled = [&](int side) {
    return scale < 1 ? 8 * std::max(1, static_cast<int>(std::lround(side * scale / 8))) : side;
  };
  return {typical.channels, scaled(typical.height), scaled(typical.width)};
}

void plan_augmentation(const Problem& problem, Draft& draft) {
  const Dataset& data = problem.splits.train;
  AugmentSettings& augment = draft.settings.augment;
  if (problem.splits.classes.empty()) {
    return draft.explain(
        "augment.shift",
        "Images are not moved or mirrored, since the number to predict may depend on that.");
  }
  if (data.element == Element::kFloat && data.shape.channels != 3 &&
      data.shape.height != data.shape.width) {
    return draft.explain(
        "augment.shift",
        "These may be series or spectra and not pictures, so they are not moved or mirrored.");
  }
  const int side = std::min(data.shape.height, data.shape.width);
  augment.shift = side / 16;
  if (augment.shift > 0)
    draft.explain("augment.shift",
                  "Training sees each image moved a little, so it cannot learn them by heart.");
  if (shows_shapes(data)) {
    augment.rotate = side < 16 ? 0 : 8;
    augment.scale = side < 16 ? 0 : 0.08;
    return draft.explain(
        "augment.flip",
        "These look like drawn shapes, such as digits, which a mirror may turn into others.");
  }
  augment.flip = classes_are_symmetric(data);
  draft.explain(
      "augment.flip", "{}",
      augment.flip
          ? "Each class looks about the same in a mirror. Turn this off if left and right matter."
          : "Some class looks different in a mirror.");
}

void plan_for_images(const Problem& problem, Draft& draft) {
  const Dataset& data = problem.splits.train;
  Settings& settings = draft.settings;
  // A global pool would lose the places that a number may measure.
  const bool shapes = shows_shapes(data) || problem.splits.classes.empty();
  settings.model.layers = shapes ? layers_for_shapes(data.shape) : layers_for_photos(data.shape);
  settings.model.layers.push_back(dense(problem.outputs));
  draft.explain("model.layers", "{}, which halves the image until it is about 4 pixels across.",
                shapes ? "A small conv net" : "A small residual net for photos");
  if (!problem.splits.classes.empty()) {
    settings.model.label_smoothing = 0.1;
    draft.explain("model.label_smoothing",
                  "Keeps the model from being too sure, and softens wrong labels.");
  }
  plan_augmentation(problem, draft);
  settings.train.epochs = epochs_for(problem, settings.model, shapes ? 4 : 8, 100);
  settings.train.batch_size = problem.batch_size();
  settings.optimizer.learning_rate = problem.is_large() ? 0.004 : 0.002;
  settings.optimizer.weight_decay = 0.1;
  settings.optimizer.betas = {0.9, 0.99};
}

}  // namespace paceline::advice
