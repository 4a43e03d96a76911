#include "reference/random_layers.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "reference/layout.h"

// Braced lists are evaluated from left to right, so they may hold several throws of the dice.

namespace paceline::reference {
namespace {

using Layers = std::vector<Layer>;

constexpr int kLargeDenseWeights = 150'000;
constexpr int kDeepestNesting = 3;

void extend(Layers& layers, const Layers& more) {
  layers.insert(layers.end(), more.begin(), more.end());
}

Layer plain(LayerType type) {
  Layer layer;
  layer.type = type;
  return layer;
}

Layer square_pool(LayerType type, int size, int stride, int padding) {
  Layer layer = plain(type);
  layer.window = {size, size};
  layer.stride = {stride, stride};
  layer.padding = {padding, padding};
  return layer;
}

class NetMaker {
 public:
  explicit NetMaker(Dice& dice) : dice_(dice) {}

  Layers net(Shape input, int classes, int64_t budget) {
    Layers layers;
    Shape shape = input;
    // A block that does not fit, or that costs too much, is drawn again.
    for (int blocks = dice_.pick({0, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6}); blocks > 0;) {
      const Layers block = shape.flat ? flat_block(shape) : image_block(shape);
      const std::optional<Sequence> placed = lay_out(block, shape);
      if (!placed || multiply_adds(*placed) > budget) continue;
      extend(layers, block);
      shape = placed->output;
      budget -= multiply_adds(*placed);
      --blocks;
    }
    if (dice_.chance(0.1)) {
      extend(layers, large_dense(shape));
      shape = lay_out(layers, input).value().output;
    }
    extend(layers, ending(shape, classes));
    return layers;
  }

 private:
  /// Mostly at or beside a multiple of a vector's width.
  int channels() {
    if (dice_.chance(0.25)) return dice_.between(1, 70);
    const int multiple = dice_.pick({2, 4, 4, 8, 8, 12, 16, 16, 16, 24, 32, 32, 48, 64});
    return multiple + dice_.between(-1, 1);
  }

  /// Mostly square.
  Extent extent(std::initializer_list<int> sizes) {
    const int height = dice_.pick(sizes);
    return {height, dice_.chance(0.7) ? height : dice_.pick(sizes)};
  }

  Layer activation() {
    if (dice_.chance(0.55)) return plain(LayerType::kRelu);
    return plain(dice_.pick({LayerType::kTanh, LayerType::kSigmoid, LayerType::kGelu}));
  }

  Layer dropout() {
    Layer layer = plain(LayerType::kDropout);
    layer.rate = dice_.pick({0.0, 0.1, 0.1, 0.25, 0.25, 0.5, 0.5, 0.7});
    return layer;
  }

  Layer batch_norm() {
    Layer layer = plain(LayerType::kBatchNorm);
    layer.eps = dice_.pick({1e-5, 1e-3, 1e-2});
    layer.momentum = dice_.pick({0.1, 0.1, 0.3, 1.0});
    return layer;
  }

  Layer dense(int units) {
    Layer layer = plain(LayerType::kDense);
    layer.outputs = units;
    layer.bias = dice_.chance(0.8);
    return layer;
  }

  Layer square_conv(int filters, int kernel, int stride, int padding) {
    Layer layer = square_pool(LayerType::kConv, kernel, stride, padding);
    layer.outputs = filters;
    layer.bias = dice_.chance(0.8);
    return layer;
  }

  /// As in most real nets.
  Layer usual_conv(int filters) {
    const int kernel = dice_.pick({3, 3, 5});
    return square_conv(filters, kernel, 1, dice_.chance(0.6) ? kernel / 2 : 0);
  }

  Layer same_conv(int filters) {
    Layer layer = square_conv(filters, 1, 1, 0);
    layer.window = extent({1, 2, 3, 3, 3, 4, 5, 6, 7});
    layer.same_padding = true;
    return layer;
  }

  Layer any_conv(int filters) {
    Layer layer = same_conv(filters);
    if (dice_.chance(0.25)) return layer;
    layer.same_padding = false;
    layer.stride = extent({1, 1, 1, 2, 2, 3, 4});
    layer.padding = extent({0, 0, 1, 1, 2, 3});
    return layer;
  }

