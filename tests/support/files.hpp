#pragma once
#include <filesystem>
#include <fstream>

#include <nlohmann/json.hpp>

/// A path from the top of the repository.
inline std::filesystem::path in_repository(const std::filesystem::path& path) {
  return SOJOURN_SOURCE_DIR / path;
}

/// Stored values from an independent program; `tests/reference/README.md` says which.
inline nlohmann::json reference(const std::filesystem::path& name) {
  return nlohmann::json::parse(std::ifstream(in_repository("tests/reference" / name)));
}
