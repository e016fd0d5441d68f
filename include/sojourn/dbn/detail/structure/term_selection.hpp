#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/multinomial.hpp>

namespace sojourn::dbn::detail {

/// One coefficient of a multinomial regression: that of a column, in the log-odds of one exit.
struct ChosenTerm {
  Index column = 0;
  Index exit = 0;
  double value = 0;
  bool required = false;
};

using ChosenTerms = std::vector<ChosenTerm>;

/// Chooses coefficients one at a time by BIC. Rao's and Wald's statistics say which to try to add
/// or to drop, and a fit decides.
class TermSelection {
 public:
  using Allowed = std::function<bool(const ChosenTerms&)>;

  /// Column 0 of `design` is the intercept, and the others span about 1. `counts` has a column for
  /// no exit, and then one for each exit.
  TermSelection(Matrix<> design, Matrix<> counts)
      : all_{.design = std::move(design), .counts = std::move(counts)},
        penalty_(std::log(std::max(all_.counts.sum(), 2.0)) / 2) {
    all_.penalty.setZero(all_.design.cols(), all_.design.cols());
  }

  struct Fit {
    ChosenTerms coefficients{};
    double value = 0;  ///< The log-likelihood plus the log-prior.
    Matrix<> information{};
    bool converged = false;
  };

  /// The best values of these coefficients, from their present ones.
  [[nodiscard]] Fit fit(ChosenTerms coefficients) const {
    std::vector<Index> columns, places;
    for (const ChosenTerm& c : coefficients)
      if (std::ranges::find(columns, c.column) == columns.end()) columns.push_back(c.column);
    const Index size = std::ssize(columns);
    Vector<> start(coefficients.size()), precision(coefficients.size());
    for (Index i = 0; const ChosenTerm& c : coefficients) {
      places.push_back(c.exit * size + (std::ranges::find(columns, c.column) - columns.begin()));
      precision[i] = c.column == 0 ? intercept_precision : effect_precision;
      start[i++] = c.value;
    }
    const Multinomial model{.design = all_.design(Eigen::indexing::all, columns),
                            .counts = all_.counts,
                            .penalty = Matrix<>::Zero(size, size)};
    const auto posterior = [&](const Vector<>& x) {
      Vector<> beta = Vector<>::Zero(size * exits());
      beta(places) = x;
      const Quadratic whole = symmetric(model(beta));
      const Vector<> pull = precision.cwiseProduct(x);
      Quadratic at{whole.value - pull.dot(x) / 2, whole.gradient(places) - pull,
                   whole.information(places, places)};
      at.information.diagonal() += precision;
      return at;
    };
    auto best = sojourn::detail::newton_maximum(posterior, start, {.tolerance = tolerance});
    for (Index i = 0; ChosenTerm & c : coefficients) c.value = best.x[i++];
    return {std::move(coefficients), best.at.value, std::move(best.at.information), best.converged};
  }

  [[nodiscard]] Fit select(ChosenTerms start, const Allowed& allowed) const {
    Fit now = fit(std::move(start));
    while (true) {
      std::optional<Fit> better = dropping_one(now);
      if (!better) better = adding_one(now, allowed);
      if (!better) return now;
      now = std::move(*better);
    }
  }

 private:
  /// Normal priors with standard deviations of 5 and 30 keep the coefficients finite.
  static constexpr double effect_precision = 1.0 / 25, intercept_precision = 1.0 / 900;
  static constexpr double tolerance = 1e-6;
  /// A statistic is only a guess at the gain, so a fit is made if it is within this factor.
  static constexpr double doubt = 1.5;
  static constexpr std::size_t most_tried = 3;

  [[nodiscard]] Index exits() const { return all_.counts.cols() - 1; }

  [[nodiscard]] static Quadratic symmetric(Quadratic at) {
    at.information = Matrix<>(at.information.selfadjointView<Eigen::Lower>());
    return at;
  }

  [[nodiscard]] std::optional<Fit> dropping_one(const Fit& now) const {
    const Index size = now.information.rows();
    const Matrix<> covariance = now.information.ldlt().solve(Matrix<>::Identity(size, size));
    double least = doubt * penalty_;
    Index weakest = -1;
    for (Index i = 0; i < size; ++i) {
      const ChosenTerm& c = now.coefficients[to_size(i)];
      const double loss = c.value * c.value / covariance(i, i) / 2;
      if (c.required || !(loss < least)) continue;
      least = loss;
      weakest = i;
    }
    if (weakest < 0) return {};
    ChosenTerms fewer = now.coefficients;
    fewer.erase(fewer.begin() + weakest);
    Fit other = fit(std::move(fewer));
    return now.value - other.value < penalty_ ? std::optional(std::move(other)) : std::nullopt;
  }

  /// A new coefficient with the gradient g, the information v, and the information b shared with
  /// the present ones, promises a gain of g^2 / (v - b' I^-1 b) / 2.
  [[nodiscard]] std::optional<Fit> adding_one(const Fit& now, const Allowed& allowed) const {
    const Index columns = all_.design.cols();
    Vector<> beta = Vector<>::Zero(columns * exits());
    std::vector<Index> places;
    for (const ChosenTerm& c : now.coefficients)
      beta[places.emplace_back(c.exit * columns + c.column)] = c.value;
    const Quadratic at = symmetric(all_(beta));
    const Matrix<> shared = at.information(places, Eigen::indexing::all);
    const Matrix<> solved = now.information.ldlt().solve(shared);
    std::vector<std::pair<double, Index>> promises;
    for (Index i = 0; i < beta.size(); ++i) {
      const double left =
          at.information(i, i) + effect_precision - shared.col(i).dot(solved.col(i));
      const double gain = at.gradient[i] * at.gradient[i] / left / 2;
      if (doubt * gain > penalty_ && std::ranges::find(places, i) == places.end())
        promises.emplace_back(-gain, i);
    }
    std::ranges::sort(promises);
    std::optional<Fit> best;
    for (std::size_t tried = 0; const auto& [promise, i] : promises) {
      ChosenTerms more = now.coefficients;
      more.push_back({.column = i % columns, .exit = i / columns});
      if (!allowed(more)) continue;
      Fit other = fit(std::move(more));
      if (other.value > (best ? best->value : now.value + penalty_ + 100 * tolerance))
        best = std::move(other);
      if (++tried == most_tried) break;
    }
    return best;
  }

  Multinomial all_;
  double penalty_;
};

}  // namespace sojourn::dbn::detail
