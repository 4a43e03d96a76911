#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace paceline {

/// The folder of one run, which no other run can claim while this object lives. If nothing was
/// written into a folder that it created, that is removed again.
class RunFolder {
 public:
  enum class Use { kNewRun, kResume };

  /// Claims `out` or, if that is empty, a new `runs`/`name`-N. Throws InputError if the folder
  /// cannot be written to, is in use, or holds a file that the run would wrongly replace.
  RunFolder(const std::filesystem::path& out, const std::string& name, Use use = Use::kNewRun,
            const std::filesystem::path& runs = "runs");
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder() { release(); }

  /// Removes a folder that holds at most the lock of a run that was killed.
  static void remove_if_unused(const std::filesystem::path& folder);

  /// Leaves a folder that it created in place, for another process to claim.
  void keep() { created_ = false; }

  const std::filesystem::path& path() const { return path_; }
  std::filesystem::path model_file() const;
  std::filesystem::path recipe_file() const;
  std::filesystem::path metrics_file() const { return path_ / "metrics.jsonl"; }
  std::filesystem::path report_file() const;
  std::filesystem::path events_file(int64_t number) const;
  /// Of the event files that there are, newest first.
  std::vector<int64_t> events_numbers() const;
  std::filesystem::path checkpoint_file(int64_t step) const;
  /// Of the checkpoint files that there are, newest first.
  std::vector<int64_t> checkpoint_steps() const;

  /// Writes the model file. A different one, from before the run was made longer, is kept under
  /// another name, since it may be the better. Throws RunError.
  void store_model(std::string_view content) const;

 private:
  std::filesystem::path lock_file() const { return path_ / ".lock"; }
  void create_numbered(const std::filesystem::path& runs, const std::string& name);
  void lock();
  void require_no_run() const;
  void require_resumable() const;
  void release() noexcept;

  std::filesystem::path path_;
  bool created_ = false;
  /// The lock file's descriptor, once the lock is held.
  int lock_ = -1;
};

}  // namespace paceline
