#pragma once
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/model_file.hpp>

// A flowgraph's model file: "branches", and optionally "states", which fixes their order.
namespace sojourn {

inline constexpr ModelFormat flowgraph_format{.name = "sojourn.flowgraph", .version = 1};

namespace detail {

/// If the file lists its states, a name that is not among them is a slip of the pen.
[[nodiscard]] inline std::string read_state_name(const JsonNode& node, const Labels& listed) {
  if (listed.size() > 0) node.build([&] { return listed.index(node.string()); });
  return node.string();
}

}  // namespace detail

[[nodiscard]] inline Flowgraph<> read_flowgraph(const ModelFile& file) {
  const JsonNode root = file.root();
  root.allow_only({"format", "version", "states", "branches"});
  const auto listed = root.find("states");
  const Labels states =
      listed ? listed->build([&] { return Labels(listed->strings()); }) : Labels();

  std::vector<Branch<>> branches;
  for (const JsonNode& node : root["branches"].items()) {
    node.allow_only({"from", "to", "probability", "law"});
    branches.push_back({detail::read_state_name(node["from"], states),
                        detail::read_state_name(node["to"], states), node["probability"].number(),
                        read_law(node["law"])});
  }
  return root.build([&] { return Flowgraph<>(std::move(branches), states); });
}

[[nodiscard]] inline Flowgraph<> read_flowgraph(const std::filesystem::path& path) {
  return read_flowgraph(read_model_file(path, flowgraph_format));
}

/// The text of a model file, from which the same graph is read back to the last bit.
[[nodiscard]] inline std::string model_text(const Flowgraph<>& graph) {
  Json branches = Json::array();
  for (const auto& [from, to, probability, law] : graph.branches()) {
    try {
      branches.push_back(
          {{"from", from}, {"to", to}, {"probability", probability}, {"law", law_json(law)}});
    } catch (const InputError& error) {
      refuse("the branch from '", from, "' to '", to, "': ", error.what());
    }
  }
  return model_text(flowgraph_format, {{"states", graph.states().names()}, {"branches", branches}});
}

inline void write_flowgraph(const std::filesystem::path& path, const Flowgraph<>& graph) {
  write_file(path, model_text(graph));
}

}  // namespace sojourn
