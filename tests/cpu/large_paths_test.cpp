// The paths that need larger layers, or more threads, than the random architectures have.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "cpu/paths.h"
#include "reference/dice.h"

namespace paceline {
namespace {

using reference::Case;
using ::testing::HasSubstr;

constexpr int kClasses = 3;

Layer conv(int filters, int kernel, int stride = 1) {
  Layer layer{.type = LayerType::kConv, .outputs = filters};
  layer.window = {kernel, kernel};
  layer.stride = {stride, stride};
  layer.padding = {kernel / 2, kernel / 2};
  return layer;
}

Layer pool(LayerType type, int size, int stride) {
  Layer layer{.type = type};
  layer.window = {size, size};
  layer.stride = {stride, stride};
  return layer;
}

Layer dense(int units) {
  return {.type = LayerType::kDense, .outputs = units};
}

const Layer kTanh{.type = LayerType::kTanh};
const Layer kNorm{.type = LayerType::kBatchNorm};

/// Two steps of momentum, the second with a short batch, on noise.
Case case_of(std::vector<Layer> layers, int side, int batch_size) {
  const Shape shape{.channels = 2, .height = side, .width = side};
  reference::Dice dice(1);
  auto values = std::make_shared<std::vector<float>>(batch_size * shape.size());
  for (float& value : *values) value = static_cast<float>(dice.uniform(-1, 1));
  layers.push_back(dense(kClasses));
  Case made{.data = {shape, Element::kFloat, batch_size, values->data(), values},
            .preprocessing = {.shape = shape, .mean = {0, 0}, .deviation = {1, 1}},
            .classes = kClasses,
            .model = {.layers = std::move(layers)},
            .batch_size = batch_size};
  made.optimizer.learning_rate = 0.003;
  made.optimizer.momentum = 0.9;
  for (int row = 0; row < batch_size; ++row) made.data.labels.push_back(row % kClasses);
  const Rows rows = all_rows(made.data);
  made.steps = {{.rows = rows}, {.rows = {rows.begin() + batch_size / 3, rows.end()}, .epoch = 1}};
  return made;
}

cpu::Options options_on(const Case& test_case, int threads, int64_t wide_weights) {
  return {.threads = threads,
          .batch_size = test_case.batch_size,
          .tuning = {.work_per_thread = 1,
                     .work_per_summed_weight = 0,
                     .work_per_row_share = 1,
                     .wide_weights = wide_weights}};
}

/// In fp32 and bf16, on the best and the emulated kernels and each number of threads.
void expect_exact(const Case& test_case, std::initializer_list<int> threads, int64_t wide_weights) {
  const testing::Expected expected = testing::run_reference(test_case);
  const std::vector<const cpu::Kernels*> tables = testing::all_kernels();
  for (const cpu::Kernels* kernels : {tables.front(), tables.back()}) {
    const testing::ChosenKernels chosen(*kernels);
    for (const int count : threads) {
      cpu::Options options = options_on(test_case, count, wide_weights);
      EXPECT_EQ(differences(test_case, expected, {test_case, options}), "")
          << kernels->name << count;
      options.precision = Precision::kBf16;
      EXPECT_LT(testing::gradient_error(test_case, {test_case, options}), 0.02)
          << kernels->name << count;
    }
  }
}

TEST(LargePaths, EveryFormOfWinogradIsExactWithAndWithoutAPool) {
  const cpu::Kernels& all = *cpu::supported_kernels().front();
  for (const cpu::WinogradKernels& form : all.winograd) {
    cpu::Kernels only = all;
    only.winograd.fill(form);
    const testing::ChosenKernels chosen(only);
    for (const int size : {1, 2, 3}) {
      const Case test_case = case_of(
          {conv(18, 1), conv(20, form.kernel), pool(LayerType::kMaxPool, size, size), kTanh}, 13,
          2);
      const testing::Expected expected = testing::run_reference(test_case);
      for (const int64_t wide_weights : {1'000, 1'000'000}) {
        cpu::Options options = options_on(test_case, 3, wide_weights);
        options.tuning.winograd_cost = 1000;
        EXPECT_THAT(testing::planned_ops(test_case, options),
                    HasSubstr(fmt::format("winograd {0}x{0}", form.span())));
        EXPECT_EQ(differences(test_case, expected, {test_case, options}), "")
            << form.tile << "," << form.kernel;
      }
    }
  }
}

TEST(LargePaths, ThreadsShareAWideConvInSeveralSlices) {
  const Case test_case = case_of({conv(83, 1), kTanh, conv(70, 3), kTanh, conv(9, 2, 2)}, 8, 4);
  EXPECT_THAT(testing::planned_ops(test_case, options_on(test_case, 2, 2000)),
              HasSubstr("columns: weights 2 conv+tanh (winograd"));
  expect_exact(test_case, {1, 2, 7, 16}, 2000);
}

TEST(LargePaths, ThreadsShareTheRowsOfOneSample) {
  const Case test_case = case_of({conv(17, 5), kNorm, kTanh, pool(LayerType::kAvgPool, 3, 1),
                                  conv(6, 7, 2), kTanh, conv(16, 3)},
                                 41, 1);
  EXPECT_THAT(testing::planned_ops(test_case, options_on(test_case, 2, INT32_MAX)),
              HasSubstr("rows: backward 4 conv"));
  expect_exact(test_case, {2, 5, 16}, INT32_MAX);
}

TEST(LargePaths, ThreadsShareAWideDenseLayerByInputsOrOutputs) {
  expect_exact(case_of({conv(6, 3), kTanh, dense(300), kTanh, dense(530), kTanh}, 12, 21),
               {1, 2, 3, 12}, 1);
}

TEST(LargePaths, AWideDenseLayerTakesABatchOfSeveralChunks) {
  expect_exact(case_of({dense(70), kTanh, dense(270), kTanh}, 3, 601), {1, 2, 5}, 1);
}

TEST(LargePaths, APoolAheadOfBatchNormFollowsTheSignOfItsScale) {
  const Case test_case = case_of({conv(3, 3), kNorm, kTanh, pool(LayerType::kMaxPool, 3, 2)}, 8, 4);
  Tensors tensors = reference::random_tensors(test_case);
  tensors.at("1.weight").values = {-0.7F, 0, 1.2F};
  const reference::Trainer trainer(test_case.model, test_case.optimizer, test_case.input(),
                                   reference::widen(tensors));
  const reference::Arrays wanted = trainer.gradient(test_case.batch(test_case.steps[0])).gradients;

  const testing::CaseLearner engine(test_case, {.batch_size = test_case.batch_size});
  engine.learner->pack(tensors, engine.learner->weights());
  engine.learner->gradient(engine.steps.front().batch, nullptr);
  for (const auto& [name, values] : reference::widen(engine.gradients())) {
    EXPECT_THAT(values, ::testing::Pointwise(::testing::DoubleNear(1e-5), wanted.at(name))) << name;
  }
}

TEST(LargePaths, AThreadsMemoryGrowsWithALayersWidthAndNotWithItsWeights) {
  const auto bytes_per_thread = [](int width) {
    const Case test_case = case_of({conv(width, 1), conv(width, 3), dense(width)}, 4, 64);
    const Network network = resolve_network(test_case.model, test_case.input(), kClasses);
    const PlanSummary few = cpu::summarise_plan(network, {.threads = 32, .batch_size = 64});
    const PlanSummary many = cpu::summarise_plan(network, {.threads = 64, .batch_size = 64});
    EXPECT_EQ(many.threads, 64);
    return (many.memory_bytes - few.memory_bytes) / 32;
  };
  EXPECT_LT(bytes_per_thread(4096), 4.4 * bytes_per_thread(1024));
}

TEST(LargePaths, SharingRowsTakesNoMemoryForTheBatchInEachThread) {
  const testing::ChosenKernels chosen(*testing::all_kernels().back());
  const Layer dropout{.type = LayerType::kDropout, .rate = 0.5};
  const Case test_case =
      case_of({conv(32, 3), conv(32, 3, 2), dropout, {.type = LayerType::kGlobalAvgPool}}, 128, 48);
  const Network network = resolve_network(test_case.model, test_case.input(), kClasses);
  cpu::Options options{.threads = 48, .batch_size = 48, .precision = Precision::kBf16};
  const double by_samples = cpu::summarise_plan(network, options).memory_bytes;
  options.threads = 64;
  EXPECT_THAT(testing::planned_ops(test_case, options), HasSubstr("rows: backward 1 conv (bf16)"));
  EXPECT_LT(cpu::summarise_plan(network, options).memory_bytes, 2 * by_samples);
}

TEST(LargePaths, RowsAreNotSharedWhereTheBatchOutgrowsItsOffsets) {
  const Case test_case = case_of({conv(1024, 1), {.type = LayerType::kGlobalAvgPool}}, 250, 40);
  EXPECT_THAT(testing::planned_ops(test_case, {.threads = 64, .batch_size = 40}),
              ::testing::Not(HasSubstr("rows:")));
}

TEST(LargePaths, WideLayersKeepTheirMethodsOnManyThreads) {
  const testing::ChosenKernels chosen(*testing::all_kernels().back());
  const Case test_case = case_of({conv(128, 1), conv(128, 3), dense(256)}, 8, 64);
  EXPECT_THAT(testing::planned_ops(
                  test_case, {.threads = 64, .batch_size = 64, .precision = Precision::kBf16}),
              ::testing::AllOf(HasSubstr("forward 1 conv (winograd 6x6)"),
                               HasSubstr("forward 3 dense (bf16)")));
}

}  // namespace
}  // namespace paceline
