#include <CLI/CLI.hpp>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <iostream>
#include <system_error>
#include <thread>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "base/wording.h"
#include "cli/local_workers.h"
#include "cli/offers.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

template <class Value>
void add_option(CLI::App& command, const Option& option, Value& value) {
  const bool positional = !option.is_flag();
  // An empty value is mostly an unset shell variable, and must not pass for the default.
  const auto not_empty = [](const std::string& text) {
    return std::string(text.empty() ? "the value is empty" : "");
  };
  CLI::Option* added = command.add_option(option.name, value, option.help);
  added->type_name(option.value)->required(positional)->check(not_empty);
  if (!positional) added->allow_extra_args(false);
}

void add_option(CLI::App& command, const Option& option, bool& value) {
  command.add_flag(option.name, value, option.help);
}

void add_verb(CLI::App& app, const Verb& verb, Arguments& arguments) {
  CLI::App& command = *app.add_subcommand(verb.name, verb.summary);
  for (const Options& group : verb.options) {
    for (const Option& option : group) {
      std::visit([&](auto member) { add_option(command, option, arguments.*member); },
                 option.target);
    }
  }
}

std::vector<std::string> flags_of(const Verb& verb) {
  std::vector<std::string> flags;
  for (const Option& flag : verb.flags()) flags.push_back(flag.name);
  flags.push_back(help_flag().name);
  return flags;
}

/// Names the first word that the parser had no use for, and what it may have meant.
[[noreturn]] void reject_unknown(const CLI::App& app, const std::vector<Verb>& verbs) {
  const std::string word = app.remaining(true).front();
  std::vector<std::string> known;
  for (const Verb& verb : verbs) {
    known.push_back(verb.name);
    if (!app.got_subcommand(verb.name)) continue;
    const std::string help = fmt::format("see `paceline {} --help`", verb.name);
    if (!app.remaining().empty()) reject("{} must come after the command; {}", word, help);
    if (!word.starts_with('-')) reject("{} is an argument too many; {}", word, help);
    reject("there is no flag {}; did you mean {}? Or {}", word, nearest(word, flags_of(verb)),
           help);
  }
  reject("there is no command {}; did you mean {}? Or see `paceline --help`", word,
         nearest(word, known));
}

Output run(int argc, char** argv) {
  if (argc > 1 && argv[1] == kCompleteVerb) return {offers_for({argv + 2, argv + argc})};
  const std::vector<Verb> verbs = all_verbs();
  Arguments arguments;
  CLI::App app(kPurpose, "paceline");
  app.set_help_flag("-h," + help_flag().name, help_flag().help);
  app.set_version_flag(version_flag().name, "paceline " + version(), version_flag().help);
  app.require_subcommand(0, 1);
  for (const Verb& verb : verbs) add_verb(app, verb, arguments);
  try {
    app.parse(argc, argv);
  } catch (const CLI::CallForHelp&) {
    return {app.help()};
  } catch (const CLI::CallForVersion& version_line) {
    return {std::string(version_line.what()) + "\n"};
  } catch (const CLI::ExtrasError&) {
    reject_unknown(app, verbs);
  } catch (const CLI::ParseError& error) {
    const std::vector<CLI::App*> chosen = app.get_subcommands();
    throw InputError(std::string(error.what()) + "; see `paceline " +
                     (chosen.empty() ? "" : chosen[0]->get_name() + " ") + "--help`");
  }
  arguments.set_log_levels();
  if (!arguments.simd.empty()) use_simd(arguments.simd);
  for (const Verb& verb : verbs) {
    if (app.got_subcommand(verb.name)) return verb.run(arguments);
  }
  throw InputError("a command is needed\n\n" + app.help());
}

void write_result(const std::string& result) {
  if (std::fwrite(result.data(), 1, result.size(), stdout) != result.size() ||
      std::fflush(stdout) != 0) {
    throw RunError("cannot write to standard output: " + std::generic_category().message(errno));
  }
}

int report(const std::exception& error, int status) {
  const std::optional<int> rank = worker_rank();
  // Most errors strike all workers, and the first's message then ends the job before theirs come.
  if (rank > 0) std::this_thread::sleep_for(std::chrono::seconds(1));
  std::cerr << "error: " + (rank ? fmt::format("worker {}: ", *rank) : "") +
                   printable_lines(error.what()) + "\n";
  tell_supervisor(status);
  abort_workers(status);
  return status;
}

}  // namespace
}  // namespace paceline::cli

int main(int argc, char** argv) {
  namespace cli = paceline::cli;
  // A write past the file size limit then fails like any other, with a message.
  std::ignore = std::signal(SIGXFSZ, SIG_IGN);
  try {
    cli::attach_to_supervisor();
    cli::Output output = cli::run(argc, argv);
    // The first worker speaks for all.
    if (paceline::worker_rank() > 0) output = {};
    cli::write_result(output.text);
    // The launcher would take a stop for a failure, and say so at length.
    if (paceline::worker_rank() == 0 && cli::tell_supervisor(output.status)) output.status = 0;
    paceline::leave_workers();
    return output.status;
  } catch (const paceline::InputError& error) {
    return cli::report(error, cli::kWrongInput);
  } catch (const std::exception& error) {
    return cli::report(error, cli::kRunFailed);
  }
}
