#include <cmath>
#include <string>
#include <vector>

#include <sojourn/dbn.hpp>

#include "dbn/brute_force.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

namespace {

Network two_causes(const Definition& fever) {
  return NetworkBuilder()
      .node("Flu", {"no", "yes"}, {0.6, 0.4})
      .node("Abscess", {"none", "small", "large"}, {0.5, 0.3, 0.2})
      .node("Fever", {"none", "mild", "high"}, fever)
      .build();
}

Definition noisy_fever() {
  return noisy_max({0.9, 0.08, 0.02}, {{"Flu", "yes", {0.2, 0.3, 0.5}},
                                       {"Abscess", "small", {0.6, 0.3, 0.1}},
                                       {"Abscess", "large", {0.1, 0.2, 0.7}}});
}

Definition logistic_fever() {
  return logistic(
      {-1, -2},
      {{"Flu", "yes", {1, 2}}, {"Abscess", "small", {0.5, -0.5}}, {"Abscess", "large", {0, 1.5}}});
}

std::vector<double> fever_table(const Network& network) {
  return network.table(Slice::first, 2).probabilities;
}

double largest_gap_between(const std::vector<double>& a, const std::vector<double>& b) {
  return largest_gap(Vector<>::Map(a.data(), std::ssize(a)),
                     Vector<>::Map(b.data(), std::ssize(b)));
}

void check_derivatives(const std::function<sojourn::detail::Quadratic(const Vector<>&)>& f,
                       const Vector<>& x) {
  const sojourn::detail::Quadratic at = f(x);
  for (Index i = 0; i < x.size(); ++i) {
    const Vector<> step = 1e-5 * Vector<>::Unit(x.size(), i);
    const auto up = f(x + step), down = f(x - step);
    CHECK_THAT((up.value - down.value) / 2e-5, WithinAbs(at.gradient[i], 1e-6));
    for (Index j = i; j < x.size(); ++j)
      CHECK_THAT((down.gradient[j] - up.gradient[j]) / 2e-5, WithinAbs(at.information(j, i), 1e-5));
  }
}

}  // namespace

TEST_CASE("logistic and noisy-MAX tables follow their definitions") {
  const std::vector<double> noisy = fever_table(two_causes(noisy_fever()));
  const double none = 0.9 * 0.2 * 0.1, not_high = 0.98 * 0.5 * 0.3;  // with flu and a large abscess
  CHECK(largest_gap_between({noisy.end() - 3, noisy.end()}, {none, not_high - none, 1 - not_high}) <
        1e-15);
  CHECK(largest_gap_between({noisy.begin(), noisy.begin() + 3}, {0.9, 0.08, 0.02}) < 1e-15);
  CHECK_THAT(fever_table(two_causes(logistic_fever())).back(),
             WithinRel(std::exp(1.5) / (2 + std::exp(1.5)), 1e-14));

  CHECK(fever_table(two_causes(logistic({0, -infinity}, {{"Flu", "yes", {1, 1}}}))).back() == 0);
  CHECK(fever_table(two_causes(noisy_max({1, 0, 0}, {{"Flu", "yes", {0, 1, 0}}}))) ==
        std::vector<double>{1, 0, 0, 0, 1, 0});
  CHECK_THROWS_WITH(two_causes(logistic({-1}, {})), mentions("has 1 numbers, but needs 2"));
  CHECK_THROWS_WITH(two_causes(noisy_max({1, 0, 0}, {{"Flu", "yes", {0.5, 0.4, 0}}})),
                    mentions("sums to 0.9"));
  CHECK_THROWS_WITH(two_causes(logistic({0, 0}, {{"Flu", "Yes", {1, 1}}})),
                    mentions("no state 'Yes'"));
  CHECK_THROWS_WITH(two_causes(logistic({0, 0}, {{"Flu", "yes", {1, 1}}, {"Flu", "yes", {1, 1}}})),
                    mentions("twice"));
}

TEST_CASE("a noisy-OR of sixty causes is split, and stays exact") {
  NetworkBuilder builder;
  std::vector<ParentEffect> causes;
  for (int i = 0; i < 60; ++i) {
    builder.node(text("Cause", i), {"no", "yes"}, {0.98, 0.02});
    causes.push_back({text("Cause", i), "yes", {0.3, 0.7}});
  }
  const Network network =
      builder.node("Sign", {"no", "yes"}, noisy_max({0.99, 0.01}, causes)).build();
  CHECK(network.nodes().names().find("Sign (causes 1)"));
  const double others = 0.99 * std::pow(1 - 0.02 * 0.7, 59), sign = 1 - others * (1 - 0.02 * 0.7);
  const Marginals found = posterior(network, Evidence(network, {{0, "Sign", "yes"}}));
  CHECK_THAT(found.log_evidence, WithinRel(std::log(sign), 1e-12));
  for (const char* cause : {"Cause0", "Cause59"})
    CHECK_THAT(found(cause, "yes")[0], WithinRel(0.02 * (1 - 0.3 * others) / sign, 1e-12));
}

TEST_CASE("the likelihoods of compact tables have the derivatives of their differences") {
  Matrix<> design(4, 2), counts(4, 3);
  design << 1, 0, 1, 1, 1, 0.5, 0, 1;
  counts << 5, 1, 0, 2, 3, 4, 1, 1, 7, 0.5, 2, 1;
  check_derivatives(dbn::detail::Multinomial{design, counts, design.transpose() * design},
                    Eigen::Vector4d(0.3, -1, 0.5, 2));
  check_derivatives(dbn::detail::NoisyOr{design, counts.col(2), counts.col(0),
                                         Eigen::Vector2d(0.1, 1), Eigen::Vector2d(0.9, 2)},
                    Eigen::Vector2d(0.4, 1.5));
}

