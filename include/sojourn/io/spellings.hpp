#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/plot/text.hpp>

// Names that differ as bytes, but that a reader would take for one.
namespace sojourn::detail {

[[nodiscard]] inline bool is_ascii(std::string_view name) {
  return std::all_of(name.begin(), name.end(), [](char c) { return (c & 0x80) == 0; });
}

/// The characters of a name in UTF-8. A stray byte stands for itself.
[[nodiscard]] inline std::u32string characters(std::string_view name) {
  std::u32string decoded;
  while (!name.empty()) {
    const std::size_t size = std::max<std::size_t>(plot::character_size(name), 1);
    char32_t code = static_cast<unsigned char>(name[0]) & (size == 1 ? 0xFFU : 0x7FU >> size);
    for (const char c : name.substr(1, size - 1)) code = code << 6 | (c & 0x3F);
    decoded += code;
    name.remove_prefix(size);
  }
  return decoded;
}

[[nodiscard]] inline bool within(char32_t c, char32_t first, char32_t last) {
  return c >= first && c <= last;
}

[[nodiscard]] inline bool is_accent(char32_t c) { return within(c, 0x300, 0x36F); }

/// Whether `c` may be a Latin, Greek or Cyrillic letter and its accent in one character.
[[nodiscard]] inline bool may_hold_accent(char32_t c) {
  if (std::u32string_view(U"ÆæÐðØøÞþßĐđĦħıŁłŒœЂђЄєЅѕІіЈјЉљЊњЋћЏџҐґ").find(c) !=
      std::u32string::npos)
    return false;
  const bool plain = within(c, U'Α', U'Ω') || within(c, U'α', U'ω') ||
                     (within(c, U'А', U'я') && c != U'Й' && c != U'й');
  return !plain && (within(c, 0xC0, 0x24F) || within(c, 0x386, 0x4FF) || within(c, 0x1E00, 0x1FFF));
}

/// The one character for a kana and its voicing mark, or for the parts of a Hangul syllable; else
/// 0.
[[nodiscard]] inline char32_t composed(char32_t base, char32_t c) {
  constexpr char32_t syllables = 0xAC00, vowels = 21, finals = 28;
  if (within(c, 0x3099, 0x309A) && within(base, 0x3041, 0x30FE))
    return base + (base == U'う' || base == U'ウ' ? U'ゔ' - U'う' : c - 0x3098);
  if (within(base, 0x1100, 0x1112) && within(c, 0x1161, 0x1175))
    return syllables + ((base - 0x1100) * vowels + (c - 0x1161)) * finals;
  if (within(base, syllables, 0xD7A3) && (base - syllables) % finals == 0 &&
      within(c, 0x11A8, 0x11C2))
    return base + (c - 0x11A7);
  return 0;
}

/// A name with those differences undone that arithmetic can undo.
[[nodiscard]] inline std::u32string regular_form(std::string_view name, bool keep_case) {
  std::u32string form;
  for (char32_t c : characters(name)) {
    if (c == 0xAD || c == 0x200B || c == 0xFEFF) continue;  // invisible
    if (c == 0xA0 || c == 0x3000) c = ' ';
    if (within(c, U'！', U'～')) c -= U'！' - U'!';
    const bool capital = within(c, 'A', 'Z') || (within(c, U'À', U'Þ') && c != U'×') ||
                         within(c, U'Α', U'Ω') || within(c, U'А', U'Я');
    if (capital && !keep_case) c += 'a' - 'A';
    if (const char32_t whole = form.empty() ? 0 : composed(form.back(), c); whole != 0) {
      form.back() = whole;
      continue;
    }
    form += c;
    const std::size_t last = form.size() - 1;  // two accents on a letter go in one order
    if (is_accent(c) && last > 0 && is_accent(form[last - 1]) && form[last - 1] > c)
      std::swap(form[last - 1], form[last]);
  }
  return form;
}

/// Finds, among distinct names, one that may be another spelling of an earlier one.
class Spellings {
 public:
  struct Twin {
    Index index;              ///< Among the names, in the order added.
    std::string_view remark;  ///< To follow "'a' and 'b' ".
  };

  /// Letter case and a final full stop tell names apart only with `keep_case`.
  explicit Spellings(bool keep_case = false) : keep_case_(keep_case) {}

  [[nodiscard]] std::optional<Twin> add(std::string_view name) {
    const Index index = std::ssize(is_ascii_);
    is_ascii_.push_back(is_ascii(name) ? 1 : 0);
    if (!keep_case_) name = name.substr(0, name.find_last_not_of('.') + 1);
    const std::u32string form = regular_form(name, keep_case_);
    if (const Index twin = forms_.claim(form, index); twin != index)
      return Twin{twin, is_ascii_[to_size(twin)] != 0 && is_ascii_.back() != 0
                            ? "differ only in letter case or a full stop"
                            : "differ only in letter case, a full stop or their Unicode form, such "
                              "as full-width or invisible characters"};
    if (const auto twin = is_ascii_.back() != 0 ? std::nullopt : accent_twin(form, index))
      return Twin{*twin,
                  "may be one name in two Unicode forms, with an accent as part of its letter and "
                  "as a character of its own"};
    return {};
  }

 private:
  /// The first name to have each form.
  class Owners {
   public:
    /// The owner of `form`, which is `name` if it had none.
    Index claim(const std::u32string& form, Index name) {
      const std::size_t known = to_size(forms_.add(bytes(form)));
      return known < owners_.size() ? owners_[known] : owners_.emplace_back(name);
    }
    [[nodiscard]] std::optional<Index> find(const std::u32string& form) const {
      const auto known = forms_.find(bytes(form));
      return known ? std::optional(owners_[to_size(*known)]) : std::nullopt;
    }

   private:
    [[nodiscard]] static std::string bytes(const std::u32string& form) {
      std::string packed;
      for (char32_t c : form) {  // 7 bits at a time, so that ASCII stays short
        for (; c > 0x7F; c >>= 7) packed += static_cast<char>(c | 0x80);
        packed += static_cast<char>(c);
      }
      return packed;
    }

    Labels forms_;
    std::vector<Index> owners_;
  };

  /// Which letter an accented one stands for would take Unicode's tables to say. So two names are
  /// suspect if they agree but for their accented letters, and write those in the two ways.
  [[nodiscard]] std::optional<Index> accent_twin(const std::u32string& form, Index index) {
    std::u32string outline;
    bool joined = false, apart = false;
    for (const char32_t c : form) {
      if (is_accent(c) && !outline.empty()) {
        outline.back() = 0;
        apart = true;
      } else {
        outline += may_hold_accent(c) ? 0 : c;
        joined |= may_hold_accent(c);
      }
    }
    auto twin = joined ? apart_.find(outline) : std::nullopt;
    if (!twin && apart) twin = joined_.find(outline);
    if (joined) joined_.claim(outline, index);
    if (apart) apart_.claim(outline, index);
    return twin;
  }

  bool keep_case_;
  std::vector<char> is_ascii_;
  Owners forms_, joined_, apart_;
};

[[nodiscard]] inline bool spelled_alike(std::string_view a, std::string_view b) {
  Spellings spellings;
  return spellings.add(a) || spellings.add(b);
}

}  // namespace sojourn::detail
