// Seeds: tests/fuzz/seeds
#include <cstddef>
#include <cstdint>
#include <string>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/histories.hpp>
#include <sojourn/io/sample.hpp>

#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sojourn;
  const std::string content(data, data + size);
  const HistoriesOptions options{.unit = TimeUnit::days,
                                 .late_entry = static_cast<LateEntry>(size % 3)};
  may_refuse([&] { return read_histories(Csv(content, "fuzz", options.csv()), options); });
  may_refuse([&] {
    const Csv csv(content, "fuzz");
    may_refuse([&] { return read_sample(csv); });
    may_refuse([&] { return square_matrix(csv); });
    if (csv.columns() > 0) may_refuse([&] { return categories(csv, 0); });
  });
  return 0;
}
