#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/io/columns.hpp>
#include <sojourn/io/model_file.hpp>
#include <sojourn/markov/chain.hpp>

namespace sojourn {

inline constexpr ModelFormat chain_format{"sojourn.chain", 1};

namespace detail {

/// A file's "states", and under `key` an object of `numbers` by state for each of them.
[[nodiscard]] inline std::pair<Labels, SparseRows<>> read_state_rows(const JsonNode& root,
                                                                     const std::string& key,
                                                                     std::string_view numbers) {
  root.allow_only({"format", "version", "states", key});
  const Labels states = root["states"].build([&] { return Labels(root["states"].strings()); });
  const JsonNode rows = root[key];
  std::vector<Eigen::Triplet<double, Index>> cells;
  for (Index i = 0; i < states.size(); ++i) {
    const JsonNode row = rows[states[i]];
    require(row.json().is_object(), row.place(), ": expected an object of ", numbers, ", by state");
    row.build([&] {
      for (auto cell = row.json().begin(); cell != row.json().end(); ++cell)
        cells.emplace_back(i, states.index(cell.key()),
                           cell->is_number() ? cell->get<double>() : row[cell.key()].number());
    });
  }
  require(std::ssize(rows.json()) == states.size(), rows.place(), ": there are ",
          rows.json().size(), " rows, for ", states.size(), " states");
  SparseRows<> matrix(states.size(), states.size());
  matrix.setFromTriplets(cells.begin(), cells.end());
  return {states, matrix};
}

[[nodiscard]] inline std::string state_rows_text(const ModelFormat& format, const std::string& key,
                                                 const Labels& states, const SparseRows<>& matrix) {
  Json rows = Json::object();
  for (Index i = 0; i < states.size(); ++i) {
    Json& row = rows[states[i]] = Json::object();
    for (SparseRows<>::InnerIterator cell(matrix, i); cell; ++cell)
      row[states[cell.col()]] = cell.value();
  }
  std::string content = model_text(format, {{"states", states.names()}, {key, std::move(rows)}});
  require<LimitError>(content.size() <= largest_model_file, "a chain with ", matrix.nonZeros(),
                      " transitions is too large for a model file");
  return content;
}

}  // namespace detail

/// A matrix under a header of state names. Row names are optional.
[[nodiscard]] inline Chain<> read_chain(const Csv& csv, ChainOptions options = {}) {
  SquareMatrix matrix = square_matrix(csv);
  options.place = [&](Index state) { return csv.place(matrix.rows[to_size(state)]); };
  return {std::move(matrix.names), matrix.values, options};
}

/// {"states": ["a", "b"], "rows": {"a": {"a": 0.9, "b": 0.1}, "b": {"b": 1}}}
[[nodiscard]] inline Chain<> read_chain(const ModelFile& file, const ChainOptions& options = {}) {
  const auto rows = detail::read_state_rows(file.root(), "rows", "chances");
  return file.root().build([&] { return Chain<>(rows.first, rows.second, options); });
}

/// From a CSV matrix or a model file.
[[nodiscard]] inline Chain<> read_chain(const std::filesystem::path& path,
                                        const ChainOptions& options = {}) {
  std::string content = read_file(path);
  if (is_model_text(content))
    return read_chain(ModelFile(content, path.string(), chain_format), options);
  return read_chain(Csv(std::move(content), path.string()), options);
}

/// The text of a model file, which reads back exactly.
[[nodiscard]] inline std::string model_text(const Chain<>& chain) {
  return detail::state_rows_text(chain_format, "rows", chain.states(), chain.matrix());
}

}  // namespace sojourn
