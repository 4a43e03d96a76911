#include <algorithm>
#include <array>
#include <cstdio>

// These need <cstdio> before them, and this order.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "base/error.h"
#include "data/images/codecs.h"

namespace paceline {
namespace {

/// An exception takes the place of libjpeg's exit.
[[noreturn]] void on_error(jpeg_common_struct* state) {
  std::array<char, JMSG_LENGTH_MAX> message{};
  state->err->format_message(state, message.data());
  reject("{}", message.data());
}

/// libjpeg only warns of lost pixels, and fills them with grey.
void on_message(jpeg_common_struct* state, int level) {
  constexpr std::array kHarmless{JWRN_EXTRANEOUS_DATA, JWRN_JFIF_MAJOR, JWRN_ADOBE_XFORM,
                                 JWRN_NOT_SEQUENTIAL};
  if (level < 0 && !std::ranges::contains(kHarmless, state->err->msg_code)) on_error(state);
}

class JpegReader {
 public:
  explicit JpegReader(std::string_view content) {
    state_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    jpeg_create_decompress(&state_);
    jpeg_mem_src(&state_, reinterpret_cast<const uint8_t*>(content.data()), content.size());
  }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;
  ~JpegReader() { jpeg_destroy_decompress(&state_); }

  Shape read_header() {
    jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&state_, TRUE);
    require_decodable_size(state_.image_height, state_.image_width);
    if (state_.out_color_space == JCS_UNKNOWN) reject("its colours are of an unknown kind");
    return {state_.num_components == 1 ? 1 : 3, static_cast<int>(state_.image_height),
            static_cast<int>(state_.image_width)};
  }

  std::string exif() const {
    constexpr std::string_view kStart("Exif\0\0", 6);
    for (const auto* marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view text(reinterpret_cast<const char*>(marker->data), marker->data_length);
      if (text.starts_with(kStart)) return std::string(text.substr(kStart.size()));
    }
    return "";
  }

  /// Grey, RGB or CMYK.
  Picture read_pixels(unsigned shortest_side) {
    constexpr unsigned kMostShrinking = 8;
    const unsigned side = std::min(state_.image_height, state_.image_width);
    while (state_.scale_denom < kMostShrinking &&
           side / (2 * state_.scale_denom) >= shortest_side) {
      state_.scale_denom *= 2;
    }
    jpeg_start_decompress(&state_);
    Picture picture =
        Picture::blank({state_.output_components, static_cast<int>(state_.output_height),
                        static_cast<int>(state_.output_width)});
    std::vector<uint8_t*> rows(state_.output_height);
    for (int row = 0; row < picture.shape.height; ++row) rows[row] = picture.at(row, 0);
    while (state_.output_scanline < rows.size()) {
      jpeg_read_scanlines(&state_, &rows[state_.output_scanline],
                          rows.size() - state_.output_scanline);
    }
    return picture;
  }

 private:
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct state_{};
};

/// Files follow Adobe in storing what each ink leaves of the light, so these multiply.
Picture without_inks(Picture picture) {
  if (picture.shape.channels != 4) return picture;
  picture.shape.channels = 3;
  for (int64_t pixel = 0; pixel < picture.shape.pixels(); ++pixel) {
    const int key = picture.values[4 * pixel + 3];
    for (int colour = 0; colour < 3; ++colour) {
      picture.values[3 * pixel + colour] = (picture.values[4 * pixel + colour] * key + 127) / 255;
    }
  }
  picture.values.resize(picture.shape.size());
  return picture;
}

}  // namespace

Decoded decode_jpeg(std::string_view content, Detail detail) {
  JpegReader reader(content);
  Decoded decoded{{reader.read_header()}, reader.exif()};
  if (detail) decoded.picture = without_inks(reader.read_pixels(*detail));
  return decoded;
}

}  // namespace paceline
