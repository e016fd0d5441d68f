#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/ranking.hpp>

namespace sojourn::egps {

/// Type '-', type '+' (disease, or the bad outcome), or neither known.
enum class Status : std::uint8_t { negative, positive, unknown };

/// The learner treats the roles alike. Regressions test the measures of each role together.
enum class Role : std::uint8_t { geno, pheno, enviro };

/// A column of numbers, or one category of a column of text, coded 0 or 1.
struct Measure {
  std::string name{};
  Role role = Role::pheno;
  std::string category{};                 ///< The text that is coded 1; empty for numbers.
  std::vector<std::string> categories{};  ///< Every text that the column holds.

  [[nodiscard]] std::string label() const {
    return category.empty() ? name : name + "=" + category;
  }

  friend bool operator==(const Measure&, const Measure&) = default;
};

[[nodiscard]] inline Labels labels(const std::vector<Measure>& measures) {
  Labels names;
  for (const Measure& measure : measures) {
    const Index next = names.size();
    require(names.add(measure.label()) == next, "the measure '", measure.label(),
            "' appears twice");
  }
  return names;
}

inline constexpr Index most_measures = 200'000;
inline constexpr Index most_values = 500'000'000;

inline void require_within_limits(Index rows, Index measures) {
  require<LimitError>(measures <= most_measures, "there are ", measures, " measures; the limit is ",
                      most_measures);
  require<LimitError>(rows * measures <= most_values, rows, " rows of ", measures,
                      " measures pass the limit of ", most_values, " values");
}

/// A table with one row for each sample. A missing value is `undefined`.
class Samples {
 public:
  /// `subjects` says whose sample each row is, by any numbers. Without it, rows are independent.
  Samples(std::vector<Measure> measures, Matrix<> values, std::vector<Status> status,
          std::vector<Index> subjects = {})
      : measures_(std::move(measures)),
        values_(std::move(values)),
        status_(std::move(status)),
        subjects_(std::move(subjects)) {
    require(!measures_.empty(), "there is no measure");
    require_within_limits(values_.rows(), values_.cols());
    require(labels(measures_).size() == values_.cols(), measures_.size(),
            " measures are named, but the values have ", values_.cols(), " columns");
    require(std::ssize(status_) == size(), size(), " rows have ", status_.size(), " statuses");
    require(subjects_.empty() || std::ssize(subjects_) == size(), size(), " rows have ",
            subjects_.size(), " subjects");
    check_values();
    number_subjects();
  }

  [[nodiscard]] Index size() const { return values_.rows(); }
  [[nodiscard]] const std::vector<Measure>& measures() const { return measures_; }
  [[nodiscard]] const Matrix<>& values() const { return values_; }
  [[nodiscard]] const std::vector<Status>& status() const { return status_; }
  [[nodiscard]] Status status(Index row) const { return status_[to_size(row)]; }
  [[nodiscard]] bool is_complete(Index row) const { return complete_[to_size(row)] != 0; }

  /// Whether the learner can use a row: it has a status and every measure.
  [[nodiscard]] bool is_usable(Index row) const {
    return is_complete(row) && status(row) != Status::unknown;
  }

  /// Subjects are numbered from 0 as they first appear.
  [[nodiscard]] Index subject(Index row) const { return subjects_[to_size(row)]; }
  [[nodiscard]] Index subjects() const { return subject_count_; }
  [[nodiscard]] bool has_repeats() const { return subjects() < size(); }

 private:
  void check_values() {
    constexpr double largest = 1e100;
    complete_.assign(status_.size(), 1);
    for (Index j = 0; j < values_.cols(); ++j) {
      for (Index i = 0; i < size(); ++i) {
        if (std::abs(values_(i, j)) <= largest) continue;
        require(std::isnan(values_(i, j)), "row ", i + 1, ": '", measures_[to_size(j)].label(),
                "' is ", values_(i, j), "; a measure must be at most 1e100 in size");
        complete_[to_size(i)] = 0;
      }
    }
  }

