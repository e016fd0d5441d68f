#pragma once
#include <cmath>
#include <utility>
#include <vector>

#include <sojourn/laws/likelihood.hpp>
#include <sojourn/laws/mixture_likelihood.hpp>

// Under left truncation a mixture's weights are not the shares of those who were seen: a component
// that has all but ended by the first entry may have any weight.
namespace sojourn::detail {

/// The same likelihood, as if log n more waits had been seen to last from 0 to its `early_entry`.
/// Among mixtures that fit about equally well, that prefers the one with the least mass before
/// then.
[[nodiscard]] inline Likelihood anchored(Likelihood likelihood) {
  if (likelihood.early_entry == 0) return likelihood;
  const double waits = std::log(likelihood.observations);
  const std::vector<Index>& rows = likelihood.terms.back().rows;
  Terms lasted{.kind = Terms::Kind::survival, .time = {likelihood.early_entry}, .weight = {waits}};
  if (!rows.empty())
    lasted.rows.push_back(rows.front());  // they have an early entrant's covariates
  Terms began{.kind = Terms::Kind::start, .time = {0.0}, .weight = {-waits}, .rows = lasted.rows};
  likelihood.terms.push_back(std::move(lasted));
  likelihood.terms.push_back(std::move(began));
  return likelihood;
}

/// The share of the waits that each component is expected to hold, given when they were first seen.
[[nodiscard]] inline std::vector<double> shares_of_those_seen(const Mixture& mixture,
                                                              const Likelihood& likelihood) {
  Likelihood entries;
  for (const Terms& terms : likelihood.terms)
    if (terms.weight.front() < 0) entries.terms.push_back(terms);
  MixtureLikelihood data(std::move(entries));
  data.evaluate(mixture);
  std::vector<double> shares = data.gradient().weight;
  for (double& share : shares) share /= -likelihood.observations;
  return shares;
}

}  // namespace sojourn::detail
