#pragma once

#include <archive.h>
#include <archive_entry.h>

#include <map>
#include <string>

namespace paceline::testing {

using Members = std::map<std::string, std::string>;

inline std::string gzipped_archive(int format, const Members& members) {
  std::string packed(size_t{1} << 20, '\0');
  size_t used = 0;
  archive* writer = archive_write_new();
  archive_write_add_filter_gzip(writer);
  archive_write_set_format(writer, format);
  archive_write_set_bytes_in_last_block(writer, 1);
  archive_write_open_memory(writer, packed.data(), packed.size(), &used);
  for (const auto& [name, content] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return packed.substr(0, used);
}

inline std::string gzip(const std::string& content) {
  return gzipped_archive(ARCHIVE_FORMAT_RAW, {{"data", content}});
}

inline std::string tar_gz(const Members& members) {
  return gzipped_archive(ARCHIVE_FORMAT_TAR_USTAR, members);
}

}  // namespace paceline::testing
