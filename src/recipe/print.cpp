#include <fmt/core.h>

#include <optional>

#include "base/wording.h"
#include "recipe/keys.h"
#include "recipe/recipe.h"

// A Table can write to its settings, so each printer ties one to a copy.

namespace paceline {
namespace {

/// How deep the present line is indented. Empty if all goes on one line.
using Indent = std::optional<size_t>;

std::vector<std::string> assignments(const Table& table, Indent indent);

std::string inline_table(Layer& layer, Indent indent) {
  return "{ " + joined(assignments(table_of(layer), indent)) + " }";
}

std::string layer_list(std::vector<Layer>& layers, Indent indent) {
  std::vector<std::string> items;
  items.reserve(layers.size());
  for (Layer& layer : layers) items.push_back(inline_table(layer, indent ? *indent + 2 : indent));
  if (!indent || items.empty()) return "[" + joined(items) + "]";
  const std::string margin(*indent, ' ');
  std::string text = "[\n";
  for (const std::string& item : items) text += fmt::format("{}  {},\n", margin, item);
  return text + margin + "]";
}

std::vector<std::string> assignments(const Table& table, Indent indent) {
  std::vector<std::string> result;
  for (const Key& key : table.keys) {
    if (!table.applies(key)) continue;
    const Field& field = key.field;
    const std::string value =
        field.layers != nullptr ? layer_list(*field.layers, indent) : field.print();
    if (!value.empty()) result.push_back(key.name + " = " + value);
  }
  return result;
}

std::string document(const Table& table) {
  std::string text;
  for (const std::string& line : assignments(table, 0)) text += line + "\n";
  for (const Table& section : table.sections) {
    text += fmt::format("\n[{}]\n{}", section.name, document(section));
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

std::string print_model(const ModelSettings& model) {
  ModelSettings copy = model;
  return document(table_of(copy));
}

std::string print_layer(const Layer& layer) {
  Layer copy = layer;
  return inline_table(copy, std::nullopt);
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
