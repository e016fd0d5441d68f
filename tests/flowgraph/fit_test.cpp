#include <cmath>
#include <string>
#include <vector>

#include <sojourn/io/histories.hpp>

#include "support/catch.hpp"
#include "support/cohorts.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

Histories real_cohort(const std::string& name) {
  return read_histories(in_repository("examples/data/" + name));
}

/// The same histories with other times, and only for subjects whose first stay outlasts `entry_of`.
template <std::invocable<Index> Entry>
Histories rewritten(const Histories& cohort, double factor, Entry entry_of) {
  std::vector<Record> records;
  for (Index subject = 0; subject < cohort.subjects(); ++subject) {
    const double late = entry_of(subject);
    if (late > cohort.stays(subject).front().exit) continue;
    for (const Stay& stay : cohort.stays(subject))
      records.push_back({cohort.id(subject), cohort.states()[stay.from],
                         stay.to == Stay::censored ? std::string_view() : cohort.states()[stay.to],
                         factor * std::max(stay.entry, late), factor * stay.exit});
  }
  return Histories(records, {}, {}, LateEntry::truncated);
}

/// The cohort's log-likelihood from the graph's own laws, stay by stay.
double direct_log_likelihood(const Histories& cohort, const Flowgraph<>& graph) {
  const double shortest = detail::shortest_duration(cohort);
  double sum = 0.0;
  for (const Stay& stay : cohort.stays()) {
    double chance = stay.to == Stay::censored ? 1.0 : 0.0;
    for (const Branch<>& branch : graph.branches()) {
      if (branch.from != cohort.states()[stay.from]) continue;
      if (stay.to == Stay::censored) {
        chance -= branch.probability * cdf(branch.law, stay.duration);
      } else if (branch.to == cohort.states()[stay.to]) {
        chance = branch.probability *
                 (stay.duration > 0 ? pdf(branch.law, stay.duration) : cdf(branch.law, shortest));
      }
    }
    sum += std::log(chance);
  }
  return sum;
}

double gap_to_truth(const FlowgraphFit& fit, const Flowgraph<>& truth, const std::string& from,
                    const std::string& to) {
  const PassageQuestion question{from, {to}, {0.25, 0.5, 1, 2, 3, 4, 6, 8, 10}};
  return cohorts::largest_gap(summarise_passage(fit, question).cdf,
                              summarise_passage(truth, question).cdf);
}

}  // namespace

TEST_CASE("Erlang mixtures stay near Aalen-Johansen on four real cohorts") {
  const auto [name, most] = GENERATE(table<std::string, double>(
      {{"bladder.csv", 0.045}, {"rotterdam.csv", 0.04}, {"colon.csv", 0.03}, {"mgus2.csv", 0.02}}));
  const Histories cohort = real_cohort(name);
  const FlowgraphFit fit = fit_flowgraph(cohort, {.family = Family::erlang_mixture});
  CHECK(fit.converged);
  CHECK(cohorts::gap_to_aalen_johansen(cohort, fit) <= most);
  const FlowgraphFit exact =
      fit_flowgraph(cohort, {.family = Family::erlang_mixture, .time_step = 0});
  CHECK_THAT(exact.log_likelihood, WithinRel(direct_log_likelihood(cohort, exact.graph), 1e-10));
}

TEST_CASE("the rubio fit is at least as close as the recipe in R, on every transition") {
  const nlohmann::json recipe = reference("rubio_recipe.json")["cohorts"];
  for (const auto& cohort : recipe.items()) {
    const FlowgraphFit fit =
        fit_flowgraph(real_cohort(cohort.key()), {.method = FlowgraphMethod::rubio});
    REQUIRE(fit.branches.size() == cohort.value().size());
    for (const auto& expected : cohort.value()) {
      const auto ours = std::ranges::find_if(fit.branches, [&](const BranchSummary& b) {
        return b.from == expected.value("from", "") && b.to == expected.value("to", "");
      });
      REQUIRE(ours != fit.branches.end());
      CHECK(ours->sum_of_squares <= expected["sum_of_squares"].get<double>());
      CHECK_THAT(fit.graph.branches()[to_size(ours - fit.branches.begin())].probability,
                 WithinRel(expected["probability"].get<double>(), 1e-9));
    }
  }
}

