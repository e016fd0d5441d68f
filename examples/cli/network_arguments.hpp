#pragma once
#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/engine.hpp>
#include <sojourn/dbn/event.hpp>
#include <sojourn/io/evidence.hpp>
#include <sojourn/io/network_options.hpp>

#include "command.hpp"

// The options of `sojourn network`, and what they mean once the network is read.
namespace sojourn::cli {

struct NetworkArguments {
  std::filesystem::path network, evidence, sequences, save, dot;
  NetworkFileOptions file;
  EvidenceColumns columns;
  std::optional<Index> steps, particles;
  NameList nodes, given, event, absorbing, ignore;
  double slice_length = 1, prior = 1, gigabytes = 2;
  int restarts = 9;
  bool filter = false, path = false, no_other_absorbing = false;

  [[nodiscard]] dbn::EngineOptions engine() const { return {.memory_limit = gigabytes * 1e9}; }
};

/// NODE=STATE,STATE,NODE=STATE. The states of a node that is named twice are joined.
[[nodiscard]] inline dbn::Event parse_event(const dbn::Nodes& nodes, const NameList& list,
                                            const char* option) {
  const auto states_in = [&](const std::string& node, const std::string& value) {
    NameList states;
    states.add(value);
    return states.among(nodes.states(nodes.index(node)));
  };
  const auto fits = [&](const std::string& node, const std::string& value) {
    return nodes.names().find(node) &&
           std::ranges::all_of(states_in(node, value), [&](const std::string& state) {
             return nodes.states(nodes.index(node)).find(state).has_value();
           });
  };
  try {
    dbn::Event event;
    for (const Assignment& item : list.assignments(nodes.names(), fits)) {
      auto& all = event.conditions;
      auto own = std::ranges::find(all, item.name, [](const auto& on) { return on.node.name; });
      if (own == all.end()) own = all.insert(own, {item.name, {}});
      for (const auto& state : states_in(item.name, item.value)) own->states.push_back(state);
    }
    check_event(nodes, event);
    return event;
  } catch (const InputError& error) {
    refuse(option, ": ", error.what());
  }
}

/// The files of evidence and of sequences. An option that names a column may be meant for either.
class FindingFiles {
 public:
  FindingFiles(const NetworkArguments& arguments, const dbn::Network& network,
               const Context& context)
      : arguments_(arguments) {
    const EvidenceColumns& named = arguments.columns;
    if (!arguments.evidence.empty()) evidence = read_csv(arguments.evidence, named.csv(network));
    if (!arguments.sequences.empty()) sequences = read_csv(arguments.sequences, named.csv(network));
    for (const auto* file : {&evidence, &sequences})
      if (*file)
        for (const auto& name : (*file)->names()) names_.push_back(name);

    std::vector<std::pair<std::string, std::string>> asked{
        {"--id-column", named.id},
        {"--slice-column", named.slice},
        {"--node-column", named.node},
        {"--state-column", named.state},
        {"--likelihood-column", named.likelihood}};
    for (const auto& name : arguments.ignore.among(names_)) asked.emplace_back("--ignore", name);
    for (const auto& [option, name] : asked) {
      if (names_.empty()) context.refuse_given({option}, "without --evidence or --learn");
      const bool exists =
          (evidence && evidence->find(name)) || (sequences && sequences->find(name));
      require(exists || !context.given(option), option, ": there is no column ", in_quotes(name));
    }
  }

  [[nodiscard]] EvidenceColumns columns(const Csv& file) const {
    EvidenceColumns own = arguments_.columns;
    own.ignore = arguments_.ignore.among(names_);
    std::erase_if(own.ignore, [&](const std::string& name) { return !file.find(name); });
    return own;
  }

  std::optional<Csv> evidence, sequences;

 private:
  const NetworkArguments& arguments_;
  std::vector<std::string> names_;  // of the columns of both
};

}  // namespace sojourn::cli
