#include <png.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/error.h"
#include "data/images/codecs.h"

namespace paceline {
namespace {

class PngReader {
 public:
  explicit PngReader(std::string_view content) : rest_(content) {
    // An exception takes the place of libpng's longjmp, which would skip destructors.
    const auto on_error = [](png_struct* /*png*/, const char* message) { reject("{}", message); };
    const auto on_warning = [](png_struct* /*png*/, const char* /*message*/) {};
    png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_error, on_warning);
    info_ = png_create_info_struct(png_);
    if (info_ == nullptr) throw std::bad_alloc();
    png_set_read_fn(png_, &rest_, take);
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  Shape read_header() {
    png_read_info(png_, info_);
    const Shape shape{is_grey() ? 1 : 3, static_cast<int>(png_get_image_height(png_, info_)),
                      static_cast<int>(png_get_image_width(png_, info_))};
    require_decodable_size(shape.height, shape.width);
    return shape;
  }

  /// Of one to four channels: with two or four, the last is alpha.
  Picture read_pixels(Shape shape) {
    png_set_expand(png_);
    png_set_scale_16(png_);
    const int passes = png_set_interlace_handling(png_);
    png_read_update_info(png_, info_);
    shape.channels = png_get_channels(png_, info_);
    Picture picture = Picture::blank(shape);
    for (int pass = 0; pass < passes; ++pass) {
      for (int row = 0; row < shape.height; ++row) png_read_row(png_, picture.at(row, 0), nullptr);
    }
    png_read_end(png_, info_);
    return picture;
  }

  std::string exif() const {
    png_uint_32 size = 0;
    png_byte* start = nullptr;
    png_get_eXIf_1(png_, info_, &size, &start);
    return {start, start + size};
  }

 private:
  static void take(png_struct* png, png_byte* bytes, size_t count) {
    std::string_view& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
    if (rest.size() < count) reject("it is truncated");
    std::memcpy(bytes, rest.data(), count);
    rest.remove_prefix(count);
  }

  bool is_grey() const {
    const int type = png_get_color_type(png_, info_);
    if (type != PNG_COLOR_TYPE_PALETTE) return (type & PNG_COLOR_MASK_COLOR) == 0;
    png_color* palette = nullptr;
    int size = 0;
    png_get_PLTE(png_, info_, &palette, &size);
    return std::all_of(palette, palette + size, [](png_color colour) {
      return colour.red == colour.green && colour.red == colour.blue;
    });
  }

  std::string_view rest_;
  png_struct* png_ = nullptr;
  png_info* info_ = nullptr;
};

/// As a viewer shows it.
Picture on_white(Picture picture) {
  if (picture.shape.channels % 2 != 0) return picture;
  const int colours = --picture.shape.channels;
  uint8_t* target = picture.values.data();
  for (size_t pixel = 0; pixel < picture.values.size(); pixel += colours + 1) {
    const int alpha = picture.values[pixel + colours];
    for (int colour = 0; colour < colours; ++colour) {
      *target++ = 255 - ((255 - picture.values[pixel + colour]) * alpha + 127) / 255;
    }
  }
  picture.values.resize(picture.shape.size());
  return picture;
}

}  // namespace

Decoded decode_png(std::string_view content, Detail detail) {
  PngReader reader(content);
  Picture picture{reader.read_header()};
  if (detail) picture = on_white(reader.read_pixels(picture.shape));
  return {std::move(picture), reader.exif()};
}

std::string encode_png(const Picture& picture) {
  png_image image{.version = PNG_IMAGE_VERSION,
                  .width = static_cast<png_uint_32>(picture.shape.width),
                  .height = static_cast<png_uint_32>(picture.shape.height),
                  .format = picture.shape.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB,
                  .flags = PNG_IMAGE_FLAG_FAST};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(image);
  std::string content(size, '\0');
  if (png_image_write_to_memory(&image, content.data(), &size, 0, picture.values.data(), 0,
                                nullptr) == 0) {
    fail("cannot encode a picture: {}", image.message);
  }
  content.resize(size);
  return content;
}

}  // namespace paceline