TEST_CASE("the default fit is near a truth outside its family") {
  double mean_gap = 0.0;
  for (std::uint64_t seed = 1; seed <= 20; ++seed)
    mean_gap += gap_to_truth(fit_flowgraph(cohorts::draw(cohorts::weibull_truth(), 1000, seed)),
                             cohorts::weibull_truth(), "well", "dead") /
                20;
  CHECK(mean_gap <= 0.027);
}

TEST_CASE("a change of time unit only rescales the answer") {
  const Histories years = real_cohort(GENERATE("bladder_recurrent.csv", "colon.csv"));
  const double factor = GENERATE(365.25 * 86400, 1e-3);
  const FlowgraphOptions options =
      GENERATE(FlowgraphOptions(), FlowgraphOptions{.family = Family::erlang_mixture},
               FlowgraphOptions{.method = FlowgraphMethod::rubio});
  const auto a = summarise_passage(fit_flowgraph(years, options), {"disease_free", {"death"}, {3}});
  const auto b =
      summarise_passage(fit_flowgraph(rewritten(years, factor, [](Index) { return 0.0; }), options),
                        {"disease_free", {"death"}, {3 * factor}});
  CHECK_THAT(b.cdf[0], WithinRel(a.cdf[0], 1e-9));
  CHECK_THAT(b.hazard[0] * factor, WithinRel(a.hazard[0], 1e-9));
  CHECK_THAT(b.reach, WithinRel(a.reach, 1e-9));
  CHECK_THAT(b.mean_given_arrival / factor, WithinRel(a.mean_given_arrival, 1e-9));
}

TEST_CASE("six states with cycles and rare branches are recovered, from exact or monthly times") {
  const Flowgraph<> truth({{"well", "mild", 0.7, Gamma(2, 2)},
                           {"well", "dead", 0.1, Weibull(2, 4)},
                           {"well", "rare", 0.0007, Gamma(1, 1)},
                           {"mild", "well", 0.4, Lognormal(-1, 0.8)},
                           {"mild", "severe", 0.55, Gamma(3, 3)},
                           {"severe", "severe", 0.3, Gamma(1, 4)},
                           {"severe", "treated", 0.3, Gamma(8, 16)},
                           {"severe", "dead", 0.4, Weibull(0.9, 1)},
                           {"treated", "mild", 0.8, Gamma(2, 1)},
                           {"rare", "dead", 1.0, Gamma(1, 1)}});
  const Histories exact = cohorts::draw(truth, 3000, 8);
  const FlowgraphFit fit = fit_flowgraph(exact);
  CHECK(fit.converged);
  CHECK(gap_to_truth(fit, truth, "well", "dead") < 0.025);
  CHECK(gap_to_truth(fit, truth, "treated", "severe") < 0.05);
  REQUIRE_FALSE(fit.warnings.empty());
  CHECK_THAT(fit.warnings.front(), mentions("'well' to 'rare'") && mentions("constant"));

  std::vector<Record> records;
  for (Index subject = 0; subject < exact.subjects(); ++subject)
    for (const Stay& stay : exact.stays(subject))
      records.push_back({exact.id(subject), exact.states()[stay.from],
                         stay.to < 0 ? std::string_view() : exact.states()[stay.to],
                         std::round(12 * stay.entry) / 12, std::round(12 * stay.exit) / 12});
  const FlowgraphFit monthly = fit_flowgraph(Histories(records));
  CHECK(monthly.converged);
  CHECK(monthly.states[1].zero_length > 0);
  CHECK(gap_to_truth(monthly, truth, "well", "dead") < 0.025);
}

