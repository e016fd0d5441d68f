#include <cmath>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/random.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/laws/detail/fitting/condense_intervals.hpp>
#include <sojourn/laws/fit_coxian.hpp>
#include <sojourn/laws/fit_erlang_shapes.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

using namespace sojourn;

namespace {

using DrawWait = std::function<Observation(Random&)>;

/// Draws that end before their entry are never seen.
Sample drawn_waits(std::size_t count, const DrawWait& draw) {
  Random random(21);
  std::vector<Observation> waits;
  while (waits.size() < count)
    if (const Observation wait = draw(random); wait.time >= wait.entry) waits.push_back(wait);
  return Sample(std::move(waits));
}

Observation seen_at_visits(double time, Random& random) {
  Observation wait{.upper = random.uniform()};
  while (wait.upper < time)
    wait = {.time = wait.upper, .upper = wait.upper + 0.2 + random.uniform()};
  return wait;
}

Observation of_any_kind(Random& random) {
  const double time = random.exponential() + random.exponential();
  Observation wait =
      random.uniform() < 0.4 ? seen_at_visits(time, random) : Observation{.time = time};
  if (time > 4) wait = {.time = 4, .event = false};
  wait.weight = 0.5 + random.uniform();
  wait.entry = random.uniform() < 0.3 ? wait.time * random.uniform() : 0.0;
  return wait;
}

const std::map<std::string, DrawWait> kinds_of_sample{
    {"decreasing", [](Random& r) { return Observation{.time = std::pow(r.exponential(), 2)}; }},
    {"bounded", [](Random& r) { return Observation{.time = 1 + r.uniform()}; }},
    {"heavy-tailed", [](Random& r) { return Observation{.time = std::pow(r.uniform(), -1.5)}; }},
    {"tied", [](Random& r) { return Observation{.time = std::floor(6 * r.exponential())}; }},
    {"censored",
     [](Random& r) {
       const double time = std::exp(r.normal());
       const double end = 2 * r.uniform();
       return Observation{.time = std::min(time, end), .event = time < end};
     }},
    {"truncated",
     [](Random& r) {
       return Observation{.time = 2 * std::sqrt(r.exponential()), .entry = 0.5 + r.uniform()};
     }},
    {"seen at visits", [](Random& r) { return seen_at_visits(std::exp(r.normal()), r); }},
    {"of every kind", of_any_kind}};

}  // namespace

TEST_CASE("Coxian fits and the search over shapes do at least as well as mapfit and matrixdist") {
  const auto fits = reference("phase_type_peers.json")["fits"];
  REQUIRE(fits.size() == 38);
  std::map<std::pair<std::string, bool>, std::vector<OrderScore>> ours;
  for (const auto& peer : fits) {
    INFO(peer.dump());
    const std::string file = peer["sample"];
    const bool is_erlang = peer["model"] == "herlang";
    auto& orders = ours[{file, is_erlang}];
    if (orders.empty()) {
      const Sample sample = read_sample(in_repository("tests/data/samples/" + file));
      orders = is_erlang ? fit_erlang_shapes(sample, {.phases = 10}).orders
                         : fit_coxian(sample, {.phases = 10}).orders;
    }
    CHECK(orders[peer["order"].get<std::size_t>() - 1].log_likelihood >
          peer["log_likelihood"].get<double>() - 0.01);
  }
}

