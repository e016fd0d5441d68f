#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/markov/detail/estimation/gap_likelihood.hpp>

// Maximum likelihood across missed visits, by EM (Craig and Sendi, 2002) with restarts.
namespace sojourn::detail {

struct GapSearch {
  /// On the change of any probability in one EM step, which is the scaled gradient.
  static constexpr double tolerance = 1e-10;
  /// A probability near 0 hardly moves, so it must not grow by more than this share either.
  static constexpr double growth = 1e-5;
  /// Of thousands of probabilities, a few near 0 settle very slowly. When the work runs out, so
  /// many times those tolerances will do; that is still far inside any confidence limit.
  static constexpr double last_slack = 1000;
  /// EM only approaches a maximum at 0. A move expected fewer times than this is tried at 0.
  static constexpr double negligible_count = 1e-3;
  /// P^k has several roots, so the likelihood can have several maxima.
  static constexpr int random_restarts = 6;
  /// Restarts are for evaluations of up to this many products; a large chain has time for one
  /// start.
  static constexpr double restarted_cost = 3e6;
  static constexpr double most_cycles = 20'000;    ///< Tens suffice, unless little is seen.
  static constexpr double most_products = 1e11;    ///< For one start: some tens of seconds.
  static constexpr double most_cost = 1e8;         ///< Of one evaluation, to leave 300 cycles.
  static constexpr double same_matrix = 0.01;      ///< Maxima that differ by less are one.
  static constexpr double same_likelihood = 1e-6;  ///< Distinct maxima this close are a tie.
};

/// A matrix, and where one step of EM takes it.
struct EmPoint {
  Matrix<> matrix;
  double value = 0;   ///< The log-likelihood, plus the log prior if there is one.
  Matrix<> expected;  ///< The counts of moves that the matrix implies, given the visits.
  Matrix<> next;

