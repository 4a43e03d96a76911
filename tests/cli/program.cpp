#include "cli/program.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/ioctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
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
  const int status = std::system(whole.c_str());  // NOLINT(bugprone-command-processor)
  return {WEXITSTATUS(status), project.read("stdout"), project.read("stderr")};
}

Process::Process(const ToyProject& project, const std::string& name,
                 std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), PACELINE_PROGRAM);
  std::vector<char*> words;
  words.reserve(arguments.size() + 1);
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, project.path().c_str());
  constexpr int kFlags = O_WRONLY | O_CREAT | O_TRUNC;
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (name + ".out").c_str(), kFlags, 0666);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (name + ".err").c_str(), kFlags, 0666);
  const int error = posix_spawn(&id_, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::runtime_error("cannot start " PACELINE_PROGRAM);
}

Process::~Process() {
  send(SIGKILL);
  has_ended(0);
}

void Process::run_until(const std::function<bool()>& condition) {
  while (!condition() && !has_ended(WNOHANG)) usleep(100);
}

void Process::send(int signal) const {
  if (!status_) kill(id_, signal);
}

int Process::wait() {
  has_ended(0);
  return status_.value();
}

bool Process::has_ended(int wait_options) {
  int status = 0;
  if (!status_ && waitpid(id_, &status, wait_options) == id_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
  }
  return status_.has_value();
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