TEST_CASE("the Coxian likelihood is the law's own, and its gradient that of differences") {
  const Sample sample = drawn_waits(40, of_any_kind);
  const Likelihood likelihood = likelihood_of(sample);
  detail::CoxianLikelihood of(likelihood);
  const Vector<> weights{{0.1, 0.0, 0.3, 0.2, 0.4}};
  for (const Vector<>& rates :
       {Vector<>{{9, 7, 5, 3, 1}}, Vector<>{{4, 4, 4, 4 - 1e-9, 2}},
        Vector<>{{1e12, 1e7, 3, 3, 1e-3}}, Vector<>{{700, 650, 600, 500, 400}}}) {
    INFO(rates.transpose());
    const detail::CoxianForm form{rates, weights};
    detail::CoxianForm gradient;
    const double value = of(form, &gradient);
    CHECK_THAT(value + likelihood.to_user_unit,
               WithinRel(log_likelihood(detail::coxian_law(form, likelihood.unit), sample), 1e-10));
    CHECK_THAT(of(detail::with_phase(form, 3.5)), WithinRel(value, 1e-11));
    for (Index j = 0; j < form.order(); ++j) {
      const auto moved = [&](double rate_step, double weight_step) {
        detail::CoxianForm near = form;
        near.rates[j] *= std::exp(rate_step);
        near.weights[j] += weight_step;
        return of(near);
      };
      CHECK_THAT(gradient.rates[j], WithinAbs((moved(1e-5, 0) - moved(-1e-5, 0)) / 2e-5, 1e-4));
      CHECK_THAT(gradient.weights[j], WithinAbs((moved(0, 1e-6) - moved(0, -1e-6)) / 2e-6, 1e-3));
    }
  }
}

TEST_CASE("on every kind of sample a higher order never scores below a lower one") {
  for (const auto& [kind, draw] : kinds_of_sample) {
    INFO(kind);
    const Sample sample = drawn_waits(200, draw);
    const auto coxian = fit_coxian(sample, {.phases = 7});
    const auto erlang = fit_erlang_shapes(sample, {.phases = 7});
    CHECK((coxian.converged && erlang.converged));
    CHECK_THAT(coxian.log_likelihood, WithinAbs(log_likelihood(coxian.law, sample), 1e-5));
    CHECK_THAT(erlang.log_likelihood, WithinAbs(log_likelihood(erlang.law, sample), 1e-5));
    CHECK(fit_coxian(sample, {.phases = 4}).log_likelihood == coxian.orders[3].log_likelihood);
    CHECK(fit_erlang_shapes(sample, {.phases = 4}).log_likelihood ==
          erlang.orders[3].log_likelihood);
    for (std::size_t i = 1; i < 7; ++i) {
      CHECK(coxian.orders[i].log_likelihood >= coxian.orders[i - 1].log_likelihood);
      CHECK(erlang.orders[i].log_likelihood >= erlang.orders[i - 1].log_likelihood);
      // Every Erlang mixture is a Coxian law of its order, so two searches check each other.
      if (kind != "tied")
        CHECK(coxian.orders[i].log_likelihood > erlang.orders[i].log_likelihood - 0.5);
    }
  }
}

TEST_CASE("one phase is the exponential law, even with an outlier whose density underflows") {
  std::vector<double> times(5000, 1.0);
  times.front() = 1e7;
  const double rate = 5000 / (1e7 + 4999);
  const auto fit = fit_coxian(Sample::of_events(times), {.phases = 1});
  CHECK_THAT(mean(fit.law), WithinRel(1 / rate, 1e-6));
  CHECK_THAT(fit.log_likelihood, WithinRel(5000 * (std::log(rate) - 1), 1e-8));
}

TEST_CASE("BIC finds the true order and shapes") {
  const Sample sample = drawn_waits(3000, [](Random& r) {
    double time = r.exponential();
    if (r.uniform() < 0.4) return Observation{.time = time / 2};
    for (int phase = 1; phase < 4; ++phase) time += r.exponential();
    return Observation{.time = time};
  });
  const auto erlang = fit_erlang_shapes(sample);
  CHECK(erlang.phases == 5);
  CHECK(erlang.parameters == 5);
  CHECK(erlang.orders.size() == 10);
  CHECK(erlang.bic() == erlang.orders[4].bic);
  CHECK_THAT(mean(erlang.law), WithinRel(0.4 * 0.5 + 0.6 * 4, 0.04));

  const auto by_bic = fit_coxian(sample);
  const auto by_aic = fit_coxian(sample, {.criterion = Criterion::aic});
  CHECK((by_bic.phases >= 3 && by_bic.phases <= 5));
  for (const OrderScore& order : by_aic.orders) CHECK(by_aic.aic() <= order.aic);
  CHECK_THAT(fit_coxian(sample, {.max_phases = 2}).warnings.back(), mentions("stopped at 2"));
}

