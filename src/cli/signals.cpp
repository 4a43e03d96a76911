#include "cli/signals.h"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <string_view>
#include <tuple>

namespace paceline::cli {
namespace {

std::atomic<bool> deferred{false};
/// Of the first deferred signal; 0 before it.
std::atomic<int64_t> request_milliseconds{0};

int64_t now_milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1'000'000 + 1;
}

[[noreturn]] void exit_saying(std::string_view message) {
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(kStopped);
}

void handle(int signal) {
  // Tools such as `timeout` send one signal twice in a row, which is not a user losing patience.
  constexpr int64_t kRepeatMilliseconds = 1000;
  if (!deferred) exit_saying("stopped before training began\n");
  int64_t first = 0;
  if (request_milliseconds.compare_exchange_strong(first, now_milliseconds())) return;
  if (signal == SIGINT && now_milliseconds() - first > kRepeatMilliseconds) {
    exit_saying("\nstopped without waiting for a new checkpoint\n");
  }
}

}  // namespace

void handle_stop_signals() {
  struct sigaction action{};
  action.sa_handler = handle;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) sigaction(signal, &action, nullptr);
  // nohup asks that this one stay ignored.
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

void defer_stop_signals() {
  deferred = true;
  handle_stop_signals();  // MPICH has meanwhile taken SIGUSR1 for itself.
  // Ctrl-C also ends the `tee` that reads the log, and a write to it must not cost the checkpoint.
  std::ignore = std::signal(SIGPIPE, SIG_IGN);
}

bool stop_requested() {
  return request_milliseconds != 0;
}

}  // namespace paceline::cli
