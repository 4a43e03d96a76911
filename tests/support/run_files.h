#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "base/files.h"

namespace paceline::testing {

/// All of a run's metrics that must repeat.
inline std::string metrics_without_times(const std::filesystem::path& run) {
  const std::string text(MappedFile(run / "metrics.jsonl").text());
  std::string kept;
  size_t next = 0;
  for (size_t time = 0; (time = text.find(R"(,"train_seconds")", next)) != std::string::npos;
       next = text.find('}', time)) {
    kept += text.substr(next, time - next);
  }
  return kept + text.substr(next);
}

inline bool have_same_model(const std::filesystem::path& run, const std::filesystem::path& other) {
  return MappedFile(run / "model.safetensors").text() ==
         MappedFile(other / "model.safetensors").text();
}

/// 0 if there is none.
inline int64_t newest_checkpoint(const std::filesystem::path& run) {
  constexpr std::string_view kStart = "checkpoint-";
  int64_t newest = 0;
  std::error_code no_folder_yet;
  for (const std::filesystem::path& file :
       std::filesystem::directory_iterator(run, no_folder_yet)) {
    const std::string name = file.filename();
    if (name.starts_with(kStart) && file.extension() == ".safetensors") {
      newest = std::max<int64_t>(newest, std::stoll(name.substr(kStart.size())));
    }
  }
  return newest;
}

/// Overrides of the toy recipe that give every part of a run's state something to remember.
inline const std::vector<std::string> kStatefulRun{
    "data.validation=30",
    "augment={shift=1,rotate=20}",
    "train.batch_size={1=16,3=7}",
    "train.validate_every=3 steps",
    "train.confusion_every=5 steps",
    "train.monitor=loss",
    "optimizer={type='adam',learning_rate=0.1}",
    "schedule={type='plateau',factor=0.9,patience=1,threshold=0.2}"};

}  // namespace paceline::testing
