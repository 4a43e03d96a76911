#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "base/tensor.h"

namespace paceline {

using Metadata = std::map<std::string, std::string>;

struct Safetensors {
  Tensors tensors;
  Metadata metadata;
};

/// The bytes of a safetensors file, with F32 tensors. They depend on the arguments alone.
std::string encode_safetensors(const Tensors& tensors, const Metadata& metadata);

/// Tells the format from others by its first bytes.
bool starts_like_safetensors(std::string_view content);

/// Reads F32, F64, F16 and BF16 tensors, and skips PyTorch's `num_batches_tracked` counters.
/// Throws InputError, with the path and the cause, if the file breaks the format in any way.
Safetensors read_safetensors(const std::filesystem::path& path);

/// The same for its content, and with the cause alone.
Safetensors decode_safetensors(std::string_view content);

}  // namespace paceline