TEST_CASE("left truncation is conditioned on") {
  const Histories full = cohorts::draw(cohorts::weibull_truth(), 20000, 3);
  const Histories late =
      rewritten(full, 1, [](Index subject) { return static_cast<double>(subject % 4); });
  const FlowgraphFit fit = fit_flowgraph(late);
  CHECK(gap_to_truth(fit, cohorts::weibull_truth(), "well", "dead") < 0.02);
  CHECK_THAT(empirical_passage(late, "well", {"dead"}).at(4),
             WithinAbs(cdf(first_passage(cohorts::weibull_truth(), "well", "dead"), 4), 0.02));
}

TEST_CASE("a cohort that is first seen late is fitted from there on, and the fit says so") {
  const Flowgraph<> truth({{"well", "dead", 1.0, Weibull(9, 85)}});
  const Histories lives =
      simulate_histories(truth, "well",
                         {.subjects = 900,
                          .censoring = [](Random& r) { return 80 + 20 * r.uniform(); },
                          .seed = GENERATE(1U, 2U, 3U)});
  const Histories late =
      rewritten(lives, 1, [](Index i) { return 60 + static_cast<double>(i % 20); });
  const FlowgraphFit fit = fit_flowgraph(late, {.family = GENERATE("smooth", "erlang-mixture")});
  const auto risk = [](const Flowgraph<>& graph) {
    return cdf(first_passage(graph, "well", "dead", {.elapsed = 60}), 20);
  };
  CHECK_THAT(risk(fit.graph), WithinAbs(risk(truth), 0.07));
  CHECK_THROWS_WITH(first_passage(fit, "well", "dead"), mentions("watched in 'well' before 60"));
  const auto limits =
      bootstrap(late, fit, [&](const FlowgraphFit& f) { return std::vector{risk(f.graph)}; },
                {.replicates = 99});
  CHECK((limits.failed == 0 && limits.upper[0] - limits.lower[0] < 0.15));
}

TEST_CASE("a move alone in its state has its family's own law, and each move may have its family") {
  const Flowgraph<> truth(
      {{"well", "ill", 1.0, Weibull(1.3, 2.5)}, {"ill", "dead", 1.0, Lognormal(0.5, 0.9)}});
  const Histories cohort = cohorts::draw(truth, 4000, 5);
  const FlowgraphFit fit = fit_flowgraph(
      cohort, {.family = Family::weibull, .families = {{{"ill", "dead"}, "lognormal"}}});
  CHECK_THAT(fit.graph.branches()[0].law.target<Weibull<>>()->shape(), WithinRel(1.3, 0.05));
  CHECK_THAT(fit.graph.branches()[1].law.target<Lognormal<>>()->sigma(), WithinRel(0.9, 0.07));
  CHECK_THAT(fit.log_likelihood, WithinRel(direct_log_likelihood(cohort, fit.graph), 1e-10));
  CHECK(fit.warnings.empty());
}

TEST_CASE("a tiny cohort gets the closed form, and one with no event gets no estimate") {
  const FlowgraphFit fit = fit_flowgraph({{"a", "well", "ill", 0, 1},
                                          {"b", "well", "ill", 0, 3},
                                          {"c", "well", "dead", 0, 5},
                                          {"a", "ill", "", 1, 2}},
                                         {.family = Family::erlang_mixture});
  const Passage<> to_ill = first_passage(fit.graph, "well", "ill");
  CHECK_THAT(reach(to_ill), WithinRel(2.0 / 3, 1e-5));
  CHECK_THAT(mean(given_arrival(to_ill)), WithinRel(2.0, 1e-5));
  CHECK(reach(first_passage(fit.graph, "ill", "dead")) == 0);
  CHECK_THAT(fit.warnings.back(), mentions("nobody was seen to leave 'ill'"));
  CHECK_THROWS_AS(fit_flowgraph({{"a", "well", "", 0, 1}}), NoEstimate);
}
