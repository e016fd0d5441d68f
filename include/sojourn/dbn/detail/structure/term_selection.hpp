#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include <sojourn/dbn/detail/multinomial.hpp>
#include <sojourn/dbn/detail/structure/alike_rows.hpp>
#include <sojourn/dbn/detail/structure/counting.hpp>

namespace sojourn::dbn::detail {

/// One coefficient of a multinomial regression: that of a column, in the log-odds of one exit.
struct ChosenTerm {
  Index column = 0;
  Index exit = 0;
  double value = 0;
  bool required = false;
};

/// The first is an intercept.
using ChosenTerms = std::vector<ChosenTerm>;

/// The columns that some coefficients use, and the coefficients for a design of those alone.
[[nodiscard]] inline std::pair<std::vector<Index>, ChosenTerms> renumbered(ChosenTerms terms) {
  std::vector<Index> columns;
  for (ChosenTerm& c : terms) {
    const Index place = std::ranges::find(columns, c.column) - columns.begin();
    if (place == std::ssize(columns)) columns.push_back(c.column);
    c.column = place;
  }
  return {std::move(columns), std::move(terms)};
}

/// Chooses coefficients one at a time by BIC. Rao's and Wald's statistics say which to try to add
/// or to drop, and a fit decides.
class TermSelection {
 public:
  using Allowed = std::function<bool(const ChosenTerms&)>;
  using Joinable = std::function<bool(Index, Index)>;

  /// Column 0 of `design` is the intercept, and the others span about 1. `counts` has a column for
  /// no exit, and then one for each exit. If it is `lenient`, terms grow cheaper as many enter.
  TermSelection(Matrix<> design, Matrix<> counts, bool lenient = false)
      : design_(std::move(design)),
        counts_(std::move(counts)),
        seen_(design_.transpose() * counts_),
        totals_(counts_.rowwise().sum()),
        penalty_(bic_penalty(totals_.sum())),
        lenient_(lenient) {}

  struct Fit {
    ChosenTerms coefficients{};
    double value = 0;  ///< The log-likelihood plus the log-prior.
    Matrix<> information{};
    bool converged = false;
  };

