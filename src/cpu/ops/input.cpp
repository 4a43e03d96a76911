#include <optional>

#include "base/buffer.h"
#include "cpu/ops/op.h"

namespace paceline::cpu {
namespace {

/// Shuffled samples come from main memory, so they are asked for about this many bytes ahead. The
/// processor finds the rest of a longer one by itself.
constexpr int64_t kPrefetchDistance = 6 << 10;
constexpr int64_t kPrefetchBytes = 4 << 10;

/// A longer run would push its own centres and scales out of the L1 cache.
constexpr int64_t kMaxRun = 1024;

void read_sample(const Kernels& kernels, const InputRuns& runs, const Batch& batch, int64_t index,
                 float* to) {
  const void* stored = batch.data->sample(batch.rows[index]);
  if (batch.data->element == Element::kByte) {
    kernels.read_bytes(runs, static_cast<const uint8_t*>(stored), to);
  } else {
    kernels.read_floats(runs, static_cast<const float*>(stored), to);
  }
}

/// Makes a stored sample into a distorted one of floats, which includes `data.pad`.
class Augmenter {
 public:
  Augmenter(const OpSetup& setup, const Preprocessing& preprocessing, const Options& options)
      : kernels_(setup.kernels),
        settings_(options.augment),
        seed_(options.seed),
        stored_(preprocessing.shape),
        padded_(preprocessing.padded_shape()),
        pad_(preprocessing.pad),
        row_pitch_(FramedImage{.shape = stored_}.row_pitch()),
        frame_(setup.needs.ask_sums(int64_t{row_pitch_} * (stored_.height + 3))),
        rows_(strided(stored_.height, row_pitch_)),
        zeros_(stored_.width * stored_.channels, 0),
        ones_(zeros_.size(), 1) {
    setup.needs.ask_scratch(padded_.size());
  }

  /// Row `index` of the batch, in the context's scratch.
  const float* distort(const Context& context, int64_t index) const {
    const Batch& batch = *context.batch;
    const FramedImage image{context.sums + frame_ + row_pitch_ + stored_.channels, stored_};
    read_sample(kernels_, {rows_, static_cast<int>(zeros_.size()), zeros_.data(), ones_.data()},
                batch, index, image.start);
    const Distortion distortion =
        draw_distortion(settings_, seed_, batch.epoch, batch.position + index);
    kernels_.warp(image, Warp(distortion, stored_, pad_), padded_, context.scratch);
    return context.scratch;
  }

 private:
  const Kernels& kernels_;
  AugmentSettings settings_;
  int64_t seed_;
  Shape stored_;
  Shape padded_;
  int pad_;
  int row_pitch_;
  /// Among the sums, which start at zero and which no other op touches.
  int64_t frame_;
  std::vector<int32_t> rows_;
  std::vector<float> zeros_;
  std::vector<float> ones_;
};

/// Reads stored samples into the first layer's layout, padded and normalised.
class ReadInput final : public Op {
 public:
  ReadInput(const OpSetup& setup, Preprocessing preprocessing, const Options& options)
      : kernels_(setup.kernels), output_(setup.output) {
    if (setup.mode == Mode::kTraining && options.augment.any()) {
      augmenter_.emplace(setup, preprocessing, options);
      preprocessing.shape = preprocessing.padded_shape();
      preprocessing.pad = 0;
    }
    plan_runs(preprocessing);
    plan_padding(preprocessing);
  }

  void forward(Context& context) override {
    const InputRuns runs{targets_, static_cast<int>(centre_.size()), centre_.data(), scale_.data()};
    float* sample = output_.value.start(context);
    const std::vector<int32_t>& labels = context.batch->data->labels;
    const int64_t ahead = divide_up(kPrefetchDistance, context.batch->data->sample_bytes());
    const bool looks_ahead = look_ahead(context);
    for (int64_t index = context.samples.begin; index < context.samples.end; ++index) {
      if (!looks_ahead) prefetch(*context.batch, index + ahead);
      if (!labels.empty()) __builtin_prefetch(&labels[context.batch->rows[index]]);
      if (augmenter_) {
        kernels_.read_floats(runs, augmenter_->distort(context, index), sample);
      } else {
        read_sample(kernels_, runs, *context.batch, index, sample);
      }
      for (const auto [offset, value] : padding_) sample[offset] = value;
      sample += output_.value.sample_size;
    }
  }

