#pragma once
#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <system_error>

/// A temporary folder that goes when the test ends.
class Scratch {
 public:
  Scratch() {
    const std::string stem = (std::filesystem::temp_directory_path() / "sojourn-").string();
    std::random_device random;
    do folder_ = stem + std::to_string(random());
    while (!std::filesystem::create_directory(folder_));
  }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  [[nodiscard]] std::string path(const std::string& name = {}) const {
    return folder_ + "/" + name;
  }

  /// Makes a file, and returns its path.
  std::string write(const std::string& name, const std::string& content) const {
    std::ofstream(path(name), std::ios::binary) << content;
    return path(name);
  }

  [[nodiscard]] std::string read(const std::string& name) const {
    std::ostringstream content;
    content << std::ifstream(path(name), std::ios::binary).rdbuf();
    return content.str();
  }

 private:
  std::string folder_;
};
