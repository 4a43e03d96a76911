#include "base/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <memory>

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

}  // namespace

void set_level(Level level) {
  logger().set_level(level == Level::kInfo ? spdlog::level::info : spdlog::level::warn);
}

void info(std::string_view message) {
  logger().info(without_controls(message));
}

void warn(std::string_view message) {
  logger().warn("warning: {}", without_controls(message));
}

}  // namespace paceline::log
