#pragma once
#include <concepts>
#include <exception>
#include <filesystem>
#include <iostream>
#include <string>
#include <vector>

#include <sojourn/io/files.hpp>
#include <sojourn/plot/report.hpp>

// What the example programs share.
namespace sojourn::examples {

/// The path of a file in examples/data.
inline std::filesystem::path data_file(const std::filesystem::path& name) {
  return std::filesystem::path(SOJOURN_SOURCE_DIR) / "examples" / "data" / name;
}

/// The words after the output folder on the command line.
using Arguments = std::vector<std::string>;

/// The whole of `main`. Writes the report that `make` returns as FOLDER/name.html, and each of its
/// named figures as FOLDER/name_figure.svg. `make` may take the `Arguments`.
template <class Make>
  requires std::invocable<Make> || std::invocable<Make, Arguments>
int run_example(int argc, char** argv, const char* name, const Make& make) noexcept {
  try {
    constexpr bool has_options = std::invocable<Make, Arguments>;
    require(argc >= 2 && argv[1][0] != '-' && (has_options || argc == 2), "usage: ", name,
            " OUTPUT_FOLDER", has_options ? " [OPTIONS]" : "");
    const plot::Report report = [&] {
      if constexpr (has_options)
        return make(Arguments(argv + 2, argv + argc));
      else
        return make();
    }();

    const std::filesystem::path folder = argv[1];
    std::vector<OutputFile> files{{folder / text(name, ".html"), report.html()}};
    for (const auto& figure : report.figures())
      files.push_back({folder / text(name, "_", figure.name, ".svg"), figure.svg});
    std::filesystem::create_directories(folder);
    write_files(files);
    std::cout << "Wrote " << files.front().path.string() << '\n';
    return 0;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << error.what() << '\n';
    return 2;
  }
}

}  // namespace sojourn::examples
