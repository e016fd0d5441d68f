#include <cmath>

#include <sojourn/dbn.hpp>
#include <sojourn/markov/passage_law.hpp>

#include "dbn/brute_force.hpp"
#include "leukaemia/calibration.hpp"
#include "support/catch.hpp"

using namespace sojourn;
using namespace sojourn::dbn;

static_assert(DiscreteLaw<EventTime>);

namespace {

EventTime time_to_last_state(Index states, const Row& start, const Row& moves) {
  const Network network =
      NetworkBuilder()
          .node("X", numbered_states(states), start, given({previous("X")}, moves))
          .build();
  return time_to_event(Engine(network), is("X", text("s", states - 1)), Evidence(network));
}

}  // namespace

TEST_CASE("a constant hazard gives the geometric law, however small it is") {
  for (const double p : {1.0, 0.3, 1e-12}) {
    const EventTime time = time_to_last_state(2, {1, 0}, {1 - p, p, 0, 1});
    CHECK_THAT(mean(time), WithinRel(1 / p, 1e-12));
    CHECK_THAT(variance(time), WithinRel((1 - p) / p / p, 1e-12));
    CHECK(median(time) == std::max(1.0, std::ceil(std::log(0.5) / std::log1p(-p))));
    CHECK_THAT(survival(time, 200), WithinRel(std::exp(200 * std::log1p(-p)), 1e-12));
  }
}

TEST_CASE("an event that may never happen has a reach, and perhaps no median") {
  const EventTime time = time_to_last_state(3, {1, 0, 0}, {0.6, 0.3, 0.1, 0, 1, 0, 0, 0, 1});
  CHECK_THAT(reach(time), WithinRel(0.25, 1e-14));
  CHECK(median(time) == infinity);
  CHECK(mean(time) == infinity);
  CHECK_THAT(mean(given_arrival(time)), WithinRel(2.5, 1e-13));
  CHECK(reach(time_to_last_state(3, {1, 0, 0}, {0, 1, 0, 1, 0, 0, 0, 0, 1})) == 0);
}

TEST_CASE("a periodic wait does not pass for a settled one") {
  const EventTime time = time_to_last_state(3, {1, 0, 0}, {0, 1, 0, 0.9, 0, 0.1, 0, 0, 1});
  CHECK_THAT(mean(time), WithinRel(20, 1e-12));
  CHECK(pdf(time, 41) == 0);
  CHECK_THAT(pdf(time, 42), WithinRel(0.1 * std::pow(0.9, 20), 1e-12));
}

TEST_CASE("the time to an event is the first passage of the network's chain") {
  const Network network = leukaemia::network();
  const JointChain joint = to_chain(network);
  CHECK(joint.chain.size() == 2928);
  CHECK(joint.chain.matrix().nonZeros() == 101'088);
  CHECK(joint.states_where(leukaemia::alive()).size() == 768);
  CHECK_THROWS_WITH(joint.states_where(is("Death", "yes")), mentions("sensor 'Death'"));
  CHECK_THROWS_AS(to_chain(coupled_chains(30, 2)), LimitError);

  const Engine engine(network);
  for (const Event& event :
       {is("Survival", "no"), is("Stage", "rai_0"), is("Transformation", "yes")}) {
    const auto passage =
        first_passage(joint.chain, joint.start, joint.states_where(event), {.step = 0.5});
    const EventTime time = time_to_event(engine, event, Evidence(network), {.step = 0.5});
    CHECK_THAT(reach(time), WithinRel(reach(passage), 1e-11));
    CHECK_THAT(time.moments().mean, WithinRel(passage.moments().mean, 1e-10));
    CHECK_THAT(time.moments().sd, WithinRel(passage.moments().sd, 1e-9));
    CHECK_THAT(cdf(time, 10), WithinRel(cdf(passage, 10), 1e-12));
    CHECK(median(time) == median(passage));
  }
  CHECK_THROWS_WITH(time_to_event(engine, leukaemia::dies(), Evidence(network)),
                    mentions("one condition"));
}

TEST_CASE("the time to an event has the whole vocabulary of a law") {
  const Network network =
      NetworkBuilder()
          .node("Ill", {"no", "yes"}, {1, 0}, given({previous("Ill")}, {0.9, 0.1, 0, 1}))
          .build();
  const EventTime time = time_to_event(network, is("Ill", "yes"), Evidence(network));
  CHECK_THAT(dbn::moment(time, 2), WithinRel(190, 1e-10));  // geometric: (2 - p) / p^2
  CHECK_THAT(mean(dbn::remaining_time(time, 4)), WithinRel(10, 1e-10));
  CHECK(dbn::upper_quantile(time, 0.5) == 7);
}

TEST_CASE("the time to an event refuses chances that make no law") {
  CHECK_THROWS_WITH(EventTime({0}, {}, 0, 1), mentions("have a positive sum"));
  CHECK_THROWS_WITH(EventTime({-1, 2}, {}, 0, 1), mentions("must be 0 or more"));
  CHECK_THROWS_WITH(EventTime({1}, {1, 0}, 0, 1), mentions("the rate of the tail"));
}
