// Our descriptions of products and convs, before the real cuBLASLt and cuDNN.

#include <gmock/gmock.h>

#include "cuda/nvidia/blas.h"
#include "cuda/nvidia/conv_plans.h"
#include "cuda/test_cards.h"
#include "support/run_error.h"

namespace paceline::cuda::nvidia {
namespace {

/// The calls of a step of many random architectures.
testing::HostCard::Usage library_calls() {
  const auto card = testing::host_card({.declines = {Operand::kInput, Operand::kWeights}});
  for (int seed = 0; seed < 60; ++seed) {
    const reference::Case test_case = reference::random_case(seed);
    Options options = testing::card_options(test_case, true);
    options.precision = seed % 2 == 0 ? Precision::kFp32 : Precision::kBf16;
    const testing::CaseLearner engine(test_case, testing::on(card, test_case, options));
    engine.learner->gradient(engine.steps.front().batch, nullptr);
  }
  return card->usage;
}

/// From its data sheet. With these, cuDNN's heuristics and plans need no card.
Descriptor h100() {
  const std::string json = R"({"deviceName": "NVIDIA H100 80GB HBM3", "deviceVer": 900,
    "driverVer": 13000, "cudaDeviceId": 0, "pciDeviceId": 0, "isTccDriver": 0,
    "multiProcessorCount": 132, "warpSize": 32, "supportCoopLaunch": 1, "maxCtasPerSM": 32,
    "maxGridSize": [2147483647, 65535, 65535], "maxBlockSize": [1024, 1024, 64],
    "maxThreadsPerBlock": 1024, "maxThreadsPerSM": 2048, "regsPerBlock": 65536,
    "maxRegistersPerSM": 65536, "maxSharedMemoryPerBlock": 49152,
    "maxSharedMemoryPerBlockOptin": 232448, "reservedSharedMemoryPerBlock": 1024,
    "totalGlobalMem": 85029158912, "l2CacheSize": 52428800, "smClockRateKHz": 1980000,
    "memClockRateKHz": 2619000})";
  Descriptor card(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR);
  check(cudnnBackendSetAttribute(card.get(), CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION,
                                 CUDNN_TYPE_CHAR, std::ssize(json) + 1, json.c_str()),
        "describing a card");
  return card.finish();
}

bool has_plan(const Convolution& call, cudnnStatus_t answer = CUDNN_STATUS_SUCCESS) {
  return try_plans(call, h100(), [&](const Descriptor&, int64_t) { return answer; });
}

TEST(Cudnn, HasAPlanOnAnH100ForEveryPassOfTheRandomConvs) {
  const std::vector<Convolution> calls = library_calls().convolutions;
  EXPECT_GT(calls.size(), 100);
  for (const Convolution& call : calls) {
    EXPECT_TRUE(has_plan(call)) << call.input.text() << " to " << call.output.text();
  }
}

TEST(Cudnn, HasAPlanOnAnH100ForTheBenchmarksConvsAndFarLargerOnes) {
  std::vector<Convolution> calls = testing::benchmark_convolutions();
  for (const Operand result : {Operand::kInput, Operand::kWeights, Operand::kOutput})
    calls.push_back({result, 512, {64, 32, 32}, {128, 32, 32}, {{3, 3}, {1, 1}, {1, 1}, {1, 1}}});
  for (const Convolution& call : calls) {
    EXPECT_TRUE(has_plan(call)) << call.input.text() << " to " << call.output.text();
  }
}

TEST(Cudnn, ThatFailsIsAnErrorAndNotALackOfAlgorithms) {
  const Convolution call = testing::benchmark_convolutions().front();
  EXPECT_FALSE(has_plan(call, CUDNN_STATUS_NOT_SUPPORTED_SHAPE));
  EXPECT_THAT(testing::run_error_of([&] { has_plan(call, CUDNN_STATUS_EXECUTION_FAILED); }),
              ::testing::HasSubstr("EXECUTION_FAILED"));
}

TEST(Cudnn, RefusesShapesThatDoNotFitSoItDoesCheckThem) {
  for (const Operand result : {Operand::kInput, Operand::kWeights, Operand::kOutput}) {
    Convolution call{result, 2, {3, 9, 12}, {5, 5, 10}, {{2, 3}, {2, 1}, {0, 0}, {1, 0}}, false};
    EXPECT_NO_THROW(describe(call));
    std::swap(call.window.size.height, call.window.size.width);
    EXPECT_THAT(testing::run_error_of([&] { describe(call); }), ::testing::HasSubstr("BAD_PARAM"));
  }
}

template <class Value>
Value attribute(const ProductDescription::Layout& layout, cublasLtMatrixLayoutAttribute_t name) {
  Value value{};
  size_t written = 0;
  EXPECT_EQ(cublasLtMatrixLayoutGetAttribute(layout.get(), name, &value, sizeof value, &written),
            CUBLAS_STATUS_SUCCESS);
  return value;
}

TEST(CublasLt, GetsATransposedMatrixAsItIsStoredColumnByColumn) {
  const ProductDescription description(
      {.rows = 2, .columns = 3, .terms = 5, .transposes_a = true, .bf16 = true});
  const auto facts = [](const ProductDescription::Layout& layout) {
    EXPECT_EQ(attribute<int32_t>(layout, CUBLASLT_MATRIX_LAYOUT_ORDER), CUBLASLT_ORDER_COL);
    return std::array<int64_t, 4>{attribute<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_ROWS),
                                  attribute<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_COLS),
                                  attribute<int64_t>(layout, CUBLASLT_MATRIX_LAYOUT_LD),
                                  attribute<uint32_t>(layout, CUBLASLT_MATRIX_LAYOUT_TYPE)};
  };
  EXPECT_THAT(facts(description.a), ::testing::ElementsAre(5, 2, 5, CUDA_R_16BF));
  EXPECT_THAT(facts(description.b), ::testing::ElementsAre(5, 3, 5, CUDA_R_16BF));
  EXPECT_THAT(facts(description.c), ::testing::ElementsAre(2, 3, 2, CUDA_R_32F));
}

TEST(Poll, GivesUpAtItsDeadlineAndNotBeforeItHasAsked) {
  int asked = 0;
  EXPECT_TRUE(poll(1000, [&] { return ++asked == 3; }));
  EXPECT_TRUE(poll(0, [] { return true; }));
  EXPECT_FALSE(poll(0.01, [] { return false; }));
}

}  // namespace
}  // namespace paceline::cuda::nvidia
