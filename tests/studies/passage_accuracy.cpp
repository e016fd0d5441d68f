// The worst errors of first-passage values on the hard flowgraphs, by default and by EULER alone.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>
#include <string>
#include <vector>

#include <sojourn/flowgraph/passage.hpp>

#include "support/hard_laws.hpp"

namespace {

struct Worst {
  double absolute = 0;  ///< Of the cdf and of pending, over the reach.
  double relative = 0;  ///< Of those and of the density.
  double estimate = 0;  ///< The true error over the estimated one.
};

Worst measure(const sojourn::Passage<>& passage, const nlohmann::json& hard) {
  Worst worst;
  const auto curve = passage_curve(passage, hard["t"].get<std::vector<double>>());
  const auto compare = [&](const std::vector<double>& found, const std::vector<double>& errors,
                           const std::string& column) {
    for (std::size_t i = 0; i < found.size(); ++i) {
      const double truth = hard[column][i];
      const double miss = std::abs(found[i] - truth);
      if (column != "density") worst.absolute = std::max(worst.absolute, miss / reach(passage));
      worst.relative = std::max(worst.relative, miss / truth);
      if (errors[i] > 0) worst.estimate = std::max(worst.estimate, miss / errors[i]);
    }
  };
  compare(curve.cdf, curve.cdf_error, "cdf");
  compare(curve.pending, curve.pending_error, "survival");
  compare(curve.density, curve.density_error, "density");
  return worst;
}

}  // namespace

int main() try {
  std::puts(
      "| graph | absolute | relative | EULER, absolute | EULER, relative | error / estimate |");
  std::puts("| --- | --- | --- | --- | --- | --- |");
  const nlohmann::json cases = reference("hard_cases.json");
  for (const auto& hard : cases["flowgraph"]) {
    const auto passage = hard_case_passage(hard);
    const Worst usual = measure(passage, hard), euler = measure(by_euler(passage), hard);
    std::printf("| %s | %.0e | %.0e | %.0e | %.0e | %.1f |\n",
                hard["name"].get<std::string>().c_str(), usual.absolute, usual.relative,
                euler.absolute, euler.relative, euler.estimate);
  }
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
