// Seeds: tests/fuzz/seeds
#include <cstddef>
#include <cstdint>
#include <string>

#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/chain.hpp>
#include <sojourn/io/changing_chain.hpp>
#include <sojourn/io/continuous_chain.hpp>
#include <sojourn/io/data_table.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/io/life_table.hpp>
#include <sojourn/io/patients.hpp>
#include <sojourn/io/rewards.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/io/visits.hpp>
#include <sojourn/stats/visit_pairs.hpp>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sojourn;
  static const PrognosticModel model{
      .states = {"well", "ill", "dead"},
      .moves = {{0, 1}, {1, 2}},
      .regressors = {{.covariate = "age", .name = "age", .range = {40, 80}, .mean = 60},
                     {.covariate = "arm", .name = "arm: b vs a", .levels = {"a", "b"}, .level = 1}},
      .follow_up = {10, 10, 10},
      .uses_entered = true};
  const std::string content(data, data + size);
  const TimeUnit unit = content.find("20") < size ? TimeUnit::days : TimeUnit::unstated;
  HistoriesOptions options{.unit = unit, .late_entry = static_cast<LateEntry>(size % 3)};
  if (content.find("rtime") < size)
    options.events = {{"ill", "rtime", "recur"}, {"dead", "dtime", "cause", "2"}};
  may_refuse([&] { return read_histories(Csv(content, "fuzz", options.csv()), options); });
  may_refuse([&] {
    const Csv csv(content, "fuzz");
    may_refuse([&] { return read_sample(csv, {.unit = unit}); });
    may_refuse([&] { return read_chain(csv); });
    may_refuse([&] { return read_continuous_chain(csv); });
    may_refuse([&] { return read_changing_chain(csv, {.age = size % 2 == 0 ? 60.0 : undefined}); });
    may_refuse([&] { return read_rewards(csv); });
    may_refuse([&] { return read_changes(csv); });
    may_refuse([&] { return read_life_table(csv); });
    may_refuse([&] { return read_patients(csv, model, {.from = "well"}); });
    may_refuse([&] { return read_sequences(csv); });
    may_refuse([&] { return fewest_moves(read_visits(csv, {.unit = unit})); });
    may_refuse([&] { return read_data_table(csv); });
    for (const char* visit : {"", "visit"})
      for (const char* time : {"", "until"})
        may_refuse([&] {
          return read_data_table(
              csv, {.subject = "id", .visit = visit, .time = time, .event = "event", .unit = unit});
        });
    may_refuse([&] { return read_sites(csv, {.target = "target", .generic = "generic"}); });
    may_refuse([&] { return read_biomarkers(csv, {.time = "time", .event = "event"}); });
  });
  return 0;
}
