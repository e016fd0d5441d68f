#pragma once
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

#include <sojourn/dbn/inference.hpp>
#include <sojourn/io/network.hpp>

#include "fuzz.hpp"

enum class NetworkSyntax { bif, xml, net };

inline NetworkSyntax syntax_of(std::string_view content) {
  if (sojourn::trimmed(content).starts_with('<')) return NetworkSyntax::xml;
  return sojourn::detail::HuginReader::recognises(content) ? NetworkSyntax::net
                                                           : NetworkSyntax::bif;
}

/// Whatever is read must also be saved exactly, and give distributions. Inputs of another syntax
/// are kept out of the corpus.
inline int fuzz_network(std::string_view content, NetworkSyntax syntax) {
  using namespace sojourn;
  if (syntax_of(content) != syntax) return -1;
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
