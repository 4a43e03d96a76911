#include "cli/local_workers.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <thread>
#include <tuple>

#include "base/error.h"
#include "cli/signals.h"

namespace paceline::cli {
namespace {

constexpr const char* kSupervisorVariable = "PACELINE_SUPERVISOR";
constexpr int kReportSignal = SIGUSR2;
constexpr int kNoReport = -1;

/// The first exit status that a worker has told of.
std::atomic<int> reported{kNoReport};

void listen_for_reports() {
  reported = kNoReport;
  struct sigaction action{};
  action.sa_sigaction = [](int /*signal*/, siginfo_t* info, void* /*context*/) {
    int none = kNoReport;
    if (info->si_code == SI_QUEUE) reported.compare_exchange_strong(none, info->si_value.sival_int);
  };
  action.sa_flags = SA_SIGINFO | SA_RESTART;
  sigaction(kReportSignal, &action, nullptr);
}

/// 0 if there is none.
pid_t supervisor() {
  const char* id = std::getenv(kSupervisorVariable);
  return id != nullptr ? static_cast<pid_t>(std::strtol(id, nullptr, 10)) : 0;
}

/// Open MPI 4 and 5 take options from the environment, and other launchers ignore them. The
/// user's own values win.
constexpr std::pair<const char*, const char*> kLauncherOptions[] = {
    {"OMPI_ALLOW_RUN_AS_ROOT", "1"},
    {"OMPI_ALLOW_RUN_AS_ROOT_CONFIRM", "1"},
    {"OMPI_MCA_rmaps_base_oversubscribe", "1"},
    {"PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"},
    {"OMPI_MCA_hwloc_base_binding_policy", "none"},
    {"PRTE_MCA_hwloc_default_binding_policy", "none"},
    // All is on this machine, so no other hosts or networks are looked for or listened to.
    {"OMPI_MCA_ras", "^slurm"},
    {"OMPI_MCA_oob_tcp_if_include", "127.0.0.1/8"},
    {"OMPI_MCA_pml", "ob1"},
    {"OMPI_MCA_btl", "self,vader"},
    // Workers that outlive a failed one have nothing to save.
    {"OMPI_MCA_odls_base_sigkill_timeout", "0"}};

using Words = std::vector<std::string>;

void add_words(Words& words, const std::string& flag, bool value) {
  if (value) words.push_back(flag);
}

void add_words(Words& words, const std::string& flag, const std::string& value) {
  if (!value.empty()) words.push_back(flag + "=" + value);
}

void add_words(Words& words, const std::string& flag, double value) {
  add_words(words, flag, fmt::to_string(value));
}

void add_words(Words& words, const std::string& flag, std::optional<int> value) {
  if (value) add_words(words, flag, std::to_string(*value));
}

void add_words(Words& words, const std::string& flag, const Words& values) {
  for (const std::string& value : values) add_words(words, flag, value);
}

int count_of(const Workers& workers) {
  return workers.count.value_or(workers.stages);
}

Words command_for(const Verb& verb, const Arguments& arguments) {
  const int count = count_of(arguments.compute().workers);
  Words words{mpi_launcher(), "-n", std::to_string(count),
              std::filesystem::read_symlink("/proc/self/exe"), verb.name};
  // A lone colon would end the command for the launcher, and a dash would start a flag.
  words.push_back((arguments.subject.find_first_of(":-") == 0 ? "./" : "") + arguments.subject);
  for (const Option& flag : verb.flags())
    std::visit([&](auto member) { add_words(words, flag.name, arguments.*member); }, flag.target);
  return words;
}

pid_t start(Words words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  if (access(pointers[0], X_OK) != 0)
    reject("cannot run {}: {}", words[0], std::generic_category().message(errno));
  const pid_t child = fork();
  if (child < 0) fail("cannot start workers: {}", std::generic_category().message(errno));
  if (child > 0) return child;
  for (const auto& [name, value] : kLauncherOptions) setenv(name, value, /*overwrite=*/0);
  setenv(kSupervisorVariable, std::to_string(getppid()).c_str(), /*overwrite=*/1);
  // In a group of its own it misses Ctrl-C, to which it would answer by killing the workers.
  setpgid(0, 0);
  std::ignore = std::signal(SIGTTOU, SIG_IGN);
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  execv(pointers[0], pointers.data());
  _exit(kRunFailed);
}

/// Those of this supervisor that are still alive, as a frozen one is after its launcher has died.
std::vector<pid_t> remaining_workers() {
  const std::string mark = fmt::format("{}={}", kSupervisorVariable, getpid());
  std::vector<pid_t> found;
  for (const std::filesystem::path& process : std::filesystem::directory_iterator("/proc")) {
    const auto id = static_cast<pid_t>(std::strtol(process.filename().c_str(), nullptr, 10));
    std::ifstream variables(process / "environ");
    for (std::string entry; id > 0 && std::getline(variables, entry, '\0');) {
      if (entry == mark) found.push_back(id);
    }
  }
  return found;
}

/// Returns the launcher's wait status.
int supervise(pid_t launcher) {
  constexpr useconds_t kPollMicroseconds = 5000;
  constexpr int kPollsBetweenRequests = 200;
  int status = 0;
  for (int polls = 0; waitpid(launcher, &status, WNOHANG) == 0; usleep(kPollMicroseconds)) {
    // Launchers pass this one on, where after SIGTERM they would soon kill. It is repeated, since
    // workers that are still starting miss it.
    if (stop_requested() && polls++ % kPollsBetweenRequests == 0) kill(launcher, SIGUSR1);
  }
  for (auto left = remaining_workers(); !left.empty(); left = remaining_workers()) {
    for (const pid_t worker : left) kill(worker, SIGKILL);
    usleep(kPollMicroseconds);
  }
  return status;
}

/// Where the kernel has no pidfd, it never fires, and the launcher ends the workers a little later.
void exit_with(pid_t one, pid_t other) {
  const auto watch = [](pid_t process) {
    return pollfd{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN};
  };
  std::thread([processes = std::array{watch(one), watch(other)}]() mutable {
    while (poll(processes.data(), processes.size(), -1) < 0) continue;
    _exit(kRunFailed);
  }).detach();
}

}  // namespace

bool starts_workers(const Arguments& arguments) {
  const Workers workers = arguments.compute().workers;
  require_valid(workers);
  const bool starts = count_of(workers) > 1 && !workers.simulate && !is_launched();
  if (starts && supervisor() != 0) {
    reject("{} did not tell its processes how many they are, so it cannot start workers",
           mpi_launcher());
  }
  return starts;
}

std::optional<int> run_workers(const Verb& verb, const Arguments& arguments) {
  defer_stop_signals();
  listen_for_reports();
  const int ending = supervise(start(command_for(verb, arguments)));
  if (reported != kNoReport) return reported;
  // Workers that are stopped before they train have no time to report.
  const bool stopped = stop_requested() || (WIFEXITED(ending) && WEXITSTATUS(ending) == kStopped);
  return stopped ? std::optional(kStopped) : std::nullopt;
}

void attach_to_supervisor() {
  if (supervisor() == 0) return;
  exit_with(supervisor(), getppid());
  // The launcher's pipe is no terminal, and would get no progress bar.
  const std::string errors = fmt::format("/proc/{}/fd/2", supervisor());
  std::error_code ignored;
  if (!std::filesystem::is_character_file(errors, ignored)) return;
  const int terminal = open(errors.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  if (isatty(terminal) != 0) dup2(terminal, STDERR_FILENO);
  close(terminal);
}

bool tell_supervisor(int status) {
  return supervisor() > 0 && sigqueue(supervisor(), kReportSignal, {.sival_int = status}) == 0;
}

}  // namespace paceline::cli
