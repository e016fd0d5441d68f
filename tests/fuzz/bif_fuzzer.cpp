// Seeds: tests/fuzz/seeds
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "fuzz_network.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz_network({reinterpret_cast<const char*>(data), size}, NetworkSyntax::bif);
}
