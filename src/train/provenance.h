#pragma once

#include <map>
#include <string>
#include <vector>

#include "data/dataset.h"
#include "recipe/settings.h"

namespace paceline {

/// What a run's results depend on. It holds no path, so data and run may move.
struct Provenance {
  Settings settings;
  /// A fingerprint of each part of the data, such as "training labels".
  std::map<std::string, std::string> data;
};

/// Adds "SPLIT samples" and "SPLIT labels".
void add_fingerprints(std::map<std::string, std::string>& data, const std::string& split,
                      const Dataset& samples);

/// `validation` is null unless it is apart from the training split.
Provenance trace_provenance(Settings settings, const Dataset& training, const Dataset* validation,
                            const Classes& classes);

/// As sentences. How often a run saves is no difference.
struct Differences {
  /// These keep a run from going on.
  std::vector<std::string> binding;
  /// These only change when it ends.
  std::vector<std::string> of_length;
};

Differences differences(const Provenance& before, const Provenance& now);

}  // namespace paceline
