#pragma once
#include <filesystem>
#include <string>
#include <utility>

#include <sojourn/io/chain.hpp>
#include <sojourn/io/columns.hpp>
#include <sojourn/io/model_file.hpp>
#include <sojourn/markov/continuous_chain.hpp>

namespace sojourn {

inline constexpr ModelFormat continuous_chain_format{"sojourn.continuous_chain", 1};

/// Whether the text is a model file of a chain in continuous time.
[[nodiscard]] inline bool holds_a_continuous_chain(const std::string& content) {
  return is_model_text(content) && content.contains(text('"', continuous_chain_format.name, '"'));
}

/// A matrix of rates under a header of state names. Row names are optional.
[[nodiscard]] inline ContinuousChain<> read_continuous_chain(const Csv& csv,
                                                             ChainOptions options = {}) {
  SquareMatrix matrix = square_matrix(csv);
  options.place = [&](Index state) { return csv.place(matrix.rows[to_size(state)]); };
  return {std::move(matrix.names), matrix.values, options};
}

/// {"states": ["a", "b"], "rates": {"a": {"b": 0.1}, "b": {}}}
[[nodiscard]] inline ContinuousChain<> read_continuous_chain(const ModelFile& file,
                                                             const ChainOptions& options = {}) {
  const auto rows = detail::read_state_rows(file.root(), "rates", "rates");
  return file.root().build([&] { return ContinuousChain<>(rows.first, rows.second, options); });
}

/// From a CSV matrix or a model file.
[[nodiscard]] inline ContinuousChain<> read_continuous_chain(const std::filesystem::path& path,
                                                             const ChainOptions& options = {}) {
  std::string content = read_file(path);
  if (is_model_text(content))
    return read_continuous_chain(ModelFile(content, path.string(), continuous_chain_format),
                                 options);
  return read_continuous_chain(Csv(std::move(content), path.string()), options);
}

/// The text of a model file, which reads back exactly.
[[nodiscard]] inline std::string model_text(const ContinuousChain<>& chain) {
  return detail::state_rows_text(continuous_chain_format, "rates", chain.states(), chain.rates());
}

}  // namespace sojourn
