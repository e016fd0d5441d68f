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

struct InterventionArguments {
  NameList set, when, when_before, otherwise, versus;
  std::vector<std::string> slices;
};

struct NetworkArguments {
  std::filesystem::path network, evidence, sequences, save, dot;
  NetworkFileOptions file;
  EvidenceColumns columns;
  std::optional<Index> steps, particles;
  NameList nodes, given, event, absorbing, ignore;
  InterventionArguments intervention;
  std::optional<double> slice_length;
  double prior = 1, gigabytes = 2;
  int restarts = 9;
  bool filter = false, path = false, no_other_absorbing = false;

  [[nodiscard]] dbn::EngineOptions engine() const { return {.memory_limit = gigabytes * 1e9}; }
};

inline void add_intervention_options(Command& command, InterventionArguments& a) {
  const auto add = [&](const char* name, NameList& states, const char* help) -> Option& {
    return command.option(name, states, help).value("NODE=STATE,...");
  };
  add("--do", a.set, "Set nodes in every slice, and compare the prognoses");
  command.option("--do-slices", a.slices, "Set them only in these slices, such as 0,2-5,8-")
      .value("RANGE,...")
      .needs("--do");
  add("--do-if", a.when, "Set them only where this holds in the same slice").needs("--do");
  add("--do-if-previous", a.when_before, "Set them only where this held in the slice before")
      .needs("--do");
  add("--do-else", a.otherwise, "Set them so where that rule does not hold").needs("--do");
  add("--versus", a.versus, "Compare with setting these, and not with doing nothing").needs("--do");
}

inline void add_network_options(Command& command, NetworkArguments& a) {
  command.input("NETWORK", a.network, "A BIF, XMLBIF, XDSL or Hugin NET file").required();
  command.option("--steps", a.steps,
                 "The last slice; by default the last with evidence, or else 10");
  command.input("--evidence", a.evidence, "What is known of one subject");
  command.option("--nodes", a.nodes, "Report only these nodes").value("NODE,...");
  command.flag("--filter", a.filter, "Use only the evidence up to each slice");
  command.option("--given", a.given, "Report each slice among those in this state")
      .value("NODE=STATE,...");
  command.option("--event", a.event, "Also give the time until a node is in one of these states")
      .value("NODE=STATE,...");
  command.option("--slice-length", a.slice_length,
                 "The time that a slice lasts; by default as saved, or else 1");
  add_intervention_options(command, a.intervention);
  command.flag("--path", a.path, "Also give the likeliest states of all nodes together");
  command
      .option("--particles", a.particles,
              "Estimate by sampling, for a network too large to be exact")
      .excludes("--given")
      .excludes("--event")
      .excludes("--path");
  command.option("--memory", a.gigabytes, "The most that exact inference may use for a slice")
      .value("GB");
  command.input("--learn", a.sequences, "First learn the tables from these sequences");
  command.option("--prior", a.prior, "The pooled row's weight, in counts for each state")
      .needs("--learn");
  command.option("--restarts", a.restarts, "The most random starts of EM").needs("--learn");
  command.option("--absorbing", a.absorbing, "States that are never left").value("NODE=STATE,...");
  command
      .flag("--no-other-absorbing", a.no_other_absorbing,
            "Do not ask about other states at which the sequences end")
      .needs("--learn");
  command.output("--save", a.save, "Write the network as XMLBIF");
  command.output("--dot", a.dot, "Write the graph for Graphviz");
  command.flag("--rescale", a.file.rescale, "Rescale rows, however far their sums are from 1");
  command.flag("--static", a.file.as_static, "Do not take X0 and Xt for two slices of X");
  command.choice("--xdsl-order", a.file.xdsl_order,
                 {{"auto", XdslOrder::automatic},
                  {"genie", XdslOrder::genie},
                  {"pyagrum", XdslOrder::pyagrum}},
                 "Whose order of parents an XDSL file follows");
  command.option("--id-column", a.columns.id, "The column of subjects").value("COLUMN");
  command.option("--slice-column", a.columns.slice, "The column of slices").value("COLUMN");
  command.option("--time-column", a.columns.time, "The column of times, in place of slices")
      .value("COLUMN")
      .excludes("--slice-column");
  command.option("--node-column", a.columns.node, "The column of nodes").value("COLUMN");
  command.option("--state-column", a.columns.state, "The column of states").value("COLUMN");
  command.option("--likelihood-column", a.columns.likelihood, "The column of likelihoods")
      .value("COLUMN");
  command.option("--ignore", a.ignore, "Columns to leave unread").value("COLUMN,...");
}

/// NODE=STATE,STATE,NODE=STATE. The states of a node that is named twice are joined. A number
/// stands for its bin, if the node has cuts.
[[nodiscard]] inline dbn::Event parse_event(const dbn::Nodes& nodes, const NameList& list,
                                            const char* option) {
  const auto states_in = [&](const std::string& node, const std::string& value) {
    NameList states;
    states.add(value);
    const std::size_t index = nodes.index(node);
    std::vector<std::string> names = states.among(nodes.states(index));
    for (std::string& name : names)
      if (const auto number = parse_number(name); number && nodes.is_binned(index))
        name = nodes.states(index)[to_index(nodes.bins(index).bin(*number))];
    return names;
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

    if (!network.slice_length()) context.refuse_given({"--time-column"}, "without --slice-length");
    std::vector<std::pair<std::string, std::string>> asked{
        {"--id-column", named.id},       {"--slice-column", named.slice},
        {"--time-column", named.time},   {"--node-column", named.node},
        {"--state-column", named.state}, {"--likelihood-column", named.likelihood}};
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
