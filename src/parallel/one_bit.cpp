#include "parallel/one_bit.h"

#include <algorithm>
#include <array>
#include <bit>

namespace paceline {
namespace {

constexpr size_t kWordBits = 32;

/// The two means, then the signs.
size_t words_of(size_t values) {
  return 2 + (values + kWordBits - 1) / kWordBits;
}

/// Unpacks an array whose values are their own indices, which leaves out the learner's padding.
std::vector<std::vector<uint32_t>> find_columns(Learner& learner) {
  std::vector<float> indices(learner.gradients().size());
  for (uint32_t index = 0; index < indices.size(); ++index)
    indices[index] = std::bit_cast<float>(index);
  std::vector<std::vector<uint32_t>> columns;
  for (const auto& [name, tensor] : learner.unpack(indices)) {
    const size_t length =
        tensor.values.size() / (tensor.shape.size() > 1 ? tensor.shape.front() : 1);
    for (size_t index = 0; index < tensor.values.size(); ++index) {
      if (index % length == 0) columns.emplace_back();
      columns.back().push_back(std::bit_cast<uint32_t>(tensor.values[index]));
    }
  }
  return columns;
}

/// Of the values below zero, and of the others.
std::array<float, 2> side_means(std::span<const float> values) {
  std::array<double, 2> sums{};
  size_t positives = 0;
  for (const float value : values) {
    sums[0] += value >= 0 ? 0 : value;
    sums[1] += value >= 0 ? value : 0;
    positives += value >= 0 ? 1 : 0;
  }
  const auto mean = [](double sum, size_t count) {
    return static_cast<float>(sum / static_cast<double>(std::max<size_t>(count, 1)));
  };
  return {mean(sums[0], values.size() - positives), mean(sums[1], positives)};
}

}  // namespace

OneBitSum::OneBitSum(Communicator& peers, Learner& learner)
    : peers_(peers),
      columns_(find_columns(learner)),
      residual_(learner.gradients().size()),
      sum_residual_(residual_.size()) {
  cut_stripes();
  outgoing_.resize(block_words_ * peers.size());
  incoming_.resize(outgoing_.size());
}

void OneBitSum::cut_stripes() {
  size_t total = 0;
  for (const Column& column : columns_) total += words_of(column.size());
  size_t next = 0;
  size_t done = 0;
  for (int worker = 0; worker < peers_.size(); ++worker) {
    const size_t first = next;
    const size_t before = done;
    while (done < total * (worker + 1) / peers_.size()) done += words_of(columns_[next++].size());
    stripes_.push_back(Stripe(columns_).subspan(first, next - first));
    block_words_ = std::max(block_words_, done - before);
  }
}

void OneBitSum::sum(std::span<float> gradients) {
  const FlushedDenormals flushed;
  const int workers = peers_.size();
  const Stripe own = stripes_[peers_.rank()];
  for (int worker = 0; worker < workers; ++worker)
    encode(stripes_[worker], gradients, residual_.span(), block_of(outgoing_, worker));
  peers_.exchange(std::as_bytes(std::span(outgoing_)),
                  std::as_writable_bytes(std::span(incoming_)));

  std::ranges::fill(gradients, 0);
  for (int worker = 0; worker < workers; ++worker)
    add_decoded(own, block_of(incoming_, worker), gradients);
  encode(own, gradients, sum_residual_.span(), block_of(outgoing_, 0));
  peers_.gather_all(std::as_bytes(block_of(outgoing_, 0)),
                    std::as_writable_bytes(std::span(incoming_)));

  std::ranges::fill(gradients, 0);
  for (int worker = 0; worker < workers; ++worker)
    add_decoded(stripes_[worker], block_of(incoming_, worker), gradients);
}

std::vector<StateArray> OneBitSum::state() {
  return {{"residual", residual_.span(), StateArray::Scope::kOwn},
          {"sum_residual", sum_residual_.span(), StateArray::Scope::kOwn}};
}

void OneBitSum::encode(Stripe stripe, std::span<const float> values, std::span<float> residual,
                       std::span<uint32_t> block) {
  std::ranges::fill(block, 0);
  for (const Column& column : stripe) {
    column_.resize(column.size());
    for (size_t i = 0; i < column.size(); ++i) column_[i] = values[column[i]] + residual[column[i]];
    const std::array<float, 2> means = side_means(column_);
    for (const int side : {0, 1}) block[side] = std::bit_cast<uint32_t>(means[side]);
    for (size_t i = 0; i < column.size(); ++i) {
      const uint32_t side = column_[i] >= 0 ? 1 : 0;
      block[2 + i / kWordBits] |= side << i % kWordBits;
      residual[column[i]] = column_[i] - means[side];
    }
    block = block.subspan(words_of(column.size()));
  }
}

void OneBitSum::add_decoded(Stripe stripe, std::span<const uint32_t> block,
                            std::span<float> values) {
  for (const Column& column : stripe) {
    for (size_t i = 0; i < column.size(); ++i) {
      values[column[i]] +=
          std::bit_cast<float>(block[block[2 + i / kWordBits] >> i % kWordBits & 1]);
    }
    block = block.subspan(words_of(column.size()));
  }
}

}  // namespace paceline
