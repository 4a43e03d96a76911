#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/buffer.h"
#include "base/machine.h"

namespace paceline {

/// Bytes, and what keeps them alive.
struct Content {
  std::span<const uint8_t> bytes;
  std::shared_ptr<const void> owner;

  std::string_view text() const {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
  }
};

/// Writes into bytes that start as zero.
using Fill = std::function<void(std::span<uint8_t>)>;

/// Throws InputError, which names `what`, if they do not fit.
inline Content fill_in_memory(size_t size, std::string_view what, const Fill& fill) {
  // Mapping pages would take longer than predicting a few samples.
  if (constexpr size_t kFewBytes = 64 << 10; size <= kFewBytes) {
    const auto bytes = std::make_shared<std::vector<uint8_t>>(size);
    fill(*bytes);
    return {*bytes, bytes};
  }
  require_memory(static_cast<double>(size), what);
  const auto buffer = std::make_shared<Buffer<uint8_t>>(size);
  fill(buffer->span());
  return {buffer->span(), buffer};
}

}  // namespace paceline
