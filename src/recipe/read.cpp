#include "recipe/read.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/log.h"
#include "base/wording.h"

namespace paceline {
namespace {

constexpr int kMaxLayers = 2000;
constexpr int kMaxResidualDepth = 16;

std::string dotted(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "." + name;
}

bool declares(const Table& table, const std::string& name) {
  return std::ranges::contains(table.keys, name, &Key::name) ||
         std::ranges::contains(table.sections, name, &Table::name);
}

/// The keys and sections that may be written, given the table's type.
std::vector<std::string> usable_names(const Table& table) {
  std::vector<std::string> names;
  for (const Key& key : table.keys) {
    if (table.applies(key)) names.push_back(key.name);
  }
  for (const Table& section : table.sections) names.push_back(section.name);
  return names;
}

/// For a word that is none of the field's choices.
std::string hint_for(const Field& field, const Value& value) {
  const Value* type = value.find("type");
  const auto* word = (type != nullptr ? *type : value).as<std::string>();
  if (word == nullptr || field.choices.size() < 2 || std::ranges::contains(field.choices, *word))
    return "";
  if (word->ends_with("softmax"))
    return "; the loss cross_entropy includes the softmax, so leave it out";
  return fmt::format("; did you mean \"{}\"?", nearest(*word, field.choices));
}

void read_field(const Field& field, const Value& value, const std::string& path) {
  if (field.read(value)) return;
  reject("{}: {} must be {}, not {}{}", value.origin, path, field.accepts, value.describe(),
         hint_for(field, value));
}

/// A key of another type is an error, unless it is the file's and an override changed the type.
void dismiss_foreign_key(const Table& table, const Value& written, const Value& entry,
                         const std::string& path) {
  const std::string problem =
      fmt::format("{}: {} does not apply to {} {}", entry.origin, dotted(path, entry.key),
                  table.keys.front().name, table.type());
  const Value* type = written.find(table.keys.front().name);
  if (type == nullptr || !type->overridden || entry.overridden) {
    reject("{}, whose keys are {}", problem, joined(usable_names(table)));
  }
  log::recipe.warn(problem + " and is dropped");
}

/// The layer's line, and the overrides that changed it.
std::string layer_origin(const Value& written) {
  std::vector<std::string> origins{written.origin};
  for (const Value& entry : written.items) {
    if (entry.overridden && entry.origin != written.origin) origins.push_back(entry.origin);
  }
  return joined(origins);
}

class Reader {
 public:
  explicit Reader(const Table& root) : root_(root) {}

  void read(const Table& table, const Value& written, const std::string& path) {
    if (written.kind != Value::Kind::kTable) {
      reject("{}: {} must be a table with keys such as {}, not {}", written.origin, path,
             table.keys.front().name, written.describe());
    }
    // The type comes first, as it decides which keys there are; then misspelt keys, as they
    // explain missing ones.
    const Key& first = table.keys.front();
    if (const Value* value = written.find(first.name)) {
      read_field(first.field, *value, dotted(path, first.name));
    }
    check_names(table, written, path);
    for (const Key& key : table.keys) {
      if (table.applies(key)) read_key(key, written, path);
    }
    const Value absent{.kind = Value::Kind::kTable, .origin = written.origin};
    for (const Table& section : table.sections) {
      const Value* value = written.find(section.name);
      read(section, value != nullptr ? *value : absent, section.name);
    }
    if (table.finish) table.finish(written);
  }

 private:
  void check_names(const Table& table, const Value& written, const std::string& path) const {
    const std::vector<std::string> usable = usable_names(table);
    const bool lacks_type = table.keys.front().is_required && written.find("type") == nullptr;
    for (const Value& entry : written.items) {
      if (!declares(table, entry.key)) {
        reject("{}: unknown key {}; did you mean {}? The keys here are {}", entry.origin,
               dotted(path, excerpt(entry.key)), likely_key(entry.key, usable, path),
               joined(usable));
      }
      if (!lacks_type && !std::ranges::contains(usable, entry.key)) {
        dismiss_foreign_key(table, written, entry, path);
      }
    }
  }

  /// A key of this very name under another heading, or else the nearest one here.
  std::string likely_key(const std::string& typed, const std::vector<std::string>& usable,
                         const std::string& path) const {
    if (depth_ == 0) {
      if (declares(root_, typed)) return typed + " at the top of the recipe";
      for (const Table& section : root_.sections) {
        if (declares(section, typed)) return dotted(section.name, typed);
      }
    }
    return dotted(path, nearest(typed, usable));
  }

  void read_key(const Key& key, const Value& written, const std::string& table_path) {
    const std::string path = dotted(table_path, key.name);
    const Value* value = written.find(key.name);
    if (value == nullptr) {
      if (!key.is_required) return;
      reject("{}: {} is missing; it must be {}", written.origin, path, key.field.accepts);
    }
    read_field(key.field, *value, path);
    if (key.field.layers != nullptr) read_layers(*key.field.layers, *value, path);
  }

  void read_layers(std::vector<Layer>& layers, const Value& list, const std::string& path) {
    if (depth_++ > kMaxResidualDepth) {
      reject("{}: residual layers may nest at most {} deep", list.origin, kMaxResidualDepth);
    }
    for (const Value& written : list.items) {
      if (++layer_count_ > kMaxLayers) {
        reject("{}: a model may have at most {} layers", written.origin, kMaxLayers);
      }
      Layer& layer = layers.emplace_back();
      layer.origin = layer_origin(written);
      read(table_of(layer), written, dotted(path, std::to_string(layers.size() - 1)));
    }
    --depth_;
  }

  const Table& root_;
  int layer_count_ = 0;
  /// How many lists of layers enclose what is being read.
  int depth_ = 0;
};

}  // namespace

void read_table(const Table& table, const Value& written) {
  Reader(table).read(table, written, table.name);
}

}  // namespace paceline
