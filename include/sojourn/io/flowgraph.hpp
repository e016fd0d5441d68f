#pragma once
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/model_file.hpp>

// A flowgraph's model file: "branches", and optionally "states", which fixes their order.
namespace sojourn {

inline constexpr ModelFormat flowgraph_format{.name = "sojourn.flowgraph", .version = 1};

namespace detail {

/// Reads the names at the ends of branches, where a slip of the pen would make a new state.
class StateNameReader {
 public:
  explicit StateNameReader(const Labels& listed) : listed_(&listed) {}

  /// If the file lists its states, any other name is a slip; if not, one much like another is.
  [[nodiscard]] std::string read(const JsonNode& node) {
    const std::string& name = node.string();
    if (listed_->size() > 0) return (*listed_)[node.build([&] { return listed_->index(name); })];
    const std::string_view bare = trimmed(name);
    require(!bare.empty(), node.place(), ": the name is empty");
    if (met_.find(name)) return name;
    if (const auto twin = spellings_.add(bare))
      refuse(node.place(), ": ", in_quotes(name), " and ", in_quotes(met_[twin->index]), " ",
             trimmed(met_[twin->index]) == bare ? "differ only in spaces" : twin->remark,
             "; spell them alike, or list both under 'states'");
    met_.add(name);
    return name;
  }

 private:
  const Labels* listed_;
  Labels met_;
  Spellings spellings_;
};

}  // namespace detail

template <class = WhenCalled>
[[nodiscard]] Flowgraph<> read_flowgraph(const ModelFile& file) {
  const JsonNode root = file.root();
  root.allow_only({"format", "version", "states", "branches"});
  const auto listed = root.find("states");
  const Labels states =
      listed ? listed->build([&] { return Labels(listed->strings()); }) : Labels();

  detail::StateNameReader names(states);
  std::vector<Branch<>> branches;
  for (const JsonNode& node : root["branches"].items()) {
    node.allow_only({"from", "to", "probability", "law"});
    branches.push_back({names.read(node["from"]), names.read(node["to"]),
                        node["probability"].number(), read_law(node["law"])});
  }
  return root.build([&] { return Flowgraph<>(std::move(branches), states); });
}

template <class = WhenCalled>
[[nodiscard]] Flowgraph<> read_flowgraph(const std::filesystem::path& path) {
  return read_flowgraph(read_model_file(path, flowgraph_format));
}

/// The text of a model file, from which the same graph is read back to the last bit.
template <class = WhenCalled>
[[nodiscard]] std::string model_text(const Flowgraph<>& graph) {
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

template <class = WhenCalled>
void write_flowgraph(const std::filesystem::path& path, const Flowgraph<>& graph) {
  write_file(path, model_text(graph));
}

}  // namespace sojourn
