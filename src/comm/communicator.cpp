#include "comm/communicator.h"

namespace paceline {

bool holds_on_any(Communicator& workers, bool condition) {
  double count = condition ? 1 : 0;
  workers.sum(std::span(&count, 1));
  return count > 0;
}

std::string broadcast_text(Communicator& workers, std::string text) {
  size_t size = text.size();
  workers.broadcast(std::as_writable_bytes(std::span(&size, 1)), 0);
  text.resize(size);
  workers.broadcast(std::as_writable_bytes(std::span(text)), 0);
  return text;
}

}  // namespace paceline
