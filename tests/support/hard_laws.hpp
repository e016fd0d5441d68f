#pragma once
#include <cmath>
#include <vector>

#include <sojourn/flowgraph/passage.hpp>
#include <sojourn/laws/lognormal.hpp>
#include <sojourn/laws/weibull.hpp>

#include "support/files.hpp"

/// A law as `hard_cases.json` writes it, with its times in this unit.
inline sojourn::AnyLaw<> hard_case_law(const nlohmann::json& law, double unit = 1) {
  const auto number = [&](std::size_t i) { return law[i].get<double>(); };
  if (law[0] == "gamma") return sojourn::Gamma(number(1), number(2) / unit);
  if (law[0] == "weibull") return sojourn::Weibull(number(1), number(2) * unit);
  if (law[0] == "lognormal") return sojourn::Lognormal(number(1) + std::log(unit), number(2));
  std::vector<double> weights, rates;
  std::vector<int> shapes;
  for (std::size_t i = 1; i < law.size(); ++i) {
    weights.push_back(law[i][0]);
    shapes.push_back(law[i][1]);
    rates.push_back(law[i][2].get<double>() / unit);
  }
  return sojourn::ErlangMixture(weights, shapes, rates);
}

/// The passage of one of its flowgraphs.
inline sojourn::Passage<> hard_case_passage(const nlohmann::json& hard, double unit = 1) {
  std::vector<sojourn::Branch<>> branches;
  for (const auto& edge : hard["edges"])
    branches.push_back({edge[0].dump(), edge[1].dump(), edge[2], hard_case_law(edge[3], unit)});
  return first_passage(sojourn::Flowgraph(branches), "0", hard["target"].dump());
}
