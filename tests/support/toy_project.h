#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/random.h"
#include "support/idx_files.h"
#include "support/scratch_folder.h"

namespace paceline::testing {

/// Noisy 6x6 images of the classes 3, 5 and 7 in turn, each with a bright row of its own.
inline void write_toy_split(const ScratchFolder& folder, const std::string& prefix, int samples) {
  const RandomKey noise(samples, RandomUse::kShuffle);
  std::vector<uint8_t> pixels;
  std::vector<uint8_t> labels;
  for (int sample = 0; sample < samples; ++sample) {
    labels.push_back(3 + 2 * (sample % 3));
    for (int pixel = 0; pixel < 36; ++pixel) {
      pixels.push_back(noise.below(pixels.size(), 100) + (pixel / 6 == 2 * (sample % 3) ? 150 : 0));
    }
  }
  write_idx_split(folder, prefix, {6, 6}, pixels, labels);
}

/// Takes 10 steps an epoch, the last with 6 samples.
inline constexpr const char* kToyRecipe = R"([model]
layers = [
  { type = "conv", filters = 4, kernel = 3, padding = 1 },
  { type = "batch_norm" },
  { type = "relu" },
  { type = "max_pool", size = 2 },
  { type = "dropout", rate = 0.1 },
  { type = "dense", units = 3 },
]

[train]
epochs = 4
batch_size = 16

[optimizer]
type = "sgd"
learning_rate = 0.05
momentum = 0.5
)";

/// A folder with toy.toml, and data/ with 150 samples to train on and 30 to test.
class ToyProject : public ScratchFolder {
 public:
  ToyProject() {
    write("toy.toml", kToyRecipe);
    write_toy_split(*this, "data/train", 150);
    write_toy_split(*this, "data/t10k", 30);
  }

  std::string read(const std::filesystem::path& name) const {
    return std::string(MappedFile(path() / name).text());
  }
  bool has(const std::filesystem::path& name) const {
    return std::filesystem::exists(path() / name);
  }
};

}  // namespace paceline::testing
