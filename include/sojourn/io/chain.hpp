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

/// A matrix under a header of state names. Row names are optional.
[[nodiscard]] inline Chain<> read_chain(const Csv& csv, ChainOptions options = {}) {
  SquareMatrix matrix = square_matrix(csv);
  options.place = [&](Index state) { return csv.place(matrix.rows[to_size(state)]); };
  return {std::move(matrix.names), matrix.values, options};
}

/// {"states": ["a", "b"], "rows": {"a": {"a": 0.9, "b": 0.1}, "b": {"b": 1}}}
[[nodiscard]] inline Chain<> read_chain(const ModelFile& file, const ChainOptions& options = {}) {
  const JsonNode root = file.root();
  root.allow_only({"format", "version", "states", "rows"});
  const Labels states = root["states"].build([&] { return Labels(root["states"].strings()); });
  const JsonNode rows = root["rows"];
  std::vector<Eigen::Triplet<double, Index>> cells;
  for (Index i = 0; i < states.size(); ++i) {
    const JsonNode row = rows[states[i]];
    require(row.json().is_object(), row.place(), ": expected an object of chances, by state");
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
  return root.build([&] { return Chain<>(states, matrix, options); });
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
  const Labels& states = chain.states();
  Json rows = Json::object();
  for (Index i = 0; i < chain.size(); ++i) {
    Json& row = rows[states[i]];
    for (SparseRows<>::InnerIterator cell(chain.matrix(), i); cell; ++cell)
      row[states[cell.col()]] = cell.value();
  }
  std::string content =
      model_text(chain_format, {{"states", states.names()}, {"rows", std::move(rows)}});
  require<LimitError>(content.size() <= largest_model_file, "a chain with ",
                      chain.matrix().nonZeros(), " transitions is too large for a model file");
  return content;
}

}  // namespace sojourn
