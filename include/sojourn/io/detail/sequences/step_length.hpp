#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>

// Whether the times of visits are whole steps apart, and how long a step is.
namespace sojourn::detail {

struct StepRules {
  /// The share of a step by which a visit may be early or late. Months differ by a tenth.
  static constexpr double slack = 0.2;
  /// Any dates are whole days apart. A step is only taken for one if it is this common.
  static constexpr double least_share_of_single_steps = 0.1;
  static constexpr double longest_gap = 10'000;  ///< In steps. Each is stored.
  static constexpr double most_steps = 1e8;
};

/// The rows, subject by subject and in the order of their times.
[[nodiscard]] inline std::vector<std::vector<Index>> rows_by_subject(const Categories& ids,
                                                                     const Vector<>& times) {
  std::vector<std::vector<Index>> subjects(to_size(ids.levels.size()));
  for (Index row = 0; row < times.size(); ++row)
    subjects[to_size(ids.codes[to_size(row)])].push_back(row);
  const auto earlier = [&](Index a, Index b) {
    return std::pair(times[a], a) < std::pair(times[b], b);
  };
  for (auto& rows : subjects)
    if (!std::ranges::is_sorted(rows, earlier)) std::ranges::sort(rows, earlier);
  return subjects;
}

/// Whether a number reads as a year and month, as 201712 does, or as those and a day.
[[nodiscard]] inline bool is_compact_date(double number) {
  if (number < 190'001 || number > 21'001'231 || number != std::floor(number)) return false;
  const auto digits = static_cast<int>(number);
  const int year_and_month = digits > 999'999 ? digits / 100 : digits;
  const int month = year_and_month % 100;
  return year_and_month >= 190'001 && year_and_month <= 210'012 && month >= 1 && month <= 12;
}

template <Printable... Parts>
[[noreturn]] void refuse_uneven(const std::string& place, const Parts&... evidence) {
  refuse(place, ": the visits are uneven: ", evidence...,
         ". These are panel data, which need a model in continuous time and not a chain in steps; "
         "fit them with 'sojourn panel' (read_visits)");
}

/// The length of a step: the mean of the `waits` that are near the least. `waits` holds each row's
/// time since its subject's last row, and infinity for a first row.
[[nodiscard]] inline double find_step_length(const Csv& csv, Index column, const Array<>& waits) {
  Index shortest = 0;
  const double least = waits.minCoeff(&shortest);
  if (least == infinity) return 1;
  const double bound = least * (1 + StepRules::slack) / (1 - StepRules::slack);
  const auto singles = static_cast<double>((waits < bound).count());
  const auto all = static_cast<double>((waits < infinity).count());
  if (singles < StepRules::least_share_of_single_steps * all)
    refuse_uneven(csv.place(shortest, column), "this one is ", least, " after the last, and only ",
                  singles, " of ", all, " are about so close");
  return least + (waits < bound).select(waits - least, 0.0).sum() / singles;
}

/// Refuses a wait that is no whole number of steps, or too many.
inline void check_whole_steps(const Csv& csv, Index column, const Array<>& waits, double length) {
  double total = 0;
  for (Index row = 0; row < waits.size(); ++row) {
    if (waits[row] == infinity || waits[row] == length) continue;
    const double steps = waits[row] / length, whole = std::max(std::round(steps), 1.0);
    if (std::abs(steps - whole) > StepRules::slack)
      refuse_uneven(csv.place(row, column), "this one is ", waits[row],
                    " after the last, which is no whole number of steps of ", length);
    total += whole;
    if (whole > StepRules::longest_gap || total > StepRules::most_steps)
      refuse<LimitError>(csv.place(row, column), ": a gap of ", whole,
                         " steps is past the limit of 10,000 in one gap and 10^8 in all");
  }
}

}  // namespace sojourn::detail
