#include "reference/random_case.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "reference/names.h"

namespace paceline::reference {
namespace {

constexpr int kSeeds = 200;

/// Counts how often each trait occurs. One that is only ever noted as absent has a count of zero.
class Census {
 public:
  void add(const Case& test_case) {
    const Sequence net = test_case.layers();
    add_data(test_case);
    add_training(test_case);
    add_patterns(net);
    for (const Node* node : all_nodes(net)) {
      note_one_of("layer ", kLayerNames, node->layer.type);
      if (node->layer.type == LayerType::kConv) add_conv(*node);
      if (node->layer.type == LayerType::kMaxPool) add_pool("max_pool ", node->layer);
      if (node->layer.type == LayerType::kAvgPool) add_pool("avg_pool ", node->layer);
      if (node->layer.type == LayerType::kResidual) add_residual(*node);
      note("large dense", node->output.flat && node->fan_in() * node->output.size() > 150'000);
      note_both("batch norm on flat", node->layer.type == LayerType::kBatchNorm, node->input.flat);
      note_both("dense bias", node->layer.type == LayerType::kDense, node->layer.bias);
    }
    note("ends on an image", !net.output.flat);
    note("ends flat, not on dense",
         net.output.flat && net.nodes.back().layer.type != LayerType::kDense);
  }

  const std::map<std::string, int>& counts() const { return counts_; }

 private:
  void note(const std::string& trait, bool present) { counts_[trait] += present ? 1 : 0; }

  void note_both(const std::string& trait, bool applies, bool present) {
    note(trait, applies && present);
    note("not " + trait, applies && !present);
  }

  template <class Names, class Type>
  void note_one_of(const std::string& prefix, const Names& names, Type type) {
    for (size_t i = 0; i < names.size(); ++i) {
      note(prefix + std::string(names[i]), i == static_cast<size_t>(type));
    }
  }

  void add_data(const Case& test_case) {
    const Shape shape = test_case.data.shape;
    note_both("flat input", true, shape.flat);
    note_both("bytes", true, test_case.data.element == Element::kByte);
    note_both("padded", true, test_case.preprocessing.pad > 0);
    note_both("normalised", true, test_case.preprocessing.mean[0] != 0);
    note_both("square", !shape.flat, shape.height == shape.width);
    note("one pixel thin", !shape.flat && std::min(shape.height, shape.width) == 1);
    for (int channels = 1; channels <= 6; ++channels) {
      note(fmt::format("input channels {}", channels),
           !shape.flat && std::min(shape.channels, 6) == channels);
    }
  }

  void add_training(const Case& test_case) {
    note_one_of("optimizer ", kOptimizerNames, test_case.optimizer.type);
    note_both("nesterov", test_case.optimizer.momentum.largest() > 0, test_case.optimizer.nesterov);
    const OptimizerSettings& optimizer = test_case.optimizer;
    const bool sgd = optimizer.type == OptimizerType::kSgd;
    note_both("per sample", sgd, optimizer.per_sample);
    note_both("unit gain", sgd, optimizer.unit_gain);
    note_both("rate in velocity", sgd, optimizer.rate_in_velocity);
    note_both("momentum by epoch", sgd, optimizer.momentum.changes.size() > 1);
    note_both("clipped norm", true, optimizer.clip_norm > 0);
    note_both("clipped values", true, optimizer.clip_value > 0);
    note_both("multipliers", true, test_case.model.layers.back().rate_multiplier != Multipliers{});
    note_both("mse", true, test_case.model.loss == Loss::kMse);
    note_both("weight decay", true, test_case.optimizer.weight_decay > 0);
    note_both("label smoothing", true, test_case.model.label_smoothing > 0);
    note_both("short batch", true, test_case.data.size % test_case.batch_size > 0);
    note("batch of one", test_case.batch_size == 1);
    note("batch over 32", test_case.batch_size > 32);
  }

  void add_conv(const Node& node) {
    const Layer& conv = node.layer;
    for (int size = 1; size <= 7; ++size) {
      note(fmt::format("kernel {}", size), conv.window.width == size);
    }
    for (const int filters : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33}) {
      note(fmt::format("filters {}", filters), conv.outputs == filters);
    }
    note("filters over 64", conv.outputs > 64);
    note_both("conv bias", true, conv.bias);
    note("rectangular kernel", conv.window.height != conv.window.width);
    note("rectangular stride", conv.stride.height != conv.stride.width);
    note("rectangular padding", conv.padding.height != conv.padding.width);
    note("padding past the kernel", conv.padding.width >= conv.window.width);
    note("same padding, even kernel", conv.same_padding && conv.window.width % 2 == 0);
    note("wide 3x3", conv.window == Extent{3, 3} && conv.stride == Extent{1, 1} &&
                         std::min(node.input.channels, conv.outputs) >= 16);
  }

  void add_pool(const std::string& type, const Layer& pool) {
    note(type + "overlapping", pool.stride.width < pool.window.width);
    note(type + "with gaps", pool.stride.width > pool.window.width);
    note(type + "padded", pool.padding.width > 0);
    note(type + "ceil_mode", pool.ceil_mode);
  }

