#pragma once
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/detail/indices.hpp>
#include <sojourn/dbn/detail/structure/regression_line.hpp>

namespace sojourn::dbn::detail {

/// A state of a node.
struct Flag {
  std::size_t node = 0;
  Index state = 0;
};

/// Those of some flags that a minority of the lines have, and a column of 0 and 1 for each.
struct RareFlags {
  RareFlags(std::span<const Flag> offered, std::span<const RegressionLine> lines)
      : columns(lines.size(), offered.size()) {
    constexpr double greatest_share = 0.4;
    for (const Flag& flag : offered) {
      auto column = columns.col(std::ssize(flags));
      for (Index i = 0; const RegressionLine& line : lines)
        column[i++] = (*line.states)[flag.node][line.row] == flag.state ? 1 : 0;
      if (column.mean() <= greatest_share) flags.push_back(flag);
    }
    columns.conservativeResize(Eigen::NoChange, std::ssize(flags));
  }

  std::vector<Flag> flags;
  Matrix<> columns;
};

/// Seeks a set of flags of which any one is as bad as several. A regression that adds their effects
/// then errs in one direction for all the rows that have none of them.
class FlagSearch {
 public:
  static constexpr Index least_flags = 3;  ///< Two are an ordinary product.

  /// `flags` has a column of 0 and 1 for each, and must outlive the search. The regression leaves
  /// each row a residual, which has some variance.
  FlagSearch(const Matrix<>& flags, const Array<>& residuals, const Array<>& variances)
      : flags_(&flags), moments_(flags.rows(), 2), total_variance_(variances.sum()) {
    moments_ << residuals, variances;
  }

  struct Found {
    std::vector<Index> flags{};
    double gain = 0;  ///< In the log-likelihood, and less than a new fit would show.
  };

  /// Adds or drops one flag at a time. One that is added must gain more than the best idle one.
  [[nodiscard]] Found from(Array<> chosen) const {
    const double price = std::log(static_cast<double>(chosen.size()));
    for (;;) {
      const Array<> counts = *flags_ * chosen.matrix();
      const Matrix<> of_none = moments_.array().colwise() * (counts == 0).cast<double>();
      const Matrix<> of_one = moments_.array().colwise() * (counts == 1).cast<double>();
      const Matrix<> lost = flags_->transpose() * of_none, freed = flags_->transpose() * of_one;
      const Matrix<> sums = of_none.colwise().sum();
      const Array<> toggled = (chosen > 0)
                                  .select(gains(freed.rowwise() + sums.row(0)),
                                          gains((-lost).rowwise() + sums.row(0)) - price);
      const double gain = gains(sums)[0];
      Index best = 0;
      if (!(toggled.maxCoeff(&best) > gain + 1e-6))
        return {
            sojourn::detail::indices_where(chosen.size(), [&](Index j) { return chosen[j] > 0; }),
            gain};
      chosen[best] = 1 - chosen[best];
    }
  }

 private:
  /// By Rao's test beside an intercept, for rows whose residuals and variances have these sums.
  [[nodiscard]] Array<> gains(const Matrix<>& sums) const {
    const Array<> variances = sums.col(1);
    return sums.col(0).array().square() / (variances * (1 - variances / total_variance_) + 1) / 2;
  }

  const Matrix<>* flags_;
  Matrix<> moments_;
  double total_variance_;
};

/// The set of flags that promises most, and its exit. The search starts from those whose `effects`
/// raise an exit's odds, and from those that lower them. Each matrix but `flags` has a column for
/// no exit, and then one for each exit.
[[nodiscard]] inline std::pair<FlagSearch::Found, Index> likeliest_flags(const Matrix<>& flags,
                                                                         const Matrix<>& effects,
                                                                         const Matrix<>& counts,
                                                                         const Matrix<>& chances) {
  std::pair<FlagSearch::Found, Index> best;
  for (Index state = 1; state < counts.cols(); ++state) {
    const Array<> p = chances.col(state), expected = p * counts.rowwise().sum().array();
    const FlagSearch search(flags, counts.col(state).array() - expected, expected * (1 - p));
    for (const double direction : {1.0, -1.0}) {
      const Array<> start = (direction * effects.col(state).array() > 0).cast<double>();
      if (start.sum() < FlagSearch::least_flags) continue;
      FlagSearch::Found found = search.from(start);
      if (found.gain > best.first.gain && std::ssize(found.flags) >= FlagSearch::least_flags)
        best = {std::move(found), state - 1};
    }
  }
  return best;
}

}  // namespace sojourn::dbn::detail
