#pragma once
#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include <sojourn/core/types.hpp>
#include <sojourn/hazards/detail/move_likelihood.hpp>
#include <sojourn/hazards/detail/rules.hpp>

// Which interactions are worth a test. There are too many to put them all in the likelihood, so
// they are ranked by the residuals of the model without them.
namespace sojourn::detail {

/// The regressors of an interaction, in rising order.
using Factors = std::vector<Index>;

/// Chi-squares that take the other coefficients as known, and so are too small.
class RoughTests {
 public:
  RoughTests(const MoveHazard& move, const MoveLikelihood& likelihood)
      : residuals_(likelihood.residuals(move.coefficients)) {
    const Vector<> shares = residuals_.variances.col(0) / residuals_.variances.col(0).sum();
    const auto centred = [&](const Array<>& z) -> Array<> { return z - z.matrix().dot(shares); };
    for (const HazardTerm& term : move.terms) {
      if (values_.contains(term.regressor)) continue;
      const Array<>& z = values_[term.regressor] =
          centred(likelihood.data().multiplier(move, term.regressor));
      if (move.has(HazardTerm::Kind::bend, term.regressor))
        squares_[term.regressor] = centred(z.square());
    }
  }

  /// The greatest of those of the product, of its drift, and of the product with one factor
  /// squared.
  [[nodiscard]] double operator()(const Factors& factors) const {
    const Array<> plain = product(factors, {});
    double greatest = 0.0;
    for (Index shape = 0; shape < residuals_.scores.cols(); ++shape)
      greatest = std::max(greatest, chi_square(plain, shape));
    for (const Index k : factors)
      if (squares_.contains(k)) greatest = std::max(greatest, chi_square(product(factors, k), 0));
    return greatest;
  }

 private:
  [[nodiscard]] Array<> product(const Factors& factors, std::optional<Index> squared) const {
    const auto column = [&](Index k) -> const Array<>& {
      return (k == squared ? squares_ : values_).at(k);
    };
    Array<> all = column(factors[0]) * column(factors[1]);
    for (std::size_t i = 2; i < factors.size(); ++i) all *= column(factors[i]);
    return all;
  }

  [[nodiscard]] double chi_square(const Array<>& column, Index shape) const {
    const double score = residuals_.scores.col(shape).dot(column.matrix());
    return score * score / (residuals_.variances.col(shape).dot(column.square().matrix()) + 1e-6);
  }

  SmoothLikelihood::Residuals residuals_;
  std::map<Index, Array<>> values_, squares_;  ///< Each has no mean over the expected events.
};

/// Pairs come first. A triple is tried once one of its pairs has been found.
class InteractionSearch {
 public:
  explicit InteractionSearch(std::set<Factors> pairs) : pairs_(std::move(pairs)), open_(pairs_) {}

  [[nodiscard]] double evidence_needed(HazardTerm::Kind kind) const {
    return HazardRules::least_interaction_evidence(std::ssize(pairs_)) +
           (kind == HazardTerm::Kind::linear ? 0.0 : HazardRules::flexible_interaction_evidence);
  }

  /// The few with the greatest rough chi-squares. A test needs over twice the evidence to pass.
  [[nodiscard]] std::vector<Factors> likeliest(const MoveHazard& move,
                                               const MoveLikelihood& likelihood) const {
    if (open_.empty()) return {};
    const RoughTests test(move, likelihood);
    std::multimap<double, Factors, std::greater<>> ranked;
    for (const Factors& factors : open_)
      if (const double chi_square = test(factors);
          chi_square > evidence_needed(HazardTerm::Kind::linear))
        ranked.emplace(chi_square, factors);
    std::vector<Factors> chosen;
    for (const auto& entry : ranked)
      if (std::ssize(chosen) < HazardRules::interactions_in_a_round) chosen.push_back(entry.second);
    return chosen;
  }

  void accept(const Factors& factors) {
    if (open_.erase(factors) == 0) return;
    found_.insert(factors);
    if (factors.size() > 2) return;
    for (const Factors& pair : pairs_) {
      Factors all;
      std::ranges::set_union(factors, pair, std::back_inserter(all));
      if (all.size() == 3 && !found_.contains(all) && pairs_.contains({all[0], all[1]}) &&
          pairs_.contains({all[0], all[2]}) && pairs_.contains({all[1], all[2]}))
        open_.insert(all);
    }
  }

 private:
  std::set<Factors> pairs_;  ///< All that are allowed.
  std::set<Factors> open_, found_;
};

/// The terms by which some of the move's regressors may interact: their product, which may drift,
/// and each one's bend times the others. The time of entry multiplies no term.
[[nodiscard]] inline std::vector<HazardTerm> interaction_terms(const MoveHazard& move,
                                                               const Factors& factors) {
  using Kind = HazardTerm::Kind;
  const auto bend_of = [&](Index k) { return move.terms[move.find(Kind::bend, k)].bend; };
  const auto term = [&](Kind kind, Index own) {
    HazardTerm made{.kind = kind, .regressor = own, .by = factors};
    made.by.erase(std::ranges::find(made.by, own));
    if (kind == Kind::bend) made.bend = bend_of(own);
    return made;
  };
  // A multiplier's tails are cut, so the product belongs to the factor with the longest.
  const Index own = std::ranges::max(factors, {}, [&](Index k) {
    if (k == HazardTerm::entry) return infinity;
    return move.has(Kind::bend, k) ? bend_of(k).knots().cwiseAbs().maxCoeff() : 0.0;
  });
  std::vector<HazardTerm> terms;
  if (move.drift.size() > 0) terms.push_back(term(Kind::drift, own));
  if (factors[0] == factors[1]) return terms;
  terms.push_back(term(Kind::linear, own));
  for (const Index k : factors)
    if (move.has(Kind::bend, k) && (own != HazardTerm::entry || k == own))
      terms.push_back(term(Kind::bend, k));
  return terms;
}

}  // namespace sojourn::detail
