#include <fmt/ranges.h>

#include <string_view>

#include "cli/local_workers.h"
#include "cli/signals.h"
#include "cli/verb.h"

namespace paceline::cli {
namespace {

constexpr std::string_view kPage =
#include "manual.roff.inc"
    ;

/// Roff would take a backslash or a leading dot for a command, and set a dash as a hyphen.
std::string escaped(std::string_view text) {
  std::string roff = text.starts_with('.') || text.starts_with('\'') ? "\\&" : "";
  for (const char letter : text)
    roff += letter == '\\' ? "\\e" : letter == '-' ? "\\-" : std::string(1, letter);
  return roff;
}

std::string bold(std::string_view text) {
  return "\\fB" + escaped(text) + "\\fR";
}

std::string italic(std::string_view text) {
  return "\\fI" + escaped(text) + "\\fR";
}

std::string usage_of(const Option& option) {
  if (!option.is_flag()) return italic(option.name) + (option.repeats() ? "..." : "");
  return bold(option.name) + (option.value.empty() ? "" : " " + italic(option.value));
}

std::string usage_of(const Verb& verb) {
  std::string usage = bold("paceline " + verb.name);
  for (const Option& option : verb.positionals()) usage += " " + usage_of(option);
  return verb.flags().empty() ? usage : usage + " [" + italic("FLAG") + "]...";
}

std::string list_of(const Options& options) {
  std::string list;
  for (const Option& option : options)
    list += fmt::format("\n.TP\n{}\n{}.", usage_of(option), escaped(option.help));
  return list;
}

std::string section_on(const Verb& verb) {
  return fmt::format(".SS {}\n{}\n.PP\n{}.{}{}", verb.name, usage_of(verb), escaped(verb.summary),
                     list_of(verb.positionals()), list_of(verb.flags()));
}

Output run(const Arguments& /*arguments*/) {
  std::vector<std::string> usages;
  std::vector<std::string> sections;
  for (const Verb& verb : all_verbs()) {
    usages.push_back(usage_of(verb));
    sections.push_back(section_on(verb));
  }
  return {fmt::format(
      fmt::runtime(kPage), fmt::arg("version", version()), fmt::arg("purpose", kPurpose),
      fmt::arg("synopsis", fmt::join(usages, "\n.br\n")),
      fmt::arg("options", list_of({help_flag(), version_flag()})),
      fmt::arg("commands", fmt::join(sections, "\n")), fmt::arg("run_failed", kRunFailed),
      fmt::arg("wrong_input", kWrongInput), fmt::arg("stopped", kStopped))};
}

}  // namespace

Verb manual_verb() {
  return {"manual", "Print the manual page, as roff for man(1)", {}, run};
}

}  // namespace paceline::cli
