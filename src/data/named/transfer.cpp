#include "data/named/transfer.h"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>

#include <array>
#include <memory>
#include <new>

#include "base/error.h"

namespace paceline {
namespace {

constexpr long kMaxRedirects = 10;
constexpr long kStalledBytesPerSecond = 1000;

/// Owns a C library's handle.
template <class Handle, class Free>
std::unique_ptr<Handle, Free> own(Handle* handle, Free free) {
  if (handle == nullptr) throw std::bad_alloc();
  return {handle, free};
}

struct Body {
  std::string bytes;
  size_t limit = 0;
};

/// Any result but `count` makes libcurl stop with CURLE_WRITE_ERROR.
size_t append_to_body(char* data, size_t /*one*/, size_t count, void* target) {
  Body& body = *static_cast<Body*>(target);
  if (body.bytes.size() + count > body.limit) return 0;
  body.bytes.append(data, count);
  return count;
}

bool is_loopback(const std::string& url) {
  const auto parsed = own(curl_url(), curl_url_cleanup);
  char* text = nullptr;
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), CURLU_GUESS_SCHEME) != CURLUE_OK ||
      curl_url_get(parsed.get(), CURLUPART_HOST, &text, 0) != CURLUE_OK) {
    return false;
  }
  const std::string host = own(text, curl_free).get();
  return host == "localhost" || host == "127.0.0.1" || host == "[::1]";
}

}  // namespace

std::string http_get(const std::string& url, int64_t max_bytes, int stall_seconds) {
  Body body{.limit = static_cast<size_t>(max_bytes)};
  // With this, nothing can throw inside libcurl's callback.
  body.bytes.reserve(body.limit);
  std::array<char, CURL_ERROR_SIZE> reason{};
  const auto session = own(curl_easy_init(), curl_easy_cleanup);
  CURL* curl = session.get();
  curl_easy_setopt(curl, CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl, CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl, CURLOPT_MAXREDIRS, kMaxRedirects);
  curl_easy_setopt(curl, CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
  curl_easy_setopt(curl, CURLOPT_USERAGENT, "paceline");
  curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, long{stall_seconds});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_TIME, long{stall_seconds});
  curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, kStalledBytesPerSecond);
  curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, reason.data());
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, append_to_body);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &body);
  // A proxy from the environment would reach its own loopback, not ours.
  if (is_loopback(url)) curl_easy_setopt(curl, CURLOPT_PROXY, "");

  const CURLcode result = curl_easy_perform(curl);
  if (result == CURLE_WRITE_ERROR) fail("it sent more than the {} bytes expected", max_bytes);
  if (result != CURLE_OK) fail("{}", reason[0] != 0 ? reason.data() : curl_easy_strerror(result));
  return std::move(body.bytes);
}

void unpack_members(std::string_view tar_gz, std::vector<std::string> members,
                    const std::function<void(const std::string&, std::string_view)>& take) {
  const auto reader = own(archive_read_new(), archive_read_free);
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  const bool opened =
      archive_read_open_memory(reader.get(), tar_gz.data(), tar_gz.size()) == ARCHIVE_OK;
  archive_entry* entry = nullptr;
  while (opened && archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK) {
    const char* name = archive_entry_pathname(entry);
    if (name == nullptr || archive_entry_filetype(entry) != AE_IFREG) continue;
    if (std::erase(members, name) == 0) continue;
    std::string content(archive_entry_size(entry), '\0');
    if (archive_read_data(reader.get(), content.data(), content.size()) != std::ssize(content)) {
      fail("the archive is damaged at {}", name);
    }
    take(name, content);
  }
  if (!members.empty()) fail("the archive is damaged or lacks {}", members.front());
}

}  // namespace paceline
