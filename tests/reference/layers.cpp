#include "reference/layers.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "base/random.h"

// Throughout, x is a layer's input, y its output, and dx and dy are the loss's gradients by them.

namespace paceline::reference {
namespace {

using Values = std::vector<double>;

const Values& trainable(std::string_view text, Pass& pass) {
  const std::string name(text);
  pass.weights_met = true;
  return pass.tensors->at(name);
}

Values& zeroed_gradient(const std::string& name, Pass& pass) {
  return pass.gradients[name] = Values(pass.tensors->at(name).size());
}

/// The unit of the margins on `x`: its root mean square. Before the first weights it is 0, which
/// makes them infinite, because no gradient depends on a choice made there.
double margin_unit(const Samples& x, const Pass& pass) {
  if (!pass.weights_met) return 0;
  double squares = 0;
  for (const double value : x.values) squares += value * value;
  return std::sqrt(squares / static_cast<double>(x.values.size()));
}

void note_margin(double distance, double unit, Pass& pass) {
  if (distance != 0 && unit > 0) pass.margin = std::min(pass.margin, std::abs(distance) / unit);
}

/// Calls `visit(index, sample, channel, row, column)` for each value.
template <class Visit>
void for_each_value(const Samples& samples, Visit visit) {
  size_t index = 0;
  for (int sample = 0; sample < samples.count; ++sample) {
    for (int channel = 0; channel < samples.shape.channels; ++channel) {
      for (int row = 0; row < samples.shape.height; ++row) {
        for (int column = 0; column < samples.shape.width; ++column) {
          visit(index++, sample, channel, row, column);
        }
      }
    }
  }
}

size_t channel_of(const Samples& samples, size_t index) {
  return index / samples.shape.pixels() % samples.shape.channels;
}

Samples sum(Samples left, const Samples& right) {
  for (size_t i = 0; i < left.values.size(); ++i) left.values[i] += right.values[i];
  return left;
}

/// The steps of a conv or pool. A dense layer has those of a 1x1 conv on one pixel.
struct Sliding {
  Extent window{1, 1};
  Extent stride{1, 1};
  /// Above and to the left.
  Extent padding;
};

Sliding sliding_of(const Node& node) {
  const Layer& layer = node.layer;
  if (layer.type == LayerType::kDense) return {};
  if (layer.type == LayerType::kGlobalAvgPool) {
    return {{node.input.height, node.input.width}, {1, 1}, {0, 0}};
  }
  const Extent same{(layer.window.height - 1) / 2, (layer.window.width - 1) / 2};
  return {layer.window, layer.stride, layer.same_padding ? same : layer.padding};
}

/// Calls `visit(row, column, tap)` for each input pixel under the window of one output pixel, row
/// by row. `tap` is its place in the window.
template <class Visit>
void for_each_tap(const Sliding& sliding, const Shape& input, int output_row, int output_column,
                  Visit visit) {
  const int top = output_row * sliding.stride.height - sliding.padding.height;
  const int left = output_column * sliding.stride.width - sliding.padding.width;
  const int bottom = std::min(top + sliding.window.height, input.height);
  const int right = std::min(left + sliding.window.width, input.width);
  for (int row = std::max(top, 0); row < bottom; ++row) {
    for (int column = std::max(left, 0); column < right; ++column) {
      visit(row, column, (row - top) * sliding.window.width + column - left);
    }
  }
}

/// Calls `visit(output, input, weight)` with the indices of each product of a conv or dense layer.
template <class Visit>
void for_each_product(const Node& node, const Samples& x, const Samples& y, Visit visit) {
  const Sliding sliding = sliding_of(node);
  const int taps = sliding.window.height * sliding.window.width;
  const int channels = x.shape.channels;
  for_each_value(y, [&](size_t output, int sample, int filter, int output_row, int output_column) {
    for_each_tap(sliding, x.shape, output_row, output_column, [&](int row, int column, int tap) {
      for (int channel = 0; channel < channels; ++channel) {
        visit(output, x.index(sample, channel, row, column),
              (filter * channels + channel) * taps + tap);
      }
    });
  });
}

Applied conv_or_dense(const Node& node, const Samples& x, Pass& pass) {
  const Values& weights = trainable(node.name + ".weight", pass);
  Samples y(x.count, node.output);
  for_each_product(node, x, y, [&](size_t output, size_t input, size_t weight) {
    y.values[output] += x.values[input] * weights[weight];
  });
  if (node.layer.bias) {
    const Values& bias = trainable(node.name + ".bias", pass);
    for (size_t i = 0; i < y.values.size(); ++i) y.values[i] += bias[channel_of(y, i)];
  }
  const auto backward = [&node, &pass, &weights, x](const Samples& dy) {
    Samples dx(x.count, x.shape);
    Values& dweights = zeroed_gradient(node.name + ".weight", pass);
    for_each_product(node, x, dy, [&](size_t output, size_t input, size_t weight) {
      dx.values[input] += dy.values[output] * weights[weight];
      dweights[weight] += dy.values[output] * x.values[input];
    });
    if (node.layer.bias) {
      Values& dbias = zeroed_gradient(node.name + ".bias", pass);
      for (size_t i = 0; i < dy.values.size(); ++i) dbias[channel_of(dy, i)] += dy.values[i];
    }
    return dx;
  };
  return {std::move(y), backward};
}

/// The input values under a pool's window.
struct PoolWindow {
  std::vector<size_t> inputs;
  /// Counts padding, but not what ceil_mode lets hang over the padding's edge.
  double area = 0;
};

/// Calls `visit(output, window)` for each output value of a pool.
void for_each_pool_window(const Node& node, const Samples& x, const Samples& y,
                          const std::function<void(size_t, const PoolWindow&)>& visit) {
  const Sliding sliding = sliding_of(node);
  const int padded_height = x.shape.height + 2 * sliding.padding.height;
  const int padded_width = x.shape.width + 2 * sliding.padding.width;
  PoolWindow window;
  for_each_value(y, [&](size_t output, int sample, int channel, int output_row, int output_column) {
    window.inputs.clear();
    for_each_tap(sliding, x.shape, output_row, output_column, [&](int row, int column, int) {
      window.inputs.push_back(x.index(sample, channel, row, column));
    });
    window.area =
        std::min(sliding.window.height, padded_height - output_row * sliding.stride.height) *
        std::min(sliding.window.width, padded_width - output_column * sliding.stride.width);
    visit(output, window);
  });
}

size_t first_maximum(const Samples& x, const PoolWindow& window) {
  return *std::max_element(window.inputs.begin(), window.inputs.end(),
                           [&](size_t a, size_t b) { return x.values[a] < x.values[b]; });
}

Applied max_pool(const Node& node, const Samples& x, Pass& pass) {
  Samples y(x.count, node.output);
  for_each_pool_window(node, x, y, [&](size_t output, const PoolWindow& window) {
    y.values[output] = x.values[first_maximum(x, window)];
  });
  const auto backward = [&node, &pass, x, unit = margin_unit(x, pass)](const Samples& dy) {
    Samples dx(x.count, x.shape);
    for_each_pool_window(node, x, dy, [&](size_t output, const PoolWindow& window) {
      if (dy.values[output] == 0) return;
      const size_t winner = first_maximum(x, window);
      dx.values[winner] += dy.values[output];
      for (const size_t i : window.inputs) note_margin(x.values[winner] - x.values[i], unit, pass);
    });
    return dx;
  };
  return {std::move(y), backward};
}

Applied average_pool(const Node& node, const Samples& x) {
  Samples y(x.count, node.output);
  for_each_pool_window(node, x, y, [&](size_t output, const PoolWindow& window) {
    for (const size_t i : window.inputs) y.values[output] += x.values[i] / window.area;
  });
  const auto backward = [&node](const Samples& dy) {
    Samples dx(dy.count, node.input);
    for_each_pool_window(node, dx, dy, [&](size_t output, const PoolWindow& window) {
      for (const size_t i : window.inputs) dx.values[i] += dy.values[output] / window.area;
    });
    return dx;
  };
  return {std::move(y), backward};
}

double values_per_channel(const Samples& x) {
  return static_cast<double>(x.count * x.shape.pixels());
}

struct Statistics {
  Values mean;
  Values variance;
};

Statistics batch_statistics(const Samples& x) {
  const double count = values_per_channel(x);
  Statistics batch{Values(x.shape.channels), Values(x.shape.channels)};
  for (size_t i = 0; i < x.values.size(); ++i) batch.mean[channel_of(x, i)] += x.values[i] / count;
  for (size_t i = 0; i < x.values.size(); ++i) {
    const double centred = x.values[i] - batch.mean[channel_of(x, i)];
    batch.variance[channel_of(x, i)] += centred * centred / count;
  }
  return batch;
}

/// The running statistics for inference. In training the batch's own, which move the running ones.
Statistics normalising_statistics(const Node& node, const Samples& x, Pass& pass) {
  Statistics running{pass.tensors->at(node.name + ".running_mean"),
                     pass.tensors->at(node.name + ".running_var")};
  if (!pass.training) return running;
  Statistics batch = batch_statistics(x);
  const double unbias = values_per_channel(x) / (values_per_channel(x) - 1);
  for (int c = 0; c < x.shape.channels; ++c) {
    running.mean[c] += node.layer.momentum * (batch.mean[c] - running.mean[c]);
    running.variance[c] += node.layer.momentum * (batch.variance[c] * unbias - running.variance[c]);
  }
  pass.statistics[node.name + ".running_mean"] = running.mean;
  pass.statistics[node.name + ".running_var"] = running.variance;
  return batch;
}

Applied batch_norm(const Node& node, const Samples& x, Pass& pass) {
  const Values& scale = trainable(node.name + ".weight", pass);
  const Values& shift = trainable(node.name + ".bias", pass);
  const Statistics statistics = normalising_statistics(node, x, pass);
  Values deviation = statistics.variance;
  for (double& value : deviation) value = std::sqrt(value + node.layer.eps);
  Values normal(x.values.size());
  Samples y(x.count, x.shape);
  for (size_t i = 0; i < normal.size(); ++i) {
    const size_t c = channel_of(x, i);
    normal[i] = (x.values[i] - statistics.mean[c]) / deviation[c];
    y.values[i] = scale[c] * normal[i] + shift[c];
  }
  const auto backward = [&node, &pass, &scale, deviation, normal](const Samples& dy) {
    Values& dscale = zeroed_gradient(node.name + ".weight", pass);
    Values& dshift = zeroed_gradient(node.name + ".bias", pass);
    for (size_t i = 0; i < normal.size(); ++i) {
      dscale[channel_of(dy, i)] += dy.values[i] * normal[i];
      dshift[channel_of(dy, i)] += dy.values[i];
    }
    Samples dx(dy.count, dy.shape);
    for (size_t i = 0; i < normal.size(); ++i) {
      const size_t c = channel_of(dy, i);
      const double via_statistics = (dshift[c] + normal[i] * dscale[c]) / values_per_channel(dy);
      dx.values[i] = scale[c] / deviation[c] * (dy.values[i] - via_statistics);
    }
    return dx;
  };
  return {std::move(y), backward};
}

struct ValueAndSlope {
  double value = 0;
  double slope = 0;
};

/// A layer whose output number i is `function(i)` and depends on input number i alone.
Applied elementwise(const Samples& x, const std::function<ValueAndSlope(size_t)>& function) {
  Samples y(x.count, x.shape);
  Values slopes(x.values.size());
  for (size_t i = 0; i < slopes.size(); ++i) {
    const ValueAndSlope result = function(i);
    y.values[i] = result.value;
    slopes[i] = result.slope;
  }
  const auto backward = [slopes](Samples gradient) {
    for (size_t i = 0; i < slopes.size(); ++i) gradient.values[i] *= slopes[i];
    return gradient;
  };
  return {std::move(y), backward};
}

ValueAndSlope relu_at(double x) {
  return x > 0 ? ValueAndSlope{x, 1} : ValueAndSlope{0, 0};
}

ValueAndSlope tanh_at(double x) {
  const double y = std::tanh(x);
  return {y, 1 - y * y};
}

ValueAndSlope sigmoid_at(double x) {
  const double y = 1 / (1 + std::exp(-x));
  return {y, y * (1 - y)};
}

ValueAndSlope gelu_at(double x) {
  const double below = std::erfc(-x / std::numbers::sqrt2) / 2;
  const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
  return {x * below, below + x * density};
}

Applied activation(const Samples& x, ValueAndSlope (*function)(double)) {
  return elementwise(x, [&](size_t i) { return function(x.values[i]); });
}

Applied relu(const Samples& x, Pass& pass) {
  Applied plain = activation(x, relu_at);
  const auto backward = [&pass, x, unit = margin_unit(x, pass),
                         gate = plain.backward](const Samples& dy) {
    const size_t count = x.values.size();
    for (size_t i = 0; i < count; ++i) {
      if (dy.values[i] != 0) note_margin(x.values[i], unit, pass);
    }
    return gate(dy);
  };
  return {std::move(plain.output), backward};
}

Applied dropout(const Node& node, const Samples& x, Pass& pass) {
  const int layer = pass.dropouts_met++;
  const size_t size = x.shape.size();
  return elementwise(x, [&](size_t i) {
    if (!pass.training) return ValueAndSlope{x.values[i], 1};
    const Moment& now = *pass.training;
    const DropoutMask mask(now.seed, now.epoch, now.position + i / size, layer, node.layer.rate);
    const double factor = mask.keeps(i % size) ? 1 / (1 - node.layer.rate) : 0;
    return ValueAndSlope{x.values[i] * factor, factor};
  });
}

Samples reshaped(Samples samples, Shape shape) {
  samples.shape = shape;
  return samples;
}

Applied flatten(const Node& node, const Samples& x) {
  return {reshaped(x, node.output),
          [&node](const Samples& dy) { return reshaped(dy, node.input); }};
}

Applied residual(const Node& node, const Samples& x, Pass& pass) {
  const Applied main = apply_layers(node.main, x, pass);
  const Applied shortcut = apply_layers(node.shortcut, x, pass);
  return {sum(main.output, shortcut.output),
          [through_main = main.backward, through_shortcut = shortcut.backward](const Samples& dy) {
            return sum(through_main(dy), through_shortcut(dy));
          }};
}

Applied apply_node(const Node& node, const Samples& x, Pass& pass) {
  switch (node.layer.type) {
    case LayerType::kConv:
    case LayerType::kDense:
      return conv_or_dense(node, x, pass);
    case LayerType::kMaxPool:
      return max_pool(node, x, pass);
    case LayerType::kAvgPool:
    case LayerType::kGlobalAvgPool:
      return average_pool(node, x);
    case LayerType::kBatchNorm:
      return batch_norm(node, x, pass);
    case LayerType::kResidual:
      return residual(node, x, pass);
    case LayerType::kRelu:
      return relu(x, pass);
    case LayerType::kTanh:
      return activation(x, tanh_at);
    case LayerType::kSigmoid:
      return activation(x, sigmoid_at);
    case LayerType::kGelu:
      return activation(x, gelu_at);
    case LayerType::kDropout:
      return dropout(node, x, pass);
    case LayerType::kFlatten:
      break;
  }
  return flatten(node, x);
}

}  // namespace

Applied apply_layers(const Sequence& sequence, const Samples& input, Pass& pass) {
  Samples values = input;
  std::vector<std::function<Samples(const Samples&)>> steps;
  for (const Node& node : sequence.nodes) {
    Applied applied = apply_node(node, values, pass);
    values = std::move(applied.output);
    steps.push_back(std::move(applied.backward));
  }
  return {std::move(values), [steps = std::move(steps)](Samples gradient) {
            for (size_t i = steps.size(); i-- > 0;) gradient = steps[i](gradient);
            return gradient;
          }};
}

}  // namespace paceline::reference
