#pragma once
#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/dbn/data_table.hpp>
#include <sojourn/dbn/detail/structure/quantile_cuts.hpp>
#include <sojourn/dbn/nodes.hpp>
#include <sojourn/stats/detail/percentile.hpp>

// From visits at any times to slices of one length.
namespace sojourn::dbn::detail {

/// What follows a subject's last slice.
struct Ending {
  Index exit = Outcome::censored;  ///< It is reached by the next slice.
  double share = 0;  ///< Of the time to the next slice, for which a censored subject was followed.
};

/// Slice k stands k lengths after a subject's first visit. Each visit belongs to the nearest slice,
/// if the subject is still followed then; an interval belongs to every slice that it covers. An
/// exit between slices k and k + 1 shows in slice k + 1.
class Slicing {
 public:
  Slicing(const DataTable& table, std::optional<double> length, double earliest_time = infinity)
      : table_(&table), earliest_time_(earliest_time) {
    group_visits();
    length_ = length.value_or(usual_length());
    require(length_ > 0 && length_ < infinity, "the length of a slice must be positive and finite");
    for (std::size_t subject = 0; subject < visits_.size(); ++subject) add_subject(subject);
  }

  [[nodiscard]] double length() const { return length_; }
  [[nodiscard]] std::size_t subjects() const { return visits_.size(); }

  /// A subject's rows of the table, in order of time.
  [[nodiscard]] std::span<const std::size_t> visits(std::size_t subject) const {
    return visits_[subject];
  }

  /// Where each subject's slices begin, among those of all; and then their number.
  [[nodiscard]] const std::vector<std::size_t>& starts() const { return starts_; }
  [[nodiscard]] const std::vector<Ending>& endings() const { return endings_; }

  /// The time from a subject's first visit.
  [[nodiscard]] double since_start(std::size_t subject, double time) const {
    return time - table_->time[visits_[subject].front()];
  }

  [[nodiscard]] std::size_t slice_of(std::size_t row) const {
    return static_cast<std::size_t>(std::round(in_slices(row)));
  }

  /// Whether no subject has two different values.
  [[nodiscard]] bool is_constant(const Variable& variable) const {
    return std::ranges::all_of(visits_, [&](const std::vector<std::size_t>& rows) {
      const double first = variable.value(first_seen(variable, rows));
      return std::ranges::all_of(rows, [&](std::size_t row) {
        return std::isnan(variable.value(row)) || variable.value(row) == first;
      });
    });
  }

  /// Whether first visits have it less than half as often as later ones.
  [[nodiscard]] bool starts_late(const Variable& variable) const {
    double first = 0, later = 0;
    for (const std::vector<std::size_t>& rows : visits_)
      for (const std::size_t row : rows)
        if (!std::isnan(variable.value(row))) ++(row == rows[0] ? first : later);
    return 2 * first * static_cast<double>(table_->rows() - subjects()) <
           later * static_cast<double>(subjects());
  }

  /// A value or a gap for each slice.
  [[nodiscard]] Variable sliced(const Variable& variable, bool constant) const {
    Variable result{.name = variable.name, .levels = variable.levels, .ordered = variable.ordered};
    for (std::size_t subject = 0; subject < subjects(); ++subject) {
      const std::vector<std::size_t> sources =
          constant ? std::vector(slices_of(subject), first_seen(variable, visits(subject)))
          : table_->intervals ? covering_rows(subject)
                              : nearest_rows(variable, subject);
      for (const std::size_t row : sources)
        if (variable.is_numeric())
          result.numbers.push_back(row == none ? undefined : variable.numbers[row]);
        else
          result.codes.push_back(row == none ? Variable::missing : variable.codes[row]);
    }
    return result;
  }

  /// Each visit whose value no slice takes, with the one that stands in its place.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> displaced(
      const Variable& variable) const {
    std::vector<std::pair<std::size_t, std::size_t>> pairs;
    for (std::size_t subject = 0; !table_->intervals && subject < subjects(); ++subject) {
      const std::vector<std::size_t> kept = nearest_rows(variable, subject);
      for (const std::size_t row : visits(subject)) {
        const std::size_t other = kept[std::min(slice_of(row), kept.size() - 1)];
        if (other != row && other != none && !std::isnan(variable.value(row)))
          pairs.emplace_back(row, other);
      }
    }
    return pairs;
  }

