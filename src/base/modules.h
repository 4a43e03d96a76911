#pragma once

#include <filesystem>
#include <string_view>

// MPI and CUDA are in modules, so that a run without them neither needs their libraries nor waits
// for those to load.
namespace paceline {

/// Beside the program, library or Python extension that this code is in; or else, for an installed
/// program, among the libraries. It need not exist.
std::filesystem::path module_file(std::string_view name);

/// Loads a module for good. Null if that fails, and then dlerror() says why. `flags` are dlopen's.
void* module_entry(const std::filesystem::path& file, const char* symbol, int flags);

}  // namespace paceline
