#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/toy_project.h"

namespace paceline::testing {

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell script in `project`, where `paceline` is the program just built. Its named data
/// sets lie in sets/, and it has no mirror to download from.
Outcome run_script(const ToyProject& project, const std::string& script);

/// The program, running in `project` with its output going to the files `name`.out and .err there.
/// It is killed if it outlives the object.
class Process {
 public:
  Process(const ToyProject& project, const std::string& name, std::vector<std::string> arguments);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  /// Returns once `condition` holds or the program has ended.
  void run_until(const std::function<bool()>& condition);
  pid_t id() const { return id_; }
  void send(int signal) const;
  /// The exit status, or the negated signal that ended it.
  int wait();

 private:
  bool has_ended(int wait_options);

  pid_t id_ = 0;
  std::optional<int> status_;
};

/// Runs `command` with standard error on a terminal, and returns what the terminal received.
std::string run_on_terminal(const ToyProject& project, const std::string& command, int columns);

}  // namespace paceline::testing
