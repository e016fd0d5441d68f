#ifdef SOJOURN_EXTERNAL_DATA
#include <filesystem>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/markov/spread_analysis.hpp>

#include "support/catch.hpp"

using namespace sojourn;

TEST_CASE("the published lung matrix: exact passage times, and walkers", "[external]") {
  const Chain<> chain =
      read_chain(std::filesystem::path(SOJOURN_EXTERNAL_DATA) / "metastasis/newton2012_matrix.csv");
  const Labels& sites = chain.states();
  const Matrix<> mean = mean_first_passage(chain);
  const SimulatedPassage walks = simulate_first_passage(chain, "Lung");
  const Index lung = sites.index("Lung");
  // The rows miss 1 by up to 2e-8 and are rescaled. Left as they are, Bladder's would be 619.9088.
  const std::vector<std::pair<std::string, double>> exact{
      {"LN (reg)", 5.6165}, {"LN (dist)", 8.1750}, {"Adrenal", 10.0959},
      {"Liver", 10.8195},   {"Lung", 12.8957},     {"Bladder", 619.9082}};
  for (const auto& site : exact)
    CHECK_THAT(mean(lung, sites.index(site.first)), WithinAbs(site.second, 5e-5));
  CHECK_THAT(mean(sites.index("Pleura"), sites.index("Adrenal")), WithinAbs(10.50, 0.005));

  CHECK((walks.arrived == 10'000).count() == 27);
  for (Index j = 0; j < chain.size(); ++j) {
    if (mean(lung, j) == infinity) {
      CHECK(walks.arrived[j] == 0);
    } else {
      CHECK_THAT(walks.mean[j], WithinAbs(mean(lung, j), 4 * walks.standard_error[j]));
    }
  }
}

TEST_CASE("all 27 cancers of MSK-MET train to the threshold", "[external]") {
  const Csv csv =
      read_csv(std::filesystem::path(SOJOURN_EXTERNAL_DATA) / "metastasis/mskmet_counts.csv");
  REQUIRE(csv.columns() == 28);
  for (Index j = 1; j < csv.columns(); ++j)
    for (const char* primary : {"primary", "Lung"}) {
      INFO(csv.name(j) << " from " << primary);
      const SiteCounts table =
          read_sites(csv, {.target = csv.name(j), .generic_source = GenericSource::all_columns});
      const SpreadAnalysis analysis = analyse_spread(
          spread_problem(table, primary), {.ensemble = 20, .walkers = 0, .resamples = 10});
      CHECK(analysis.ensemble.largest_residual <= 1e-5);
      CHECK(analysis.ensemble.strayed == 0);
      CHECK(analysis.max_entropy.converged);
      CHECK(analysis.least_squares.converged);
      CHECK(analysis.resampled->failed == 0);
    }
}
#endif
