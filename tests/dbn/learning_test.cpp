#include <algorithm>
#include <cmath>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

Network weather(const Definition& first, const Definition& later, const Definition& sensor) {
  return NetworkBuilder()
      .node("Rain", {"no", "yes"}, first, later)
      .node("Coat", {"no", "yes"}, sensor)
      .build();
}

Network blank_weather() {
  return weather(uniform(), uniform({previous("Rain")}), uniform({"Rain"}));
}

Network true_weather() {
  return weather({0.3, 0.7}, given({previous("Rain")}, {0.9, 0.1, 0.25, 0.75}),
                 given({"Rain"}, {0.85, 0.15, 0.1, 0.9}));
}

std::vector<Evidence> with_gaps(const Network& network, Index count, Index steps, double share) {
  Random random(4);
  auto sequences = sample_trajectories(network, count, steps, {.threads = 1});
  for (Evidence& sequence : sequences)
    for (Index t = 0; t <= steps; ++t)
      for (std::size_t node = 0; node < network.nodes().size(); ++node)
        if (random.uniform() < share) sequence.forget(t, node);
  return sequences;
}

std::vector<Evidence> without_rain(const Network& network, Index count, Index steps) {
  auto sequences = with_gaps(network, count, steps, 0);
  for (Evidence& sequence : sequences)
    for (Index t = 0; t <= steps; ++t) sequence.forget(t, 0);
  return sequences;
}

double log_likelihood_of(const Network& network, const std::vector<Evidence>& sequences) {
  const Engine engine(network);
  double sum = 0;
  for (const Evidence& sequence : sequences) sum += log_evidence(engine, sequence);
  return sum;
}

Network mortal(const Definition& death) {
  return NetworkBuilder()
      .constant("Site", numbered_states(100), uniform())
      .node("Dead", {"no", "yes"}, {1, 0}, death)
      .build();
}

/// Records that stop at death, or at a random censoring.
std::vector<Evidence> until_death(std::size_t count, Index steps) {
  Random random(8);
  std::vector<Evidence> cohort(count, Evidence(mortal(uniform())));
  for (Evidence& subject : cohort) {
    const auto site = to_size(random.below(100));
    const Index last = std::min(steps, 1 + random.below(2 * steps));
    bool dead = false;
    for (Index t = 0; t <= last && !dead; ++t) {
      dead = t > 0 && random.uniform() < (site < 50 ? 0.02 : 0.05);
      subject.observe(t, 0, site).observe(t, 1, dead ? 1 : 0);
    }
  }
  return cohort;
}

double table_gap(const Network& a, const Network& b) {
  double gap = 0;
  for (const Slice slice : both_slices)
    for (std::size_t node = 0; node < a.tables()[slice].size(); ++node) {
      const auto &p = a.table(slice, node).probabilities, &q = b.table(slice, node).probabilities;
      for (std::size_t i = 0; i < p.size(); ++i) gap = std::max(gap, std::abs(p[i] - q[i]));
    }
  return gap;
}

}  // namespace

TEST_CASE("complete sequences are counted, with no step from one to the next") {
  const Network blank = blank_weather();
  std::vector<Evidence> sequences;
  for (const std::string_view rain : {"001", "1", "00"}) {
    Evidence& sequence = sequences.emplace_back(blank);
    for (Index t = 0; const char c : rain) {
      sequence.observe(t, "Rain", c == '1' ? "yes" : "no")
          .observe(t, "Coat", t == 0 ? "yes" : "no");
      ++t;
    }
  }
  const Learned counted = learn(blank, sequences, {.prior = 0, .no_other_absorbing = true});
  CHECK(table_gap(counted.network,
                  weather({2. / 3, 1. / 3}, given({previous("Rain")}, {2. / 3, 1. / 3, 0.5, 0.5}),
                          uniform({"Rain"}))) < 1e-15);
  CHECK(counted.unseen_rows == 1);  // no step leaves "yes"
  CHECK(counted.converged);
  CHECK_THAT(counted.log_likelihood, WithinRel(2 * std::log(4. / 27) + 6 * std::log(0.5), 1e-14));

  const auto start = [&](LearnOptions options) {
    options.no_other_absorbing = true;
    return learn(true_weather(), sequences, options)
        .network.table(Slice::first, 0)
        .probabilities[0];
  };
  CHECK_THAT(3 * start({}), WithinAbs(2, 0.01));  // the count of dry starts
  CHECK_THAT(start({.prior = 0, .prior_weight = 10}), WithinRel(5. / 13, 1e-15));
  CHECK(start({.fixed = {"Rain"}}) == 0.3);
  CHECK_THROWS_WITH(
      learn(weather({1, 0}, uniform(), uniform()), sequences, {.no_other_absorbing = true}),
      mentions("sequence 2: the evidence is impossible at slice 0"));
}

