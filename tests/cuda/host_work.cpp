#include "cuda/host_work.h"

#include <cstring>
#include <vector>

#include "base/team.h"

namespace paceline::testing {
namespace {

using cuda::kBlockThreads;
using cuda::Values;

class HostBlock {
 public:
  HostBlock(int index, bool backwards) : index_(index), backwards_(backwards) {}

  int index() const { return index_; }

  /// Not inlined, or each phase would be compiled several times over.
  template <class Action>
  [[gnu::noinline]] void each(const Action& action) const {
    for (int turn = 0; turn < kBlockThreads; ++turn)
      action(backwards_ ? kBlockThreads - 1 - turn : turn);
  }

  template <class Value>
  Value* shared() const {
    thread_local std::array<Value, kBlockThreads> values;
    std::memset(static_cast<void*>(values.data()), 0xFF, sizeof values);
    return values.data();
  }

  static bool is_last(unsigned* ticket, int count) {
    *ticket = (*ticket + 1) % count;
    return *ticket == 0;
  }

 private:
  int index_;
  bool backwards_;
};

std::vector<double> widened(const Values& values, int64_t count) {
  std::vector<double> wide(count);
  for (int index = 0; index < count; ++index) wide[index] = values.at(index);
  return wide;
}

/// Calls `action(pixel of the input, place in the filter)` for those of one output pixel.
template <class Action>
void for_taps(const cuda::Convolution& conv, int sample, int row, int column,
              const Action& action) {
  const Window& window = conv.window;
  for (int down = 0; down < window.size.height; ++down) {
    for (int across = 0; across < window.size.width; ++across) {
      const int y = row * window.stride.height + down - window.before.height;
      const int x = column * window.stride.width + across - window.before.width;
      if (y >= 0 && y < conv.input.height && x >= 0 && x < conv.input.width) {
        action((sample * conv.input.height + y) * conv.input.width + x,
               down * window.size.width + across);
      }
    }
  }
}

}  // namespace

void run_kernel(const cuda::Kernel& kernel, const cuda::Cut& cut, bool backwards) {
  const FlushedDenormals flushed;
  for (int turn = 0; turn < cut.blocks; ++turn) {
    const HostBlock block(backwards ? cut.blocks - 1 - turn : turn, backwards);
    std::visit([&](const auto& body) { cuda::run_block(block, body, cut); }, kernel);
  }
}

void run_product(const cuda::Product& product, const void* a, const void* b, void* c,
                 double factor) {
  const auto& [rows, columns, terms, transposes_a, transposes_b, bf16, bf16_result] = product;
  const std::vector<double> left = widened({const_cast<void*>(a), 1, bf16}, rows * terms);
  const std::vector<double> right = widened({const_cast<void*>(b), 1, bf16}, terms * columns);
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) {
      double sum = 0;
      for (int term = 0; term < terms; ++term) {
        sum += left[transposes_a ? term + row * terms : row + term * rows] *
               right[transposes_b ? column + term * columns : term + column * terms];
      }
      Values{c, 1, bf16_result}.set(row + column * rows, static_cast<float>(factor * sum));
    }
  }
}

/// Each term joins one value of each operand, and the result gets the product of the two others.
void run_convolution(const cuda::Convolution& convolution, const cuda::Operands& operands,
                     double factor) {
  const cuda::Convolution& conv = convolution;
  const int channels = conv.input.channels;
  const int filters = conv.output.channels;
  const int places = conv.window.size.height * conv.window.size.width;
  const std::array<int64_t, 3> sizes{conv.samples * conv.input.size(), filters * places * channels,
                                     conv.samples * conv.output.size()};
  const auto result = static_cast<int>(conv.result);
  const int one = (result + 1) % 3;
  const int other = (result + 2) % 3;
  const std::vector<double> ones = widened({operands[one], 1, conv.bf16}, sizes[one]);
  const std::vector<double> others = widened({operands[other], 1, conv.bf16}, sizes[other]);
  std::vector<double> sums(sizes[result]);
  const auto area = static_cast<int>(conv.output.pixels());
  for (int pixel = 0; pixel < conv.samples * area; ++pixel) {
    for_taps(conv, pixel / area, pixel % area / conv.output.width, pixel % conv.output.width,
             [&](int input, int place) {
               for (int filter = 0; filter < filters; ++filter) {
                 for (int channel = 0; channel < channels; ++channel) {
                   const std::array at{input * channels + channel,
                                       (filter * places + place) * channels + channel,
                                       pixel * filters + filter};
                   sums[at[result]] += ones[at[one]] * others[at[other]];
                 }
               }
             });
  }
  for (int index = 0; index < sizes[result]; ++index)
    Values{operands[result], 1, conv.bf16}.set(index, static_cast<float>(factor * sums[index]));
}

}  // namespace paceline::testing
