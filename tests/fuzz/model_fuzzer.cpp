// Seeds: tests/data/models
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/continuous_chain.hpp>
#include <sojourn/io/flowgraph.hpp>
#include <sojourn/io/panel_model.hpp>
#include <sojourn/io/states_model.hpp>

#include "fuzz.hpp"

namespace {

/// Whatever is accepted must, once saved, load and save again without change.
template <class Resave>
void check_round_trip(const std::string& content, const sojourn::ModelFormat& format,
                      const Resave& resave) {
  std::string saved;
  may_refuse([&] { saved = resave(sojourn::ModelFile(content, "fuzz", format)); });
  if (!saved.empty() && resave(sojourn::ModelFile(saved, "saved", format)) != saved) std::abort();
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace sojourn;
  const std::string content(data, data + size);
  check_round_trip(content, flowgraph_format,
                   [](const ModelFile& file) { return model_text(read_flowgraph(file)); });
  check_round_trip(content, flowgraph_format,
                   [](const ModelFile& file) { return model_text(read_flowgraph_fit(file)); });
  check_round_trip(content, chain_format,
                   [](const ModelFile& file) { return model_text(read_chain(file)); });
  check_round_trip(content, continuous_chain_format,
                   [](const ModelFile& file) { return model_text(read_continuous_chain(file)); });
  check_round_trip(content, panel_format,
                   [](const ModelFile& file) { return model_text(read_panel_fit(file)); });
  check_round_trip(content, states_format,
                   [](const ModelFile& file) { return states_text(read_states(file)); });
  return 0;
}
