#include <sojourn/dbn.hpp>

auto use_dbn(const sojourn::dbn::Network& network, const sojourn::dbn::Evidence& evidence) {
  return smooth(sojourn::dbn::Engine(network), evidence);
}
