#pragma once
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/detail/distinct.hpp>
#include <sojourn/core/detail/indices.hpp>
#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/core/random.hpp>
#include <sojourn/stats/histories.hpp>

// Folds for cross-validation. A subject is never split between two.
namespace sojourn {

struct Folds {
  Labels names{};
  std::vector<Index> of_subject{};

  [[nodiscard]] Index size() const { return names.size(); }

  /// The subjects of a fold, and all the others.
  [[nodiscard]] std::vector<Index> inside(Index fold) const { return subjects(fold, true); }
  [[nodiscard]] std::vector<Index> outside(Index fold) const { return subjects(fold, false); }

 private:
  [[nodiscard]] std::vector<Index> subjects(Index fold, bool is_inside) const {
    std::vector<Index> chosen;
    for (std::size_t i = 0; i < of_subject.size(); ++i)
      if ((of_subject[i] == fold) == is_inside) chosen.push_back(to_index(i));
    return chosen;
  }
};

/// Each subject's fold. The subjects are shuffled, and then dealt in turn by rising stratum, so
/// that every stratum is spread evenly.
[[nodiscard]] inline std::vector<Index> deal_folds(std::span<const Index> strata, Index folds,
                                                   std::uint64_t seed) {
  require(folds >= 2, "there must be at least 2 folds, not ", folds);
  std::vector<Index> order = detail::indices_below(std::ssize(strata));
  Random(seed, 1).shuffle(order);
  std::ranges::stable_sort(order, {}, [&](Index subject) { return strata[to_size(subject)]; });
  std::vector<Index> of_subject(order.size());
  for (Index dealt = 0; const Index subject : order) of_subject[to_size(subject)] = dealt++ % folds;
  return of_subject;
}

namespace detail {

/// Each fold costs a fit.
inline constexpr Index most_folds = 100;

}  // namespace detail

/// The same, named 1, 2, ...
[[nodiscard]] inline Folds random_folds(std::span<const Index> strata, Index folds,
                                        std::uint64_t seed) {
  require<LimitError>(folds <= detail::most_folds, "the limit is ", detail::most_folds,
                      " folds, not ", folds);
  require(folds <= std::ssize(strata), strata.size(), " subjects cannot fill ", folds, " folds");
  Folds dealt{.of_subject = deal_folds(strata, folds, seed)};
  for (Index fold = 1; fold <= folds; ++fold) dealt.names.add(text(fold));
  return dealt;
}

/// A fold for each value of a column, such as a centre. Subjects are numbered from 0, and one
/// value is enough for all of a subject's rows. A row whose subject is negative is passed over.
[[nodiscard]] inline Folds folds_by(const Covariate& column, std::span<const Index> subject_of_row,
                                    const RecordPlace& place) {
  require(column.values.size() == subject_of_row.size() && !subject_of_row.empty(), "'",
          column.name, "' has ", column.values.size(), " values for ", subject_of_row.size(),
          " rows");
  const auto name_of = [&](double value) {
    return column.levels.size() > 0 ? column.levels[static_cast<Index>(value)] : text(value);
  };
  std::vector<double> values(to_size(std::ranges::max(subject_of_row) + 1), undefined);
  for (std::size_t row = 0; row < subject_of_row.size(); ++row) {
    const double value = column.values[row];
    if (subject_of_row[row] < 0 || std::isnan(value)) continue;
    double& own = values[to_size(subject_of_row[row])];
    if (!std::isnan(own) && own != value)
      refuse(place(to_index(row)), ": '", column.name, "' is ", name_of(value), " here, and ",
             name_of(own), " in another row of the same subject, who must stay in one fold");
    own = value;
  }
  for (std::size_t row = 0; row < subject_of_row.size(); ++row)
    if (subject_of_row[row] >= 0 && std::isnan(values[to_size(subject_of_row[row])]))
      refuse(place(to_index(row)), ": '", column.name, "' is missing, so the subject has no fold");
  require(std::ranges::none_of(values, [](double value) { return std::isnan(value); }),
          "a subject has no row, and so no fold");

  std::vector<double> distinct = values;
  detail::sort_distinct(distinct);
  require(distinct.size() >= 2, "'", column.name, "' has one value, and there must be 2 folds");
  require<LimitError>(std::ssize(distinct) <= detail::most_folds, "'", column.name, "' has ",
                      distinct.size(), " values, and the limit is ", detail::most_folds, " folds");
  Folds folds;
  for (const double value : distinct) folds.names.add(name_of(value));
  for (const double value : values) folds.of_subject.push_back(folds.names.index(name_of(value)));
  return folds;
}

[[nodiscard]] inline Folds folds_by(const Histories& histories, std::string_view column) {
  const Covariate& covariate = histories.covariate(column);
  std::vector<Index> subject_of_record(covariate.values.size(), -1);
  for (Index subject = 0; subject < histories.subjects(); ++subject)
    for (const Stay& stay : histories.stays(subject))
      subject_of_record[to_size(stay.record)] = subject;
  for (const CovariateChange& change : histories.changes())
    subject_of_record[to_size(change.record)] =
        subject_of_record[to_size(histories.stays()[to_size(change.stay)].record)];
  return folds_by(covariate, subject_of_record,
                  [&](Index record) { return histories.place(record); });
}

}  // namespace sojourn
