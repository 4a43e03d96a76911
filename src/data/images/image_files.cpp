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
#include "base/wording.h"
#include "data/cache.h"
#include "data/images/codecs.h"
#include "data/images/ink.h"

namespace paceline {
namespace {

using Files = std::vector<std::string>;

constexpr size_t kMaxFileBytes = 1 << 30;

// From either of these on, decoding takes long enough to be kept.
constexpr size_t kCachedFiles = 1000;
constexpr int64_t kCachedFileBytes = 20'000'000;

/// Calls `use(content)`, and puts the file's name before any complaint of it.
template <class Use>
auto with_content(const std::string& file, const Use& use) {
  const std::string content = read_file(file, kMaxFileBytes);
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
  const size_t count = std::min(files.size(), kMostSampled);
  for (size_t i = 0; i < count; ++i) {
    try {
      shapes.push_back(with_content(files[i * files.size() / count], shape_of_image));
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
      : files_(files), shape_(shape), request_(request) {}

  size_t size() const { return files_.size() * (shape_.size() + 1); }

  void operator()(std::span<uint8_t> bytes) const {
    const std::span<uint8_t> sound = bytes.last(files_.size());
    Meter meter(log::data, "decoding images", std::ssize(files_));
    run_tasks(std::ssize(files_), request_.threads, [&](int64_t index) {
      sound[index] = decode(files_[index], &bytes[index * shape_.size()]) ? 1 : 0;
      meter.advance();
    });
    size_t kept = 0;
    for (size_t index = 0; index < files_.size(); ++index) {
      if (sound[index] == 0 || kept++ == index) continue;
      std::memcpy(&bytes[(kept - 1) * shape_.size()], &bytes[index * shape_.size()], shape_.size());
    }
  }

 private:
  bool decode(const std::string& file, uint8_t* sample) const {
    try {
      with_content(file, [&](std::string_view content) {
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

CacheKey key_of(const Files& files, const std::string& folder, const Shape& shape,
                const Request& request) {
  std::vector<std::string> stamps(files.size());
  run_tasks(std::ssize(files), request.threads, [&](int64_t index) {
    stamps[index] = files[index].substr(folder.size()) + " " + stamp_of(files[index]);
  });
  return {fmt::format("{} {} {}", std::filesystem::canonical(folder).string(), shape.text(),
                      request.settings.skip_broken),
          joined(stamps)};
}

/// Leaves the sound ones in `files`.
void drop_broken(Files& files, std::span<const uint8_t> sound, const std::string& origin) {
  if (std::ranges::count(sound, 0) == 0) return;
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
  const std::string extension = lower_case(file.extension().native());
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg" ||
         extension == ".jpe" || extension == ".jfif";
}

Shape typical_shape(const Files& files) {
  constexpr double kLongestSide = 128;
  std::vector<Shape> shapes = sample_shapes(files);
  if (shapes.empty()) return {1, 1, 1};
  const auto median = [&](int Shape::*side) {
    std::ranges::sort(shapes, {}, side);
    return shapes[shapes.size() / 2].*side;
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
  const Decoder decoder(files, shape, request);
  const bool edited = request.edits.invert || request.edits.centre_like;
  const Content content =
      !edited && is_folder(origin) && is_worth_caching(files, decoder.size())
          ? fill_in_cache(key_of(files, origin, shape, request), decoder.size(), origin, decoder)
          : fill_in_memory(decoder.size(), origin, decoder);
  drop_broken(files, content.bytes.last(files.size()), origin);
  return {.shape = shape,
          .size = std::ssize(files),
          .values = content.bytes.data(),
          .owner = content.owner,
          .origin = origin,
          .files = std::move(files)};
}

}  // namespace paceline
