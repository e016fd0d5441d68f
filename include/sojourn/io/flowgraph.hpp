#pragma once
#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/labels.hpp>
#include <sojourn/flowgraph/competing_hazards.hpp>
#include <sojourn/flowgraph/fit_result.hpp>
#include <sojourn/flowgraph/graph.hpp>
#include <sojourn/io/detail/fit_summaries.hpp>
#include <sojourn/io/detail/hazard_model.hpp>
#include <sojourn/io/detail/spellings.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/io/files.hpp>
#include <sojourn/io/json.hpp>
#include <sojourn/io/law.hpp>
#include <sojourn/io/model_file.hpp>

// A flowgraph's model file: "branches", and optionally "states", which fixes their order. From
// version 2 it may hold a whole "fit", whose "hazards" then stand in place of the branches. From
// version 3 a hazard's term may be multiplied "by" other regressors.
namespace sojourn {

inline constexpr ModelFormat flowgraph_format{.name = "sojourn.flowgraph", .version = 3};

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

[[nodiscard]] inline Labels read_listed_states(const JsonNode& root) {
  const auto listed = root.find("states");
  return listed ? listed->build([&] { return Labels(listed->strings()); }) : Labels();
}

[[nodiscard]] inline bool has_typed_hazards(const JsonNode& root) {
  const auto branches = root.find("branches");
  return branches && std::ranges::any_of(branches->items(), [](const JsonNode& branch) {
           return branch.find("hazard").has_value();
         });
}

[[nodiscard]] inline CompetingHazards read_typed_hazards(const JsonNode& root) {
  const Labels states = read_listed_states(root);
  StateNameReader names(states);
  std::vector<CauseHazard> moves;
  for (const JsonNode& node : root["branches"].items()) {
    require(!node.find("probability") && !node.find("law"), node.place(),
            ": either every branch has a 'hazard', or every one a 'probability' and a 'law'");
    node.allow_only({"from", "to", "hazard"});
    moves.push_back({names.read(node["from"]), names.read(node["to"]), read_law(node["hazard"])});
  }
  return root.build([&] { return CompetingHazards(std::move(moves), states); });
}

[[nodiscard]] inline Flowgraph<> read_branches(const JsonNode& root) {
  if (has_typed_hazards(root)) return to_flowgraph(read_typed_hazards(root));
  const Labels states = read_listed_states(root);
  StateNameReader names(states);
  std::vector<Branch<>> branches;
  for (const JsonNode& node : root["branches"].items()) {
    node.allow_only({"from", "to", "probability", "law"});
    branches.push_back({names.read(node["from"]), names.read(node["to"]),
                        node["probability"].number(), read_law(node["law"])});
  }
  return root.build([&] { return Flowgraph<>(std::move(branches), states); });
}

[[nodiscard]] inline Json graph_json(const Flowgraph<>& graph) {
  Json branches = Json::array();
  for (const auto& [from, to, probability, law] : graph.branches()) {
    try {
      branches.push_back(
          {{"from", from}, {"to", to}, {"probability", probability}, {"law", law_json(law)}});
    } catch (const InputError& error) {
      refuse("the branch from '", from, "' to '", to, "': ", error.what());
    }
  }
  return {{"states", graph.states().names()}, {"branches", branches}};
}

}  // namespace detail

/// Whether the file has a whole fit, and not only a graph.
[[nodiscard]] inline bool holds_a_fit(const ModelFile& file) {
  return file.version() >= 2 && file.root().find("fit");
}

[[nodiscard]] inline FlowgraphFit read_flowgraph_fit(const ModelFile& file) {
  const JsonNode root = file.root();
  require(holds_a_fit(file), root.place(), ": it holds only a graph, and no fit");
  std::optional<HazardModel> hazards;
  if (const auto node = root.find("hazards"))
    hazards = detail::read_hazards(*node, detail::read_listed_states(root));
  root.allow_only({"format", "version", "states", hazards ? "hazards" : "branches", "fit"});

  const JsonNode node = root["fit"];
  FlowgraphFit fit{.graph = hazards ? root.build([&] { return detail::graph_of(*hazards, {}); })
                                    : detail::read_branches(root),
                   .subjects = node["subjects"].integer(),
                   .effects = hazards ? root.build([&] { return hazard_ratios(*hazards); })
                                      : std::vector<Effect>(),
                   .warnings = node["warnings"].strings(),
                   .options = detail::read_fit_options(node["options"]),
                   .hazards = std::move(hazards),
                   .time_step = node["time_step"].number()};
  for (const JsonNode& item : node["states"].items())
    fit.states.push_back(detail::read_state_summary(item));
  for (const JsonNode& item : node["branches"].items())
    fit.branches.push_back(detail::read_branch_summary(item));
  const auto is_counted = [&](const BranchSummary& counts, const Branch<>& branch) {
    return counts.from == branch.from && counts.to == branch.to &&
           std::ranges::count(fit.states, branch.from, &StateSummary::name) == 1;
  };
  require(std::ranges::equal(fit.branches, fit.graph.branches(), is_counted), node.place(),
          ": its states and branches are not those of the model");
  node.build([&] { detail::add_totals(fit); });
  return fit;
}

[[nodiscard]] inline FlowgraphFit read_flowgraph_fit(const std::filesystem::path& path) {
  return read_flowgraph_fit(read_model_file(path, flowgraph_format));
}

/// Nothing unless the file's branches were typed with a "hazard" each.
[[nodiscard]] inline std::optional<CompetingHazards> read_competing_hazards(const ModelFile& file) {
  if (!detail::has_typed_hazards(file.root())) return {};
  file.root().allow_only({"format", "version", "states", "branches"});
  return detail::read_typed_hazards(file.root());
}

/// Of a whole fit, this is its `graph`.
[[nodiscard]] inline Flowgraph<> read_flowgraph(const ModelFile& file) {
  if (holds_a_fit(file)) return read_flowgraph_fit(file).graph;
  file.root().allow_only({"format", "version", "states", "branches"});
  return detail::read_branches(file.root());
}

[[nodiscard]] inline Flowgraph<> read_flowgraph(const std::filesystem::path& path) {
  return read_flowgraph(read_model_file(path, flowgraph_format));
}

/// The text of a model file, from which the same graph is read back to the last bit. A graph alone
/// needs only version 1.
[[nodiscard]] inline std::string model_text(const Flowgraph<>& graph) {
  return model_text({flowgraph_format.name, 1}, detail::graph_json(graph));
}

/// The same for a whole fit, with its covariates, covariance and follow-up.
[[nodiscard]] inline std::string model_text(const FlowgraphFit& fit) {
  Json json = fit.hazards ? Json{{"states", fit.graph.states().names()},
                                 {"hazards", detail::hazards_json(*fit.hazards)}}
                          : detail::graph_json(fit.graph);
  Json& node = json["fit"] = {{"subjects", fit.subjects},
                              {"warnings", fit.warnings},
                              {"options", detail::fit_options_json(fit.options)},
                              {"time_step", fit.time_step}};
  for (const StateSummary& state : fit.states)
    node["states"].push_back(detail::state_summary_json(state));
  for (const BranchSummary& branch : fit.branches)
    node["branches"].push_back(detail::branch_summary_json(branch));
  return model_text(flowgraph_format, std::move(json));
}

inline void write_flowgraph(const std::filesystem::path& path, const Flowgraph<>& graph) {
  write_file(path, model_text(graph));
}

inline void write_flowgraph(const std::filesystem::path& path, const FlowgraphFit& fit) {
  write_file(path, model_text(fit));
}

}  // namespace sojourn
