#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace paceline {

/// The value of an environment variable. Empty if it is not set.
std::string environment(const char* name);

/// The cores that this process may use: its affinity mask, capped by its cgroups' CPU quota.
/// `root` is where /proc and /sys are found.
int usable_cores(const std::filesystem::path& root = "/");

/// The machine's memory in bytes, capped by this process's cgroups and resource limits.
double usable_memory(const std::filesystem::path& root = "/");

/// Throws InputError, "`what` needs ... of memory, but ...", if `bytes` cannot fit beside what
/// the process already holds.
void require_memory(double bytes, std::string_view what);

}  // namespace paceline