  /// The slices that have a visit. Other visits only fill their gaps, or come too late.
  [[nodiscard]] Index visited_slices() const {
    if (table_->intervals) return to_index(starts_.back());
    Index count = 0;
    for (std::size_t subject = 0; subject < subjects(); ++subject)
      for (std::size_t last = none; const std::size_t row : visits(subject))
        if (std::exchange(last, slice_of(row)) != slice_of(row) && last < slices_of(subject))
          ++count;
    return count;
  }

 private:
  static constexpr std::size_t none = SIZE_MAX;
  static constexpr double rounding = 1e-6;  // of a time, in slices

  [[nodiscard]] std::size_t slices_of(std::size_t subject) const {
    return starts_[subject + 1] - starts_[subject];
  }

  /// For each slice, its nearest visit that has a value, or `none`.
  [[nodiscard]] std::vector<std::size_t> nearest_rows(const Variable& variable,
                                                      std::size_t subject) const {
    std::vector<std::size_t> rows(slices_of(subject), none);
    for (const std::size_t row : visits(subject)) {
      if (slice_of(row) >= rows.size() || std::isnan(variable.value(row))) continue;
      std::size_t& nearest = rows[slice_of(row)];
      if (nearest == none || distance(row) < distance(nearest)) nearest = row;
    }
    return rows;
  }

  /// For each slice, the last interval that has begun.
  [[nodiscard]] std::vector<std::size_t> covering_rows(std::size_t subject) const {
    std::vector<std::size_t> rows(slices_of(subject));
    auto row = visits(subject).begin();
    for (double slice = 0; std::size_t& covering : rows) {
      while (row + 1 != visits(subject).end() && in_slices(row[1]) <= slice + rounding) ++row;
      covering = *row;
      slice += 1;
    }
    return rows;
  }

