#include "cli/program.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>

namespace paceline::testing {

Outcome run_script(const ToyProject& project, const std::string& script) {
  const std::string whole = fmt::format(
      R"(cd '{}' || exit 99
export PACELINE_DATA="$PWD/sets" XDG_CACHE_HOME="$PWD/cache" PACELINE_MIRROR="file://$PWD/none"
paceline() {{ '{}' "$@"; }}
({}) >stdout 2>stderr)",
      project.path().string(), PACELINE_PROGRAM, script);
  const int status = std::system(whole.c_str());
  return {WEXITSTATUS(status), project.read("stdout"), project.read("stderr")};
}

std::string run_on_terminal(const ToyProject& project, const std::string& command, int columns) {
  const int terminal = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
  const winsize size{.ws_row = 24, .ws_col = static_cast<uint16_t>(columns)};
  if (terminal < 0 || grantpt(terminal) != 0 || unlockpt(terminal) != 0 ||
      ioctl(terminal, TIOCSWINSZ, &size) != 0) {
    throw std::runtime_error("cannot open a terminal");
  }
  // A short run's output fits the terminal's buffer, so it can be read afterwards.
  run_script(project, fmt::format("{} 2>{}", command, ptsname(terminal)));
  std::string received;
  std::array<char, 4096> buffer{};
  for (ssize_t count = 0; (count = read(terminal, buffer.data(), buffer.size())) > 0;) {
    received.append(buffer.data(), count);
  }
  close(terminal);
  return received;
}

}  // namespace paceline::testing