  LayerType pool_type() { return dice_.chance(0.6) ? LayerType::kMaxPool : LayerType::kAvgPool; }

  Layer any_pool() {
    Layer layer = plain(pool_type());
    layer.window = extent({1, 2, 2, 3, 3, 4, 5});
    layer.stride = dice_.chance(0.4) ? layer.window : extent({1, 2, 2, 3});
    if (dice_.chance(0.5)) {
      layer.padding = {dice_.between(0, layer.window.height / 2),
                       dice_.between(0, layer.window.width / 2)};
    }
    layer.ceil_mode = dice_.chance(0.35);
    return layer;
  }

  Layer usual_pool() {
    if (dice_.chance(0.2)) return any_pool();
    Layer layer = square_pool(LayerType::kMaxPool, 2, 2, 0);
    layer.ceil_mode = dice_.chance(0.1);
    return layer;
  }

  /// Changes only the number of channels or features.
  Layer mixer(Shape shape, int outputs) {
    if (shape.flat) return dense(outputs);
    return dice_.chance(0.5) ? square_conv(outputs, 3, 1, 1) : same_conv(outputs);
  }

  Layers shape_keeping_block(Shape shape, int nesting) {
    switch (dice_.between(0, 7)) {
      case 0:
        return {batch_norm()};
      case 1:
        return {dropout()};
      case 2:
        return {mixer(shape, shape.channels)};
      case 3:
        return {mixer(shape, channels()), activation(), mixer(shape, shape.channels)};
      case 4:
        return {mixer(shape, shape.channels), batch_norm(), activation()};
      case 5:
        return {shape.flat ? plain(LayerType::kFlatten) : square_pool(pool_type(), 3, 1, 1)};
      case 6:
        return {nesting < kDeepestNesting ? shape_keeping_residual(shape, nesting) : dropout()};
      default:
        return {activation()};
    }
  }

  /// May be empty.
  Layers shape_keeping_branch(Shape shape, int nesting) {
    Layers layers;
    for (int blocks = dice_.pick({0, 1, 1, 1, 2, 2}); blocks > 0; --blocks) {
      extend(layers, shape_keeping_block(shape, nesting));
    }
    return layers;
  }

  Layer shape_keeping_residual(Shape shape, int nesting) {
    Layer layer = plain(LayerType::kResidual);
    layer.layers = shape_keeping_branch(shape, nesting + 1);
    if (dice_.chance(0.3)) layer.shortcut = shape_keeping_branch(shape, nesting + 1);
    return layer;
  }

  /// Two branches that take `shape` to the same other shape.
  std::pair<Layers, Layers> projections(Shape shape) {
    const int outputs = channels();
    if (shape.flat || dice_.chance(0.4)) {
      if (dice_.chance(0.7)) return {{dense(outputs)}, {dense(outputs)}};
      return {{dense(static_cast<int>(shape.size()))}, {plain(LayerType::kFlatten)}};
    }
    const int stride = dice_.between(1, 2);
    if (dice_.chance(0.25)) {
      return {{square_conv(shape.channels, 3, stride, 1)},
              {square_pool(pool_type(), 3, stride, 1)}};
    }
    return {{square_conv(outputs, 3, stride, 1)}, {square_conv(outputs, 1, stride, 0)}};
  }

  Layer residual(Shape shape) {
    if (dice_.chance(0.45)) return shape_keeping_residual(shape, 0);
    Layer layer = plain(LayerType::kResidual);
    std::tie(layer.layers, layer.shortcut) = projections(shape);
    extend(layer.layers, shape_keeping_branch(lay_out(layer.layers, shape).value().output, 1));
    if (dice_.chance(0.4)) layer.shortcut.push_back(batch_norm());
    if (dice_.chance(0.2)) std::swap(layer.layers, layer.shortcut);
    return layer;
  }

