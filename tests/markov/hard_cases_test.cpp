#include <string>
#include <vector>

#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/markov/passage_times.hpp>

#include "markov/chains.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Chain<> hard_chain(const nlohmann::json& description) {
  const Index n = description["states"];
  Matrix<> matrix = Matrix<>::Zero(n, n);
  for (const auto& entry : description["entries"])
    matrix(entry[0].get<Index>(), entry[1].get<Index>()) = entry[2];
  matrix.diagonal() = 1 - matrix.rowwise().sum().array();
  return {numbered(n), matrix};
}

void check_each(const Vector<>& values, const nlohmann::json& truth) {
  REQUIRE(to_size(values.size()) == truth.size());
  for (Index i = 0; i < values.size(); ++i) {
    CAPTURE(i);
    if (truth[to_size(i)].is_null()) {
      CHECK(std::isnan(values[i]));
    } else {
      check_close(values[i], truth[to_size(i)]);
    }
  }
}

}  // namespace

TEST_CASE("classes, stationary laws and absorption match 50-digit values") {
  const auto cases = reference("hard_cases.json")["markov_chain"];
  for (const auto& truth : cases) {
    INFO(truth["name"]);
    const Chain<> chain = hard_chain(truth);
    const auto closed = closed_classes(chain);
    const auto laws = stationary_laws(chain);
    REQUIRE(closed.size() == truth["closed_classes"].size());
    for (std::size_t c = 0; c < closed.size(); ++c) {
      CHECK(closed[c].states == truth["closed_classes"][c].get<std::vector<Index>>());
      CHECK(closed[c].period == truth["periods"][c].get<Index>());
      check_each(laws[c], truth["stationary"][c]);
    }
    const Matrix<> ends = absorption(chain);
    CHECK(ends.maxCoeff() <= 1);
    for (Index i = 0; i < chain.size(); ++i)
      check_each(ends.row(i), truth["absorption"][to_size(i)]);
  }
}

TEST_CASE("passages match 50-digit values: by target, for all pairs, and as laws") {
  const auto cases = reference("hard_cases.json")["markov_chain"];
  for (const auto& description : cases) {
    const Chain<> chain = hard_chain(description);
    const PassageMoments<> pairs = first_passage_moments(chain);
    for (const auto& truth : description["passage"]) {
      INFO(description["name"] << " to " << truth["target"]);
      std::vector<std::string> targets;
      for (const Index target : truth["target"]) targets.push_back(chain.states()[target]);
      const PassageTimes<> times = passage_times(chain, targets);
      check_each(times.reach, truth["hit_probability"]);
      check_each(times.mean, truth["mean"]);
      check_each(times.sd, truth["sd"]);

      for (Index i = 0; i < chain.size(); ++i) {
        CAPTURE(i);
        const auto at = [&](const char* column) { return truth[column][to_size(i)]; };
        const bool certain = at("certain");
        CHECK(times.certain[i] == certain);

        const auto law = first_passage(chain, point_mass(chain, chain.states()[i]), targets);
        check_close(reach(law), at("hit_probability"));
        check_close(mean(law), certain ? at("mean").get<double>() : infinity);
        if (reach(law) > 0) check_close(law.moments().sd, at("sd"));

        const Index j = truth["target"][0];
        if (targets.size() > 1 || i == j) continue;
        check_close(pairs.mean(i, j), certain ? at("mean").get<double>() : infinity);
        check_close(pairs.sd(i, j), certain ? at("sd").get<double>() : infinity);
      }
    }
  }
}
