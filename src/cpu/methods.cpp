#include "cpu/methods.h"

#include <algorithm>

namespace paceline::cpu {
namespace {

int64_t fan_in(const MethodChoice& choice) {
  const Extent size = choice.node.window.size;
  return int64_t{size.height} * size.width * choice.input.shape.channels;
}

bool is_wide(const MethodChoice& choice) {
  return fan_in(choice) * choice.node.shape.channels >= choice.tuning.wide_weights;
}

/// The samples over which a thread's work on the weights is spread. The threads of a wide layer
/// share that work too, so more of them than the two that the costs were measured on change
/// nothing.
double samples_of(const MethodChoice& choice) {
  const int threads = is_wide(choice) ? std::min(choice.threads, 2) : choice.threads;
  return static_cast<double>(choice.batch_size) / threads;
}

// Costs are shares of the time that plain products take in fp32.

double plain_cost(const MethodChoice& choice) {
  return choice.bf16() ? 0.6 : 1;
}

/// From costs measured in vector multiply-adds.
double winograd_cost(const MethodChoice& choice, const WinogradKernels& form) {
  constexpr double kProductStart = 5;
  constexpr double kInputTransform = 6;
  constexpr double kOutputTransform = 5;
  constexpr double kFilterTransform = 14;
  constexpr double kFilterRead = 0.15;

  const Extent places = choice.node.places();
  const int lanes = choice.kernels.lanes;
  const auto tiles =
      static_cast<double>(divide_up(places.height, form.tile) * divide_up(places.width, form.tile));
  const double channels = choice.input.shape.channels;
  const auto input_vectors = static_cast<double>(divide_up(choice.input.pitch, lanes));
  const auto output_vectors = static_cast<double>(divide_up(choice.node.shape.channels, lanes));
  const double per_tile = (channels + kProductStart + kOutputTransform) * output_vectors +
                          kInputTransform * input_vectors;
  const double per_filter = kFilterTransform / samples_of(choice) + kFilterRead;
  const double winograd =
      form.span() * form.span() * (tiles * per_tile + per_filter * channels * output_vectors);
  const double direct =
      output_vectors * channels * places.height * places.width * form.kernel * form.kernel;
  return winograd / direct;
}

/// The sparse product loads once for each multiply, which about doubles its time, and it multiplies
/// padding lanes too. A ReLU typically zeroes about half of what the pool leaves.
double sparse_cost(const MethodChoice& choice) {
  const double padding = static_cast<double>(choice.input.pitch) / choice.input.shape.channels;
  const double kept = choice.node.activation == Activation::kRelu ? 0.55 : 1;
  return 2 * padding * kept / choice.node.pool_size();
}

bool sparse_is_cheapest(const MethodChoice& choice) {
  if (choice.node.pool_size() < kFusedPool) return false;
  const WinogradKernels* form = choice.winograd();
  return sparse_cost(choice) <
         (form != nullptr ? winograd_cost(choice, *form) : plain_cost(choice));
}

/// Whether lanes along the inputs take clearly fewer multiplies than lanes along the outputs.
bool is_narrow(int64_t outputs, const Layout& input, int lanes) {
  // Summing a vector's lanes costs about this many multiplies.
  constexpr int64_t kLaneSum = 6;
  const int64_t along_inputs =
      outputs * (divide_up(input.shape.pixels() * input.pitch, lanes) + kLaneSum);
  const int64_t along_outputs = input.shape.size() * divide_up(outputs, lanes);
  return !input.has_border() && 5 * along_inputs < 4 * along_outputs;
}

}  // namespace

Method MethodChoice::method() const {
  if (is_wide(*this)) return Method::kWide;
  if (node.layer.type == LayerType::kDense) {
    return is_narrow(node.shape.channels, input, kernels.lanes) ? Method::kNarrow : Method::kDense;
  }
  const bool tight = input.pitch % kernels.lanes != 0;
  if (tight) return node.pool_size() == kFusedPool ? Method::kWinner : Method::kDense;
  return sparse_is_cheapest(*this) ? Method::kSparse : Method::kDense;
}

const WinogradKernels* MethodChoice::winograd() const {
  // The transforms work on vectors of channels, of which a first layer has too few.
  if (node.layer.type != LayerType::kConv || input.shape.channels <= kMaxTightChannels ||
      node.window.stride != Extent{1, 1}) {
    return nullptr;
  }
  const WinogradKernels* best = nullptr;
  double least = tuning.winograd_cost * plain_cost(*this);
  for (const WinogradKernels& form : kernels.winograd) {
    if (node.window.size != Extent{form.kernel, form.kernel}) continue;
    const double cost = winograd_cost(*this, form);
    if (cost < least) {
      least = cost;
      best = &form;
    }
  }
  return best;
}

bool MethodChoice::bf16() const {
  const Extent places = node.places();
  // A wide dense layer pairs its input as one run.
  const bool scattered = node.layer.type == LayerType::kDense && input.has_border();
  return precision == Precision::kBf16 && kernels.pair_rows != nullptr && !scattered &&
         fan_in(*this) >= tuning.bf16_terms &&
         2 * samples_of(*this) * places.height * places.width >= tuning.bf16_terms;
}

}  // namespace paceline::cpu