  void add_residual(const Node& node) {
    const auto is_residual = [](const Layer& layer) { return layer.type == LayerType::kResidual; };
    const bool nested = std::ranges::any_of(node.layer.layers, is_residual);
    note_both("nested residual with shortcut", nested, !node.layer.shortcut.empty());
    note("empty main branch", node.layer.layers.empty());
    note("flatten inserted in a branch", node.main.nodes.size() > node.layer.layers.size());
  }

  static std::string word_for(const Layer& layer) {
    const LayerType type = layer.type;
    if (type >= LayerType::kRelu && type <= LayerType::kGelu) return "activation";
    const bool halves = layer.window == Extent{2, 2} && layer.stride == Extent{2, 2};
    if (type == LayerType::kMaxPool && halves) return "max_pool_2";
    return std::string(kLayerNames.at(static_cast<size_t>(type)));
  }

  void add_patterns(const Sequence& net) {
    std::string words = "first";
    for (const Node& node : net.nodes) words += " " + word_for(node.layer);
    for (const std::string pattern :
         {"conv activation max_pool_2", "conv max_pool_2 activation", "conv batch_norm activation",
          "activation activation", "residual", "avg_pool", "max_pool", "batch_norm", "dropout",
          "flatten batch_norm", "flatten dropout", "flatten residual"}) {
      note("first " + pattern, words.starts_with("first " + pattern));
      note("later " + pattern, words.find(" " + pattern, sizeof "first") != std::string::npos);
    }
  }

  std::map<std::string, int> counts_;
};

TEST(RandomCase, CoversEveryLayerOptionAndPattern) {
  Census census;
  for (int seed = 0; seed < kSeeds; ++seed) census.add(random_case(seed));
  for (const auto& [trait, count] : census.counts()) EXPECT_GT(count, 0) << trait;
}

TEST(RandomCase, IsValidAndCheap) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Case test_case = random_case(seed);
    SCOPED_TRACE(describe(test_case));
    const Sequence net = test_case.layers();
    EXPECT_EQ(net.output.channels, test_case.classes);
    EXPECT_EQ(net.output.pixels(), 1);
    EXPECT_FALSE(list_tensors(net).empty());
    EXPECT_LT(multiply_adds(net) * test_case.batch_size, 15'000'000);
    for (const Node* node : all_nodes(net)) {
      if (node->layer.type != LayerType::kBatchNorm) continue;
      for (const CaseStep& step : test_case.steps) {
        EXPECT_GT(node->input.pixels() * std::ssize(step.rows), 1) << node->name;
      }
    }
  }
}

Arrays trained(const Case& test_case, const Arrays& start) {
  Trainer trainer(test_case.model, test_case.optimizer, test_case.input(), start);
  for (const CaseStep& step : test_case.steps)
    trainer.step(test_case.batch(step), step.rate_factor);
  return trainer.tensors();
}

TEST(RandomCase, TrainingDoesNotMagnifySmallErrors) {
  constexpr double kError = 1e-11;
  for (int seed = 0; seed < 40; ++seed) {
    const Case test_case = random_case(seed);
    Arrays start = widen(random_tensors(test_case));
    const Arrays exact = trained(test_case, start);
    double phase = 0;
    for (auto& [name, values] : start) {
      for (double& value : values) value *= 1 + kError * std::sin(++phase);
    }
    double largest = 0;
    for (const auto& [name, values] : trained(test_case, start)) {
      const std::vector<double>& expected = exact.at(name);
      for (size_t i = 0; i < values.size(); ++i) {
        const double error = std::abs(values[i] - expected[i]) / (1 + std::abs(expected[i]));
        if (std::isnan(error) || error > largest) largest = error;
      }
    }
    EXPECT_LT(largest, 10 * kError) << describe(test_case);
  }
}

TEST(RandomCase, IsTheSameEverywhere) {
  const Case test_case = random_case(0);
  EXPECT_EQ(describe(test_case),
            "case 0: 5 samples of 1x7x14 floats, pad 0, not normalised, 17 classes, batch 2, "
            "cross-entropy, label smoothing 0.1\n"
            "  0 conv 1x1 stride 3x3 padding 0x0: 1x7x14 -> 9x3x5\n"
            "  1 relu: 9x3x5 -> 9x3x5\n"
            "  2 max_pool 2x2 stride 2x2 padding 0x0: 9x3x5 -> 9x1x2\n"
            "  3 global_avg_pool: 9x1x2 -> 9x1x1\n"
            "  4 flatten: 9x1x1 -> 9\n"
            "  5 dense no bias: 9 -> 17\n"
            "  adagrad rate 0.005 weight_decay 0.1 momentum 0 then 0 betas 0.7 0.999 rho 0.9 eps "
            "0.01 clip_norm 0.3 clip_value 0\n");
}

}  // namespace
}  // namespace paceline::reference
