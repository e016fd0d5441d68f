#pragma once
#include <algorithm>
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/stats/clopper_pearson.hpp>
#include <sojourn/stats/detail/unimodal_law.hpp>
#include <sojourn/stats/significance.hpp>

namespace sojourn {

/// Counts with the rows (a, b) and (c, d).
struct TwoByTwo {
  Index a = 0;
  Index b = 0;
  Index c = 0;
  Index d = 0;
};

/// Of `total` items `marked` have some property, and so do `hits` of the `drawn` ones.
struct Overlap {
  Index hits = 0;
  Index drawn = 0;
  Index marked = 0;
  Index total = 0;
};

struct Enrichment {
  double fold = undefined;  ///< The share marked among those drawn, over the share among all.
  TestResult enriched{};    ///< The chance of so many hits or more.
  TestResult depleted{};    ///< Of so few or fewer.
};

/// The exact test that each trial succeeds with this probability. The statistic is the share seen.
[[nodiscard]] inline TestResult binomial_test(Index successes, Index trials, double probability,
                                              Alternative alternative = Alternative::two_sided) {
  detail::check_trials(successes, trials);
  require(probability >= 0 && probability <= 1, "binomial_test: the probability is ", probability,
          "; it must lie from 0 to 1");
  const auto k = static_cast<double>(successes);
  const auto n = static_cast<double>(trials);
  if (probability == 0 || probability == 1) {
    const double excess = k - n * probability;
    const auto unsurprising = excess > 0 ? Alternative::less : Alternative::greater;
    return detail::test_result(k / n, 0,
                               excess == 0 || alternative == unsurprising ? 0 : -infinity);
  }
  const double odds = probability / (1 - probability);
  const auto log_mass = [=](double j) { return detail::log_binomial_mass(j, n, probability); };
  const auto ratio = [=](double j) { return odds * (n - j) / (j + 1); };
  const double mode = std::min(n, std::floor((n + 1) * probability));
  const detail::UnimodalLaw law{0.0, n, mode, log_mass, ratio};
  return detail::test_result(k / n, 0, law.log_p(k, alternative));
}

/// Fisher's exact test; `greater` means that `a` is large. The statistic is the odds ratio ad / bc.
[[nodiscard]] inline TestResult fisher_test(const TwoByTwo& table,
                                            Alternative alternative = Alternative::two_sided) {
  for (const Index count : {table.a, table.b, table.c, table.d}) {
    require(count >= 0, "fisher_test: a count is negative (", count, ")");
    detail::check_trials(0, count);
  }
  const auto a = static_cast<double>(table.a);
  const auto b = static_cast<double>(table.b);
  const auto c = static_cast<double>(table.c);
  const auto d = static_cast<double>(table.d);
  const double left = a + c;
  const double right = b + d;
  const double top = a + b;
  const double share = top / (left + right);
  // The hypergeometric mass is a ratio of binomial ones, which keep their digits at any size.
  const auto log_mass = [=](double j) {
    return detail::log_binomial_mass(j, left, share) +
           detail::log_binomial_mass(top - j, right, share) -
           detail::log_binomial_mass(top, left + right, share);
  };
  const auto ratio = [=](double j) {
    return (left - j) * (top - j) / ((j + 1) * (right - top + j + 1));
  };
  const double mode = std::floor((top + 1) * (left + 1) / (left + right + 2));
  const detail::UnimodalLaw law{std::max(0.0, top - right), std::min(top, left), mode, log_mass,
                                ratio};
  return detail::test_result(a * d / (b * c), 0,
                             law.least == law.most ? 0.0 : law.log_p(a, alternative));
}

/// The correlation of the row and the column; undefined when a margin is empty.
[[nodiscard]] inline double phi_coefficient(const TwoByTwo& table) {
  const auto times = [](Index x, Index y) {
    return static_cast<double>(x) * static_cast<double>(y);
  };
  const auto& [a, b, c, d] = table;
  return (times(a, d) - times(b, c)) / std::sqrt(times(a + b, c + d) * times(a + c, b + d));
}

/// Both hypergeometric tails of an overlap, such as that of a subtype with a state.
[[nodiscard]] inline Enrichment enrichment(const Overlap& overlap) {
  const auto& [hits, drawn, marked, total] = overlap;
  const TwoByTwo table{hits, drawn - hits, marked - hits, total - drawn - marked + hits};
  require(std::min({table.a, table.b, table.c, table.d}) >= 0, "enrichment: there cannot be ", hits,
          " hits among ", drawn, " drawn when ", marked, " of ", total, " are marked");
  const auto share = [](Index part, Index whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  return {.fold = share(hits, drawn) / share(marked, total),
          .enriched = fisher_test(table, Alternative::greater),
          .depleted = fisher_test(table, Alternative::less)};
}

}  // namespace sojourn
