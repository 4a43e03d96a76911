#include "base/modules.h"

#include <dlfcn.h>
#include <link.h>

namespace paceline {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() {
  Dl_info symbol{};
  link_map* object = nullptr;
  dladdr1(reinterpret_cast<void*>(&own_folder), &symbol, reinterpret_cast<void**>(&object),
          RTLD_DL_LINKMAP);
  // The loader has no name for the program itself.
  const fs::path file = *object->l_name != 0 ? object->l_name : "/proc/self/exe";
  return fs::weakly_canonical(file).parent_path();
}

}  // namespace

fs::path module_file(std::string_view name) {
  const fs::path folder = own_folder();
  const fs::path installed = folder / PACELINE_BIN_TO_LIB / name;
  return !fs::exists(folder / name) && fs::exists(installed) ? installed : folder / name;
}

void* module_entry(const fs::path& file, const char* symbol, int flags) {
  void* library = dlopen(file.c_str(), RTLD_NOW | flags);
  return library != nullptr ? dlsym(library, symbol) : nullptr;
}

}  // namespace paceline
