#pragma once
#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/dbn/intervention.hpp>
#include <sojourn/plot/network_comparison.hpp>

#include "command.hpp"
#include "network_arguments.hpp"

// `sojourn network --do`: the intervention, and its prognosis beside another.
namespace sojourn::cli {

/// "3", "2-5", or "4-" for every slice from 4 on.
[[nodiscard]] inline dbn::SliceRange parse_slices(std::string_view word) {
  const std::size_t dash = std::min(word.find('-'), word.size());
  const std::string_view end = dash == word.size() ? word : trimmed(word.substr(dash + 1));
  const auto first = parse_number<Index>(trimmed(word.substr(0, dash)));
  const auto last = parse_number<Index>(end);
  if (!first || !(last || end.empty()))
    refuse("--do-slices: ", in_quotes(word), " is not a slice, or a range such as 2-5 or 4-");
  return {*first, last};
}

class TypedIntervention {
 public:
  TypedIntervention(const InterventionArguments& typed, const dbn::Nodes& nodes)
      : set_(parse_event(nodes, typed.set, "--do")),
        otherwise_(parse_event(nodes, typed.otherwise, "--do-else")),
        versus_(parse_event(nodes, typed.versus, "--versus")),
        options_{.when = parse_event(nodes, typed.when, "--do-if")} {
    for (dbn::Condition& on : parse_event(nodes, typed.when_before, "--do-if-previous").conditions)
      options_.when.conditions.push_back({previous(on.node), on.states});
    for (const std::string& word : typed.slices) {
      options_.slices.push_back(parse_slices(word));
      slices_ += (slices_.empty() ? "slices " : ", ") + word + (word.ends_with('-') ? "end" : "");
    }
    require(otherwise_.conditions.empty() || !options_.when.conditions.empty(),
            "--do-else has no effect without --do-if or --do-if-previous");
    for (const dbn::Condition& other : otherwise_.conditions)
      require(std::ranges::contains(set_.conditions, other.node, &dbn::Condition::node),
              "--do-else: --do does not set ", in_quotes(other.node.name));
  }

  [[nodiscard]] bool is_given() const { return !set_.conditions.empty(); }

  [[nodiscard]] dbn::Network applied_to(const dbn::Network& network) const {
    return naming("--do", in_slices(network, otherwise_, "--do-else"), set_, options_);
  }

  [[nodiscard]] dbn::Network reference_for(const dbn::Network& network) const {
    return in_slices(network, versus_, "--versus");
  }

  [[nodiscard]] std::string description(bool is_dynamic) const {
    std::string words = describe(set_);
    if (!options_.when.conditions.empty()) words += " where " + describe(options_.when);
    if (!otherwise_.conditions.empty()) words += ", and elsewhere " + describe(otherwise_);
    if (is_dynamic) words += ", in " + (slices_.empty() ? "every slice" : slices_);
    return plot::printable(words);
  }

  [[nodiscard]] plot::ComparisonStyle style(const plot::SliceClock& clock) const {
    plot::ComparisonStyle made{.clock = clock};
    if (!versus_.conditions.empty()) made.reference = "With " + plot::printable(describe(versus_));
    return made;
  }

 private:
  [[nodiscard]] dbn::Network in_slices(const dbn::Network& network, const dbn::Event& states,
                                       const char* option) const {
    return naming(option, network, states, {.slices = options_.slices});
  }

  [[nodiscard]] static dbn::Network naming(const char* option, const dbn::Network& network,
                                           const dbn::Event& states,
                                           const dbn::InterventionOptions& options) {
    return at_place([&] { return option; }, [&] { return intervene(network, states, options); });
  }

  dbn::Event set_, otherwise_, versus_;
  dbn::InterventionOptions options_;
  std::string slices_;
};

[[nodiscard]] inline Json marginals_json(const dbn::Marginals& marginals,
                                         const std::vector<std::string>& nodes) {
  Json json = Json::object();
  for (const auto& node : nodes) json[node] = json_array(marginals(node));
  return json;
}

[[nodiscard]] inline Json event_time_json(const dbn::EventTime& time, Index steps) {
  return {{"cdf", json_array(plot::risks_by_slice(time, steps))},
          {"reach", reach(time)},
          {"median", median(time)},
          {"mean", time.moments().mean * time.step()}};
}

inline void add_network_comparison(Output& output, const dbn::Comparison& comparison,
                                   const std::vector<std::string>& nodes,
                                   const plot::ComparisonStyle& style, const Context& context) {
  const std::vector<std::string> affected = plot::affected_nodes(comparison, nodes);
  output.text += affected.empty()
                     ? "\nThe intervention changes none of these nodes.\n"
                     : "\nThe nodes whose prognosis differs:\n" +
                           to_text(plot::comparison_table(comparison, affected, style));
  if (output.report)
    plot::add_comparison(output.report->heading("What the intervention changes"), comparison, nodes,
                         style);
  if (context.json) {
    Json& json = output.json["comparison"];
    json["log_evidence"] = comparison.reference.log_evidence;
    json["marginals"] = marginals_json(comparison.reference, nodes);
    json["difference"] = marginals_json(comparison.difference(), nodes);
  }
}

inline void add_risk_comparison(Output& output, const dbn::EventTime& changed,
                                const dbn::EventTime& reference, Index steps,
                                const std::string& event, const plot::ComparisonStyle& style) {
  const plot::Table table = plot::risk_comparison_table(changed, reference, steps, style);
  const std::string caption = "The chance of having reached " + event;
  output.text += "\n" + caption + ":\n" + to_text(table);
  output.json["comparison"]["event"] = event_time_json(reference, steps);
  output.json["comparison"]["risk_difference"] = json_array(
      Vector<>(plot::risks_by_slice(changed, steps) - plot::risks_by_slice(reference, steps)));
  if (output.report)
    output.report
        ->figure(svg(plot::risk_comparison_chart(changed, reference, steps, style)), caption + ".",
                 "risks")
        .table(table, caption + ", and the median time until it.");
}

}  // namespace sojourn::cli