TEST_CASE("a change of time unit only rescales a phase-type fit") {
  for (const char* kind : {"censored", "tied", "of every kind"}) {
    const Sample years = drawn_waits(300, kinds_of_sample.at(kind));
    for (const double factor : {31'557'600.0, 1e-7}) {
      INFO(kind << " times " << factor);
      std::vector<Observation> waits(years.begin(), years.end());
      for (Observation& wait : waits)
        for (double* time : {&wait.time, &wait.entry, &wait.upper}) *time *= factor;
      const Sample scaled(waits);
      CHECK_THAT(survival(fit_coxian(scaled, {.phases = 5}).law, 1.5 * factor),
                 WithinRel(survival(fit_coxian(years, {.phases = 5}).law, 1.5), 1e-6));
      CHECK_THAT(survival(fit_erlang_shapes(scaled, {.phases = 5}).law, 1.5 * factor),
                 WithinRel(survival(fit_erlang_shapes(years, {.phases = 5}).law, 1.5), 1e-6));
    }
  }
}

TEST_CASE("no phase-type fit spikes on a tie") {
  const Sample sample = drawn_waits(
      2000, [](Random& r) { return Observation{.time = std::ceil(2 * r.exponential())}; });
  CHECK(pdf(fit_coxian(sample, {.phases = 20}).law, 1.0) < 0.6);  // the share at 1 is 0.39
  CHECK(pdf(fit_erlang_shapes(sample, {.phases = 14}).law, 1.0) < 0.6);
}

TEST_CASE("tiny samples get a simple law and a warning, and those with no event are refused") {
  const Sample one{{.time = 2}, {.time = 3, .event = false}};
  CHECK(fit_coxian(one).phases == 1);
  CHECK(fit_erlang_shapes(one).phases == 1);
  CHECK(fit_coxian(Sample{{.time = 2}}).phases == 1);
  CHECK(fit_erlang_shapes(Sample{{.time = 2}}).phases == 1);
  CHECK_THAT(mean(fit_coxian(one).law), WithinRel(5.0, 1e-5));
  CHECK_THAT(fit_coxian(one, {.phases = 4}).warnings.front(), mentions("one event"));
  CHECK(fit_coxian(Sample{{.time = 0}, {.time = 1}, {.time = 4}}, {.phases = 2}).zero_length == 1);
  CHECK_THROWS_WITH(fit_coxian(Sample{{.time = 2, .event = false}}), mentions("no estimate"));
  CHECK_THROWS_WITH(fit_erlang_shapes(one, {.phases = 0}), mentions("at least 1 phase"));
  CHECK_THROWS_AS(fit_coxian(one, {.phases = 101}), LimitError);
  CHECK_THROWS_AS(fit_coxian(one, {.progress = [](double) { return false; }}), Cancelled);
}

TEST_CASE("many intervals condense into few with nearly the same likelihood") {
  const Likelihood exact = likelihood_of(drawn_waits(20000, kinds_of_sample.at("seen at visits")));
  Likelihood few = exact;
  few.terms[0] = detail::condensed_intervals(exact.terms[0], 0.25);
  CHECK(few.terms[0].time.size() < 1000);
  const detail::CoxianForm form{Vector<>{{150, 100, 20}}, Vector<>{{0.1, 0.7, 0.2}}};
  CHECK_THAT(detail::CoxianLikelihood(few)(form),
             WithinRel(detail::CoxianLikelihood(exact)(form), 1e-5));
}
