#pragma once
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <utf8proc.h>

#include <sojourn/core/types.hpp>
#include <sojourn/io/unicode.hpp>

// Names that Unicode keeps apart, but that a reader would take for one.
namespace sojourn::detail {

/// A name without invisible characters or variants of style, such as full-width letters (NFKC).
/// Unless `keep_case`, it has no letter case and no final full stop either.
[[nodiscard]] inline std::string regular_form(std::string_view name, bool keep_case) {
  if (!keep_case) name = name.substr(0, name.find_last_not_of('.') + 1);
  if (is_ascii(name)) return keep_case ? std::string(name) : lower_case(name);
  return composed(name, UTF8PROC_COMPAT | UTF8PROC_IGNORE | (keep_case ? 0 : UTF8PROC_CASEFOLD));
}

/// Finds, among distinct names in UTF-8, one that may be another spelling of an earlier one.
class Spellings {
 public:
  struct Twin {
    Index index;              ///< Among the names, in the order added.
    std::string_view remark;  ///< To follow "'a' and 'b' ".
  };

  /// Letter case and a final full stop tell names apart only with `keep_case`.
  explicit Spellings(bool keep_case = false) : keep_case_(keep_case) {}

  [[nodiscard]] std::optional<Twin> add(std::string_view name) {
    const auto [first, is_new] = forms_.emplace(regular_form(name, keep_case_), count_++);
    if (is_new) return {};
    return Twin{first->second, keep_case_
                                   ? "differ only in Unicode's full-width or invisible characters"
                                   : "differ only in letter case, a full stop, or Unicode's "
                                     "full-width or invisible characters"};
  }

 private:
  bool keep_case_;
  Index count_ = 0;
  std::unordered_map<std::string, Index> forms_;  // the first name with each
};

[[nodiscard]] inline bool spelled_alike(std::string_view a, std::string_view b) {
  return regular_form(a, false) == regular_form(b, false);
}

}  // namespace sojourn::detail
