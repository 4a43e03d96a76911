#include <utility>

#include "base/log.h"
#include "cuda/ops/op.h"

namespace paceline::cuda {
namespace {

/// A matrix product sees its input as a single pixel.
Input as_one_pixel(Input input) {
  const auto channels = static_cast<int>(input->shape.size());
  input.port.shape = Shape::features(channels);
  input.port.value.channels = input.port.gradient.channels = channels;
  return input;
}

/// Before the pool, with any rows and columns that it leaves out.
Shape products_shape(const Shape& input, const Window& window, int filters) {
  const auto along = [&](int Extent::* axis, int length) {
    return (length + window.before.*axis + window.after.*axis - window.size.*axis) /
               window.stride.*axis +
           1;
  };
  return {filters, along(&Extent::height, input.height), along(&Extent::width, input.width)};
}

/// A conv or dense layer with its epilogue. Any pass that the library declines runs directly.
class ConvOp final : public Op {
 public:
  explicit ConvOp(const OpSetup& setup)
      : node_(setup.node),
        parameters_(setup.parameters),
        is_matrix_(is_matrix_product(node_, setup.inputs.front()->shape)),
        by_library_(setup.by_library),
        bf16_(by_library_ && setup.inputs.front()->value.bf16),
        input_(is_matrix_ ? as_one_pixel(setup.inputs.front()) : setup.inputs.front()),
        output_(setup.output),
        window_(is_matrix_ ? Window{} : node_.window),
        products_shape_(products_shape(input_->shape, window_, output_.shape.channels)) {
    take_memory(setup);
  }

  void forward(const Context& context) const override {
    const Values products = pools() ? products_ : output_.value;
    if (contract(context, Lane::kMain, Operand::kOutput,
                 {input_->value, library_weights(), products})) {
      if (pools() || has_bias() || node_.activation != Activation::kNone) finish(context, products);
    } else if (node_.pool_size() <= DirectForward::kPlaces) {
      context.queue.launch(DirectForward{patches(context), weights(), epilogue(context)});
    } else {
      context.queue.launch(
          DirectForward{patches(context), weights(), {products_grid(context), products}});
      finish(context, products);
    }
  }

  void backward(const Context& context) const override {
    if (spreads_gradient())
      context.queue.launch(SpreadGradient{epilogue(context), products_grid(context), products_});
    // Only the update needs the weights' gradient, so the layers before need not wait for it.
    find_weight_gradient(context, input_->gradient ? context.queue.fork() : Lane::kMain);
    if (input_->gradient) find_input_gradient(context);
  }

  std::string method() const override {
    if (!by_library_) return "direct";
    return library_name() + (bf16_ ? ", bf16" : "");
  }

 private:
  std::string library_name() const { return is_matrix_ ? "cuBLASLt" : "cuDNN"; }
  bool pools() const { return node_.pool_size() > 1; }
  bool has_bias() const { return node_.parameters.size() > 1; }
  int filters() const { return output_.shape.channels; }
  int weight_count() const {
    return filters() * input_->shape.channels * window_.size.height * window_.size.width;
  }

  /// Otherwise the output's gradient is that of the products, as the library needs it.
  bool spreads_gradient() const {
    return by_library_ && node_.needs_gradient &&
           (pools() || node_.activation != Activation::kNone || output_.gradient.bf16 != bf16_);
  }

  void take_memory(const OpSetup& setup) {
    Arena& arena = setup.arena;
    if (spreads_gradient() || node_.pool_size() > (by_library_ ? 1 : DirectForward::kPlaces))
      products_ = arena.values(setup.samples * products_shape_.pixels(), filters(), bf16_);
    if (!node_.needs_gradient) return;
    if (pools()) winners_ = arena.take<Winners>(Grid(setup.samples, output_.shape).cells());
    if (bf16_ && !is_matrix_) rounded_gradient_ = arena.values(weight_count(), 1, true);
    if (by_library_ && setup.passes_gradient && input_.adds_gradient) {
      addend_ = arena.values(setup.samples * input_->shape.pixels(), input_->shape.channels, bf16_);
    }
  }

  Values weight_values() const {
    return parameters_.weights(node_.parameters.front(), input_->shape.channels);
  }
  float* weights() const { return static_cast<float*>(weight_values().data); }
  Values library_weights() const {
    return bf16_ ? parameters_.rounded_weights(node_.parameters.front(), 1) : weight_values();
  }
  Values products_gradient() const { return spreads_gradient() ? products_ : output_.gradient; }

  Grid products_grid(const Context& context) const { return {context.samples, products_shape_}; }
  Patches patches(const Context& context) const {
    return {input_->grid(context), input_->value, window_};
  }

