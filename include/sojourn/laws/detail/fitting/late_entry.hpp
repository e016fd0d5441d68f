#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/detail/fitting/mixture_likelihood.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

// Under left truncation a mixture's weights are not the shares of those who were seen: a component
// that has all but ended by the first entry may have any weight.
namespace sojourn::detail {

/// The same likelihood, as if log n more waits had been seen to last through its `unwatched`
/// stretch. Of mixtures that fit about equally well, that prefers the one with least mass there.
[[nodiscard]] inline Likelihood anchored(Likelihood likelihood) {
  const auto [from, to] = likelihood.unwatched;
  if (to == 0) return likelihood;
  const double waits = std::log(std::max(likelihood.observations, 2.0));
  Terms lasted{.kind = Terms::Kind::survival, .time = {to}, .weight = {waits}};
  Terms entered{.kind = from > 0 ? Terms::Kind::survival : Terms::Kind::start,
                .time = {from},
                .weight = {-waits}};
  likelihood.terms.push_back(std::move(lasted));
  likelihood.terms.push_back(std::move(entered));
  return likelihood;
}

/// A warning if the `unwatched` stretch is over a tenth of follow-up, and otherwise nothing.
[[nodiscard]] inline std::string unwatched_warning(const Likelihood& likelihood) {
  const auto [from, to] = likelihood.unwatched;
  if (to - from <= 0.1) return {};
  return text(
      "few or none were watched from ", from * likelihood.unit, " to ", to * likelihood.unit,
      ", so answers that span those times are guesses; ask about the time that remains after them");
}

/// The share of the waits that each component is expected to hold, given when they were first seen.
[[nodiscard]] inline Vector<> shares_of_those_seen(const Mixture& mixture,
                                                   const Likelihood& likelihood) {
  Likelihood entries;
  for (const Terms& terms : likelihood.terms)
    if (terms.weight.front() < 0) entries.terms.push_back(terms);
  MixtureLikelihood data(std::move(entries));
  data.evaluate(mixture);
  return data.gradient().head(mixture.size()) / -likelihood.observations;
}

}  // namespace sojourn::detail
