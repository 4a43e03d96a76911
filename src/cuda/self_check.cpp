// The back end's check of itself against the CPU, before it is trusted with a user's run.

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/error.h"
#include "base/log.h"
#include "base/random.h"
#include "cpu/cpu.h"
#include "cuda/backend.h"
#include "graph/initialise.h"

namespace paceline::cuda {
namespace {

constexpr int kSamples = 8;
// Tolerances. A wrong layout or formula gives about 1.
constexpr double kTight = 0.005;
constexpr double kLoose = 0.1;

bool has_weights(const Layer& layer) {
  return layer.type == LayerType::kConv || layer.type == LayerType::kDense;
}

/// The twin that is compared passes gradients on at about their size, whatever the recipe's weights
/// do, and its batch norm does not magnify rounding. Nor does a long run of residuals, since the
/// last weights of each main branch are scaled by `damping`.
void make_steady(std::vector<Layer>& layers, bool smooth, double damping) {
  for (Layer& layer : layers) {
    if (smooth && layer.type == LayerType::kRelu) layer.type = LayerType::kTanh;
    if (smooth && layer.type == LayerType::kMaxPool) layer.type = LayerType::kAvgPool;
    layer.eps = 1;
    layer.init = layer.bias_init = std::nullopt;
    make_steady(layer.layers, smooth, damping);
    make_steady(layer.shortcut, smooth, damping);
    const auto last = std::find_if(layer.layers.rbegin(), layer.layers.rend(), has_weights);
    if (last != layer.layers.rend()) last->init = {InitialiserType::kLecunUniform, damping};
  }
}

Network steady_twin(const Network& network, bool smooth) {
  int residuals = 0;
  network.for_each_layer([&](const PlacedLayer& placed) {
    residuals += placed.layer.type == LayerType::kResidual ? 1 : 0;
  });
  ModelSettings model = network.model;
  model.init = {InitialiserType::kLecunUniform};
  model.bias_init = Initialiser{};
  make_steady(model.layers, smooth, 1 / std::sqrt(std::max(residuals, 1)));
  Network twin = resolve_network(model, network.input, network.classes);
  twin.target = network.target;
  for (size_t index = 0; index < twin.parameters.size(); ++index)
    twin.parameters[index].frozen = network.parameters[index].frozen;
  return twin;
}

/// Noise of about the real data's scale. Unlike a plain background, it gives a max pool no ties.
Dataset made_up_data(const Network& network, const Preprocessing& preprocessing, RandomKey key) {
  const Shape& shape = preprocessing.shape;
  const auto noise = [](RandomKey of, size_t index) { return 4 * of.uniform(index) - 2; };
  const auto floats = std::make_shared<std::vector<float>>(kSamples * shape.size());
  for (size_t index = 0; index < floats->size(); ++index) {
    const auto channel = static_cast<int64_t>(index % shape.channels);
    (*floats)[index] = preprocessing.centre(channel) +
                       static_cast<float>(noise(key / 0, index)) / preprocessing.scale(channel);
  }
  Dataset data{shape, Element::kFloat, kSamples, floats->data(), floats};
  if (preprocessing.form().element == Element::kByte) {
    const auto bytes = std::make_shared<std::vector<uint8_t>>();
    for (const float value : *floats)
      bytes->push_back(static_cast<uint8_t>(std::clamp(value, 0.0F, 255.0F)));
    data = {shape, Element::kByte, kSamples, bytes->data(), bytes};
  }
  for (int sample = 0; sample < kSamples; ++sample) {
    if (network.target) {
      const auto output = static_cast<float>(noise(key / 1, sample));
      data.targets.push_back(static_cast<float>(network.target->target_of(output)));
    } else {
      data.labels.push_back(static_cast<int32_t>((key / 1).below(sample, network.classes)));
    }
  }
  return data;
}

/// How far the card's results are from the CPU's, as a share of their size.
struct Disagreement {
  double share = 0;
  /// Where it is largest, such as "the gradient of 0.weight".
  std::string where;
};

/// Sets of tensors, by what they are.
using Results = std::map<std::string, Tensors>;

/// A card runs the first step directly and the second from a captured graph. Only the second moves
/// the weights, so nothing can diverge.
void add_training(Results& results, Learner& learner, const Batch& batch) {
  // The velocity shows the gradients exactly, where the weights would round them away.
  const Optimizer optimizer({.learning_rate = 1, .momentum = 0.5}, learner.gradients().size(),
                            learner.groups());
  const std::array steps{Step{batch, optimizer.update({.rate_factor = 0})},
                         Step{batch, optimizer.update({})}};
  const Tally tally = total_of(learner.train(steps));
  results["the values"] = learner.unpack(learner.weights());
  results["the gradient"] = learner.unpack(optimizer.state(0));
  // A regression's own may be too large for a float.
  results["the loss"]["training"].values = {static_cast<float>(std::sqrt(tally.loss))};
}

Results results_of(Learner& learner, const Network& network, const Dataset& data, bool trains) {
  learner.pack(initial_weights(network, 0), learner.weights());
  const Rows rows = all_rows(data);
  Results results;
  std::vector<float>& logits = results["the outputs"]["inference"].values;
  logits.resize(rows.size() * network.classes);
  learner.infer(data, rows, logits);
  Batch batch{.data = &data, .rows = rows};
  batch.stand_alone();
  if (trains) add_training(results, learner, batch);
  return results;
}

double squares_of(const std::vector<float>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0,
                         [](double sum, double value) { return sum + value * value; });
}

Disagreement largest_difference(const Results& wanted, const Results& found) {
  // A tensor that is all rounding, such as the gradient of a bias before batch norm, is measured
  // against this share of its whole set.
  constexpr double kFloor = 0.03;
  Disagreement worst;
  for (const auto& [set, tensors] : wanted) {
    double all_squares = 1e-30;
    for (const auto& [name, tensor] : tensors) all_squares += squares_of(tensor.values);
    for (const auto& [name, tensor] : tensors) {
      std::vector<float> errors = found.at(set).at(name).values;
      std::ranges::transform(errors, tensor.values, errors.begin(), std::minus());
      double share = std::sqrt(squares_of(errors) /
                               (squares_of(tensor.values) + kFloor * kFloor * all_squares));
      if (std::isnan(share)) share = INFINITY;
      if (share >= worst.share) worst = {share, fmt::format("{} of {}", set, name)};
    }
  }
  return worst;
}

/// For the few samples alone. The same layers go to the libraries as for the whole batch, though
/// those may choose other algorithms.
Options scaled_down(Options options) {
  options.joined = false;
  if (options.batch_size == 0) return options;
  options.tuning.library_work *= static_cast<double>(kSamples) / options.batch_size;
  options.batch_size = kSamples;
  return options;
}

/// One comparison.
struct Trial {
  Precision precision;
  /// With tanh for ReLU, and average pools for max pools.
  bool smooth;
  double tolerance;
};

/// In a large net, rounding always tips some ReLUs and max pools the other way, which moves the
/// gradients by up to a percent, and in bf16 by far more. So the tight comparison is without them.
std::vector<Trial> trials_for(const Options& options) {
  if (options.batch_size == 0) return {{Precision::kFp32, false, kTight}};
  std::vector<Trial> trials{{Precision::kFp32, true, kTight}, {Precision::kFp32, false, kLoose}};
  if (options.precision == Precision::kBf16) trials.push_back({Precision::kBf16, true, kLoose});
  return trials;
}

Disagreement compare(const std::shared_ptr<Card>& card, const Network& network,
                     const Preprocessing& preprocessing, Options options, const Trial& trial) {
  // A fault shows on any samples, and bad luck in rounding only on some.
  constexpr int kTries = 3;
  const Network twin = steady_twin(network, trial.smooth);
  options.precision = trial.precision;
  const cpu::Options on_cpu{
      .batch_size = options.batch_size, .seed = options.seed, .augment = options.augment};
  Disagreement least{INFINITY};
  for (int attempt = 0; attempt < kTries && least.share > trial.tolerance; ++attempt) {
    const Dataset data =
        made_up_data(twin, preprocessing, RandomKey(attempt, RandomUse::kInitialise));
    options.lasting_data = {&data};
    const auto results = [&](const std::unique_ptr<Learner>& learner) {
      return results_of(*learner, twin, data, options.batch_size > 0);
    };
    const Results wanted = results(cpu::make_learner(twin, preprocessing, on_cpu));
    const Disagreement found =
        largest_difference(wanted, results(make_learner(card, twin, preprocessing, options)));
    if (found.share <= least.share) least = found;
  }
  return least;
}

}  // namespace

void require_agreement_with_cpu(const std::shared_ptr<Card>& card, const Network& network,
                                const Preprocessing& preprocessing, const Options& options) {
  for (const Trial& trial : trials_for(options)) {
    const Disagreement found = compare(card, network, preprocessing, scaled_down(options), trial);
    const std::string finding = fmt::format(
        "on a small batch, {} differs from the CPU by {:.3g}% in {}, where the tolerance is {}%",
        name_of(*card), 100 * found.share, found.where, 100 * trial.tolerance);
    if (found.share > trial.tolerance)
      fail("{}. Its results cannot be trusted; use --device cpu", finding);
    log::train.debug(finding);
  }
}

}  // namespace paceline::cuda
