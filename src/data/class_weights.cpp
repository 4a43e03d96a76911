#include "data/class_weights.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/wording.h"

namespace paceline {
namespace {

std::vector<float> balanced_weights(const std::vector<int64_t>& counts) {
  const auto total = static_cast<double>(std::reduce(counts.begin(), counts.end()));
  std::vector<float> weights;
  weights.reserve(counts.size());
  for (const int64_t count : counts) {
    const auto share = static_cast<double>(count * std::ssize(counts));
    weights.push_back(count > 0 ? static_cast<float>(total / share) : 0);
  }
  return weights;
}

std::vector<float> weights_by_name(const std::map<std::string, double>& named,
                                   const Classes& classes) {
  std::vector<float> weights(classes.size(), 1);
  for (const auto& [name, weight] : named) {
    const auto found = std::ranges::find(classes, name);
    if (found == classes.end()) {
      reject("model.class_weights names \"{}\", which is not among the classes ({})", excerpt(name),
             excerpt(joined(classes)));
    }
    weights[found - classes.begin()] = static_cast<float>(weight);
  }
  return weights;
}

}  // namespace

std::vector<int64_t> class_counts(const Dataset& data, std::span<const uint32_t> rows,
                                  size_t classes) {
  std::vector<int64_t> counts(classes);
  if (classes == 0) return counts;
  for (const uint32_t row : rows) ++counts[data.labels[row]];
  return counts;
}

std::vector<float> resolve_class_weights(const ClassWeights& given, const Classes& classes,
                                         const std::vector<int64_t>& counts) {
  if (const auto* named = std::get_if<std::map<std::string, double>>(&given))
    return weights_by_name(*named, classes);
  if (const auto* list = std::get_if<std::vector<double>>(&given)) {
    if (list->size() != classes.size()) {
      reject("model.class_weights has {} numbers, but there are {} classes ({})", list->size(),
             classes.size(), excerpt(joined(classes)));
    }
    return {list->begin(), list->end()};
  }
  return std::holds_alternative<Automatic>(given) ? balanced_weights(counts) : std::vector<float>();
}

}  // namespace paceline
