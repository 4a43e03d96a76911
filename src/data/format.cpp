#include "data/format.h"

#include <map>
#include <string>
#include <system_error>
#include <utility>

#include "base/error.h"

namespace paceline {
namespace {

// Evaluation keeps a count for each pair of classes.
constexpr size_t kMaxClasses = 10'000;

}  // namespace

StoredSplit with_numeric_labels(Dataset samples, const std::vector<int64_t>& numbers) {
  std::map<int64_t, int32_t> indices;
  for (const int64_t number : numbers) {
    indices.try_emplace(number);
    if (indices.size() > kMaxClasses) {
      reject("{} has more than {} different labels, which is the limit", samples.origin,
             kMaxClasses);
    }
  }
  Classes classes;
  for (auto& [number, index] : indices) {
    index = static_cast<int32_t>(classes.size());
    classes.push_back(std::to_string(number));
  }
  samples.labels.reserve(numbers.size());
  for (const int64_t number : numbers) samples.labels.push_back(indices[number]);
  return {std::move(samples), std::move(classes)};
}

bool is_file(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored);
}

bool is_folder(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(path, ignored);
}

}  // namespace paceline
