#include "data/images/image_files.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "base/meter.h"
#include "base/tasks.h"
#include "base/text.h"
#include "base/unicode.h"
#include "base/wording.h"
#include "data/cache.h"
#include "data/images/codecs.h"
#include "data/images/ink.h"
#include "data/images/median.h"
#include "data/rows.h"

namespace paceline {
namespace {

using Files = std::vector<std::string>;

constexpr size_t kMaxFileBytes = 1 << 30;

// From either of these on, decoding takes long enough to be kept.
constexpr size_t kCachedFiles = 1000;
constexpr int64_t kCachedFileBytes = 20'000'000;

/// Calls `use(content)`, and puts the file's name before any complaint of it.
template <class Use>
auto with_content(const std::string& file, std::string& stamp, const Use& use) {
  const std::string content = read_file(file.c_str(), kMaxFileBytes, stamp);
  try {
    return use(content);
  } catch (const InputError& error) {
    reject("cannot decode {}: {}", file, error.what());
  }
}

/// Of some of the files. Those that are broken are reported when all are decoded.
std::vector<Shape> sample_shapes(const Files& files) {
  constexpr size_t kMostSampled = 101;
  std::vector<Shape> shapes;
  for (const size_t place : evenly_spaced(files.size(), kMostSampled)) {
    try {
      std::string stamp;
      shapes.push_back(with_content(files[place], stamp, shape_of_image));
    } catch (const InputError&) {
      continue;
    }
  }
  return shapes;
}

Picture prepare(std::string_view content, const Shape& shape, const ImageEdits& edits) {
  // With this margin, a JPEG that is shrunk in decoding ends up nearly as one that is not.
  constexpr int kDetailMargin = 4;
  const int detail =
      edits.centre_like ? INT32_MAX : kDetailMargin * std::max(shape.height, shape.width);
  Picture picture = decode_image(content, detail);
  if (edits.invert) {
    for (uint8_t& value : picture.values) value = 255 - value;
  }
  picture = edits.centre_like ? centred(picture, *edits.centre_like, shape.height, shape.width)
                              : resized(std::move(picture), shape.height, shape.width);
  return with_channels(std::move(picture), shape.channels);
}

/// The bytes hold the sound images from their start on, and end with one for each file: 1 if sound.
class Decoder {
 public:
  Decoder(const Files& files, const Shape& shape, const Request& request)
      : files_(files), shape_(shape), request_(request), stamps_(files.size()) {}

  size_t size() const { return files_.size() * (shape_.size() + 1); }

  /// For a folder that holds all the files.
  CacheKey key(const std::string& folder) {
    return {fmt::format("{} {} {}", std::filesystem::canonical(folder).string(), shape_.text(),
                        request_.settings.skip_broken),
            [this, start = folder.size()] { return state(start); }};
  }

  void fill(std::span<uint8_t> bytes) {
    const std::span<uint8_t> sound = bytes.last(files_.size());
    Meter meter(log::data, "decoding images", std::ssize(files_));
    run_tasks(std::ssize(files_), request_.threads, [&](int64_t index) {
      sound[index] = decode(index, &bytes[index * shape_.size()]) ? 1 : 0;
      meter.advance();
    });
    size_t kept = 0;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (sound[index] == 0 || kept++ == index) continue;
      std::memcpy(&bytes[(kept - 1) * shape_.size()], &bytes[index * shape_.size()], shape_.size());
    }
  }

 private:
  /// Decoding has left the stamps, so a first reading looks each file up only once.
  std::string state(size_t name_start) {
    run_tasks(std::ssize(files_), request_.threads, [&](int64_t index) {
      if (stamps_[index].empty()) stamps_[index] = stamp_of(files_[index].c_str());
    });
    std::string all;
    for (size_t index = 0; index < files_.size(); ++index)
      all.append(files_[index], name_start).append(1, '\0').append(stamps_[index]);
    return all;
  }

  bool decode(int64_t index, uint8_t* sample) {
    try {
      with_content(files_[index], stamps_[index], [&](std::string_view content) {
        std::ranges::copy(prepare(content, shape_, request_.edits).values, sample);
      });
      return true;
    } catch (const InputError& error) {
      if (request_.settings.skip_broken) return false;
      reject("{}. Remove it, or give --skip-broken", error.what());
    }
  }

  const Files& files_;
  Shape shape_;
  const Request& request_;
  std::vector<std::string> stamps_;
};

bool is_worth_caching(const Files& files, size_t size) {
  if (files.size() >= kCachedFiles || is_too_large_to_hold(size)) return true;
  int64_t bytes = 0;
  for (const std::string& file : files) {
    std::error_code reported_on_reading;
    bytes += std::max<int64_t>(0, std::filesystem::file_size(file, reported_on_reading));
  }
  return bytes >= kCachedFileBytes;
}

/// Leaves the sound ones in `files`.
void drop_broken(Files& files, std::span<const uint8_t> sound, const std::string& origin) {
  if (!std::ranges::contains(sound, 0)) return;
  Files kept;
  Files broken;
  for (size_t index = 0; index < files.size(); ++index)
    (sound[index] != 0 ? kept : broken).push_back(files[index]);
  if (kept.empty()) reject("no image of {} can be decoded", origin);
  log::data.warn(fmt::format("{} of {} images are broken, and left out: {}",
                             grouped(std::ssize(broken)), grouped(std::ssize(files)),
                             first_few(broken)));
  files = std::move(kept);
}

}  // namespace

bool is_image_file(const std::filesystem::path& file) {
  const std::string& name = file.native();
  const std::string extension =
      lower_case(std::string_view(name).substr(std::min(name.rfind('.'), name.size())));
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
         extension == ".jpe" || extension == ".jfif";
}

Shape typical_shape(const Files& files) {
  constexpr double kLongestSide = 128;
  const std::vector<Shape> shapes = sample_shapes(files);
  if (shapes.empty()) return {1, 1, 1};
  const auto median = [&](int Shape::* side) {
    std::vector<int> lengths(shapes.size());
    std::ranges::transform(shapes, lengths.begin(), side);
    return median_of(lengths);
  };
  const int height = median(&Shape::height);
  const int width = median(&Shape::width);
  const double scale = std::min(1.0, kLongestSide / std::max(height, width));
  const auto scaled = [&](int side) {
    return std::max(1, static_cast<int>(std::lround(side * scale)));
  };
  return {std::ranges::max(shapes, {}, &Shape::channels).channels, scaled(height), scaled(width)};
}

Dataset read_images(Files files, const std::string& origin, const Request& request) {
  const Shape shape = request.shape() ? *request.shape() : typical_shape(files);
  if (shape.flat || (shape.channels != 1 && shape.channels != 3)) {
    reject("{} has PNG or JPEG images, of 1 or 3 channels, but {} {}", origin,
           request.form ? "the model takes samples of shape" : "data.shape is", shape.text());
  }
  Decoder decoder(files, shape, request);
  const Fill fill = std::bind_front(&Decoder::fill, &decoder);
  const bool edited = request.edits.invert || request.edits.centre_like;
  const Content content = !edited && is_folder(origin) && is_worth_caching(files, decoder.size())
                              ? fill_in_cache(decoder.key(origin), decoder.size(), origin, fill)
                              : fill_in_memory(decoder.size(), origin, fill);
  drop_broken(files, content.bytes.last(files.size()), origin);
  const int64_t size = std::ssize(files);
  return {.shape = shape,
          .size = size,
          .values = content.bytes.data(),
          .owner = content.owner,
          .origin = origin,
          .files = std::move(files)};
}

}  // namespace paceline