  void number_subjects() {
    std::unordered_map<Index, Index> numbers;
    for (Index& subject : subjects_)
      subject = numbers.try_emplace(subject, std::ssize(numbers)).first->second;
    subject_count_ = subjects_.empty() ? size() : std::ssize(numbers);
    if (!subjects_.empty()) return;
    subjects_.resize(status_.size());
    std::iota(subjects_.begin(), subjects_.end(), 0);
  }

  std::vector<Measure> measures_;
  Matrix<> values_;
  std::vector<Status> status_;
  std::vector<Index> subjects_;
  std::vector<std::uint8_t> complete_;
  Index subject_count_ = 0;
};

/// The indices below `count` for which `keep` holds.
template <std::predicate<Index> Keep>
[[nodiscard]] std::vector<Index> indices_where(Index count, const Keep& keep) {
  std::vector<Index> indices;
  for (Index i = 0; i < count; ++i)
    if (keep(i)) indices.push_back(i);
  return indices;
}

using sojourn::detail::indices_below;

[[nodiscard]] inline std::vector<Index> usable_rows(const Samples& samples) {
  return indices_where(samples.size(), [&](Index row) { return samples.is_usable(row); });
}

[[nodiscard, gnu::noinline]] inline Matrix<> submatrix(const Matrix<>& values,
                                                       std::span<const Index> rows,
                                                       std::span<const Index> columns) {
  Matrix<> part(std::ssize(rows), std::ssize(columns));
  double* next = part.data();
  for (const Index column : columns)
    for (const Index row : rows) *next++ = values(row, column);
  return part;
}

[[nodiscard]] inline Samples select_rows(const Samples& samples, std::span<const Index> rows) {
  std::vector<Status> status;
  std::vector<Index> subjects;
  for (const Index row : rows) {
    require(row >= 0 && row < samples.size(), "there is no row ", row, " among ", samples.size());
    status.push_back(samples.status(row));
    if (samples.has_repeats()) subjects.push_back(samples.subject(row));
  }
  return {samples.measures(),
          submatrix(samples.values(), rows, indices_below(samples.values().cols())),
          std::move(status), std::move(subjects)};
}

/// The same rows with only the measures of these labels, in this order.
[[nodiscard]] inline Samples select_measures(const Samples& samples, const Labels& wanted) {
  const Labels known = labels(samples.measures());
  std::vector<Index> columns;
  std::vector<Measure> measures;
  for (const std::string& label : wanted) {
    columns.push_back(known.index(label, "measure"));
    measures.push_back(samples.measures()[to_size(columns.back())]);
  }
  std::vector<Index> subjects;
  if (samples.has_repeats())
    for (Index row = 0; row < samples.size(); ++row) subjects.push_back(samples.subject(row));
  return {std::move(measures), submatrix(samples.values(), indices_below(samples.size()), columns),
          samples.status(), std::move(subjects)};
}

/// The rows that the learner cannot use, and why.
struct Omissions {
  Index without_status = 0;
  Index incomplete = 0;  ///< They have a status, but lack a measure.
  std::vector<std::pair<std::string, Index>> missing{};  ///< By column, the worst first.
};

[[nodiscard]] inline Omissions omissions(const Samples& samples) {
  Omissions result;
  for (Index row = 0; row < samples.size(); ++row) {
    if (samples.status(row) == Status::unknown)
      ++result.without_status;
    else if (!samples.is_complete(row))
      ++result.incomplete;
  }
  const std::vector<Measure>& measures = samples.measures();
  std::vector<double> counts(measures.size());
  for (std::size_t j = 0; j < measures.size(); ++j)
    if (j == 0 || measures[j].name != measures[j - 1].name)
      for (const double value : detail::column(samples.values(), to_index(j)))
        counts[j] += std::isnan(value) ? 1 : 0;
  for (const Index j : detail::largest_entries(counts, detail::nonzeros(counts)))
    result.missing.emplace_back(measures[to_size(j)].name, static_cast<Index>(counts[to_size(j)]));
  return result;
}

}  // namespace sojourn::egps
