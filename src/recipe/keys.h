#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "recipe/fields.h"
#include "recipe/settings.h"
#include "recipe/value.h"

namespace paceline {

/// The one declaration of a recipe's key. Parsing, checking, printing and help all come from it.
struct Key {
  Key(const char* key_name, Field key_field, const char* key_meaning)
      : name(key_name), field(std::move(key_field)), meaning(key_meaning) {}

  /// Keeps the key to these values of its table's `type`.
  template <class... Enum>
  Key only(Enum... owners) && {
    types = {std::string(names_of(owners)[static_cast<size_t>(owners)])...};
    return std::move(*this);
  }

  Key required() && {
    is_required = true;
    return std::move(*this);
  }

  std::string name;
  Field field;
  std::string meaning;
  std::vector<std::string> types;
  bool is_required = false;
};

/// The keys of one TOML table, tied to the settings that they fill.
struct Table {
  /// Its heading. Empty for the top of a recipe and for a layer.
  std::string name;
  /// In the order of reading and printing. If any is kept to some types, the first is the type.
  std::vector<Key> keys;
  /// Runs after the keys are read, for defaults and checks that involve several of them.
  std::function<void(const Value& written)> finish;
  std::vector<Table> sections;

  /// The present value of `type`, in quotes.
  std::string type() const { return keys.front().field.print(); }
  bool applies(const Key& key) const;
};

Table table_of(Settings& settings);
Table table_of(ModelSettings& model);
Table table_of(Layer& layer);

}  // namespace paceline
