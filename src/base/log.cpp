#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <tuple>
#include <utility>

#include "base/error.h"
#include "base/wording.h"

namespace paceline::log {
namespace {

// Our own logger, so that a program that embeds Paceline keeps its default one.
spdlog::logger& logger() {
  static spdlog::logger instance = [] {
    spdlog::logger made("paceline", std::make_shared<spdlog::sinks::stderr_sink_mt>());
    made.set_pattern("%v");
    return made;
  }();
  return instance;
}

thread_local int worker = 0;
Sink chosen_sink;

void apply_level(std::string_view item) {
  constexpr std::array<std::string_view, 4> kLevels{"debug", "info", "warning", "error"};
  const size_t equals = item.find('=');
  const auto* level = std::ranges::find(kLevels, item.substr(equals + 1));
  bool known = false;
  for (Component* component : {&recipe, &data, &train, &parallel}) {
    if (level == kLevels.end()) break;
    if (equals != std::string_view::npos && item.substr(0, equals) != component->name()) continue;
    component->set_level(static_cast<Level>(level - kLevels.begin()));
    known = true;
  }
  if (!known) {
    reject(
        "--log takes LEVEL or COMPONENT=LEVEL, not {}. The levels are debug, info, warning and "
        "error; the components are recipe, data, train and parallel",
        excerpt(item));
  }
}

}  // namespace

bool Component::shows(Level level) const {
  return level >= level_ && (worker == 0 || debugging());
}

void Component::write(Level level, std::string_view message) const {
  if (!shows(level)) return;
  const std::string source = debugging() ? fmt::format("[{} of worker {}] ", name_, worker) : "";
  const bool warns = level == Level::kWarning;
  if (chosen_sink) return chosen_sink(source + without_controls(message), warns);
  logger().info("{}{}{}", source, warns ? "warning: " : "", without_controls(message));
}

void set_sink(Sink sink) {
  chosen_sink = std::move(sink);
}

void set_levels(std::string_view levels) {
  for (size_t start = 0; start <= levels.size();) {
    const size_t end = std::min(levels.find(',', start), levels.size());
    apply_level(levels.substr(start, end - start));
    start = end + 1;
  }
}

void set_worker(int rank) {
  worker = rank;
}

void overwrite_line(size_t width, std::string_view text) {
  std::ignore = std::fputs(fmt::format("\r{:{}}\r{}", "", width, text).c_str(), stderr);
}

}  // namespace paceline::log