  /// The best values of these coefficients, from their present ones.
  [[nodiscard]] Fit fit(ChosenTerms coefficients) const {
    const auto [columns, own] = renumbered(coefficients);
    const Index size = std::ssize(columns);
    std::vector<Index> places;
    Vector<> start(own.size()), precision(own.size());
    for (Index i = 0; const ChosenTerm& c : own) {
      places.push_back(c.exit * size + c.column);
      precision[i] = c.column == 0 ? intercept_precision : effect_precision;
      start[i++] = c.value;
    }
    const AlikeRows alike(design_, columns);
    const Multinomial model{.design = design_(alike.first, columns),
                            .counts = alike.sums(counts_),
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
    for (Index i = 0; ChosenTerm& c : coefficients) c.value = best.x[i++];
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

  [[nodiscard]] double score(const Fit& fit) const {
    double sum = fit.value;
    for (Index place = 1; place <= std::ssize(fit.coefficients); ++place) sum -= price(place);
    return sum;
  }

  /// Whether a fit beats a score by more than its own error.
  [[nodiscard]] bool gains(const Fit& fit, double before) const {
    return score(fit) > before + 100 * tolerance;
  }

  /// The product of the columns a and b, as the last of some coefficients. It has no column yet.
  struct Product {
    Index a, b;
    ChosenTerms coefficients;
  };

  /// A product that is plainly lacking. Beside its two columns, it gains more than BIC's penalty,
  /// and more than the best of so many idle products would one time in forty. Each of the two
  /// is `present`, or is one of the first `standing` columns.
  [[nodiscard]] std::optional<Product> lacking_product(const ChosenTerms& present, Index standing,
                                                       const Joinable& joinable,
                                                       const Allowed& allowed) const {
    std::vector<Promise> promises = promising_products(present, standing, joinable);
    const double needed = std::max(penalty_, 2 + std::log1p(static_cast<double>(promises.size())));
    std::erase_if(promises, [&](const Promise& p) { return doubt * p.gain < needed; });
    std::ranges::stable_sort(promises, {}, [](const Promise& p) { return -p.gain; });
    for (std::size_t tried = 0; const auto& [gain, a, b, exit] : promises) {
      ChosenTerms terms = present;
      for (const Index column : {a, b})
        if (!has(terms, column, exit)) terms.push_back({.column = column, .exit = exit});
      if (!allowed(terms)) continue;
      const Fit without = fit(std::move(terms));
      auto [columns, more] = renumbered(without.coefficients);
      Matrix<> design(design_.rows(), columns.size() + 1);
      design << design_(Eigen::indexing::all, columns), design_.col(a).cwiseProduct(design_.col(b));
      more.push_back({.column = std::ssize(columns), .exit = exit});
      Fit with = TermSelection(std::move(design), counts_).fit(std::move(more));
      if (with.value - without.value > needed) {
        for (std::size_t i = 0; const ChosenTerm& c : without.coefficients)
          with.coefficients[i++].column = c.column;
        return Product{a, b, std::move(with.coefficients)};
      }
      if (++tried == most_tried) break;
    }
    return {};
  }

 private:
  struct Promise {
    double gain;
    Index a, b, exit;
  };

  /// Normal priors with standard deviations of 5 and 30 keep the coefficients finite.
  static constexpr double effect_precision = 1.0 / 25, intercept_precision = 1.0 / 900;
  static constexpr double tolerance = 1e-6;
  /// A statistic is only a guess at the gain, so a fit is made if it is within this factor.
  static constexpr double doubt = 1.5;
  static constexpr std::size_t most_tried = 3;

  [[nodiscard]] Index exits() const { return counts_.cols() - 1; }

  /// Of the coefficient in some place, counting from 1. Among m on offer, the k-th best gains about
  /// log(m / k) by chance (Foster and Stine, 1999), which in a wide table is more than BIC asks.
  /// Where many have entered, the next is likely to be real, and BIC asks too much: a margin above
  /// chance keeps about a tenth of them false (Benjamini and Hochberg, 1995).
  [[nodiscard]] double price(Index place) const {
    constexpr double margin = 1.3, least_offered = 20;
    if (place <= exits()) return penalty_;
    const auto offered = static_cast<double>((design_.cols() - 1) * exits());
    const auto k = static_cast<double>(place - exits());
    const double among_many = margin + std::log(std::max({offered, least_offered, k}) / k);
    return std::max(std::log(offered / k), lenient_ ? std::min(penalty_, among_many) : penalty_);
  }

  /// The chance of each state, in each group of rows.
  [[nodiscard]] Matrix<> chances(const ChosenTerms& coefficients, const AlikeRows& alike) const {
    Matrix<> scores = Matrix<>::Zero(std::ssize(alike.first), counts_.cols());
    for (const ChosenTerm& c : coefficients)
      scores.col(c.exit + 1) += c.value * design_(alike.first, c.column);
    return chances_of(Form::logistic, std::move(scores));
  }

  [[nodiscard]] static bool has(const ChosenTerms& coefficients, Index column, Index exit) {
    return std::ranges::any_of(
        coefficients, [&](const ChosenTerm& c) { return c.column == column && c.exit == exit; });
  }

  /// For centred columns Z, residuals r and expected counts m, the products have the gradients
  /// G = Z' diag(r) Z and about the information V = (Z^2)' diag(m) Z^2. Each promises G^2 / V / 2.
  /// In a large table, one of the two must be a chosen column or an early one.
  [[nodiscard]] std::vector<Promise> promising_products(const ChosenTerms& present, Index standing,
                                                        const Joinable& joinable) const {
    constexpr Index block = 512;                                  // rows that stay in the cache
    constexpr Index least_leading = 64, most_work = 300'000'000;  // in products, for all the exits
    const Index most_leading = std::max(least_leading, most_work / (design_.size() * exits() + 1));
    std::vector<Index> order = renumbered(present).first;
    const Index chosen = std::ssize(order);
    for (Index j = 1; j < standing; ++j)
      if (!std::ranges::contains(order, j)) order.push_back(j);
    const Index size = std::ssize(order), leading = std::min(std::max(most_leading, chosen), size);
    const AlikeRows alike(design_, renumbered(present).first);
    const Matrix<> expected =
        totals_.asDiagonal() * chances(present, alike)(alike.group, Eigen::indexing::all);
    std::vector<Promise> promises;
    for (Index exit = 0; exit < exits(); ++exit) {
      const Vector<> m = expected.col(exit + 1), r = counts_.col(exit + 1) - m;
      const Vector<> means = design_.transpose() * m / m.sum();
      Matrix<> g = Matrix<>::Zero(leading, size), v = g;
      for (Index first = 0; first < m.size(); first += block) {
        const auto rows = Eigen::seqN(first, std::min(block, m.size() - first));
        Matrix<> z = design_(rows, order).rowwise() - means(order).transpose();
        g.noalias() += (r(rows).asDiagonal() * z.leftCols(leading)).eval().transpose() * z;
        z = z.cwiseAbs2();
        v.noalias() += (m(rows).asDiagonal() * z.leftCols(leading)).eval().transpose() * z;
      }
      for (Index i = 1; i < leading; ++i)
        for (Index j = i + 1; j < size; ++j)
          if (const Index a = order[to_size(i)], b = order[to_size(j)]; joinable(a, b))
            promises.push_back({g(i, j) * g(i, j) / (v(i, j) + effect_precision) / 2, a, b, exit});
    }
    return promises;
  }

  [[nodiscard]] static Quadratic symmetric(Quadratic at) {
    at.information = Matrix<>(at.information.selfadjointView<Eigen::Lower>());
    return at;
  }

  [[nodiscard]] std::optional<Fit> dropping_one(const Fit& now) const {
    const Index size = now.information.rows();
    const Matrix<> covariance = now.information.ldlt().solve(Matrix<>::Identity(size, size));
    double least = doubt * price(size);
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
    return now.value - other.value < price(size) ? std::optional(std::move(other)) : std::nullopt;
  }

  /// A new coefficient with the gradient g, the information v, and the information b shared with
  /// the present ones, promises a gain of g^2 / (v - b' I^-1 b) / 2.
  [[nodiscard]] std::optional<Fit> adding_one(const Fit& now, const Allowed& allowed) const {
    const AlikeRows alike(design_, renumbered(now.coefficients).first);
    const Matrix<> p = chances(now.coefficients, alike);
    const Matrix<> sums = alike.sums(totals_.asDiagonal() * design_);
    const auto solver = now.information.ldlt();
    const double needed = price(std::ssize(now.coefficients) + 1);
    std::vector<std::tuple<double, Index, Index>> promises;  // less the gain, an exit and a column
    for (Index exit = 0; exit < exits(); ++exit) {
      const auto weights = [&](Index other) -> Vector<> {
        return p.col(exit + 1).array() * ((other == exit ? 1 : 0) - p.col(other + 1).array());
      };
      Matrix<> weighted(p.rows(), now.coefficients.size());
      for (Index i = 0; const ChosenTerm& c : now.coefficients)
        weighted.col(i++) = weights(c.exit).cwiseProduct(design_(alike.first, c.column));
      const Matrix<> shared = weighted.transpose() * sums, solved = solver.solve(shared);
      const Vector<> gradient = seen_.col(exit + 1) - sums.transpose() * p.col(exit + 1);
      const Vector<> own = totals_.cwiseProduct(weights(exit)(alike.group));
      for (Index j = 0; j < design_.cols(); ++j) {
        const double left = own.dot(design_.col(j).cwiseAbs2()) + effect_precision -
                            shared.col(j).dot(solved.col(j));
        const double gain = gradient[j] * gradient[j] / left / 2;
        if (doubt * gain > needed && !has(now.coefficients, j, exit))
          promises.emplace_back(-gain, exit, j);
      }
    }
    std::ranges::sort(promises);
    std::optional<Fit> best;
    for (std::size_t tried = 0; const auto& [promise, exit, column] : promises) {
      ChosenTerms more = now.coefficients;
      more.push_back({.column = column, .exit = exit});
      if (!allowed(more)) continue;
      Fit other = fit(std::move(more));
      if (best ? other.value > best->value : gains(other, score(now))) best = std::move(other);
      if (++tried == most_tried) break;
    }
    return best;
  }

  Matrix<> design_, counts_, seen_;
  Vector<> totals_;
  double penalty_;
  bool lenient_;
};

}  // namespace sojourn::dbn::detail
