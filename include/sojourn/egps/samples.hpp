#pragma once
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/algebra.hpp>
#include <sojourn/egps/detail/ranking.hpp>
#include <sojourn/egps/measures.hpp>

namespace sojourn::egps {

/// Type '-', type '+' (disease, or the bad outcome), or neither known.
enum class Status : std::uint8_t { negative, positive, unknown };

using sojourn::detail::indices_where;

namespace detail {

using sojourn::detail::indices_below;

[[nodiscard]] inline Vector<> ones_where(std::span<const Status> status, Status type) {
  Vector<> ones(std::ssize(status));
  for (Index i = 0; const Status own : status) ones[i++] = own == type ? 1.0 : 0.0;
  return ones;
}

}  // namespace detail

/// A table with one row for each sample. A missing value is `undefined`.
class Samples {
 public:
  /// `subjects` says whose sample each row is, by any numbers. Without it, rows are independent.
  Samples(std::vector<Measure> measures, Matrix<> values, std::vector<Status> status,
          std::vector<Index> subjects = {})
      : values_(std::move(measures), std::move(values)),
        status_(std::move(status)),
        subjects_(std::move(subjects)) {
    require(std::ssize(status_) == size(), size(), " rows have ", status_.size(), " statuses");
    require(subjects_.empty() || std::ssize(subjects_) == size(), size(), " rows have ",
            subjects_.size(), " subjects");
    check_values();
    number_subjects();
  }

  [[nodiscard]] Index size() const { return values_.rows(); }
  [[nodiscard]] const std::vector<Measure>& measures() const { return values_.measures(); }
  [[nodiscard]] const NamedValues& values() const { return values_; }
  [[nodiscard]] const std::vector<Status>& status() const { return status_; }
  [[nodiscard]] Status status(Index row) const { return status_[to_size(row)]; }
  [[nodiscard]] bool is_complete(Index row) const { return missing_[to_size(row)] == 0; }

  /// Whether the learner can use a row: it has a status and at least one measure.
  [[nodiscard]] bool is_usable(Index row) const {
    return missing_[to_size(row)] < values_.cols() && status(row) != Status::unknown;
  }

  /// Subjects are numbered from 0 as they first appear.
  [[nodiscard]] Index subject(Index row) const { return subjects_[to_size(row)]; }
  [[nodiscard]] Index subjects() const { return subject_count_; }
  [[nodiscard]] bool has_repeats() const { return subjects() < size(); }

  /// The same rows, statuses and subjects, with other measures or values.
  [[nodiscard]] Samples with_values(std::vector<Measure> measures, Matrix<> values) const {
    return {std::move(measures), std::move(values), status_,
            has_repeats() ? subjects_ : std::vector<Index>()};
  }

 private:
  void check_values() {
    constexpr double largest = 1e100;
    missing_.assign(status_.size(), 0);
    for (Index j = 0; j < values_.cols(); ++j) {
      for (Index i = 0; i < size(); ++i) {
        if (std::abs(values_(i, j)) <= largest) continue;
        require(std::isnan(values_(i, j)), "row ", i + 1, ": '", measures()[to_size(j)].label(),
                "' is ", values_(i, j), "; a measure must be at most 1e100 in size");
        ++missing_[to_size(i)];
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
    std::ranges::iota(subjects_, 0);
  }

  NamedValues values_;
  std::vector<Status> status_;
  std::vector<Index> subjects_;
  std::vector<int> missing_;  ///< How many measures each row lacks.
  Index subject_count_ = 0;
};

[[nodiscard]] inline std::vector<Index> usable_rows(const Samples& samples) {
  return indices_where(samples.size(), [&](Index row) { return samples.is_usable(row); });
}

[[nodiscard]] inline Samples select_rows(const Samples& samples, std::span<const Index> rows) {
  std::vector<Status> status;
  std::vector<Index> subjects;
  for (const Index row : rows) {
    require(row >= 0 && row < samples.size(), "there is no row ", row, " among ", samples.size());
    status.push_back(samples.status(row));
    if (samples.has_repeats()) subjects.push_back(samples.subject(row));
  }
  return {samples.measures(), samples.values()(rows, detail::every), std::move(status),
          std::move(subjects)};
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
  return samples.with_values(std::move(measures), samples.values()(detail::every, columns));
}

/// What a table lacks.
struct Omissions {
  Index without_status = 0;
  Index incomplete = 0;  ///< They lack some measures, and are learned from.
  std::vector<std::pair<std::string, Index>> missing{};  ///< By column, the worst first.
  Index with_strays = 0;       ///< Whole but for a stray value. Only `learn_states` counts these.
  Index without_measures = 0;  ///< They have a status, and nothing else.

  /// Those that are not learned from.
  [[nodiscard]] Index rows() const { return without_status + without_measures; }
};

[[nodiscard]] inline Omissions omissions(const Samples& samples) {
  Omissions result;
  for (Index row = 0; row < samples.size(); ++row) {
    if (samples.status(row) == Status::unknown)
      ++result.without_status;
    else if (!samples.is_usable(row))
      ++result.without_measures;
    else if (!samples.is_complete(row))
      ++result.incomplete;
  }
  const std::vector<Measure>& measures = samples.measures();
  Vector<> counts = samples.values().array().isNaN().colwise().count().cast<double>();
  for (std::size_t j = 1; j < measures.size(); ++j)
    if (measures[j].name == measures[j - 1].name)
      counts[to_index(j)] = 0;  // one column's categories
  for (const Index j : detail::largest_entries(counts, detail::nonzeros(counts)))
    result.missing.emplace_back(measures[to_size(j)].name, static_cast<Index>(counts[j]));
  return result;
}

}  // namespace sojourn::egps