TEST_CASE("a formula is recovered from its own expected counts, with a setting never seen") {
  for (const auto& [truth, form] : {std::pair(two_causes(noisy_fever()), Form::noisy_max),
                                    {two_causes(logistic_fever()), Form::logistic}}) {
    std::vector<double> counts = fever_table(truth);
    for (std::size_t i = 0; i < counts.size(); ++i) counts[i] *= i < 15 ? 100 : 0;
    const Table start = compact_table(form, truth.nodes(), 2, {{0}, {1}});
    const FittedTable fit = fit_table(truth.nodes(), 2, start, counts, 0);
    CHECK(fit.converged);
    CHECK(fit.parameters == 8);
    CHECK(largest_gap_between(fit.table.probabilities, fever_table(truth)) < 1e-6);
  }
}

TEST_CASE("compact tables match R's glm, and stay finite where the counts separate") {
  const Nodes nodes({"A", "B", "Y"}, {{"0", "1"}, {"0", "1"}, {"0", "1"}});
  const auto fitted = [&](Form form, const std::vector<double>& counts, double prior) {
    return fit_table(nodes, 2, compact_table(form, nodes, 2, {{0}, {1}}), counts, prior);
  };
  // glm(cbind(yes, no) ~ a + b, binomial), and glm(cbind(no, yes) ~ a + b, binomial("log"))
  const std::vector<double> counts{90, 10, 40, 25, 30, 20, 5, 35};
  CHECK_THAT(fitted(Form::logistic, counts, 0).log_likelihood, WithinAbs(-124.94656058, 1e-6));
  CHECK_THAT(fitted(Form::noisy_max, counts, 0).log_likelihood, WithinAbs(-129.67458115, 1e-6));

  for (const Form form : {Form::logistic, Form::noisy_max})
    for (const double prior : {0.0, 1.0}) {
      const FittedTable split = fitted(form, {1e4, 0, 1e4, 0, 0, 30, 0, 30}, prior);
      CHECK(split.converged);
      CHECK((split.table.probabilities[1] > 0 && split.table.probabilities[1] < 1e-3));
      CHECK((split.table.probabilities[5] > 0.9 && split.table.probabilities[4] > 0));
    }
  // A cause cannot protect: at the bound, B does nothing.
  CHECK_THAT(fitted(Form::noisy_max, {50, 50, 70, 30, 10, 90, 10, 90}, 0).table.probabilities[3],
             WithinAbs(0.4, 1e-5));
  CHECK_THROWS_WITH(fitted(Form::logistic, {1, 2}, 1), mentions("needs 8 counts"));
}

TEST_CASE("EM fits compact tables as formulas, when a fifth of the values are missing") {
  for (const auto& [truth, start] :
       {std::pair(two_causes(noisy_fever()), two_causes(noisy_max({"Flu", "Abscess"}))),
        {two_causes(logistic_fever()), two_causes(logistic({"Flu", "Abscess"}))}}) {
    std::vector<Evidence> cases = sample_trajectories(truth, 5000, 0);
    Random random(2);
    for (Evidence& one : cases)
      for (std::size_t node = 0; node < 3; ++node)
        if (random.uniform() < 0.2) one.forget(0, node);
    const Learned fit = learn(start, cases, {.restarts = 1});
    CHECK(fit.converged);
    CHECK(fit.network.table(Slice::first, 2).formula);
    CHECK(largest_gap_between(fever_table(fit.network), fever_table(truth)) < 0.04);
    double at_truth = 0;
    const Engine engine(truth);
    for (const Evidence& one : cases) at_truth += log_evidence(engine, one);
    CHECK(fit.log_likelihood > at_truth);
  }
}

TEST_CASE("a logistic risk has an intercept for each period, shares its effects, and absorbs") {
  const auto mortality = [](double young, double old, double smoking) {
    const auto at = [&](double log_odds) {
      return logistic({log_odds}, {{"Smoker", "yes", {smoking}}});
    };
    return NetworkBuilder()
        .constant("Smoker", {"no", "yes"}, {0.5, 0.5})
        .node("Dead", {"no", "yes"}, {1, 0}, at(young).from(4, at(old)).from(50, at(old)))
        .build({.slice_length = 0.5});
  };
  const Network truth = with_absorbing(mortality(-3, -1.5, 0.7), is("Dead", "yes"));
  CHECK_THAT(
      survival(time_to_event(truth, is("Dead", "yes"), Evidence(truth, {{0, "Smoker", "no"}})),
               2.0),
      WithinRel(std::pow(1 + std::exp(-3), -3) / (1 + std::exp(-1.5)), 1e-13));

  const Learned fit = learn(mortality(0, 0, 0), sample_trajectories(truth, 4000, 7),
                            {.absorbing = is("Dead", "yes")});
  const Formula formula = fit.network.table(Slice::later, 1).formula.value_or(Formula());
  REQUIRE(formula.baseline.rows() == 3);
  CHECK(largest_gap(formula.baseline.col(1), Eigen::Vector3d(-3, -1.5, -1.5)) <
        0.15);  // the last is never seen
  CHECK_THAT(formula.effects(3, 1), WithinAbs(0.7, 0.1));
  CHECK(fit.network.table(Slice::later, 1).probabilities.back() == 1);
  CHECK(fit.network.slice_length() == 0.5);
}

TEST_CASE("a compact table's node and parents must exist") {
  const Network network = two_causes(noisy_fever());
  CHECK_THROWS_WITH(compact_table(Form::logistic, network.nodes(), 9, {}),
                    mentions("there is no node 9"));
  CHECK_THROWS_WITH(compact_table(Form::logistic, network.nodes(), 2, {{9}}),
                    mentions("is not a node"));
}
