#pragma once

#include <functional>
#include <string_view>

/// Lines on standard error. Results never go through here.
namespace paceline::log {

enum class Level { kDebug, kInfo, kWarning, kError };

/// One part of Paceline, whose level can be set apart from the others'.
class Component {
 public:
  constexpr explicit Component(std::string_view name) : name_(name) {}

  std::string_view name() const { return name_; }
  /// Hides messages below `level`.
  void set_level(Level level) { level_ = level; }
  bool debugging() const { return level_ == Level::kDebug; }
  /// Whether the calling thread's messages of that level are written.
  bool shows(Level level) const;

  void debug(std::string_view message) const { write(Level::kDebug, message); }
  void info(std::string_view message) const { write(Level::kInfo, message); }
  void warn(std::string_view message) const { write(Level::kWarning, message); }

 private:
  void write(Level level, std::string_view message) const;

  std::string_view name_;
  Level level_ = Level::kInfo;
};

inline constinit Component recipe{"recipe"};
inline constinit Component data{"data"};
inline constinit Component train{"train"};
inline constinit Component parallel{"parallel"};

/// Takes "LEVEL" or "COMPONENT=LEVEL", with commas between. Throws InputError.
void set_levels(std::string_view levels);

/// Takes the place of standard error, unless it is empty.
using Sink = std::function<void(std::string_view line, bool is_warning)>;
void set_sink(Sink sink);

/// Says which worker the calling thread is. All but the first would only repeat its lines, so they
/// are silent unless the component is at the level debug.
void set_worker(int rank);

/// Replaces the first `width` columns of a terminal's current line. It blanks them with spaces,
/// which needs no escape code and so suits any terminal.
void overwrite_line(size_t width, std::string_view text);

}  // namespace paceline::log
