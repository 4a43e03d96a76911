#include "data/images/codecs.h"

#include <libexif/exif-data.h>

#include <memory>
#include <utility>

#include "base/error.h"

namespace paceline {
namespace {

Decoded decode(std::string_view content, Detail detail) {
  if (content.starts_with("\x89PNG")) return decode_png(content, detail);
  if (content.starts_with("\xFF\xD8")) return decode_jpeg(content, detail);
  if (content.empty()) reject("it is empty");
  reject("it is neither a PNG nor a JPEG file");
}

int orientation_in(const std::string& exif) {
  if (exif.empty()) return 1;
  const std::string block = std::string("Exif\0\0", 6) + exif;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(reinterpret_cast<const uint8_t*>(block.data()), block.size()),
      exif_data_unref);
  if (!data) throw std::bad_alloc();
  const ExifEntry* entry = exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION);
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  return exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
}

}  // namespace

Picture decode_image(std::string_view content, int shortest_side) {
  Decoded decoded = decode(content, shortest_side);
  return upright(std::move(decoded.picture), orientation_in(decoded.exif));
}

Shape shape_of_image(std::string_view content) {
  const Decoded decoded = decode(content, std::nullopt);
  return upright(decoded.picture.shape, orientation_in(decoded.exif));
}

}  // namespace paceline
