#pragma once
#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/io/sequences.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/plot/chain_figures.hpp>

#include "command.hpp"
#include "reward_options.hpp"
#include "simulated_json.hpp"

// What `sojourn chain` is asked, and the parts of the answer that all kinds of chain share.
namespace sojourn::cli {

struct ChainArguments {
  std::filesystem::path matrix, sequences, save;
  std::string from;
  NameList to, absorbing, undated, missing, alive, states;
  Index steps = 20;
  WalkOptions walk{.walkers = 0};
  ChainOptions rows;
  SequencesOptions columns;
  double level = 0.95;
  bool rates = false;
  std::vector<double> times;
  RewardArguments rewards;
  double horizon = infinity;
  bool half_cycle = false;
  NameList start;
};

/// Writes each part of the analysis as text, JSON and report, whichever are wanted.
class ChainSections {
 public:
  /// Unless it is `in_steps`, the chain is the uniformised form of the one that is analysed.
  ChainSections(const Chain<>& chain, const Context& context, const std::filesystem::path& input,
                const std::string& title, bool in_steps)
      : chain_(chain), states_(chain.states()), context_(context), in_steps_(in_steps) {
    const Index corner = std::min(chain.size(), plot::most_drawn_states);
    for (Index i = 0; i < corner; ++i) shown_.push_back(i);
    const std::string size = text(
        chain.size(), " states in ", chain.classes().size(), " communicating class",
        chain.classes().size() > 1 ? "es" : "",
        chain.size() > std::ssize(shown_) ? text("; tables show the first ", shown_.size()) : "");
    output.text = size + (in_steps ? ".\n" : ", in continuous time.\n");
    output.json["states"] = states_.names();
    if (context.report) output.report.emplace(title, input.filename().string() + ": " + size);
  }

  void add_long_run() {
    const auto laws = stationary_laws(chain_);
    const Matrix<> ends = absorption(chain_);
    for (const auto& law : laws) output.json["stationary"].push_back(json_array(law));
    for (const auto& group : chain_.classes())
      output.json["classes"].push_back({{"states", plot::names_of(states_, group.states)},
                                        {"closed", group.closed},
                                        {"period", in_steps_ ? Json(group.period) : Json()}});
    add_matrix("absorption", ends);
    if (context_.json && in_steps_ && chain_.classes().size() > laws.size())
      add_matrix("expected_visits", expected_visits(chain_));

    const Index columns = laws.size() > 1 ? std::min<Index>(ends.cols(), 6) : 0;
    Matrix<> values = Matrix<>::Zero(chain_.size(), 1 + columns);
    std::vector<std::string> header{laws.size() > 1 ? "stationary, in its class" : "stationary"};
    for (const auto& law : laws) values.col(0) += law;
    const auto closed = closed_classes(chain_);
    for (Index c = 0; c < columns; ++c) {
      const auto& members = closed[to_size(c)].states;
      header.push_back("ends in " +
                       (members.size() == 1 ? states_[members[0]] : text("closed ", c + 1)));
    }
    values.rightCols(columns) = ends.leftCols(columns);
    add_table("Classes", plot::class_table(chain_, most_rows, in_steps_));
    add_table("The long run", plot::state_table(states_, shown_, header, values));
  }

  void add_all_pairs(const PassageMoments<>& pairs) {
    add_matrix("mean_first_passage", pairs.mean);
    add_matrix("sd_first_passage", pairs.sd);
    if (chain_.size() <= 10)
      return add_table(
          text("Mean ", unit(), " from each row to each column (to return, on the diagonal)"),
          plot::state_table(states_, shown_, states_.names(), pairs.mean));
    if (!output.report) return;
    const Matrix<> logs =
        (pairs.mean.array() < infinity).select(pairs.mean.array().log10(), undefined);
    output.report->heading("Passage times")
        .figure(svg(plot::state_heat_map(states_, shown_, logs, text("log₁₀ of mean ", unit()))),
                "Mean first passage. Grey cells are infinite: that state may be missed.");
  }

  Output output;

 protected:
  static constexpr std::size_t most_rows = plot::most_drawn_states;

  [[nodiscard]] const char* unit() const { return in_steps_ ? "steps" : "time"; }

  /// The walkers' columns of the table of passages.
  template <class AnyChain>
    requires requires(const AnyChain& chain) { simulate_first_passage(chain, ""); }
  void add_walks(const AnyChain& chain, const ChainArguments& arguments,
                 std::vector<std::string>& header, Matrix<>& values) {
    WalkOptions options = arguments.walk;
    options.seed = context_.seed;
    options.threads = context_.threads;
    options.progress = context_.progress;
    const SimulatedPassage walks = simulate_first_passage(chain, arguments.from, options);
    output.json["simulated"] = simulated_json(walks);
    if (const auto warning = cut_short_warning(walks)) warn(*warning);
    header.insert(header.end(), {"walks arrived", "their mean", "standard error", "cut short"});
    values.rightCols(4) << walks.arrived.cast<double>().matrix(), walks.mean, walks.standard_error,
        walks.cut_short.cast<double>().matrix();
  }

  void add_table(const std::string& title, const plot::Table& table) {
    output.text += "\n" + plot::printable(title) + ":\n" + to_text(table);
    if (output.report) output.report->heading(title).table(table);
  }
  void add_matrix(const char* name, const Matrix<>& values) {
    if (context_.json) output.json[name] = json_array(values);
  }
  void warn(const std::string& warning) {
    output.warnings.push_back(warning);
    if (output.report) output.report->warning(warning);
  }

  const Chain<>& chain_;
  const Labels& states_;
  const Context& context_;
  bool in_steps_;
  std::vector<Index> shown_;
};

}  // namespace sojourn::cli
