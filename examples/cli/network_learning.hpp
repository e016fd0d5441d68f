#pragma once
#include <string>
#include <vector>

#include <sojourn/dbn/learning.hpp>
#include <sojourn/plot/network_report.hpp>

#include "command.hpp"
#include "network_arguments.hpp"

namespace sojourn::cli {

/// `sojourn network --learn`, which adds to the text, the JSON and the report.
class TableLearning {
 public:
  TableLearning(const dbn::Network& start, const NetworkArguments& arguments,
                const Context& context, Output& output)
      : network_(start), arguments_(arguments), context_(context), output_(output) {}

  /// Returns the learned network. `nodes` are those to report.
  [[nodiscard]] dbn::Network run(const Subjects& subjects, const std::vector<std::string>& nodes,
                                 const plot::SliceClock& clock) {
    const dbn::Learned fit = learn_from(subjects);
    output_.json["learning"] = {{"sequences", subjects.evidence.size()},
                                {"log_likelihood", fit.log_likelihood},
                                {"iterations", fit.iterations},
                                {"restarts", fit.restarts},
                                {"converged", fit.converged},
                                {"unseen_rows", fit.unseen_rows},
                                {"unlearned", fit.unlearned}};
    const std::string summary =
        text("The tables were learned from ", subjects.evidence.size(),
             " sequences, with the log-likelihood ", plot::number(fit.log_likelihood, 8), ".");
    output_.text += summary + "\n";
    if (context_.report) output_.report->heading("Learning").paragraph(summary);
    add_shares(fit.shares, nodes, clock);
    warn_of_learning(subjects, fit);
    return fit.network;
  }

 private:
  [[nodiscard]] dbn::Learned learn_from(const Subjects& subjects) const {
    const std::string file = arguments_.sequences.string();
    try {
      return learn(network_, subjects.evidence,
                   {.prior = arguments_.prior,
                    .seed = context_.seed,
                    .threads = context_.threads,
                    .progress = context_.progress,
                    .engine = arguments_.engine(),
                    .restarts = arguments_.restarts,
                    .absorbing = parse_event(network_.nodes(), arguments_.absorbing, "--absorbing"),
                    .no_other_absorbing = arguments_.no_other_absorbing});
    } catch (const dbn::ImpossibleEvidence& error) {
      const Labels& ids = subjects.ids;
      refuse(file, ids.size() > 0 ? ", subject " + in_quotes(ids[to_index(error.record())]) : "",
             ", ", error.what(), "; the zeros of the network are kept as its structure");
    } catch (const NoEstimate& error) {
      refuse(file, ": ", error.what());
    }
  }

  void warn_of_learning(const Subjects& subjects, const dbn::Learned& fit) {
    std::vector<std::string>& warnings = output_.warnings;
    warnings.append_range(subjects.warnings);
    if (fit.shares.seen.col(0).isZero())
      warnings.emplace_back("no sequence has a finding in slice 0, from which slices are counted");
    if (!fit.converged)
      warnings.push_back(text("EM had not converged after ", fit.iterations, " iterations"));
    if (fit.unseen_rows > 0)
      warnings.push_back(text("the sequences never use ", fit.unseen_rows,
                              " rows of the tables; each is the pooled row, or else as it was"));
    if (!fit.unlearned.empty())
      warnings.push_back(text("the sequences say nothing of ", Labels(fit.unlearned).listed(),
                              ", whose tables are as they were"));
    if (!fit.never_left.conditions.empty())
      warnings.push_back(text("no sequence leaves ", describe(fit.never_left),
                              ", though the network may; --absorbing rules that out"));
    if (const auto misfit = worst_misfit(fit.shares))
      warnings.push_back(text("the network does not fit the sequences: in slice ", misfit->slice,
                              " the share of ", misfit->node, " = ", misfit->state, " is ",
                              plot::fixed(misfit->observed, 3), ", and is fitted as ",
                              plot::fixed(misfit->fitted, 3)));
  }

  /// For those of the reported nodes that the sequences show; or if there are none, for all such.
  void add_shares(const dbn::Shares& shares, const std::vector<std::string>& reported,
                  const plot::SliceClock& clock) {
    const auto only_seen = [&](std::vector<std::string> names) {
      std::erase_if(names, [&](const std::string& name) {
        return shares.seen.row(to_index(network_.nodes().index(name))).isZero();
      });
      return names;
    };
    std::vector<std::string> nodes = only_seen(reported);
    if (nodes.empty()) nodes = only_seen(network_.nodes().names().names());
    output_.text += "\n" + plot::share_caption(shares) + ":\n" +
                    to_text(plot::share_table(shares, nodes, clock));
    if (context_.report) plot::add_shares(*output_.report, shares, nodes, clock);
    Json& json = output_.json["learning"];
    json["ends"] = json["shares"] = Json::object();
    for (const auto& [node, states] : shares.ends.conditions) json["ends"][node.name] = states;
    for (const auto& name : nodes) {
      const std::size_t node = network_.nodes().index(name);
      json["shares"][name] = {{"states", network_.nodes().states(node).names()},
                              {"observed", json_array(shares.observed(name))},
                              {"fitted", json_array(shares.fitted(name))},
                              {"seen", json_array(Vector<>(shares.seen.row(to_index(node))))}};
    }
  }

  const dbn::Network& network_;
  const NetworkArguments& arguments_;
  const Context& context_;
  Output& output_;
};

}  // namespace sojourn::cli
