#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <boost/math/special_functions/beta.hpp>
#include <boost/math/special_functions/erf.hpp>

#include <sojourn/core/math_policy.hpp>
#include <sojourn/markov/chain.hpp>
#include <sojourn/markov/detail/estimation/checks.hpp>
#include <sojourn/markov/detail/estimation/counting.hpp>
#include <sojourn/markov/detail/estimation/effective_steps.hpp>
#include <sojourn/markov/detail/estimation/gap_fit.hpp>
#include <sojourn/markov/sequences.hpp>
#include <sojourn/stats/confidence.hpp>

namespace sojourn {

struct EstimateChainOptions {
  /// States that are never left and never missed, such as death: each is recorded on its own step.
  std::vector<std::string> absorbing{};
  /// States that are never left, but are only found at a visit, some time after they were entered.
  std::vector<std::string> undated{};
};

/// A lower peak of the likelihood. There can be some when visits are missed.
struct LocalMaximum {
  Matrix<> matrix{};
  double log_likelihood = 0;
};

struct ChainEstimate {
  Chain<> chain;
  SparseRows<> counts;             ///< The transitions seen between visits one step apart.
  Array<bool> declared;            ///< Absorbing by declaration, and so not estimated.
  Array<bool> dated{};             ///< Those of them that are never missed.
  double log_likelihood = 0;       ///< Given the first state seen in each sequence.
  std::vector<VisitPairs> gaps{};  ///< The visits further apart, in order of distance.
  SparseRows<> expected{};         ///< `counts`, and the transitions expected within the gaps.
  std::vector<LocalMaximum> other_maxima{};
};

/// The transitions seen between each pair of states, at visits one step apart.
[[nodiscard]] inline SparseRows<> count_transitions(const Sequences& sequences) {
  const Index n = sequences.states.size();
  Index steps = 0;
  for (const auto& path : sequences.paths) steps += std::ssize(path);
  SparseRows<> counts(n, n);
  if (n * n <= 2 * steps)
    detail::count_densely(sequences, counts);
  else
    detail::count_sparsely(sequences, counts);
  counts.finalize();
  return counts;
}

namespace detail {

/// Each row's counts over their sum.
[[nodiscard]] inline SparseRows<> shares_of_rows(const SparseRows<>& counts,
                                                 const StateSet& absorbing) {
  SparseRows<> rows(counts.rows(), counts.cols());
  rows.reserve(counts.nonZeros() + absorbing.count());
  for (Index i = 0; i < counts.rows(); ++i) {
    rows.startVec(i);
    const double total = counts.row(i).sum();
    if (absorbing[i]) rows.insertBack(i, i) = 1;
    for (SparseRows<>::InnerIterator cell(counts, i); cell && !absorbing[i]; ++cell)
      rows.insertBack(i, cell.col()) = cell.value() / total;
  }
  rows.finalize();
  return rows;
}

}  // namespace detail

/// Maximum likelihood. Visits k steps apart contribute P^k, so with none missed each row is its
/// counts over their sum. A state with no step from it is refused unless it is declared absorbing.
[[nodiscard]] inline ChainEstimate estimate_chain(const Sequences& sequences,
                                                  const EstimateChainOptions& options = {}) {
  using namespace detail;
  const Labels& states = sequences.states;
  const SparseRows<> counts = count_transitions(sequences);
  const StateSet undated = named_states(states, options.undated);
  const StateSet dated = named_states(states, options.absorbing);
  require(!(dated && undated).any(), "a state cannot be declared both absorbing and undated");
  const StateSet declared = dated || undated;

  // The counts tell whether there is a gap or a fault, which spares most data a second pass.
  double uncounted = -counts.sum();
  for (const auto& path : sequences.paths)
    uncounted += static_cast<double>(std::max<Index>(std::ssize(path) - 1, 0));
  for (const Index i : members(declared)) uncounted += counts.row(i).sum() - counts.coeff(i, i);
  std::vector<VisitPairs> gaps;
  if (uncounted > 0) gaps = find_gaps(sequences, declared, dated);
  require(counts.nonZeros() > 0 || !gaps.empty(),
          "no sequence has two visits, so no transition is seen");
  check_rows_are_seen(sequences, counts, gaps, declared);

  if (gaps.empty()) {
    const SparseRows<> rows = shares_of_rows(counts, declared);
    const double log_likelihood =
        counts.cwiseProduct(rows.unaryExpr([](double p) { return std::log(p); })).sum();
    return {Chain<>(states, rows), counts, declared, dated, log_likelihood, {}, counts};
  }
  const std::vector<EmPoint> maxima =
      likelihood_maxima(GapLikelihood(counts, gaps, declared, dated), states);
  ChainEstimate estimate{
      Chain<>(states, maxima[0].matrix), counts, declared, dated, maxima[0].value, std::move(gaps),
      maxima[0].expected.sparseView()};
  for (const Index i : members(declared)) estimate.expected.coeffRef(i, i) = counts.coeff(i, i);
  estimate.expected.makeCompressed();
  for (std::size_t k = 1; k < maxima.size(); ++k)
    estimate.other_maxima.push_back({maxima[k].matrix, maxima[k].value});
  return estimate;
}

/// What a reader of the estimate must be told: doubtful states, and doubtful ends of follow-up.
[[nodiscard]] inline std::vector<std::string> estimate_warnings(const ChainEstimate& estimate,
                                                                const Sequences& sequences) {
  const Vector<> stays = estimate.chain.matrix().diagonal();
  Vector<> visits = estimate.counts * Vector<>::Ones(stays.size());
  for (const VisitPairs& gap : estimate.gaps) visits[gap.from] += gap.count;
  std::vector<std::string> warnings;
  const auto warn = [&](const detail::StateSet& set, const char* before, const char* after) {
    if (!set.any()) return;
    Labels names;
    for (const Index state : detail::members(set)) names.add(sequences.states[state]);
    warnings.push_back(
        text(detail::first_place(sequences, set), ": ", before, names.listed(), after));
  };
  warn(!estimate.declared && visits.array() == 1, "only one step is seen from ",
       "; check the spelling");
  warn(!estimate.declared && stays.array() == 1, "no sequence leaves ",
       ", so the chain ends there; declare it absorbing if that is right, or as a code for a "
       "missed visit if it only ends follow-up");
  if (const auto warning = detail::open_ends_warning(sequences, estimate.declared);
      warning && estimate.dated.any())
    warnings.push_back(*warning);
  return warnings;
}

struct TransitionIntervals {
  Matrix<> lower{};
  Matrix<> upper{};
};

namespace detail {

/// Widens `limits` to hold Clopper and Pearson's interval for each share `p` of so many `steps`,
/// which need not be whole.
inline void cover_binomial(TransitionIntervals& limits, const Matrix<>& p, const Matrix<>& steps,
                           const StateSet& declared, double tail) {
  for (const Index i : members(!declared)) {
    std::map<std::pair<double, double>, ConfidenceInterval> known;  // a long row has many repeats
    for (Index j = 0; j < p.cols(); ++j) {
      const double hits = p(i, j) * steps(i, j), misses = (1 - p(i, j)) * steps(i, j);
      const auto [entry, is_new] = known.try_emplace({hits, misses});
      if (is_new)  // under a thousandth of a count puts the limit at 0 or 1, to rounding
        entry->second = {
            hits < 1e-3 ? 0 : boost::math::ibeta_inv(hits, misses + 1, tail, MathPolicy()),
            misses < 1e-3 ? 1 : boost::math::ibetac_inv(hits + 1, misses, tail, MathPolicy())};
      limits.lower(i, j) = std::min(limits.lower(i, j), entry->second.lower);
      limits.upper(i, j) = std::max(limits.upper(i, j), entry->second.upper);
    }
  }
}

}  // namespace detail

/// Clopper and Pearson's interval for each probability, given the number of steps from its state.
/// Across missed visits that is the effective number, and the interval also spans every other
/// maximum that a likelihood-ratio test would not reject.
[[nodiscard]] inline TransitionIntervals confidence_intervals(const ChainEstimate& estimate,
                                                              double level = 0.95) {
  using namespace detail;
  const double tail = tail_beyond(level);
  const Matrix<> best = estimate.chain.dense();
  const Matrix<> seen =
      (estimate.counts * Vector<>::Ones(best.cols())).eval().replicate(1, best.cols());
  TransitionIntervals limits{best, best};
  if (estimate.gaps.empty()) {
    cover_binomial(limits, best, seen, estimate.declared, tail);
    return limits;
  }
  const GapLikelihood likelihood(estimate.counts, estimate.gaps, estimate.declared, estimate.dated);
  const auto cover = [&](const Matrix<>& p) {
    cover_binomial(limits, p, effective_steps(likelihood, p).value_or(seen), estimate.declared,
                   tail);
  };
  cover(best);
  const double half_chi_square = std::pow(boost::math::erf_inv(level, MathPolicy()), 2);
  for (const LocalMaximum& other : estimate.other_maxima)
    if (other.log_likelihood > estimate.log_likelihood - half_chi_square) cover(other.matrix);
  return limits;
}

}  // namespace sojourn
