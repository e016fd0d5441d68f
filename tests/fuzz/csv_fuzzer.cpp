// Seeds: tests/fuzz/seeds
#include <cstddef>
#include <cstdint>
#include <string>

#include <sojourn/io/biomarkers.hpp>
#include <sojourn/io/chain.hpp>
#include <sojourn/io/data_table.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/io/sample.hpp>
#include <sojourn/io/sequences.hpp>
#include <sojourn/io/sites.hpp>
#include <sojourn/io/visits.hpp>
#include <sojourn/stats/visit_pairs.hpp>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sojourn;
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
