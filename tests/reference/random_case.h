#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "data/dataset.h"
#include "data/preprocessing.h"
#include "recipe/settings.h"
#include "reference/trainer.h"

namespace paceline::reference {

struct CaseStep {
  std::vector<uint32_t> rows;
  int64_t epoch = 0;
  /// The first row's place in the epoch.
  int64_t position = 0;
  double rate_factor = 1;
};

/// A valid, cheap training job, whose settings do not amplify fp32's rounding errors.
struct Case {
  /// Made the case, and is the recipe's seed too.
  int64_t seed = 0;
  Dataset data;
  Preprocessing preprocessing;
  int classes = 0;
  ModelSettings model;
  OptimizerSettings optimizer;
  int batch_size = 0;
  /// A shuffled epoch of two full batches and often a short one, then the first batch of the next.
  std::vector<CaseStep> steps;

  /// What the first layer gets.
  Shape input() const { return preprocessing.padded_shape(); }
  Sequence layers() const { return lay_out(model.layers, input()).value(); }
  LabelledBatch batch(const CaseStep& step) const {
    return make_batch(data, preprocessing, step.rows, {seed, step.epoch, step.position});
  }
};

/// The same on every platform.
Case random_case(int64_t seed);

/// Tensors to start from. None, not even batch norm's, is all zeros or ones.
Tensors random_tensors(const Case& test_case);

/// For the message of a failed test: the data, a line per layer with its shapes, the optimizer.
std::string describe(const Case& test_case);

}  // namespace paceline::reference