TEST_CASE("expected counts are those of brute force, on both routes") {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 4);
    const std::vector sequences{
        random_evidence(network, sample_trajectory(network, 2, random), random)};
    auto truth = dbn::detail::zero_counts(network);
    double total = 0;
    enumerate(
        network, sequences[0], sequences[0].last_slice(), [&](const Assignment& x, double weight) {
          total += weight;
          for (std::size_t t = 0; t < x.size(); ++t)
            for (std::size_t node = 0; node < x[t].size(); ++node) {
              const Slice slice = slice_at(to_index(t));
              const std::size_t row = dbn::detail::row_index(
                  network.nodes(), network.table(slice, node),
                  [&](const Parent& p) { return x[p.previous ? t - 1 : t][p.node]; });
              truth[slice][node][row * network.nodes().state_count(node) + x[t][node]] += weight;
            }
        });
    for (const Route route : {Route::sparse, Route::factored}) {
      auto counts = dbn::detail::zero_counts(network);
      dbn::detail::add_expected_counts(Engine(network, {.route = route}), sequences,
                                       std::vector<std::size_t>{0, 0}, 1, counts);
      double gap = 0;
      dbn::detail::for_each_entry(counts, [&](Slice slice, std::size_t node, std::size_t i) {
        gap += std::abs(counts[slice][node][i] - 2 * truth[slice][node][i] / total);
      });
      CHECK(gap < 1e-11);
    }
  }
}

TEST_CASE("EM never lowers the log-likelihood plus a fixed log-prior, and keeps zeros") {
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    Random random(seed);
    const Network network = random_network(random, 4);
    const Learned fit = learn(network, with_gaps(network, 8, 6, 0.6),
                              {.prior = 0,
                               .prior_weight = static_cast<double>(seed % 3),
                               .tolerance = 0,
                               .max_iterations = 40,
                               .restarts = 0,
                               .no_other_absorbing = true});
    for (std::size_t i = 1; i < fit.objective.size(); ++i)
      CHECK(fit.objective[i] >= fit.objective[i - 1] - 1e-10);
    CHECK(fit.objective.back() > fit.objective.front());
    const auto& before = network.table(Slice::later, 0).probabilities;
    for (std::size_t i = 0; i < before.size(); ++i)
      CHECK((before[i] > 0 || fit.network.table(Slice::later, 0).probabilities[i] == 0));
  }
}

TEST_CASE("EM recovers tables from sequences with gaps, on any number of threads", "[threads]") {
  const auto sequences = with_gaps(true_weather(), 2000, 9, 0.4);
  const Learned fit = learn(blank_weather(), sequences, {.threads = 2, .restarts = 1});
  CHECK(fit.converged);
  CHECK(table_gap(fit.network, true_weather()) < 0.025);
  CHECK(fit.network == learn(blank_weather(), sequences, {.threads = 1, .restarts = 1}).network);
  CHECK_FALSE(learn(blank_weather(), sequences, {.max_iterations = 1}).converged);
}

