#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// All that Paceline asks of libcurl, libmd and libarchive.

namespace paceline {

/// The body at an http, https or file address, after redirects. Throws RunError with the bare
/// reason on an error status, beyond `max_bytes`, or after `stall_seconds` with next to no data.
std::string http_get(const std::string& url, int64_t max_bytes, int stall_seconds = 30);

/// Calls `take(member, content)` for each of `members` of a gzipped tar archive, and for nothing
/// else in it. Throws RunError if one is missing or the archive is damaged.
void unpack_members(std::string_view tar_gz, std::vector<std::string> members,
                    const std::function<void(const std::string&, std::string_view)>& take);

}  // namespace paceline
