#pragma once
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/io/fields.hpp>

// Splitting CSV text into records.
namespace sojourn::detail {

inline constexpr std::size_t most_csv_columns = 100'000;

struct CsvRecord {
  std::vector<std::string_view> fields{};  ///< Without padding, but with any quotes.
  const char* start = nullptr;
  std::size_t line = 0;
  std::size_t used = 0;       ///< The fields up to the last that is not empty.
  std::size_t bad_quote = 0;  ///< The first field, counted from 1, whose quote does not close.
};

/// The text between a field's quotes, in which quotes are still doubled.
[[nodiscard]] inline std::string_view unwrapped(std::string_view field) {
  const bool quoted = field.size() > 1 && field.front() == '"' && field.back() == '"';
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

/// Finds where bare fields stop: at a separator, a line's end or the text's. It marks 64 bytes at a
/// time, in a loop that compilers turn into vector instructions.
class StopFinder {
 public:
  StopFinder(std::string_view text, char separator)
      : block_(text.data()),
        end_(text.data() + text.size()),
        separator_(separator),
        stops_(stops_at(block_)) {}

  [[nodiscard]] const char* first_from(const char* start) {
    while (true) {
      if (const std::size_t passed = to_size(start - block_); passed < width) {
        if (const std::uint64_t ahead = stops_ >> passed; ahead != 0)
          return start + std::countr_zero(ahead);
        start = block_ + width;
      }
      block_ = start;
      stops_ = stops_at(block_);
    }
  }

 private:
  static constexpr std::size_t width = 64;

  [[nodiscard]] std::uint64_t stops_at(const char* bytes) const {
    std::array<char, width> last;
    if (to_size(end_ - bytes) < width) {
      last.fill('\n');
      std::copy(bytes, end_, last.data());
      bytes = last.data();
    }
    static constexpr auto bits = [] {
      std::array<std::uint8_t, width> each{};
      for (std::size_t i = 0; i < width; ++i) each[i] = static_cast<std::uint8_t>(1 << i % 8);
      return each;
    }();
    std::array<std::uint8_t, width> marks;
    for (std::size_t i = 0; i < width; ++i) {
      const int stop = (bytes[i] == separator_) | (bytes[i] == '\n') | (bytes[i] == '\r');
      marks[i] = static_cast<std::uint8_t>(-stop & bits[i]);
    }
    std::uint64_t stops = 0;
    for (std::size_t i = 0; i < width; i += 8) {
      std::uint64_t eight = 0;
      std::memcpy(&eight, &marks[i], 8);
      stops |= (eight * 0x0101010101010101 >> 56) << i;  // the top byte gets the sum of all eight
    }
    return stops;
  }

  const char* block_;
  const char* end_;
  char separator_;
  std::uint64_t stops_;  // bit i is set if block_[i] is one
};

class CsvScanner {
 public:
  CsvScanner(std::string_view text, char separator, std::size_t line = 1)
      : next_(text.data()),
        end_(text.data() + text.size()),
        separator_(separator),
        line_(line),
        stops_(text, separator) {}

  /// Reads the next record that is not empty, if there is one. It stops just past the column limit.
  bool read(CsvRecord& record) {
    auto& fields = record.fields;
    for (record.used = 0; record.used == 0 && next_ != end_; ++line_) {
      fields.clear();
      record.start = next_;
      record.line = line_;
      record.bad_quote = 0;
      const char* stop = nullptr;
      for (const char* start = next_;; start = stop + 1) {
        stop = stops_.first_from(start);
        if (start == stop || (is_plain(*start) && is_plain(stop[-1])))
          fields.emplace_back(start, stop);
        else
          stop = read_wrapped_field(start, stop, record);
        if (stop == end_ || *stop != separator_ || fields.size() > most_csv_columns) break;
      }
      if (separator_ == ' ') std::erase(fields, std::string_view());  // a run of spaces is one
      next_ = stop;
      for (const char c : {'\r', '\n'}) next_ += next_ != end_ && *next_ == c ? 1 : 0;
      record.used = fields.size();
      while (record.used > 0 && unwrapped(fields[record.used - 1]).empty()) --record.used;
    }
    return record.used > 0;
  }

 private:
  /// Whether `c` is surely neither padding nor a quote.
  [[nodiscard]] static bool is_plain(char c) { return static_cast<signed char>(c) > '"'; }

  /// Adds a field that may have padding or quotes, and returns where it stops.
  const char* read_wrapped_field(const char* start, const char* stop, CsvRecord& record) {
    std::string_view field = trimmed({start, stop});
    if (field.starts_with('"')) {
      const char* bare_stop = std::exchange(stop, quoted_field_stop(&field.front(), stop, record));
      if (stop != bare_stop) field = trimmed({start, stop});
    }
    record.fields.push_back(field);
    return stop;
  }

  /// A quoted field stops after the first quote that is not doubled, and any padding. If other text
  /// follows, the record is marked as faulty, and the field stops where a bare one would.
  const char* quoted_field_stop(const char* opening, const char* bare_stop, CsvRecord& record) {
    const std::string_view rest(opening, end_);
    std::size_t closing = rest.find('"', 1);
    while (closing < rest.size() - 1 && rest[closing + 1] == '"')
      closing = rest.find('"', closing + 2);
    if (closing != std::string_view::npos) {
      const char* after = opening + closing + 1;
      const char* stop = after <= bare_stop ? bare_stop : stops_.first_from(after);
      if (trimmed({after, stop}).empty()) {
        line_ += to_size(std::count(bare_stop, stop, '\n'));
        return stop;
      }
    }
    if (record.bad_quote == 0) record.bad_quote = record.fields.size() + 1;
    return bare_stop;
  }

  const char* next_;
  const char* end_;
  char separator_;
  std::size_t line_;
  StopFinder stops_;
};

}  // namespace sojourn::detail
