#include "report/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <functional>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "model/model_file.h"
#include "recipe/recipe.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// Names that are `start`N`end`.
struct Numbering {
  std::string_view start;
  std::string_view end;

  std::string name(int64_t number) const { return fmt::format("{}{}{}", start, number, end); }

  /// The N of each such entry of `folder`, highest first.
  std::vector<int64_t> numbers_in(const fs::path& folder) const {
    // Leaves room to count on.
    constexpr int64_t kHighest = INT64_MAX / 2;
    std::vector<int64_t> numbers;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
      const std::string found = entry.path().filename().string();
      if (!found.starts_with(start)) continue;
      int64_t number = -1;
      std::from_chars(found.data() + start.size(), found.data() + found.size(), number);
      if (number >= 0 && number < kHighest && found == name(number)) numbers.push_back(number);
    }
    std::ranges::sort(numbers, std::greater());
    return numbers;
  }

  int64_t next_in(const fs::path& folder) const {
    const std::vector<int64_t> taken = numbers_in(folder);
    return taken.empty() ? 1 : taken.front() + 1;
  }
};

constexpr std::string_view kTensorsEnd = ".safetensors";
constexpr Numbering kCheckpoints{"checkpoint-", kTensorsEnd};
constexpr Numbering kEarlierModels{"earlier-model-", kTensorsEnd};
/// TensorBoard reads the files that have "tfevents" in their names, in the order of those.
constexpr Numbering kEvents{"events.out.tfevents.", ".paceline"};
constexpr std::string_view kRecipeFileName = "recipe.toml";
constexpr std::string_view kReportFileName = "report.html";

bool is_present(const fs::path& file) {
  return fs::exists(fs::symlink_status(file));
}

/// Whether a run wrote it. A user's own recipe has comments, or leaves out defaults.
bool is_resolved_recipe(const fs::path& file) {
  try {
    const MappedFile content(file);
    return print_recipe(parse_recipe(content.text(), file, {}, Layers::kEither)) == content.text();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

RunFolder::RunFolder(const fs::path& out, const std::string& name, Use use, const fs::path& runs)
    : path_(out.empty() ? runs : out) {
  if (use == Use::kResume && out.empty()) reject("--resume needs --out, the folder of the run");
  try {
    if (out.empty()) {
      create_numbered(runs, name);
    } else {
      created_ = fs::create_directories(out);
    }
    lock();
    use == Use::kResume ? require_resumable() : require_no_run();
    for (const std::string_view start : {kCheckpoints.start, kEarlierModels.start, kRecipeFileName,
                                         kReportFileName, std::string_view(kModelFileName)}) {
      remove_partial_writes(path_, start);
    }
  } catch (const std::system_error& error) {
    release();
    reject("cannot write to the folder {}: {}; choose another with --out", path_.string(),
           error.code().message());
  } catch (const InputError&) {
    release();
    throw;
  }
}

void RunFolder::remove_if_unused(const fs::path& folder) {
  try {
    RunFolder claimed(folder, "");
    claimed.created_ = true;
  } catch (const InputError&) {
    return;  // It holds a run, or another has claimed it.
  }
}

fs::path RunFolder::model_file() const {
  return path_ / kModelFileName;
}

fs::path RunFolder::recipe_file() const {
  return path_ / kRecipeFileName;
}

fs::path RunFolder::report_file() const {
  return path_ / kReportFileName;
}

fs::path RunFolder::events_file(int64_t number) const {
  return path_ / kEvents.name(number);
}

std::vector<int64_t> RunFolder::events_numbers() const {
  return kEvents.numbers_in(path_);
}

fs::path RunFolder::checkpoint_file(int64_t step) const {
  return path_ / kCheckpoints.name(step);
}

std::vector<int64_t> RunFolder::checkpoint_steps() const {
  return kCheckpoints.numbers_in(path_);
}

void RunFolder::store_model(std::string_view content) const {
  if (fs::exists(model_file())) {
    const MappedFile earlier(model_file());
    if (earlier.text() == content) return;
    const fs::path kept = path_ / kEarlierModels.name(kEarlierModels.next_in(path_));
    write_atomically(kept, earlier.text());
    log::train.info("note: the earlier model is kept as " + kept.string());
  }
  write_atomically(model_file(), content);
}

void RunFolder::create_numbered(const fs::path& runs, const std::string& name) {
  fs::create_directories(runs);
  const std::string start = name + "-";
  const Numbering numbering{start, ""};
  // Of the runs that try one number together, mkdir lets exactly one have it.
  for (int64_t number = numbering.next_in(runs); !created_; ++number) {
    path_ = runs / numbering.name(number);
    created_ = mkdir(path_.c_str(), 0777) == 0;
    if (!created_ && errno != EEXIST) throw std::system_error(errno, std::generic_category());
  }
}

// The kernel drops the lock when a process dies, so a killed run blocks nobody. Creating the file
// also proves that the folder can be written to.
void RunFolder::lock() {
  const int file = open(lock_file().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) throw std::system_error(errno, std::generic_category());
  // Any other failure means a file system without locks, as some clusters have.
  const bool taken = flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  // A lock on a file that its last holder has just removed would exclude nobody.
  struct stat status{};
  if (taken || fstat(file, &status) != 0 || status.st_nlink == 0) {
    close(file);
    reject("{} is in use by another run; choose another folder with --out", path_.string());
  }
  lock_ = file;
}

void RunFolder::require_no_run() const {
  std::vector<fs::path> files{model_file(), recipe_file(), metrics_file(), report_file()};
  for (const int64_t step : checkpoint_steps()) files.push_back(checkpoint_file(step));
  for (const fs::path& file : files) {
    if (is_present(file)) {
      reject(
          "{} already holds a run (it has {}); go on with it by --resume, or choose another folder "
          "with --out",
          path_.string(), file.filename().string());
    }
  }
}

// A run writes its recipe first, and a checkpoint before its model.
void RunFolder::require_resumable() const {
  if (!checkpoint_steps().empty()) return;
  const auto refuse = [&](const fs::path& file) {
    reject(
        "{} has no checkpoint to resume from, and starting afresh would replace its {}; choose "
        "another folder with --out",
        path_.string(), file.filename().string());
  };
  if (is_present(model_file())) refuse(model_file());
  if (is_resolved_recipe(recipe_file())) return;
  for (const fs::path& file : {recipe_file(), metrics_file(), report_file()}) {
    if (is_present(file)) refuse(file);
  }
}

void RunFolder::release() noexcept {
  if (lock_ >= 0) {
    unlink(lock_file().c_str());
    close(lock_);
  }
  if (created_) rmdir(path_.c_str());
}

}  // namespace paceline
