#include <algorithm>
#include <cmath>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/panel/decoding.hpp>
#include <sojourn/panel/fit.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

namespace panel_decoding_test {

using namespace sojourn;
using Json = nlohmann::json;

/// The visits of the subjects that the reference decodes.
Visits decoded_cohort(const Json& given, const Json& subjects) {
  std::deque<std::string> ids;
  std::vector<Visit> rows;
  for (const Json& subject : subjects) {
    ids.push_back(subject["id"].dump());
    for (std::size_t k = 0; k < subject["time"].size(); ++k)
      rows.push_back(
          {ids.back(), subject["time"][k], subject["seen"][k].get_ref<const std::string&>()});
  }
  return Visits(rows, {}, {.states = given["states"], .exact = {"dead"}});
}

PanelModel misread_model(const Json& given, const Visits& visits,
                         const std::vector<std::string>& two_phase = {}) {
  PanelOptions options{.two_phase = two_phase};
  for (const Json& row : given["transitions"]) options.moves.push_back({row["from"], row["to"]});
  for (const Json& row : given["errors"]) options.misread.push_back({row["true"], row["seen"]});
  PanelModel model = panel_model(visits, options);
  for (std::size_t m = 0; const Json& row : given["transitions"])
    model.coefficients[model.moves[m++].rates] = std::log(row["rate"].get<double>());
  const std::vector odds{0.03 / 0.97, 0.17 / 0.77, 0.06 / 0.77, 0.11 / 0.89};
  for (std::size_t k = 0; k < odds.size(); ++k)
    model.coefficients[model.misreadings[k].log_odds] = std::log(odds[k]);
  return model;
}

TEST_CASE("decoded states and paths are the reference's, with death dated exactly") {
  const Json given = reference("panel.json")["models"]["cav_misclassified"];
  const Json& subjects = given["fixed"]["decoding"]["subjects"];
  const Visits visits = decoded_cohort(given, subjects);
  const PanelModel model = misread_model(given, visits);
  REQUIRE(subjects.size() == 8);
  double total = 0.0;
  for (const Json& subject : subjects) {
    const DecodedVisits decoded = decode_visits(model, visits, subject["id"].dump());
    total += decoded.log_likelihood;
    for (std::size_t k = 0; k < decoded.path.size(); ++k) {
      CHECK(model.states[decoded.path[k]] == subject["own_path"][k].get<std::string>());
      for (std::size_t s = 0; s < 4; ++s)
        CHECK_THAT(decoded.probabilities(to_index(k), to_index(s)),
                   WithinAbs(subject["own_probability"][k][s], 1e-10));
    }
  }
  CHECK_THAT(total, WithinAbs(log_likelihood(model, visits), 1e-9));
}

TEST_CASE("with hidden phases, the likeliest path is the best of all paths of states") {
  const Json given = reference("panel.json")["models"]["cav_misclassified"];
  const Visits visits = decoded_cohort(given, given["fixed"]["decoding"]["subjects"]);
  PanelModel model = misread_model(given, visits, {"well", "mild"});
  Random random(3);
  for (double& coefficient : model.coefficients) coefficient += random.normal();

  const std::vector<DecodedVisits> all = decode_all_visits(model, visits, {.threads = 2});
  for (Index subject = 0; subject < visits.subjects(); ++subject) {
    const auto rows = visits.rows(subject);
    std::vector<std::pair<std::vector<Index>, Vector<>>> paths{
        {{rows[0].reading}, first_weights(model, {}, 0, visits.members(rows[0].reading))}};
    for (std::size_t k = 1; k < rows.size(); ++k) {
      const Matrix<> step =
          step_matrix(model, {}, 0, rows[k - 1], rows[k], visits.members(rows[k].reading));
      for (const auto& [path, weights] : std::exchange(paths, {}))
        for (Index state = 0; state < 4; ++state) {
          const Vector<> own = record_weights(model, std::vector{state}, Dating::entry);
          const Vector<> next = own.cwiseProduct(step.transpose() * weights);
          if (next.sum() > 0) paths.emplace_back(path, next).first.push_back(state);
        }
    }
    double total = 0.0;
    for (const auto& path : paths) total += path.second.sum();
    const auto best =
        std::ranges::max(paths, {}, [](const auto& path) { return path.second.sum(); });
    CHECK(all[to_size(subject)].path == best.first);
    CHECK_THAT(all[to_size(subject)].path_probability, WithinRel(best.second.sum() / total, 1e-10));
  }
}

TEST_CASE("the present state follows from the last visit and the time since") {
  const Visits visits(
      {{"a", 0, "well"}, {"a", 1, "well"}, {"b", 0, "well"}, {"b", 1, "ill"}, {"b", 2, "dead"}},
      {.exact = {"dead"}});
  PanelModel model = panel_model(visits, {.moves = {{"well", "ill"}, {"ill", "dead"}}});
  model.coefficients.head(2) << std::log(0.2), std::log(0.5);
  const DecodedVisits decoded = decode_visits(model, visits, "a", {.after = 3});
  const double well = std::exp(-0.6), ill = 0.2 / 0.3 * (std::exp(-0.6) - std::exp(-1.5));
  CHECK(decoded.now == 4);
  CHECK(decoded.present.isApprox(Vector<>{{well, ill, 1 - well - ill}}, 1e-12));
  CHECK_THAT(decoded.present_if_alive[1], WithinRel(ill / (well + ill), 1e-12));

  const Visits newcomer({{"c", 0, "ill"}, {"c", 1, "alive"}, {"d", 0, "ill"}, {"d", 1, "well"}},
                        visit_options(model));
  CHECK(decode_visits(model, newcomer, "c").present == Vector<>{{0.0, 1.0, 0.0}});
  CHECK_THROWS_WITH(decode_visits(model, newcomer, "d"), mentions("no chance of being 'well'"));
  CHECK_THROWS_WITH(decode_visits(model, newcomer, "e"), mentions("no subject 'e'"));
}

}  // namespace panel_decoding_test
