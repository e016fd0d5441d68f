#pragma once
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <sojourn/dbn/inference.hpp>
#include <sojourn/io/network.hpp>

#include "fuzz.hpp"

/// Whatever is read must also be saved exactly, and give distributions. Inputs of the other syntax
/// are kept out of the corpus.
inline int fuzz_network(std::string_view content, bool xml) {
  using namespace sojourn;
  if (trimmed(content).starts_with('<') != xml) return -1;
  std::optional<dbn::Network> network;
  std::string saved;
  may_refuse([&] {
    network = parse_network(content, "fuzz", {.rescale = content.size() % 2 == 0});
    saved = to_xmlbif(*network);
  });
  if (saved.empty()) return 0;
  if (parse_network(saved, "saved") != *network || to_dot(*network).empty()) std::abort();
  may_refuse([&] {
    const dbn::Engine engine(*network, {.memory_limit = 1e6});
    if (!predict(engine, network->is_dynamic() ? 2 : 0).table.allFinite()) std::abort();
  });
  return 0;
}
