#include "model/safetensors.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <string_view>
#include <tuple>

#include "base/error.h"
#include "base/files.h"
#include "base/float16.h"

namespace paceline {
namespace {

using nlohmann::json;

static_assert(std::endian::native == std::endian::little, "values are copied as they are");

constexpr size_t kLengthBytes = sizeof(uint64_t);
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // The format's own limit.
constexpr const char* kMetadataKey = "__metadata__";

template <class Value>
Value load(const char* bytes) {
  Value value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <class Stored>
float from_native(const char* bytes) {
  return static_cast<float>(load<Stored>(bytes));
}

template <float (*kWiden)(uint16_t)>
float from_half(const char* bytes) {
  return kWiden(load<uint16_t>(bytes));
}

struct Dtype {
  std::string_view name;
  size_t bytes;
  float (*to_float)(const char*);
};

constexpr std::array<Dtype, 4> kDtypes{{{"F32", 4, from_native<float>},
                                        {"F64", 8, from_native<double>},
                                        {"F16", 2, from_half<widen_float16>},
                                        {"BF16", 2, from_half<from_bf16>}}};

/// One tensor's entry in the header.
struct Entry {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  int64_t begin = 0;
  int64_t end = 0;
};

/// Returns the header, and leaves the tensors' bytes in `content`.
std::string_view take_header(std::string_view& content) {
  if (content.starts_with("PK\3\4")) {
    reject("it is a ZIP archive, as from torch.save; use safetensors.torch.save_file instead");
  }
  if (!starts_like_safetensors(content)) reject("it is not a safetensors file");
  const auto length = load<uint64_t>(content.data());
  content.remove_prefix(kLengthBytes);
  if (length > kMaxHeaderBytes) {
    reject("its header claims {} bytes, and the limit is {}", length, kMaxHeaderBytes);
  }
  if (length > content.size()) {
    reject("it is truncated: its header needs {} bytes, but {} remain", length, content.size());
  }
  const std::string_view header = content.substr(0, length);
  content.remove_prefix(length);
  return header;
}

/// A first pass, since the parser would keep the last of two equal keys, and would spend memory on
/// any depth of brackets.
class HeaderCheck : public json::json_sax_t {
 public:
  bool start_object(size_t /*size*/) override { return enter(); }
  bool start_array(size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }
  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second) reject("its header has the key {} twice", name);
    return true;
  }
  bool parse_error(size_t position, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    reject("its header is not valid JSON at byte {}", position);
  }
  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(json::binary_t& /*value*/) override { return true; }

 private:
  static constexpr size_t kDeepest = 3;  // The header, a tensor, its shape.

  bool enter() {
    if (keys_.size() == kDeepest) reject("its header is nested too deeply");
    keys_.emplace_back();
    return true;
  }
  bool leave() {
    keys_.pop_back();
    return true;
  }