TEST_CASE("EM finds a node that is never seen, starting from uniform tables") {
  const auto sequences = without_rain(true_weather(), 20, 200);
  CHECK(learn(blank_weather(), sequences, {.restarts = 0}).log_likelihood >
        log_likelihood_of(true_weather(), sequences) - 1);
}

TEST_CASE("EM leaves the saddle of flat rows that have structural zeros, for every seed") {
  const auto onset = [](double risk, const Definition& sensor) {
    return weather({1, 0}, given({previous("Rain")}, {1 - risk, risk, 0, 1}), sensor);
  };
  const Network truth = onset(0.2, given({"Rain"}, {0.9, 0.1, 0.2, 0.8}));
  const auto sequences = without_rain(truth, 60, 7);
  for (std::uint64_t seed = 1; seed <= 5; ++seed) {
    const Learned fit = learn(onset(0.5, uniform({"Rain"})), sequences, {.seed = seed});
    CHECK(fit.log_likelihood > log_likelihood_of(truth, sequences));
    CHECK(fit.restarts == 9);
  }
  // Rows that are alike, though not flat, are as symmetric.
  const Network twins =
      weather(uniform(), uniform({previous("Rain")}), given({"Rain"}, {0.3, 0.7, 0.3, 0.7}));
  const auto long_ones = without_rain(true_weather(), 5, 200);
  CHECK(learn(twins, long_ones, {.restarts = 0}).log_likelihood >
        log_likelihood_of(true_weather(), long_ones) - 1);
}

TEST_CASE("a restart that wins keeps the meaning of hidden states") {
  // So sticky a start is a trap, which takes each sequence for one kind of weather throughout.
  const Network start =
      weather(uniform(), given({previous("Rain")}, {1 - 1e-200, 1e-200, 2e-200, 1}),
              given({"Rain"}, {0.8, 0.2, 0.3, 0.7}));
  const auto sequences = without_rain(true_weather(), 20, 30);
  const double truth = log_likelihood_of(true_weather(), sequences);
  CHECK(learn(start, sequences, {.restarts = 0}).log_likelihood < truth - 10);
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const Learned fit = learn(start, sequences, {.seed = seed, .restarts = 3});
    CHECK(fit.log_likelihood > truth);
    const auto& coat = fit.network.table(Slice::later, 1).probabilities;
    CHECK(coat[3] > coat[1] + 0.5);
  }
}

TEST_CASE("the prior moves no count of events, however many rows there are") {
  const auto cohort = until_death(400, 12);
  for (const double prior : {1.0, 30.0}) {
    const Learned fit = learn(mortal(uniform({previous("Dead"), "Site"})), cohort,
                              {.prior = prior, .absorbing = is("Dead", "yes")});
    const auto& risks = fit.network.table(Slice::later, 1).probabilities;
    double deaths = 0, expected = 0;
    for (const Evidence& subject : cohort)
      for (Index t = 1; t <= subject.last_slice(); ++t) {
        deaths += subject(t, "Dead") == "yes" ? 1 : 0;
        expected += risks[2 * *subject.state(t, 0) + 1];
      }
    CHECK_THAT(expected, WithinAbs(deaths, 0.01));
    for (std::size_t site = 0; site < 100; ++site) CHECK(risks[2 * site + 1] > 0);
  }
}

