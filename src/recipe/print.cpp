#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/wording.h"
#include "recipe/keys.h"
#include "recipe/recipe.h"

// A Table can write to its settings, so each printer ties one to a copy.

namespace paceline {
namespace {

struct Style {
  /// How deep the present line is indented. Empty if all goes on one line.
  std::optional<size_t> indent;
  /// Leaves out keys that have their defaults.
  bool brief = false;
};

std::string layer_list(std::vector<Layer>& layers, Style style);

std::string value_of(const Key& key, Style style) {
  return key.field.layers != nullptr ? layer_list(*key.field.layers, style) : key.field.print();
}

/// Empty if the key does not apply, or is unset.
std::string assignment(const Table& table, const Key& key, Style style) {
  const std::string value = table.applies(key) ? value_of(key, style) : "";
  return value.empty() ? "" : key.name + " = " + value;
}

/// `defaults` is a table of the same kind.
bool is_needless(const Table& table, size_t index, const Table& defaults) {
  const Key& key = table.keys[index];
  return !key.is_required && value_of(key, {}) == value_of(defaults.keys[index], {});
}

std::string inline_table(Layer& layer, Style style) {
  Layer usual{.type = layer.type};
  if (layer.type != LayerType::kConv) usual.stride = layer.window;
  const Table table = table_of(layer);
  const Table defaults = table_of(usual);
  std::vector<std::string> parts;
  for (size_t index = 0; index < table.keys.size(); ++index) {
    if (!style.brief || !is_needless(table, index, defaults))
      parts.push_back(assignment(table, table.keys[index], style));
  }
  std::erase(parts, "");
  return "{ " + joined(parts) + " }";
}

std::string layer_list(std::vector<Layer>& layers, Style style) {
  const std::optional<size_t> indent = style.indent;
  if (indent) style.indent = *indent + 2;
  std::vector<std::string> items;
  items.reserve(layers.size());
  for (Layer& layer : layers) items.push_back(inline_table(layer, style));
  if (!indent || items.empty()) return "[" + joined(items) + "]";
  const std::string margin(*indent, ' ');
  std::string text = "[\n";
  for (const std::string& item : items) text += fmt::format("{}  {},\n", margin, item);
  return text + margin + "]";
}

/// What the parser fills in, given only the keys on which other keys' defaults depend.
Settings defaults_for_types_of(const Settings& settings) {
  Overrides deciding;
  for (const auto& [key, value] : recipe_values(settings)) {
    if (key == "optimizer.type" || key == "optimizer.per_sample" || key == "schedule.type")
      deciding.push_back(fmt::format("{}={}", key, value));
  }
  return parse_recipe("", "", deciding, Layers::kEither);
}

std::vector<Table> sections_at(const std::vector<Table>& tables, size_t index) {
  std::vector<Table> sections;
  sections.reserve(tables.size());
  for (const Table& table : tables) sections.push_back(table.sections[index]);
  return sections;
}

using CommentOn = std::function<std::string(const std::string&)>;

/// It is brief if there are `defaults`, and then leaves out a key on which all of them agree.
std::string document(const Table& table, const std::vector<Table>& defaults = {},
                     const CommentOn& comment_on = {}) {
  const bool brief = !defaults.empty();
  std::string text;
  for (size_t index = 0; index < table.keys.size(); ++index) {
    const Key& key = table.keys[index];
    const std::string comment = comment_on ? comment_on(table.name + "." + key.name) : "";
    const auto agrees = [&](const Table& usual) { return is_needless(table, index, usual); };
    if (brief && comment.empty() && std::ranges::all_of(defaults, agrees)) continue;
    const std::string line = assignment(table, key, {0, brief});
    text += comment + line + (line.empty() ? "" : "\n");
  }
  for (size_t index = 0; index < table.sections.size(); ++index) {
    const Table& section = table.sections[index];
    const std::string keys = document(section, sections_at(defaults, index), comment_on);
    if (!keys.empty()) text += fmt::format("\n[{}]\n{}", section.name, keys);
  }
  return text;
}

void add_values(const Table& table, const std::string& prefix,
                std::map<std::string, std::string>& values) {
  for (const Key& key : table.keys) {
    if (!table.applies(key)) continue;
    if (std::vector<Layer>* layers = key.field.layers) {
      for (size_t index = 0; index < layers->size(); ++index) {
        add_values(table_of((*layers)[index]), fmt::format("{}{}.{}.", prefix, key.name, index),
                   values);
      }
    } else if (const std::string value = key.field.print(); !value.empty()) {
      values[prefix + key.name] = value;
    }
  }
  for (const Table& section : table.sections) add_values(section, section.name + ".", values);
}

void add_help(const Table& table, const std::string& prefix, std::vector<KeyHelp>& help) {
  for (const Key& key : table.keys) {
    help.push_back({prefix + key.name, key.types, key.field.accepts, key.meaning});
  }
  for (const Table& section : table.sections) add_help(section, section.name + ".", help);
}

}  // namespace

std::string print_recipe(const Settings& settings) {
  Settings copy = settings;
  return document(table_of(copy));
}

std::string print_brief_recipe(const Settings& settings, const CommentOn& comment_on) {
  Settings copy = settings;
  Settings general;
  Settings of_types = defaults_for_types_of(settings);
  return document(table_of(copy), {table_of(general), table_of(of_types)}, comment_on);
}

std::string print_model(const ModelSettings& model) {
  ModelSettings copy = model;
  return document(table_of(copy));
}

std::string print_layer(const Layer& layer) {
  Layer copy = layer;
  return inline_table(copy, {});
}

std::map<std::string, std::string> recipe_values(const Settings& settings) {
  Settings copy = settings;
  std::map<std::string, std::string> values;
  add_values(table_of(copy), "", values);
  return values;
}

std::vector<KeyHelp> recipe_keys() {
  Settings settings;
  Layer layer;
  std::vector<KeyHelp> help;
  add_help(table_of(settings), "", help);
  add_help(table_of(layer), "model.layers.N.", help);
  return help;
}

}  // namespace paceline
