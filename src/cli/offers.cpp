#include "cli/offers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>

#include "cli/verb.h"
#include "paceline/data.h"
#include "paceline/recipe.h"

namespace paceline::cli {
namespace {

using Words = std::vector<std::string>;

struct Offers {
  std::string_view paths = "none";
  /// With their descriptions.
  std::map<std::string, std::string> values;
  std::string lead;

  void add(const Words& names, const std::string& description) {
    for (const std::string& name : names) values.emplace(name, description);
  }
};

/// A layer's keys get the index that has been typed, or else the first.
Offers keys_in(std::string_view section, std::string_view typed) {
  constexpr std::string_view kLayers = "model.layers.";
  std::string_view index = typed.starts_with(kLayers) ? typed.substr(kLayers.size()) : "";
  index = index.substr(0, index.find_first_not_of("0123456789"));
  Offers offers;
  if (typed.contains('=')) return offers;
  for (const auto& [declared, meaning] : recipe_key_meanings()) {
    std::string key = declared;
    if (key.starts_with(kLayers)) key.replace(kLayers.size(), 1, index.empty() ? "0" : index);
    if (key.starts_with(section)) offers.values[key + "="] = meaning;
  }
  return offers;
}

Offers values_of(const Option& option, std::string_view typed) {
  const std::string& name = option.is_flag() ? option.value : option.name;
  const auto is_one_of = [&](const Words& names) { return std::ranges::contains(names, name); };
  if (const size_t key = name.find("KEY=VALUE"); key != std::string::npos)
    return keys_in(name.substr(0, key), typed);
  Offers offers;
  offers.add(option.choices, "");
  if (is_one_of({"RECIPE", "SUBJECT"})) offers.add(builtin_recipes(), "built-in recipe");
  if (is_one_of({"DATA", "INPUT", "SUBJECT"})) offers.add(named_data_sets(), "data set");
  if (is_one_of({"RECIPE", "DATA", "INPUT", "SUBJECT", "MODEL", "WEIGHTS", "FILE", "FILE.png"}))
    offers.paths = "files";
  if (name == "DIR") offers.paths = "folders";
  return offers;
}

Offers names_of(const Options& flags) {
  Offers offers;
  for (const Option& flag : flags) offers.values[flag.name] = flag.help;
  return offers;
}

std::optional<Option> flag_with_value(const Verb& verb, std::string_view name) {
  const Options flags = verb.flags();
  const auto found = std::ranges::find(flags, name, &Option::name);
  return found == flags.end() || found->value.empty() ? std::nullopt : std::optional(*found);
}

/// What the words between the verb and the cursor have settled.
struct Place {
  size_t positionals = 0;
  /// The flag whose value comes next.
  std::optional<Option> open_flag;
  /// After "--".
  bool flags_ended = false;

  bool is_flag(std::string_view word) const { return !flags_ended && word.starts_with('-'); }
};

Place place_after(const Verb& verb, std::span<const std::string> words) {
  Place place;
  for (const std::string& word : words) {
    if (place.open_flag) {
      place.open_flag.reset();
    } else if (place.is_flag(word)) {
      place.flags_ended = word == "--";
      place.open_flag = flag_with_value(verb, word);
    } else {
      ++place.positionals;
    }
  }
  return place;
}

/// For "--flag=value".
Offers joined_values(const Verb& verb, const std::string& typed, size_t equals) {
  const std::optional<Option> flag = flag_with_value(verb, typed.substr(0, equals));
  Offers offers = flag ? values_of(*flag, typed.substr(equals + 1)) : Offers{};
  offers.lead = typed.substr(0, equals + 1);
  return offers;
}

Offers within(const Verb& verb, const Place& place, const std::string& typed) {
  if (place.open_flag) return values_of(*place.open_flag, typed);
  if (place.is_flag(typed)) {
    const size_t equals = typed.find('=');
    if (equals != std::string::npos) return joined_values(verb, typed, equals);
  } else {
    const Options positionals = verb.positionals();
    if (place.positionals < positionals.size())
      return values_of(positionals[place.positionals], typed);
    if (!positionals.empty() && positionals.back().repeats())
      return values_of(positionals.back(), typed);
  }
  if (place.flags_ended) return {};
  Offers offers = names_of(verb.flags());
  offers.values.merge(names_of({help_flag()}).values);
  return offers;
}

Offers first_words(const std::string& typed) {
  if (typed.starts_with('-')) return names_of({help_flag(), version_flag()});
  Offers offers;
  for (const Verb& verb : all_verbs()) offers.values[verb.name] = verb.summary;
  return offers;
}

Offers after(std::span<const std::string> earlier, const std::string& typed) {
  if (earlier.empty()) return first_words(typed);
  for (const Verb& verb : all_verbs()) {
    if (verb.name == earlier[0]) return within(verb, place_after(verb, earlier.subspan(1)), typed);
  }
  return {};
}

}  // namespace

std::string offers_for(std::vector<std::string> words) {
  if (words.empty()) words.emplace_back();
  const Offers offers = after(std::span(words).first(words.size() - 1), words.back());
  std::string text = fmt::format("{}\n{}\n", offers.paths, offers.lead);
  for (const auto& [value, description] : offers.values)
    text += fmt::format("{}{}{}\n", value, description.empty() ? "" : "\t", description);
  return text;
}

}  // namespace paceline::cli
