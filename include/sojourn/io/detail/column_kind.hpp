#pragma once
#include <algorithm>
#include <cmath>
#include <string_view>

#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/io/csv.hpp>
#include <sojourn/io/fields.hpp>

// The evidence for whether a column holds numbers or categories.
namespace sojourn::detail {

/// The number in "<0.1", "12 mg" or "$1,200.50"; empty if `cell` has none, or two, or a word first.
[[nodiscard]] inline std::string_view decorated_number(std::string_view cell) {
  constexpr std::string_view digits = "0123456789";
  const std::size_t first = cell.find_first_of(digits);
  if (first == std::string_view::npos || !letters_and_digits(cell.substr(0, first), true).empty())
    return {};
  cell.remove_prefix(first);
  const std::size_t end = std::min(cell.find_first_not_of("0123456789.,' "), cell.size());
  const bool range = cell.find_first_of(digits, end) < std::min(cell.size(), end + 4) &&
                     cell.find('/', end) == std::string_view::npos;
  return range ? std::string_view() : trimmed(cell.substr(0, end));
}

class ColumnCensus {
 public:
  ColumnCensus(const Csv& csv, Index column) : csv_(&csv), column_(column) {}

  /// Counts the rows from `first` up to `end`, unless the answer is already sure.
  void count(Index first, Index end) {
    for (Index row = first; row < end && !measured_ && 2 * codes_ <= csv_->rows(); ++row)
      add(csv_->cell(row, column_));
  }

  [[nodiscard]] bool is_numeric() const {
    if (measured_ || codes_ >= texts_) return true;
    return codes_ > 0 && names_ < 2;  // "<1" or "negative" beside 1, 2 and 3
  }

 private:
  static constexpr Index most_doses = 12;   // "5 mg" and "10 mg" are categories, but not so many
  static constexpr Index most_kept = 1000;  // different texts are enough to judge by

  void add(std::string_view cell) {
    if (cell.size() == 1 && is_digit(cell[0]))
      ++codes_;
    else if (names_ >= 2 && !cell.empty() && cell[0] >= 'A' && cell[0] <= 'z')
      texts_ += is_missing(cell) ? 0 : 1;  // a word tells no more
    else
      examine(cell);
  }

  void examine(std::string_view cell) {
    if (seen_.find(cell)) {
      ++texts_;
    } else if (const double value = decimal_value(cell); std::isfinite(value)) {
      ++codes_;
      measured_ = !(value >= 0 && value <= 9 && value == std::floor(value));
    } else if (!is_missing(cell)) {
      ++texts_;
      if (seen_.size() < most_kept) add_new_text(cell);
    }
  }

  void add_new_text(std::string_view cell) {
    seen_.add(cell);
    if (!is_bound(cell) && !may_be_missing(cell)) ++names_;
    if (const std::string_view number = decorated_number(cell); !number.empty()) doses_.add(number);
    measured_ = doses_.size() > most_doses;
  }

  const Csv* csv_;
  Index column_;
  Index codes_ = 0, texts_ = 0;  // cells with a whole number from 0 to 9, and with no number
  Index names_ = 0;              // different texts that can only be categories
  Labels seen_, doses_;          // different texts, and the different numbers within them
  bool measured_ = false;
};

}  // namespace sojourn::detail
