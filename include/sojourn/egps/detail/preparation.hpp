#pragma once
#include <optional>
#include <span>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/design.hpp>
#include <sojourn/egps/detail/ridge_logistic.hpp>
#include <sojourn/egps/detail/telling.hpp>
#include <sojourn/egps/detail/training.hpp>

// What the status decides of how a table is prepared. Those choices are part of the search, so each
// shuffle of the status makes them anew.
namespace sojourn::egps::detail {

/// Before the status is seen: every skewed measure is on a log scale, but those of `settled` states
/// keep the scale that they have there.
[[nodiscard]] inline Preparation first_preparation(const Samples& samples,
                                                   const SearchOptions& options,
                                                   const std::vector<Measure>& settled = {}) {
  Preparation preparation{.scales = std::vector<LogScale>(samples.measures().size())};
  const Labels known = labels(settled);
  for (Index j = 0; const Measure& measure : samples.measures()) {
    LogScale& scale = preparation.scales[to_size(j)];
    if (const auto place = known.find(measure.label())) {
      scale = settled[to_size(*place)].log;
    } else if (options.logarithms && measure.category.empty()) {
      scale = scale_for(samples.values().col(j));
      if (scale != LogScale{}) preparation.unsettled.push_back(j);
    }
    ++j;
  }
  return preparation;
}

/// Those of the `logarithmic` measures that do clearly better as they are. A logistic regression is
/// given both forms of each, and their Wald statistics say what dropping either would lose.
[[nodiscard]] inline std::vector<Index> better_unlogged(const Design& design,
                                                        const Vector<>& status,
                                                        std::span<const Index> rows,
                                                        std::span<const Index> logarithmic) {
  Matrix<> plain = design.samples().values()(rows, logarithmic).array().exp();
  sojourn::detail::standardise(plain);
  Matrix<> both(plain.rows(), design.measures() + plain.cols());
  both << design.expected()(rows, every), plain;
  const RidgeLogistic model(both, status(rows));
  const Vector<> wald = model.weights().cwiseAbs2().cwiseQuotient(model.variances());
  std::vector<Index> found;
  for (Index k = design.measures(); const Index j : logarithmic) {
    const auto column = design.column_of(j);
    if (column && wald[k] > wald[*column] + LogScaleConstants::lead) found.push_back(j);
    ++k;
  }
  return found;
}

/// A design with a status, prepared as that status decides. It refers to the first design.
class Adapted {
 public:
  Adapted(const Design& first, std::span<const Status> status, const SearchOptions& options)
      : own_(redesigned(first, status, options)),
        training_(own_ ? *own_ : first, status, options) {}

  [[nodiscard]] const Training& training() const { return training_; }

 private:
  /// Nothing if the first design serves.
  static std::optional<Design> redesigned(const Design& first, std::span<const Status> status,
                                          const SearchOptions& options) {
    Preparation preparation = first.preparation();
    const bool may_unlog = !preparation.unsettled.empty() && !first.is_wide();
    if (!may_unlog && !first.has_gaps()) return {};
    const Vector<> unit = unit_status(status);
    if (first.has_gaps()) preparation.telling = telling_gaps(first.given().values(), unit);
    // With no signal at all, as in most shuffles, there is nothing to choose by.
    const auto has_signal = [&](Index j) {
      return tells(first.expected().col(j), unit, first.measures());
    };
    if (may_unlog && !indices_where(first.measures(), has_signal).empty()) {
      const std::vector<Index> rows =
          sampled_rows(tally_of(status), LogScaleConstants::rows_to_compare, options.seed);
      const Vector<> response = ones_where(status, Status::positive);
      for (const Index j : better_unlogged(first, response, rows, preparation.unsettled))
        preparation.scales[to_size(j)] = {};
    }
    if (preparation == first.preparation()) return {};
    return std::optional<Design>(std::in_place, first.given(), preparation, options.seed);
  }

  std::optional<Design> own_;
  Training training_;
};

}  // namespace sojourn::egps::detail