  /// Suits images and flat features alike.
  Layers general_block(Shape shape) {
    switch (dice_.between(0, 7)) {
      case 0:
        return {activation()};
      case 1:
        return {activation(), activation()};
      case 2:
        return {batch_norm()};
      case 3:
        return {dropout()};
      case 4:
        return {residual(shape), activation()};
      default:
        return {residual(shape)};
    }
  }

  Layers flat_block(Shape shape) {
    if (dice_.chance(0.45)) return general_block(shape);
    Layers layers{dense(channels())};
    if (dice_.chance(0.25)) layers.push_back(batch_norm());
    if (dice_.chance(0.8)) layers.push_back(activation());
    if (dice_.chance(0.25)) layers.push_back(dropout());
    return layers;
  }

  Layers conv_block() {
    const int filters = channels();
    const Layer conv = dice_.chance(0.55) ? usual_conv(filters) : any_conv(filters);
    switch (dice_.between(0, 9)) {
      case 0:
      case 1:
      case 2:
        return {conv, activation(), usual_pool()};
      case 3:
      case 4:
        return {conv, usual_pool(), activation()};
      case 5:
        return {conv, batch_norm(), plain(LayerType::kRelu)};
      case 6:
        return {conv, batch_norm(), activation(), usual_pool()};
      case 7:
        return {conv, usual_pool()};
      case 8:
        return {conv, activation()};
      default:
        return {conv};
    }
  }

  /// Two 3x3 convs, of which the second has many channels on both sides.
  Layers wide_conv_block() {
    const int first = dice_.pick({16, 16, 17, 24, 31, 32, 33});
    const int second = dice_.pick({16, 17, 20, 32, 33, 48});
    return {square_conv(first, 3, 1, 1), activation(),
            square_conv(second, 3, 1, dice_.pick({0, 1, 1})), activation()};
  }

  Layers flattening_block(Shape shape) {
    if (dice_.chance(0.3)) return {plain(LayerType::kGlobalAvgPool)};
    if (dice_.chance(0.35)) return {dense(channels()), activation()};
    const Shape flat = Shape::features(static_cast<int>(shape.size()));
    const Layers followers{batch_norm(), dropout(), residual(flat), activation()};
    return {plain(LayerType::kFlatten), followers[dice_.between(0, 3)]};
  }

  Layers image_block(Shape shape) {
    const int percent = dice_.between(0, 99);
    if (percent < 48) return conv_block();
    if (percent < 55) return wide_conv_block();
    if (percent < 63) return {any_pool()};
    if (percent < 76) return flattening_block(shape);
    return general_block(shape);
  }

  Layers large_dense(Shape shape) {
    Layers layers;
    int inputs = static_cast<int>(shape.size());
    if (inputs < 150) {
      inputs = dice_.between(200, 500);
      layers = {dense(inputs), activation()};
    }
    extend(layers, {dense(kLargeDenseWeights / inputs + dice_.between(1, 17))});
    if (dice_.chance(0.2)) layers.push_back(batch_norm());
    if (dice_.chance(0.8)) layers.push_back(activation());
    if (dice_.chance(0.3)) layers.push_back(dropout());
    return layers;
  }

  /// Ends on an image of one pixel, unless that is flattened.
  Layers conv_ending(Shape shape, int classes) {
    Layers layers{square_conv(classes, 1, 1, 0)};
    if (std::max(shape.height, shape.width) <= 7 && dice_.chance(0.5)) {
      layers[0].window = {shape.height, shape.width};
    } else {
      layers.push_back(plain(LayerType::kGlobalAvgPool));
    }
    if (dice_.chance(0.3)) layers.push_back(plain(LayerType::kFlatten));
    return layers;
  }

  Layers ending(Shape shape, int classes) {
    if (!shape.flat && dice_.chance(0.15)) return conv_ending(shape, classes);
    Layers layers{dense(classes)};
    if (dice_.chance(0.2)) extend(layers, shape_keeping_block(Shape::features(classes), 0));
    return layers;
  }

  Dice& dice_;
};

}  // namespace

std::vector<Layer> random_layers(Dice& dice, Shape input, int classes, int64_t budget) {
  return NetMaker(dice).net(input, classes, budget);
}

}  // namespace paceline::reference
