#include "data/augment.h"

#include <gmock/gmock.h>

#include <cmath>
#include <complex>
#include <set>

#include "cpu/paths.h"
#include "cpu/target.h"

namespace paceline {
namespace {

using reference::Case;
using reference::Samples;
using testing::CaseLearner;

/// Bilinear, as a sum of tents over all pixels. What lies outside the image is `blank`.
double value_at(const Samples& images, int sample, int channel, std::complex<double> spot,
                double blank) {
  double sum = blank;
  for (int row = 0; row < images.shape.height; ++row) {
    for (int column = 0; column < images.shape.width; ++column) {
      const double tent = std::max(0.0, 1 - std::abs(spot.imag() - row)) *
                          std::max(0.0, 1 - std::abs(spot.real() - column));
      sum += tent * (images.values[images.index(sample, channel, row, column)] - blank);
    }
  }
  return sum;
}

/// Undoes the distortion on the complex plane, whose imaginary axis points down.
std::complex<double> source_of(std::complex<double> pixel, const Distortion& distortion,
                               Shape shape) {
  const std::complex<double> centre((shape.width - 1) / 2.0, (shape.height - 1) / 2.0);
  const std::complex<double> move(distortion.right, distortion.down);
  const auto spot =
      (pixel - centre - move) / std::polar<double>(distortion.scale, distortion.angle);
  return centre + (distortion.flip ? -std::conj(spot) : spot);
}

reference::LabelledBatch distorted_batch(const Case& test_case, const reference::CaseStep& step,
                                         const AugmentSettings& most) {
  reference::LabelledBatch batch = test_case.batch(step);
  const Samples plain = batch.inputs;
  const Shape shape = plain.shape;
  for (int n = 0; n < plain.count; ++n) {
    const Distortion distortion =
        draw_distortion(most, test_case.seed, step.epoch, step.position + n);
    for (int c = 0; c < shape.channels; ++c) {
      const double blank = -test_case.preprocessing.mean[c] / test_case.preprocessing.deviation[c];
      for (int pixel = 0; pixel < shape.pixels(); ++pixel) {
        const int row = pixel / shape.width;
        const int column = pixel % shape.width;
        const auto spot = source_of(std::complex<double>(column, row), distortion, shape);
        batch.inputs.values[plain.index(n, c, row, column)] = value_at(plain, n, c, spot, blank);
      }
    }
  }
  return batch;
}

/// A random case's images under a net with no kink, so that any error in a gradient is the input's.
Case smooth_case(int seed) {
  Case test_case = reference::random_case(seed);
  for (reference::CaseStep& step : test_case.steps)
    step.rows.resize(std::min<size_t>(step.rows.size(), 3));
  test_case.model.layers = {{.type = LayerType::kDense, .outputs = test_case.classes}};
  if (seed % 2 == 0) {
    test_case.model.layers.insert(
        test_case.model.layers.begin(),
        {.type = LayerType::kConv, .outputs = 2, .window = {3, 3}, .padding = {1, 1}});
  }
  return test_case;
}

void expect_augmented_gradients(const Case& test_case, const AugmentSettings& most) {
  const reference::Trainer trainer(test_case.model, {}, test_case.input(),
                                   reference::widen(reference::random_tensors(test_case)));
  // One step lies in mid-epoch, and one in the next epoch.
  for (const size_t index : {size_t{1}, test_case.steps.size() - 1}) {
    const auto wanted =
        trainer.gradient(distorted_batch(test_case, test_case.steps[index], most)).gradients;
    for (const cpu::Kernels* kernels : cpu::supported_kernels()) {
      cpu::choose_kernels(*kernels);
      cpu::Options options =
          testing::options_for(test_case, 1 + static_cast<int>(test_case.seed % 3));
      options.augment = most;
      const CaseLearner engine(test_case, options);
      engine.learner->gradient(engine.steps[index].batch, nullptr);
      for (const auto& [name, values] : reference::widen(engine.gradients())) {
        EXPECT_THAT(values, ::testing::Pointwise(::testing::DoubleNear(1e-4), wanted.at(name)))
            << kernels->name << " " << name << "\n"
            << reference::describe(test_case);
      }
    }
  }
  cpu::choose_kernels(*cpu::supported_kernels().front());
}

TEST(Augment, TrainsOnTheImagesThatPlainGeometryGives) {
  for (int seed = 0; seed < 24; ++seed) {
    const Case test_case = smooth_case(seed);
    if (test_case.data.shape.flat) continue;
    expect_augmented_gradients(
        test_case,
        {.shift = 2, .flip = true, .rotate = 10.0 * (seed % 4), .scale = 0.1 * (seed % 3)});
  }
}

TEST(Augment, TakesRowsWiderThanOneRunOfTheKernel) {
  Case test_case = smooth_case(1);
  const Shape shape{2, 3, 70};
  auto pixels = std::make_shared<std::vector<uint8_t>>(test_case.data.size * shape.size());
  for (size_t i = 0; i < pixels->size(); ++i) (*pixels)[i] = i * i % 251;
  test_case.data = {shape,          Element::kByte, test_case.data.size,
                    pixels->data(), pixels,         test_case.data.labels};
  test_case.preprocessing = {shape, 1, 255, {0.5, 0.25}, {1, 2}};
  expect_augmented_gradients(test_case, {.shift = 1, .flip = true, .rotate = 2});
}

TEST(Augment, LeavesInferenceAlone) {
  const Case test_case = smooth_case(2);
  ASSERT_FALSE(test_case.data.shape.flat);
  const auto logits_with = [&](AugmentSettings most) {
    std::vector<float> logits(test_case.classes);
    CaseLearner(test_case, {.batch_size = 3, .augment = most})
        .learner->infer(test_case.data, Rows{0}, logits);
    return logits;
  };
  EXPECT_EQ(logits_with({.shift = 1, .rotate = 30}), logits_with({}));
}

TEST(Augment, DrawsOverItsWholeRangeAndAnewForEachSampleAndEpoch) {
  const AugmentSettings most{.shift = 2, .flip = true, .rotate = 90, .scale = 0.25};
  std::set<std::pair<int, int>> moves;
  std::set<float> angles;
  std::set<float> scales;
  int flips = 0;
  for (int draw = 0; draw < 1000; ++draw) {
    const Distortion distortion = draw_distortion(most, 0, draw / 100, draw % 100);
    moves.emplace(distortion.down, distortion.right);
    angles.insert(distortion.angle);
    scales.insert(distortion.scale);
    flips += distortion.flip ? 1 : 0;
  }
  EXPECT_EQ(moves.size(), 25);
  EXPECT_EQ(*moves.begin(), std::pair(-2, -2));
  EXPECT_EQ(angles.size(), 1000);
  EXPECT_NEAR(*angles.begin(), -1.56, 0.011);
  EXPECT_NEAR(*scales.rbegin(), 1.247, 0.003);
  EXPECT_NEAR(flips, 500, 50);
}

}  // namespace
}  // namespace paceline
