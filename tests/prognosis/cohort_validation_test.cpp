#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include <sojourn/flowgraph/validation.hpp>
#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

/// The peers' script leaves out those who lack a covariate, and deals the rest in the file's order.
Folds folds_of_the_peers(const Histories& cohort, const std::vector<std::string>& covariates) {
  const auto record = [&](Index subject) { return cohort.stays(subject).front().record; };
  std::vector<Index> order = detail::indices_below(cohort.subjects());
  std::ranges::sort(order, {}, record);
  Folds folds{{"0", "1", "2", "3", "4"}, std::vector<Index>(order.size())};
  for (Index dealt = 0; const Index subject : order)
    if (std::ranges::none_of(covariates, [&](const std::string& name) {
          return std::isnan(cohort.covariate(name).values[to_size(record(subject))]);
        }))
      folds.of_subject[to_size(subject)] = dealt++ % 5;
  return folds;
}

}  // namespace

TEST_CASE("out of fold, the default fit predicts death as well as a Cox model with splines") {
  const nlohmann::json peers = reference("validation.json")["peers"];
  for (const auto& peer : peers) {
    const std::string name = peer["cohort"];
    const std::vector<std::string> covariates = peer["covariates"];
    const Histories cohort = read_histories(in_repository("examples/data/" + name + ".csv"));
    const Validation validation =
        cross_validate(fit_to_subjects(cohort, {.covariates = covariates}),
                       validation_cohort(cohort, cohort.states()[0], {"death"}),
                       folds_of_the_peers(cohort, covariates), {.times = {5}});
    const RiskScores& scores = validation.scores[0];
    INFO(name << ": AUC " << scores.auc.value << ", with no covariates "
              << scores.null_brier.value);
    CHECK(validation.subjects.size() == peer["subjects"].get<std::size_t>());
    CHECK(scores.brier.value < peer["cox_splines"]["brier"].get<double>() + 0.002);
  }
}

TEST_CASE("a cohort's validation is the same on any number of threads", "[threads]") {
  const Histories cohort = read_histories(in_repository("examples/data/bladder.csv"));
  const auto validated = [&](int threads) {
    return cross_validate(cohort, {.from = "disease_free", .to = {"recurrence"}},
                          {.fit = {.covariates = {"treatment"}, .threads = threads}, .folds = 3});
  };
  const Validation alone = validated(1), together = validated(3);
  REQUIRE(alone.scores.size() >= 5);
  CHECK(alone.scores[2].brier.value == together.scores[2].brier.value);
  CHECK(alone.subjects.back().risks == together.subjects.back().risks);
}
