#pragma once
#include <string>

#include <sojourn/io/network.hpp>

#include "support/catch.hpp"
#include "support/files.hpp"

/// The network in a file, with each `from` replaced by `to`.
inline sojourn::dbn::Network edited(const char* file, const std::string& from,
                                    const std::string& to,
                                    const sojourn::NetworkFileOptions& options = {}) {
  std::string content = sojourn::read_file(in_repository(file));
  REQUIRE(content.contains(from));
  for (auto at = content.find(from); at != std::string::npos;
       at = content.find(from, at + to.size()))
    content.replace(at, from.size(), to);
  return sojourn::parse_network(content, "file", options);
}
