#include "base/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <fstream>
#include <limits>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace paceline {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<double>::infinity();

/// The folders of this process's cgroup and of its ancestors, whose limits apply too: those of
/// cgroup v2, and those of v1's `controller`.
std::vector<fs::path> cgroup_folders(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream memberships(root / "proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string group;
  while (std::getline(memberships, id, ':') && std::getline(memberships, controllers, ':') &&
         std::getline(memberships, group)) {
    const bool unified = controllers.empty();
    if (!unified && ("," + controllers + ",").find("," + controller + ",") == std::string::npos) {
      continue;
    }
    folders.push_back(root / "sys/fs/cgroup" / (unified ? "" : controller));
    for (const fs::path& part : fs::path(group).relative_path()) {
      folders.push_back(folders.back() / part);
    }
  }
  return folders;
}

/// The next number of a cgroup file. "max", -1 and a missing file all mean no limit.
double read_limit(std::istream& file) {
  double limit = 0;
  return file >> limit && limit > 0 ? limit : kUnlimited;
}

double cpu_quota(const fs::path& folder) {
  std::ifstream unified(folder / "cpu.max");
  std::ifstream quota_file(folder / "cpu.cfs_quota_us");
  std::ifstream period_file(folder / "cpu.cfs_period_us");
  const double quota = read_limit(unified.is_open() ? unified : quota_file);
  const double period = read_limit(unified.is_open() ? unified : period_file);
  return period == kUnlimited ? kUnlimited : quota / period;
}

int affinity_cores() {
  std::vector<cpu_set_t> mask(16);  // One cpu_set_t holds only 1,024 cores.
  const size_t bytes = mask.size() * sizeof(cpu_set_t);
  return sched_getaffinity(0, bytes, mask.data()) == 0 ? CPU_COUNT_S(bytes, mask.data()) : 1;
}

double bytes_of_pages(double pages) {
  return pages * static_cast<double>(sysconf(_SC_PAGESIZE));
}

/// `resource` is such as RLIMIT_AS.
double limit_on(int resource) {
  rlimit limit{RLIM_INFINITY};
  getrlimit(resource, &limit);
  return static_cast<double>(limit.rlim_cur);
}

/// Mapped files count against the address space, but their pages can be given back.
double memory_left() {
  double mapped = 0;
  double resident = 0;
  double from_files = 0;
  std::ifstream("/proc/self/statm") >> mapped >> resident >> from_files;
  return std::min(usable_memory() - bytes_of_pages(resident - from_files),
                  limit_on(RLIMIT_AS) - bytes_of_pages(mapped));
}

}  // namespace

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

int usable_cores(const fs::path& root) {
  double cores = affinity_cores();
  for (const fs::path& folder : cgroup_folders(root, "cpu")) {
    cores = std::min(cores, cpu_quota(folder));
  }
  // Rounded down: a throttled thread would hold up all the others at the next barrier.
  return std::max(1, static_cast<int>(cores));
}

double usable_memory(const fs::path& root) {
  double bytes = std::min({bytes_of_pages(static_cast<double>(sysconf(_SC_PHYS_PAGES))),
                           limit_on(RLIMIT_AS), limit_on(RLIMIT_DATA)});
  for (const fs::path& folder : cgroup_folders(root, "memory")) {
    for (const char* name : {"memory.max", "memory.limit_in_bytes"}) {
      std::ifstream file(folder / name);
      bytes = std::min(bytes, read_limit(file));
    }
  }
  return bytes;
}

void require_memory(double bytes, std::string_view what) {
  // Reading the limits takes longer than predicting a few samples.
  constexpr double kNegligibleBytes = 1 << 20;
  if (bytes <= kNegligibleBytes) return;
  const double usable = memory_left();
  if (bytes > usable) {
    reject("{} needs {} of memory, but only {} can be used here", what, format_bytes(bytes),
           format_bytes(usable));
  }
}

}  // namespace paceline
