#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include <boost/locale/encoding_utf.hpp>

#include <sojourn/core/types.hpp>

// Names that differ as bytes, but that a reader would take for one.
namespace sojourn::detail {

[[nodiscard]] inline bool is_ascii(std::string_view name) {
  return std::all_of(name.begin(), name.end(), [](char c) { return (c & 0x80) == 0; });
}

[[nodiscard]] inline bool is_between(char32_t c, char32_t first, char32_t last) {
  return c >= first && c <= last;
}

/// Whether `c` may be a Latin, Greek or Cyrillic letter and its accent in one character.
[[nodiscard]] inline bool may_hold_accent(char32_t c) {
  if (std::u32string_view(U"ÆæÐðØøÞþßĐđĦħıŁłŒœЂђЄєЅѕІіЈјЉљЊњЋћЏџҐґ").find(c) !=
      std::u32string::npos)
    return false;
  const bool plain = is_between(c, U'Α', U'Ω') || is_between(c, U'α', U'ω') ||
                     (is_between(c, U'А', U'я') && c != U'Й' && c != U'й');
  return !plain && (is_between(c, 0xC0, 0x24F) || is_between(c, 0x386, 0x4FF) ||
                    is_between(c, 0x1E00, 0x1FFF));
}

/// A name without invisible characters or full-width ones, and unless `keep_case` without capitals.
[[nodiscard]] inline std::u32string regular_form(std::string_view name, bool keep_case) {
  std::u32string form;
  for (char32_t c :
       boost::locale::conv::utf_to_utf<char32_t>(name.data(), name.data() + name.size())) {
    if (c == 0xAD || c == 0x200B || c == 0xFEFF) continue;
    if (c == 0xA0 || c == 0x3000) c = ' ';
    if (is_between(c, U'！', U'～')) c -= U'！' - U'!';
    const bool capital = is_between(c, 'A', 'Z') || (is_between(c, U'À', U'Þ') && c != U'×') ||
                         is_between(c, U'Α', U'Ω') || is_between(c, U'А', U'Я');
    form += capital && !keep_case ? c + ('a' - 'A') : c;
  }
  return form;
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
    const Index index = count_++;
    if (!keep_case_) name = name.substr(0, name.find_last_not_of('.') + 1);
    const std::u32string form = regular_form(name, keep_case_);
    if (const Index first = forms_.emplace(form, index).first->second; first != index)
      return Twin{first, keep_case_ ? "differ only in Unicode's full-width or invisible characters"
                                    : "differ only in letter case, a full stop, or Unicode's "
                                      "full-width or invisible characters"};
    return is_ascii(name) ? std::nullopt : accent_twin(form, index);
  }

 private:
  /// Which letter an accented one stands for would take Unicode's tables to say. So two names are
  /// suspect if they agree but for their accented letters, and write those in the two ways.
  [[nodiscard]] std::optional<Twin> accent_twin(const std::u32string& form, Index index) {
    std::u32string outline;
    bool joined = false, apart = false;
    for (const char32_t c : form) {
      if (is_between(c, 0x300, 0x36F) && !outline.empty()) {  // a combining accent
        outline.back() = 0;
        apart = true;
      } else {
        outline += may_hold_accent(c) ? 0 : c;
        joined |= may_hold_accent(c);
      }
    }
    constexpr std::string_view remark =
        "may be one name in two Unicode forms, with an accent as part of its letter and as a "
        "character of its own";
    if (joined && apart_.contains(outline)) return Twin{apart_.at(outline), remark};
    if (apart && joined_.contains(outline)) return Twin{joined_.at(outline), remark};
    if (joined) joined_.emplace(outline, index);
    if (apart) apart_.emplace(outline, index);
    return {};
  }

  bool keep_case_;
  Index count_ = 0;
  std::unordered_map<std::u32string, Index> forms_, joined_, apart_;  // the first name with each
};

[[nodiscard]] inline bool spelled_alike(std::string_view a, std::string_view b) {
  Spellings spellings;
  return spellings.add(a) || spellings.add(b);
}

}  // namespace sojourn::detail
