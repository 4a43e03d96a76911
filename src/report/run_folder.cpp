#include "report/run_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <system_error>

#include "base/error.h"
#include "model/model_file.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

/// The highest N of any `prefix`N in `folder`, or 0.
uint64_t highest_number(const fs::path& folder, const std::string& prefix) {
  uint32_t highest = 0;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (!name.starts_with(prefix)) continue;
    uint32_t number = 0;
    const char* end = name.data() + name.size();
    if (std::from_chars(name.data() + prefix.size(), end, number).ptr == end) {
      highest = std::max(highest, number);
    }
  }
  return highest;
}

}  // namespace

RunFolder::RunFolder(const fs::path& out, const std::string& name, const fs::path& runs)
    : path_(out.empty() ? runs : out) {
  try {
    if (out.empty()) {
      create_numbered(runs, name);
    } else {
      created_ = fs::create_directories(out);
    }
    lock();
    require_no_run();
  } catch (const std::system_error& error) {
    release();
    reject("cannot write to the folder {}: {}; choose another with --out", path_.string(),
           error.code().message());
  } catch (const InputError&) {
    release();
    throw;
  }
}

fs::path RunFolder::model_file() const {
  return path_ / kModelFileName;
}

void RunFolder::create_numbered(const fs::path& runs, const std::string& name) {
  fs::create_directories(runs);
  // Of the runs that try one number together, mkdir lets exactly one have it.
  for (uint64_t number = highest_number(runs, name + "-") + 1; !created_; ++number) {
    path_ = runs / fmt::format("{}-{}", name, number);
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
  struct stat status {};
  if (taken || fstat(file, &status) != 0 || status.st_nlink == 0) {
    close(file);
    reject("{} is in use by another run; choose another folder with --out", path_.string());
  }
  lock_ = file;
}

void RunFolder::require_no_run() const {
  for (const fs::path& file : {model_file(), recipe_file(), metrics_file()}) {
    if (fs::exists(fs::symlink_status(file))) {
      reject("{} already holds a run (it has {}); choose another folder with --out", path_.string(),
             file.filename().string());
    }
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