  /// The conditions for a maximum on the simplex, with the tolerances times `slack`.
  [[nodiscard]] bool is_stationary(double slack = 1) const {
    return ((next - matrix).array().abs() <= slack * GapSearch::tolerance).all() &&
           (next.array() <= (1 + slack * GapSearch::growth) * matrix.array()).all();
  }
};

/// `prior` is a count that is added to every move.
[[nodiscard]] inline EmPoint em_step(const GapLikelihood& likelihood, Matrix<> p, double prior) {
  const auto [value, gradient] = likelihood(p);
  Matrix<> expected = p.cwiseProduct(gradient);
  Matrix<> next = likelihood.normalised(expected.array() + prior);
  const double log_prior =
      prior > 0
          ? prior * p(members(!likelihood.absorbing()), Eigen::indexing::all).array().log().sum()
          : 0;
  return {std::move(p), value + log_prior, std::move(expected), std::move(next)};
}

/// EM, sped up by SQUAREM (Varadhan and Roland, 2008): with r and v the first and second
/// differences of two steps, it tries P + 2 s r + s^2 v for s = |r| / |v|. Nothing if no maximum
/// is reached.
[[nodiscard]] inline std::optional<EmPoint> maximise_by_em(const GapLikelihood& likelihood,
                                                           const Matrix<>& start,
                                                           double prior = 0) {
  const auto step = [&](const Matrix<>& p) { return em_step(likelihood, p, prior); };
  const auto cycles = static_cast<int>(
      std::min(GapSearch::most_cycles, GapSearch::most_products / (3 * likelihood.cost())));
  EmPoint now = step(start);
  double longest_stride = 4;
  for (int cycle = 0; cycle < cycles && std::isfinite(now.value); ++cycle) {
    if (now.is_stationary()) return now;
    EmPoint plain = step(now.next);
    const Matrix<> r = plain.matrix - now.matrix, v = plain.next - plain.matrix - r;
    const double s = std::max(1.0, std::min(longest_stride, r.norm() / v.norm()));
    // EM never leaves 0, so no probability may fall far below where plain steps take it.
    const Matrix<> ahead = (now.matrix + 2 * s * r + s * s * v).cwiseMax(plain.next / 100);
    EmPoint settled = step(step(likelihood.normalised(ahead)).next);
    const bool gains = settled.value >= plain.value - 1e-13 * std::abs(plain.value);
    longest_stride = gains ? std::max(longest_stride, 4 * s) : std::max(4.0, s / 4);
    now = gains ? std::move(settled) : std::move(plain);
  }
  if (std::isfinite(now.value) && now.is_stationary(GapSearch::last_slack)) return now;
  return std::nullopt;
}

/// The same maximum with exact zeros, which decide what the chain can reach.
[[nodiscard]] inline EmPoint with_exact_zeros(const GapLikelihood& likelihood, EmPoint found) {
  const Matrix<> kept =
      (found.expected.array() < GapSearch::negligible_count).select(0.0, found.matrix);
  std::optional<EmPoint> pruned = maximise_by_em(likelihood, likelihood.normalised(kept));
  return pruned && pruned->value > found.value - GapSearch::same_likelihood ? std::move(*pruned)
                                                                            : std::move(found);
}

/// First as if each gap held one move and were else spent in place, and then at random.
[[nodiscard]] inline std::vector<Matrix<>> em_starts(const GapLikelihood& likelihood) {
  const Index n = likelihood.size();
  Matrix<> weights = Matrix<>::Constant(n, n, 1 / static_cast<double>(n));
  for (const VisitPairs& pair : likelihood.pairs()) {
    weights(pair.from, pair.to >= 0 ? pair.to : pair.from) += pair.count;
    weights(pair.from, pair.from) += pair.count * static_cast<double>(pair.steps - 1);
  }
  std::vector<Matrix<>> starts{likelihood.normalised(weights)};
  if (likelihood.cost() > GapSearch::restarted_cost) return starts;
  Random random(1);
  for (int restart = 0; restart < GapSearch::random_restarts; ++restart) {
    for (double& weight : weights.reshaped()) weight = std::pow(random.exponential(), 2);
    // Surviving the longest gap must not underflow.
    for (const Index j : members(likelihood.absorbing()))
      weights.col(j) /= static_cast<double>(likelihood.longest());
    starts.push_back(likelihood.normalised(weights));
  }
  return starts;
}

/// The distinct maxima, highest first. It refuses if the visits do not single one out.
[[nodiscard]] inline std::vector<EmPoint> likelihood_maxima(const GapLikelihood& likelihood,
                                                            const Labels& states) {
  require<LimitError>(likelihood.cost() <= GapSearch::most_cost, "a chain of ", states.size(),
                      " states with a gap of ", likelihood.longest(),
                      " steps is past the limit: states^3 x the longest gap may be 3 x 10^7");
  std::vector<EmPoint> found, maxima;
  for (const Matrix<>& start : em_starts(likelihood))
    if (auto maximum = maximise_by_em(likelihood, start)) found.push_back(std::move(*maximum));
  require(!found.empty(),
          "the search across missed visits did not reach a maximum within its limit of work; too "
          "few visits are one step apart, for a chain of ",
          states.size(), " states");
  std::ranges::stable_sort(found, std::greater<>(), &EmPoint::value);

  for (const EmPoint& point : found) {
    const auto is_same = [&](const EmPoint& other) {
      return (point.matrix - other.matrix).cwiseAbs().maxCoeff() < GapSearch::same_matrix;
    };
    if (std::ranges::any_of(maxima, is_same)) continue;
    if (!maxima.empty() && point.value > maxima[0].value - GapSearch::same_likelihood) {
      Index i = 0, j = 0;
      (point.matrix - maxima[0].matrix).cwiseAbs().maxCoeff(&i, &j);
      refuse<NoEstimate>(
          "the visits fit equally well if the step from '", states[i], "' to '", states[j],
          "' has the probability ", std::round(100 * maxima[0].matrix(i, j)) / 100, " or ",
          std::round(100 * point.matrix(i, j)) / 100, "; too few of them are one step apart");
    }
    maxima.push_back(point);
  }
  maxima[0] = with_exact_zeros(likelihood, std::move(maxima[0]));
  return maxima;
}

}  // namespace sojourn::detail