  std::vector<std::set<std::string>> keys_;
};

json parse_header(std::string_view text) {
  HeaderCheck check;
  json::sax_parse(text, &check);
  return json::parse(text);
}

std::vector<int64_t> parse_sizes(const std::string& name, const json& entry, const char* key) {
  const auto is_size = [](const json& value) {
    return value.is_number_unsigned() &&
           value.get<uint64_t>() <= std::numeric_limits<int64_t>::max();
  };
  const auto list = entry.find(key);
  if (list == entry.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    reject("tensor {} needs `{}`, a list of sizes", name, key);
  }
  return list->get<std::vector<int64_t>>();
}

Entry parse_entry(const std::string& name, const json& entry) {
  const auto dtype = entry.find("dtype");
  if (dtype == entry.end() || !dtype->is_string()) reject("tensor {} has no dtype", name);
  const std::vector<int64_t> offsets = parse_sizes(name, entry, "data_offsets");
  if (offsets.size() != 2 || offsets[0] > offsets[1]) {
    reject("the data_offsets of tensor {} are not a begin and an end", name);
  }
  return {name, dtype->get<std::string>(), parse_sizes(name, entry, "shape"), offsets[0],
          offsets[1]};
}

Metadata parse_metadata(const json& value) {
  if (value.is_null()) return {};
  const auto is_string = [](const json& item) { return item.is_string(); };
  if (!value.is_object() || !std::all_of(value.begin(), value.end(), is_string)) {
    reject("its metadata is not a table of strings");
  }
  return value.get<Metadata>();
}

/// The format wants each byte in exactly one tensor, which also bounds the memory a file can claim.
void require_tiling(std::vector<Entry>& entries, int64_t bytes) {
  std::sort(entries.begin(), entries.end(), [](const Entry& a, const Entry& b) {
    return std::tie(a.begin, a.end) < std::tie(b.begin, b.end);
  });
  int64_t covered = 0;
  for (const Entry& entry : entries) {
    if (entry.begin != covered) {
      reject("tensor {} {}", entry.name,
             entry.begin < covered ? "overlaps another" : "follows a gap");
    }
    covered = entry.end;
  }
  if (covered > bytes) {
    reject("it is truncated: its tensors need {} bytes, but {} remain", covered, bytes);
  }
  if (covered < bytes) reject("it has {} bytes after its last tensor", bytes - covered);
}

Tensor decode_tensor(const Entry& entry, std::string_view data) {
  const auto* dtype = std::find_if(kDtypes.begin(), kDtypes.end(),
                                   [&](const Dtype& known) { return known.name == entry.dtype; });
  if (dtype == kDtypes.end()) {
    reject("tensor {} has dtype {}, but weights must be F32, F64, F16 or BF16", entry.name,
           entry.dtype);
  }
  const std::string_view bytes = data.substr(entry.begin, entry.end - entry.begin);
  // In double, which cannot wrap round, and is exact for any size that a file can have.
  auto needed = static_cast<double>(dtype->bytes);
  for (const int64_t size : entry.shape) needed *= static_cast<double>(size);
  if (needed != static_cast<double>(bytes.size())) {
    reject("the shape of tensor {} does not fit its {} bytes", entry.name, bytes.size());
  }
  Tensor tensor{entry.shape, std::vector<float>(bytes.size() / dtype->bytes)};
  for (size_t i = 0; i < tensor.values.size(); ++i) {
    tensor.values[i] = dtype->to_float(&bytes[i * dtype->bytes]);
  }
  return tensor;
}

}  // namespace

std::string encode_safetensors(const Tensors& tensors, const Metadata& metadata) {
  json entries = json::object();
  if (!metadata.empty()) entries[kMetadataKey] = metadata;
  size_t data_bytes = 0;
  for (const auto& [name, tensor] : tensors) {
    const size_t begin = data_bytes;
    data_bytes += tensor.values.size() * sizeof(float);
    entries[name] = {
        {"dtype", "F32"}, {"shape", tensor.shape}, {"data_offsets", {begin, data_bytes}}};
  }
  std::string header = entries.dump();
  header.resize((header.size() + 7) / 8 * 8, ' ');  // So that the values are aligned.

  const uint64_t length = header.size();
  std::string content;
  content.reserve(kLengthBytes + length + data_bytes);
  content.append(reinterpret_cast<const char*>(&length), kLengthBytes).append(header);
  for (const auto& [name, tensor] : tensors) {
    content.append(reinterpret_cast<const char*>(tensor.values.data()),
                   tensor.values.size() * sizeof(float));
  }
  return content;
}

bool starts_like_safetensors(std::string_view content) {
  // The upper half of the header's length, which is zero, then the header's brace.
  return content.size() > kLengthBytes && content.substr(4, 5) == std::string_view("\0\0\0\0{", 5);
}

Safetensors decode_safetensors(std::string_view content) {
  const json header = parse_header(take_header(content));
  Safetensors file;
  std::vector<Entry> entries;
  for (const auto& item : header.items()) {
    if (item.key() == kMetadataKey) {
      file.metadata = parse_metadata(item.value());
    } else {
      entries.push_back(parse_entry(item.key(), item.value()));
    }
  }
  require_tiling(entries, std::ssize(content));
  for (const Entry& entry : entries) {
    if (entry.name.ends_with("num_batches_tracked")) continue;
    file.tensors[entry.name] = decode_tensor(entry, content);
  }
  return file;
}

Safetensors read_safetensors(const std::filesystem::path& path) {
  const MappedFile file(path);
  try {
    return decode_safetensors(file.text());
  } catch (const InputError& error) {
    reject("cannot read {}: {}", path.string(), error.what());
  }
}

}  // namespace paceline