TEST_CASE("a state at which the sequences end is asked about, and can be declared absorbing") {
  auto cohort = until_death(400, 12);
  for (const Network& blank :
       {mortal(uniform({previous("Dead"), "Site"})), mortal(uniform({"Site"}))}) {
    CHECK_THROWS_WITH(learn(blank, cohort), mentions("no sequence leaves Dead = yes; declare"));
    const Learned fit = learn(blank, cohort, {.absorbing = is("Dead", "yes")});
    CHECK(describe(fit.shares.ends) == "Dead = yes");
    CHECK_FALSE(worst_misfit(fit.shares));

    double alive = 1;  // Kaplan and Meier's
    for (Index t = 1; t <= 12; ++t) {
      const auto count = [&](const char* state) {
        return static_cast<double>(std::ranges::count_if(
            cohort, [&](const Evidence& subject) { return subject(t, "Dead") == state; }));
      };
      alive *= count("no") / (count("no") + count("yes"));
      CHECK_THAT(fit.shares.observed("Dead", "no")[t], WithinRel(alive, 1e-12));
      CHECK_THAT(fit.shares.fitted("Dead", "no")[t], WithinAbs(alive, 0.05));
    }
    CHECK(largest_gap(fit.shares.fitted("Dead"), predict(Engine(fit.network), 12)("Dead")) < 1e-14);
    CHECK_THAT(fit.shares.observed("Site").row(5).sum(), WithinRel(1, 1e-12));
  }
  const Network blank = mortal(uniform({previous("Dead")}));
  cohort.emplace_back(blank, std::vector<Finding>{{1, "Dead", "yes"}, {3, "Dead", "yes"}});
  CHECK_THROWS_AS(learn(blank, cohort), NoEstimate);  // one stay is too little to go by
  for (Index t = 4; t < 40; ++t) cohort.back().observe(t, "Dead", "yes");
  const Learned lasting = learn(blank, cohort);
  CHECK(describe(lasting.never_left) == "Dead = yes");
  CHECK(lasting.network.table(Slice::later, 1).probabilities[2] < 2e-4);
  CHECK_THROWS_AS(learn(mortal(uniform()), cohort), NoEstimate);
  cohort.back().observe(40, "Dead", "no");
  CHECK_THROWS_WITH(learn(blank, cohort, {.absorbing = is("Dead", "yes")}),
                    mentions("sequence 401: 'Dead' has left 'yes' by slice 40"));
}

TEST_CASE("a state that other tables close is not asked about, and a misfit is named") {
  const Network network =
      weather({1, 0}, given({previous("Rain")}, {0.8, 0.2, 0, 1}), given({"Rain"}, {1, 0, 0, 1}));
  std::vector<Evidence> cohort(300, Evidence(network));
  for (std::size_t i = 0; i < cohort.size(); ++i)  // nothing happens until slice 4
    for (Index t = 0; t <= 4; ++t) cohort[i].observe(t, 1, t == 4 && i % 3 > 0 ? 1 : 0);
  const auto misfit = worst_misfit(learn(network, cohort, {.restarts = 0}).shares);
  REQUIRE(misfit);
  CHECK(misfit->slice == 3);
  CHECK_THAT(std::abs(misfit->fitted - misfit->observed), WithinAbs(1 - std::pow(5. / 6, 3), 1e-3));
}

TEST_CASE("independent parts are learned apart, and a node that the data miss keeps its table") {
  NetworkBuilder builder;
  for (int i = 0; i < 40; ++i)
    builder.node(text("N", i), {"a", "b"}, uniform(),
                 given({previous(text("N", i))}, {0.8, 0.2, 0.3, 0.7}));
  const Network truth =
      builder.node("Test", {"a", "b"}, given({"N0"}, {0.5, 0.5, 0.1, 0.9})).build();
  auto sequences = with_gaps(truth, 10, 10, 0.1);
  for (Evidence& sequence : sequences)
    for (Index t = 0; t <= 10; ++t) sequence.forget(t, 40);
  sequences[0].weigh(3, "N7", {5, 2});
  const Learned fit = learn(truth, sequences, {.restarts = 0});
  CHECK(fit.unlearned == std::vector<std::string>{"Test"});
  CHECK(fit.network.table(Slice::later, 40) == truth.table(Slice::later, 40));
  double fitted = 0, true_value = 0;
  for (const Evidence& sequence : sequences) {
    fitted += smooth(fit.network, sequence).log_evidence;
    true_value += smooth(truth, sequence).log_evidence;
  }
  CHECK_THAT(fit.log_likelihood, WithinRel(fitted, 1e-12));
  CHECK(fitted > true_value + 20);  // half of its 120 free parameters is expected
  CHECK_THROWS_AS(learn(truth, std::vector{Evidence(truth)}), NoEstimate);
}
