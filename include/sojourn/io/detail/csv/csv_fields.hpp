#pragma once
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/io/detail/csv/csv_records.hpp>
#include <sojourn/io/fields.hpp>

namespace sojourn::detail {

/// The fields of CSV text, without their quotes. They are packed at the front of the text that they
/// came from, behind the place being read, so the file is held only once.
class PackedFields {
 public:
  explicit PackedFields(std::string text) : text_(std::move(text)) {}

  /// The text as given, beyond the last field added.
  [[nodiscard]] std::string_view text() const { return text_; }

  [[nodiscard]] std::string_view operator[](std::size_t i) const {
    return {text_.data() + starts_[i], starts_[i + 1] - starts_[i]};
  }

  /// All the fields from the i-th on, run together.
  [[nodiscard]] std::string_view from(std::size_t i) const {
    return text().substr(starts_[i], starts_.back() - starts_[i]);
  }

  void reserve(std::size_t fields) { starts_.reserve(fields + 1); }
  void add_empty() { starts_.push_back(starts_.back()); }

  /// Adds fields that are views of `text()`.
  void add(std::span<const std::string_view> fields) {
    char* const front = text_.data();
    const char* const back = front + text_.size();
    char* end = front + starts_.back();
    for (const std::string_view field : fields) {
      end = field.starts_with('"') ? put_quoted(field, end, back) : put(field, end, back);
      starts_.push_back(static_cast<std::uint32_t>(end - front));
    }
  }

 private:
  /// Where there is room, a copy of fixed size is much quicker than an exact one.
  static char* put(std::string_view piece, char* end, const char* back) {
    constexpr std::ptrdiff_t block = 32;
    if (std::ssize(piece) <= block && piece.data() - end >= block && back - piece.data() >= block)
      std::memcpy(end, piece.data(), block);
    else
      std::memmove(end, piece.data(), piece.size());
    return end + piece.size();
  }

  static char* put_quoted(std::string_view field, char* end, const char* back) {
    field = unwrapped(field);
    if (field.starts_with('\'') && starts_formula(field.substr(1)))
      field.remove_prefix(1);  // the guard that `CsvWriter` adds
    for (std::size_t quote = 0; (quote = field.find('"')) != std::string_view::npos;) {
      end = put(field.substr(0, quote + 1), end, back);
      field.remove_prefix(quote + 2);
    }
    return put(field, end, back);
  }

  std::string text_;
  std::vector<std::uint32_t> starts_{0};  // of each field, and then the end
};

}  // namespace sojourn::detail
