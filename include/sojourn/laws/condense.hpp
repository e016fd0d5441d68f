#pragma once
#include <utility>

#include <sojourn/laws/detail/fitting/condense_times.hpp>
#include <sojourn/laws/likelihood_terms.hpp>

namespace sojourn {

/// Nearly the same likelihood in few terms, however large the sample. A law's log density is smooth
/// in log time, so the times in each stretch of that `width` give way to their three-point Gauss
/// rule. The error falls as width^6: search at about 0.7, and finish at about 0.2.
[[nodiscard]] inline Likelihood condensed(Likelihood likelihood, double width) {
  for (Terms& terms : likelihood.terms) terms = detail::condensed_terms(std::move(terms), width);
  likelihood.shortest = detail::to_30_bits(likelihood.shortest);
  return likelihood;
}

}  // namespace sojourn
