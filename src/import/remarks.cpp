#include "import/remarks.h"

#include <algorithm>
#include <iterator>
#include <vector>

#include "base/wording.h"

namespace paceline::importing {

void remark(Draft& draft, const std::string& key, std::string_view lead, const Entry& group,
            Keys names) {
  std::vector<std::string> found;
  for (const std::string_view name : names) {
    for (const Entry* entry : group.all(name)) {
      entry->take_whole();
      found.push_back(entry->text.empty() ? entry->key : entry->key + "=" + entry->text);
    }
  }
  if (!found.empty()) draft.explain(key, "{}: {}", lead, joined(found));
}

void remark_on_idle(Draft& draft, const Entry& group, Keys names) {
  Entry idle;
  std::ranges::remove_copy(group.entries, std::back_inserter(idle.entries), true, &Entry::taken);
  remark(draft, "", "Without effect in the original", idle, names);
  group.pass_over(names);
}

}  // namespace paceline::importing
