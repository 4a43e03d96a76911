// Finding a card, and joining those of the workers.

#include <dlfcn.h>

#include <set>

#include "base/error.h"
#include "base/log.h"
#include "base/modules.h"
#include "cuda/backend.h"
#include "cuda/card.h"

namespace paceline::cuda {

std::shared_ptr<Card> open_card(int place, double timeout_seconds) {
  const std::filesystem::path module = module_file("libpaceline_cuda.so");
  if (!std::filesystem::exists(module)) {
    reject(
        "this build has no CUDA back end, since {} is not there. scripts/build makes it where it "
        "finds the CUDA toolkit, cuDNN and NCCL",
        module.string());
  }
  void* entry = module_entry(module, kOpenCardSymbol, RTLD_LOCAL);
  if (entry == nullptr) {
    reject(
        "cannot load CUDA: {}. If NVIDIA's libraries are installed, name their folders in "
        "LD_LIBRARY_PATH",
        dlerror());
  }
  return std::shared_ptr<Card>(reinterpret_cast<OpenCard*>(entry)(place, timeout_seconds));
}

std::string name_of(const Card& card) {
  return card.name();
}

bool join_cards(Card& card, Communicator& peers) {
  const auto identities = gather_values(peers, card.identity());
  if (std::set(identities.begin(), identities.end()).size() < identities.size()) {
    log::parallel.info("note: workers share a card, so their sums go through the host, not NCCL");
    return false;
  }
  card.join(peers);
  return true;
}

}  // namespace paceline::cuda