  std::string method(bool /*backward*/) const override { return augmenter_ ? "augmented" : ""; }

 private:
  /// Where a thread has few samples, their next ones arrive during this step's products.
  static bool look_ahead(Context& context) {
    const Batch* next = context.next_batch;
    if (next == nullptr || std::ssize(next->rows) > Lookahead::kCapacity * context.threads)
      return false;
    const int64_t end = std::min(context.samples.end, std::ssize(next->rows));
    for (int64_t index = context.samples.begin; index < end; ++index) {
      context.lookahead.add(next->data->sample(next->rows[index]),
                            std::min(next->data->sample_bytes(), kPrefetchBytes));
    }
    return true;
  }

  /// Unless it is inlined, GCC finds that it has no effect and drops the calls.
  [[gnu::always_inline]] static void prefetch(const Batch& batch, size_t index) {
    if (index >= batch.rows.size()) return;
    const auto* stored = static_cast<const char*>(batch.data->sample(batch.rows[index]));
    const int64_t bytes = std::min(batch.data->sample_bytes(), kPrefetchBytes);
    for (int64_t byte = 0; byte < bytes; byte += 64) __builtin_prefetch(stored + byte);
  }

  /// A run is a pixel or some rows: as much as is contiguous in the layout.
  void plan_runs(const Preprocessing& preprocessing) {
    const Shape& shape = preprocessing.shape;
    const Layout& layout = output_.layout;
    int64_t pixels = layout.pitch == shape.channels ? shape.width : 1;
    if (layout.row_pitch() == pixels * shape.channels) {
      int64_t rows = std::clamp<int64_t>(kMaxRun / layout.row_pitch(), 1, shape.height);
      while (shape.height % rows != 0) --rows;
      pixels *= rows;
    }
    for (int64_t pixel = 0; pixel < shape.pixels(); pixel += pixels) {
      targets_.push_back(layout.offset(pixel / shape.width + preprocessing.pad,
                                       pixel % shape.width + preprocessing.pad));
    }
    centre_ = Buffer<float>(pixels * shape.channels);
    scale_ = Buffer<float>(centre_.size());
    for (int64_t value = 0; value < pixels * shape.channels; ++value) {
      centre_[value] = preprocessing.centre(value % shape.channels);
      scale_[value] = preprocessing.scale(value % shape.channels);
    }
  }

  void plan_padding(const Preprocessing& preprocessing) {
    const Shape& padded = output_.layout.shape;
    const int pad = preprocessing.pad;
    for (int row = 0; row < padded.height; ++row) {
      for (int column = 0; column < padded.width; ++column) {
        if (std::min({row, column, padded.height - 1 - row, padded.width - 1 - column}) >= pad)
          continue;
        for (int channel = 0; channel < padded.channels; ++channel) {
          padding_.push_back(
              {output_.layout.offset(row, column) + channel, -centre_[channel] * scale_[channel]});
        }
      }
    }
  }

  /// A value of `data.pad`: what a stored zero becomes.
  struct Blank {
    int32_t offset;
    float value;
  };

  const Kernels& kernels_;
  const Port& output_;
  std::optional<Augmenter> augmenter_;
  std::vector<int32_t> targets_;
  /// Aligned, since loads that span two cache lines would double the time.
  Buffer<float> centre_;
  Buffer<float> scale_;
  std::vector<Blank> padding_;
};

}  // namespace

std::unique_ptr<Op> make_input(const OpSetup& setup, const Preprocessing& preprocessing,
                               const Options& options) {
  return std::make_unique<ReadInput>(setup, preprocessing, options);
}

}  // namespace paceline::cpu
