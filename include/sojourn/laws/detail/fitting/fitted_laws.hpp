#pragma once
#include <utility>
#include <vector>

#include <sojourn/laws/detail/fitting/mixture_model.hpp>
#include <sojourn/laws/erlang_mixture.hpp>

// A fitted mixture's components as laws, in the user's unit of time.
namespace sojourn::detail {

/// The components that lead to `exit`.
[[nodiscard]] inline ErlangMixture<> erlang_law(const Mixture& mixture, Index exit, double unit) {
  std::vector<double> weights;
  std::vector<int> shapes;
  std::vector<double> rates;
  const double total = mixture.weight_of(exit);
  for (const Component& c : mixture.components) {
    if (c.exit != exit) continue;
    weights.push_back(c.weight / total);
    shapes.push_back(static_cast<int>(c.shape));
    rates.push_back(c.shape / (c.scale * unit));
  }
  return {std::move(weights), std::move(shapes), std::move(rates)};
}

}  // namespace sojourn::detail
