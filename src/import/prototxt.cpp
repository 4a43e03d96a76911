#include "import/prototxt.h"

#include <caffe.pb.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>

#include "base/error.h"
#include "base/wording.h"

namespace paceline::importing {
namespace {

namespace protobuf = google::protobuf;
using Field = protobuf::FieldDescriptor;
using Places = protobuf::TextFormat::ParseInfoTree;

constexpr int kMaxDepth = 32;

/// Keeps the first of each kind. Protobuf counts lines from 0.
class Complaints : public protobuf::io::ErrorCollector {
 public:
  explicit Complaints(const Source& source) : source_(source) {}

  std::string error;
  std::optional<Entry> unknown;

 private:
#if GOOGLE_PROTOBUF_VERSION < 4022000
  void AddError(int line, int /*column*/, const std::string& text) override {
    note_error(line, text);
  }
  void AddWarning(int line, int /*column*/, const std::string& text) override {
    note_unknown(line, text);
  }
#else
  void RecordError(int line, int /*column*/, absl::string_view text) override {
    note_error(line, std::string(text));
  }
  void RecordWarning(int line, int /*column*/, absl::string_view text) override {
    note_unknown(line, std::string(text));
  }
#endif

  void note_error(int line, const std::string& text) {
    if (error.empty()) error = source_.origin(line + 1) + ": " + excerpt(text);
  }

  /// The field's name is the last thing that the warning quotes.
  void note_unknown(int line, std::string text) {
    if (unknown) return;
    text = text.substr(0, text.rfind('"'));
    unknown = {.key = text.substr(text.rfind('"') + 1), .origin = source_.origin(line + 1)};
  }

  const Source& source_;
};

/// `index` is -1 unless the field is repeated.
std::string value_of(const protobuf::Message& message, const Field* field, int index) {
  const protobuf::Reflection& values = *message.GetReflection();
  if (field->cpp_type() == Field::CPPTYPE_STRING) {
    return index < 0 ? values.GetString(message, field)
                     : values.GetRepeatedString(message, field, index);
  }
  std::string text;
  protobuf::TextFormat::PrintFieldValueToString(message, field, index, &text);
  return text;
}

void add_entries(const protobuf::Message& message, const Places& places, const Source& source,
                 Entry& group);

Entry entry_of(const protobuf::Message& message, const Field* field, int index,
               const Places& places, const Source& source) {
  // Of the items in a list such as [1, 2], only the first has a place.
  int line = places.GetLocation(field, index).line;
  if (line < 0 && index > 0) line = places.GetLocation(field, 0).line;
  Entry entry{.key = std::string(field->name()), .origin = source.origin(line + 1)};
  if (field->cpp_type() != Field::CPPTYPE_MESSAGE) {
    entry.text = value_of(message, field, index);
    return entry;
  }
  const protobuf::Reflection& values = *message.GetReflection();
  add_entries(index < 0 ? values.GetMessage(message, field)
                        : values.GetRepeatedMessage(message, field, index),
              *places.GetTreeForNested(field, index), source, entry);
  return entry;
}

void add_entries(const protobuf::Message& message, const Places& places, const Source& source,
                 Entry& group) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const Field* field : fields) {
    const int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 1;
    for (int item = 0; item < count; ++item) {
      const int index = field->is_repeated() ? item : -1;
      group.entries.push_back(entry_of(message, field, index, places, source));
    }
  }
}

Prototxt parse(const Source& source, protobuf::Message& message, const std::string& kind) {
  Complaints complaints(source);
  Places places;
  protobuf::TextFormat::Parser parser;
  parser.RecordErrorsTo(&complaints);
  parser.WriteLocationsTo(&places);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxDepth);
  if (!parser.ParseFromString(source.text, &message))
    reject("{} (read as a Caffe {})", complaints.error, kind);
  Prototxt parsed{{.key = kind, .origin = source.path.string()}, complaints.unknown};
  add_entries(message, places, source, parsed.root);
  return parsed;
}

}  // namespace

void Prototxt::refuse_unknown() const {
  if (!unknown) return;
  reject("{}: unknown field {}; it is misspelt or misplaced, or has no counterpart in Paceline",
         unknown->origin, unknown->describe());
}

Prototxt parse_solver(const Source& source) {
  caffe::Solver solver;
  return parse(source, solver, "solver");
}

Prototxt parse_net(const Source& source) {
  caffe::Net net;
  return parse(source, net, "net");
}

}  // namespace paceline::importing
