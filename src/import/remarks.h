#pragma once

#include <string>
#include <string_view>

#include "advice/draft.h"
#include "import/entry.h"

namespace paceline::importing {

using advice::Draft;

/// Takes those of `names` that `group` has, and lists them after `lead` in a comment above `key`.
void remark(Draft& draft, const std::string& key, std::string_view lead, const Entry& group,
            Keys names);

/// Files often keep the keys of another schedule or update rule. Lists those of `names` that
/// nothing has taken.
void remark_on_idle(Draft& draft, const Entry& group, Keys names);

}  // namespace paceline::importing