  Epilogue epilogue(const Context& context) const {
    return {output_.grid(context),
            output_.value,
            output_.gradient,
            has_bias() ? parameters_.weights(node_.parameters.back(), filters()) : Values{},
            winners_,
            Divisor(node_.pool.height),
            Divisor(node_.pool.width),
            node_.activation};
  }

  void finish(const Context& context, Values products) const {
    context.queue.launch(FinishProducts{epilogue(context), products_grid(context), products});
  }

  void find_weight_gradient(const Context& context, Lane lane) const {
    Queue& queue = context.queue;
    const Values gradient = parameters_.gradients(node_.parameters.front(), 1);
    const Values bias_gradient =
        has_bias() ? parameters_.gradients(node_.parameters.back(), filters()) : Values{};
    const Values result = rounded_gradient_ ? rounded_gradient_ : gradient;
    // Our kernel skips the products that lost in the pool. That repays its simplicity, except
    // against tensor cores.
    const bool sparse = pools() && !bf16_;
    if (sparse ||
        !contract(context, lane, Operand::kWeights, {input_->value, result, products_gradient()})) {
      return queue.launch(
          DirectWeightGradient{patches(context), epilogue(context), Divisor(filters()),
                               static_cast<float*>(gradient.data), bias_gradient},
          lane);
    }
    if (rounded_gradient_) queue.launch(Transfer{weight_count(), result, {gradient}}, lane);
    if (bias_gradient) queue.launch(BiasGradient{epilogue(context), bias_gradient}, lane);
  }

  void find_input_gradient(const Context& context) const {
    const Values result = addend_ ? addend_ : input_->gradient;
    if (!contract(context, Lane::kMain, Operand::kInput,
                  {result, library_weights(), products_gradient()})) {
      return context.queue.launch(DirectInputGradient{
          patches(context), Divisor(window_.size.width), Divisor(window_.stride.height),
          Divisor(window_.stride.width), weights(), epilogue(context), input_.sink()});
    }
    const auto count = static_cast<int>(context.samples * input_->shape.size());
    if (addend_) context.queue.launch(Transfer{count, addend_, input_.sink()});
  }

  /// Has the library work out one of the arrays, which are in the order of Operand, if it will.
  bool contract(const Context& context, Lane lane, Operand result,
                const std::array<Values, 3>& arrays) const {
    if (!by_library_ || context.samples == 0) return false;
    if (call_library(context, lane, result, arrays)) return true;
    if (!std::exchange(was_declined_, true)) {
      log::train.info(fmt::format(
          "note: {} has no algorithm that repeats for a pass of {}, which is slower without",
          library_name(), node_.name));
    }
    return false;
  }

  bool call_library(const Context& context, Lane lane, Operand result,
                    const std::array<Values, 3>& arrays) const {
    Card& card = context.queue.card();
    const auto [input, weights, output] = Operands{arrays[0].data, arrays[1].data, arrays[2].data};
    if (!is_matrix_) {
      return card.convolve(
          lane, {result, context.samples, input_->shape, products_shape_, window_, bf16_},
          {input, weights, output});
    }
    // To BLAS, each sample and each filter is a column.
    const int samples = context.samples;
    const int inputs = input_->shape.channels;
    const bool rounds = arrays[static_cast<int>(result)].bf16;
    if (result == Operand::kOutput) {
      return card.multiply(lane, {filters(), samples, inputs, true, false, bf16_, rounds}, weights,
                           input, output);
    }
    if (result == Operand::kInput) {
      return card.multiply(lane, {inputs, samples, filters(), false, false, bf16_, rounds}, weights,
                           output, input);
    }
    return card.multiply(lane, {inputs, filters(), samples, false, true, bf16_, rounds}, input,
                         output, weights);
  }

  const Node& node_;
  const Parameters& parameters_;
  bool is_matrix_;
  bool by_library_;
  bool bf16_;
  Input input_;
  Port output_;
  Window window_;
  Shape products_shape_;
  /// Forward the products, and backward their gradient, where the output's arrays will not do.
  Values products_;
  Winners* winners_ = nullptr;
  /// cuDNN gives the weights' gradient in the format of its operands.
  Values rounded_gradient_;
  /// A library overwrites its result, so a gradient that is to be added goes here first.
  Values addend_;
  mutable bool was_declined_ = false;
};

}  // namespace

bool is_matrix_product(const Node& conv, const Shape& input) {
  const Window& window = conv.window;
  return window.size == Extent{input.height, input.width} && window.before == Extent{} &&
         window.after == Extent{};
}

std::unique_ptr<Op> make_conv(const OpSetup& setup) {
  return std::make_unique<ConvOp>(setup);
}

}  // namespace paceline::cuda