  void group_visits() {
    const DataTable& table = *table_;
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const std::size_t subject = to_size(table.subject[row]);
      require(subject < table.rows(), "row ", row + 1, ": subjects must be numbered 0, 1, 2, ...");
      require(std::isfinite(table.time[row]), "row ", row + 1, ": the time is ", table.time[row]);
      visits_.resize(std::max(visits_.size(), subject + 1));
      visits_[subject].push_back(row);
    }
    const auto& outcome = table.outcome;
    require(!outcome || (outcome->end.size() == subjects() && outcome->exit.size() == subjects()),
            "the outcome needs an end and an exit for each of the ", subjects(), " subjects");
    for (std::size_t subject = 0; subject < subjects(); ++subject) {
      auto& rows = visits_[subject];
      require(!rows.empty(), "subject ", subject, " has no row");
      std::ranges::sort(rows, {}, [&](std::size_t row) { return std::pair(table.time[row], row); });
      if (!outcome) continue;
      require(outcome->end[subject] >= table.time[rows.back()] && outcome->end[subject] < infinity,
              "row ", rows.back() + 1, ": the visit is after the end of follow-up");
      require(outcome->exit[subject] >= Outcome::censored &&
                  outcome->exit[subject] < outcome->exits.size(),
              "subject ", subject, ": there is no exit ", outcome->exit[subject]);
    }
  }

  /// The step of a grid on which all visits lie, or else the median time between visits. An
  /// interval may last for years, so intervals off a grid have short slices.
  [[nodiscard]] double usual_length() const {
    std::vector<double> gaps;
    for (const auto& rows : visits_)
      for (std::size_t i = 1; i < rows.size(); ++i)
        if (const double gap = table_->time[rows[i]] - table_->time[rows[i - 1]]; gap > 0)
          gaps.push_back(gap);
    if (gaps.empty()) return length_for_follow_up();
    const double usual = sojourn::detail::percentile(gaps, 0.5);
    if (const auto step = grid_step(gaps, usual)) return *step;
    return std::min(to_digits(usual, 3), table_->intervals ? length_for_follow_up() : infinity);
  }

  /// Short enough for 20 slices of follow-up, for 4 before half of the exits, for the earliest time
  /// of interest, and for a hazard that is even within the first; but not for over 1,000, or 50 for
  /// the mean subject. Follow-up that is counted in coarse steps keeps them.
  [[nodiscard]] double length_for_follow_up() const {
    const auto& outcome = table_->outcome;
    if (!outcome) throw NoEstimate("no subject has two visits, so no change is seen");
    std::vector<double> ends, exits;
    for (std::size_t subject = 0; subject < subjects(); ++subject) {
      const double end = since_start(subject, outcome->end[subject]);
      if (end > 0) ends.push_back(end);
      if (end > 0 && outcome->exit[subject] != Outcome::censored) exits.push_back(end);
    }
    if (ends.empty()) throw NoEstimate("no subject is followed for any time");
    const auto all = Array<>::Map(ends.data(), std::ssize(ends));
    const double shortest = std::max(all.maxCoeff() / 1000, all.mean() / 50);
    const double median = exits.empty() ? infinity : sojourn::detail::percentile(exits, 0.5);
    double length = std::clamp(std::min(median / 4, earliest_time_), shortest, all.maxCoeff() / 20);
    while (length > shortest && (come_early(exits, length) || follow_changes(length, all.sum())))
      length = std::max(length / 2, shortest);
    return grid_step(ends, 4 * length).value_or(to_digits(length, 1));
  }

  /// Whether the first half of a slice has plainly more exits than the second.
  [[nodiscard]] static bool come_early(const std::vector<double>& exits, double length) {
    constexpr double standard_errors = 2.5;
    const auto times = Array<>::Map(exits.data(), std::ssize(exits));
    const auto all = static_cast<double>((times <= length).count());
    const auto early = static_cast<double>((times <= length / 2).count());
    return early - (all - early) > standard_errors * std::sqrt(all);
  }

  /// Whether many exits come within a slice of the start of a later interval, and twice as many as
  /// that share of the `follow_up` explains. Half of them would be put down to the interval before.
  [[nodiscard]] bool follow_changes(double length, double follow_up) const {
    constexpr double many = 0.1;
    const auto& outcome = table_->outcome;
    if (!outcome || !table_->intervals) return false;
    double exits = 0, soon = 0;
    for (std::size_t subject = 0; subject < subjects(); ++subject) {
      if (outcome->exit[subject] == Outcome::censored) continue;
      const double wait = outcome->end[subject] - table_->time[visits_[subject].back()];
      exits += 1;
      soon += visits_[subject].size() > 1 && wait <= length ? 1 : 0;
    }
    const double share = static_cast<double>(table_->rows() - subjects()) * length / follow_up;
    return soon > exits * std::max(many, 2 * share);
  }

  /// The least of some spans, if all are its multiples and it is a quarter of `usual` at least.
  [[nodiscard]] static std::optional<double> grid_step(const std::vector<double>& spans,
                                                       double usual) {
    const double least = std::ranges::min(spans);
    const auto is_multiple = [&](double span) {
      return std::abs(span / least - std::round(span / least)) < rounding;
    };
    if (4 * least < usual || !std::ranges::all_of(spans, is_multiple)) return {};
    return to_digits(least, 12);
  }

  void add_subject(std::size_t subject) {
    double last = std::round(in_slices(visits_[subject].back()));
    if (const auto& outcome = table_->outcome) {
      const double end = since_start(subject, outcome->end[subject]) / length_;
      const Index exit = outcome->exit[subject];
      last = exit == Outcome::censored ? std::floor(end + rounding)
                                       : std::max(0.0, std::ceil(end - rounding) - 1);
      endings_.push_back({.exit = exit, .share = end - last > rounding ? end - last : 0});
    }
    const double slices = static_cast<double>(starts_.back()) + last + 1;
    require<LimitError>(slices * static_cast<double>(table_->variables.size()) <= most_entries,
                        "slices of length ", length_, " are too many: nodes times slices are ",
                        "limited to ", most_entries);
    starts_.push_back(static_cast<std::size_t>(slices));
  }

  [[nodiscard]] double in_slices(std::size_t row) const {
    return since_start(to_size(table_->subject[row]), table_->time[row]) / length_;
  }
  [[nodiscard]] double distance(std::size_t row) const {
    return std::abs(in_slices(row) - std::round(in_slices(row)));
  }

  /// The first of `rows` with a value, or else the last.
  [[nodiscard]] static std::size_t first_seen(const Variable& variable,
                                              std::span<const std::size_t> rows) {
    return *std::find_if(rows.begin(), rows.end() - 1,
                         [&](std::size_t row) { return !std::isnan(variable.value(row)); });
  }

  const DataTable* table_;
  double earliest_time_;
  std::vector<std::vector<std::size_t>> visits_;
  double length_ = 0;
  std::vector<std::size_t> starts_{0};
  std::vector<Ending> endings_;
};

}  // namespace sojourn::dbn::detail
