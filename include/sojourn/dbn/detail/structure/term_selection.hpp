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
      const Vector<> shrinkage = precision.cwiseProduct(x);
      Quadratic at{whole.value - shrinkage.dot(x) / 2, whole.gradient(places) - shrinkage,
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

  /// Two columns of different `groups` whose product is plainly lacking: it gains more than BIC's
  /// penalty and the log of the number of pairs, and its coefficient is large.
  [[nodiscard]] std::optional<std::pair<Index, Index>> lacking_product(
      const ChosenTerms& present, const std::vector<std::size_t>& groups) const {
    constexpr double large = 0.5;  // in log-odds
    std::vector<Product> products = promising_products(present, groups);
    const double needed = penalty_ + std::log1p(static_cast<double>(products.size()));
    std::ranges::stable_sort(products, {}, [](const Product& p) { return -p.promise; });
    products.resize(std::min(products.size(), most_tried));
    for (const auto& [promise, a, b, exit] : products) {
      if (doubt * promise < needed) break;
      ChosenTerms terms = present;
      for (const Index column : {a, b})
        if (std::ranges::none_of(terms, [&, own = exit](const ChosenTerm& c) {
              return c.column == column && c.exit == own;
            }))
          terms.push_back({.column = column, .exit = exit});
      Fit without = fit(std::move(terms));
      Matrix<> wider(all_.design.rows(), all_.design.cols() + 1);
      wider << all_.design, all_.design.col(a).cwiseProduct(all_.design.col(b));
      without.coefficients.push_back({.column = all_.design.cols(), .exit = exit});
      const Fit with = TermSelection(std::move(wider), all_.counts).fit(without.coefficients);
      if (with.value - without.value > needed && std::abs(with.coefficients.back().value) > large)
        return std::pair(a, b);
    }
    return {};
  }

 private:
  struct Product {
    double promise;
    Index a, b, exit;
  };

  /// Normal priors with standard deviations of 5 and 30 keep the coefficients finite.
  static constexpr double effect_precision = 1.0 / 25, intercept_precision = 1.0 / 900;
  static constexpr double tolerance = 1e-6;
  /// A statistic is only a guess at the gain, so a fit is made if it is within this factor.
  static constexpr double doubt = 1.5;
  static constexpr std::size_t most_tried = 3;

  [[nodiscard]] Index exits() const { return all_.counts.cols() - 1; }

  /// The coefficients of every column for one exit after another, with zeros for those not chosen.
  [[nodiscard]] Vector<> spread(const ChosenTerms& coefficients) const {
    Vector<> beta = Vector<>::Zero(all_.design.cols() * exits());
    for (const ChosenTerm& c : coefficients) beta[place(c)] = c.value;
    return beta;
  }
  [[nodiscard]] Index place(const ChosenTerm& c) const {
    return c.exit * all_.design.cols() + c.column;
  }

  /// For centred columns Z, residuals r and expected counts m, the products have the gradients
  /// G = Z' diag(r) Z and about the information V = (Z^2)' diag(m) Z^2. Each promises G^2 / V / 2.
  [[nodiscard]] std::vector<Product> promising_products(
      const ChosenTerms& present, const std::vector<std::size_t>& groups) const {
    using sojourn::detail::weighted_gram;
    const Matrix<> expected =
        all_.counts.rowwise().sum().asDiagonal() * all_.chances(spread(present));
    std::vector<Product> products;
    for (Index exit = 0; exit < exits(); ++exit) {
      const Vector<> m = expected.col(exit + 1), r = all_.counts.col(exit + 1) - m;
      const Vector<> means = all_.design.transpose() * m / m.sum();
      const Matrix<> z = all_.design.rowwise() - means.transpose(), squares = z.cwiseAbs2();
      const Matrix<> g = weighted_gram(z, r), v = weighted_gram(squares, m);
      for (Index a = 1; a < z.cols(); ++a)
        for (Index b = 1; b < a; ++b)
          if (groups[to_size(a)] != groups[to_size(b)])
            products.push_back({g(a, b) * g(a, b) / (v(a, b) + effect_precision) / 2, a, b, exit});
    }
    return products;
  }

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
    const Vector<> beta = spread(now.coefficients);
    std::vector<Index> places;
    for (const ChosenTerm& c : now.coefficients) places.push_back(place(c));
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
