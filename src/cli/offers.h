#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace paceline::cli {

/// The hidden verb that the scripts in help/ call. Its words are no command line for the parser.
inline constexpr std::string_view kCompleteVerb = "__complete";

/// What a shell may offer for the last of `words`, which are the command line up to the cursor,
/// without the program. The shell lists paths, matches and quotes, since it knows its own rules.
///
/// Line 1 says which paths are taken: "files", "folders" or "none". Line 2 has the start of the
/// word that is no part of the value, such as "--data=". Each further line has a value and, after a
/// tab, any description. A value that ends in "=" is not yet a whole word.
std::string offers_for(std::vector<std::string> words);

}  // namespace paceline::cli
