#pragma once
#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/io/sequences.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/markov/long_run.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/plot/chain_estimate_table.hpp>
#include <sojourn/plot/chain_figures.hpp>
#include <sojourn/plot/discrete_law_figure.hpp>

#include "command.hpp"
#include "simulated_json.hpp"

// What `sojourn chain` is asked, and how it shows each part of the answer.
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
};

inline StepMoments<> moments_given_arrival(const DiscretePhaseType<>& law) {
  return reach(law) > 0 ? law.moments() : StepMoments<>{undefined, undefined};
}

/// Writes each part of the analysis as text, JSON and report, whichever are wanted.
class ChainOutput {
 public:
  ChainOutput(const Chain<>& chain, const Context& context, const std::filesystem::path& input)
      : chain_(chain), states_(chain.states()), context_(context) {
    const Index corner = std::min(chain.size(), plot::most_drawn_states);
    for (Index i = 0; i < corner; ++i) shown_.push_back(i);
    const std::string size = text(
        chain.size(), " states in ", chain.classes().size(), " communicating class",
        chain.classes().size() > 1 ? "es" : "",
        chain.size() > std::ssize(shown_) ? text("; tables show the first ", shown_.size()) : "");
    output.text = size + ".\n";
    output.json["states"] = states_.names();
    if (context.json) output.json["matrix"] = json_array(chain.dense());
    if (!context.report) return;
    output.report.emplace("A Markov chain", input.filename().string() + ": " + size)
        .figure(svg(plot::chain_diagram(chain, shown_, Vector<>::Ones(chain.size()))),
                "The likeliest transitions between states. Grey states are absorbing.")
        .figure(
            svg(plot::state_heat_map(
                states_, shown_, chain.matrix().topLeftCorner(corner, corner).toDense(), "Chance")),
            "The transition matrix.");
  }

  void add_estimate(const ChainEstimate& estimate, const ObservedSequences& observed,
                    const ChainArguments& arguments) {
    std::optional<TransitionIntervals> limits;
    if (context_.json || !estimate.gaps.empty())
      limits = confidence_intervals(estimate, arguments.level);
    if (context_.json) {
      add_matrix("counts", estimate.counts.toDense());
      add_matrix("expected_counts", estimate.expected.toDense());
      add_matrix("lower", limits->lower);
      add_matrix("upper", limits->upper);
    }
    output.json["subjects"] = observed.subjects;
    output.json["gaps"] = observed.gaps;
    output.json["step_length"] = arguments.columns.consecutive ? undefined : observed.spacing;
    output.json["log_likelihood"] = estimate.log_likelihood;
    const plot::Table table =
        plot::estimate_table(estimate, limits, arguments.level, 2 * most_rows);
    add_table(text("Estimates from ", observed.subjects, " subjects, with ",
                   plot::number(100 * arguments.level), "% intervals; a step is ",
                   arguments.columns.consecutive ? "one row" : plot::number(observed.spacing),
                   table.rows.size() == 2 * most_rows ? " (--json has the rest)" : ""),
              table);
    for (const auto& warning : observed.warnings) warn(warning);
    for (const auto& warning : estimate_warnings(estimate, observed.sequences)) warn(warning);
  }

  void add_long_run() {
    const auto laws = stationary_laws(chain_);
    const Matrix<> ends = absorption(chain_);
    for (const auto& law : laws) output.json["stationary"].push_back(json_array(law));
    for (const auto& group : chain_.classes())
      output.json["classes"].push_back({{"states", plot::names_of(states_, group.states)},
                                        {"closed", group.closed},
                                        {"period", group.period}});
    add_matrix("absorption", ends);
    if (context_.json && chain_.classes().size() > laws.size())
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
    add_table("Classes", plot::class_table(chain_, most_rows));
    add_table("The long run", plot::state_table(states_, shown_, header, values));
  }

  void add_all_pairs(const PassageMoments<>& pairs) {
    add_matrix("mean_first_passage", pairs.mean);
    add_matrix("sd_first_passage", pairs.sd);
    if (chain_.size() <= 10)
      return add_table("Mean steps from each row to each column (to return, on the diagonal)",
                       plot::state_table(states_, shown_, states_.names(), pairs.mean));
    if (!output.report) return;
    const Matrix<> logs =
        (pairs.mean.array() < infinity).select(pairs.mean.array().log10(), undefined);
    output.report->heading("Passage times")
        .figure(svg(plot::state_heat_map(states_, shown_, logs, "log₁₀ of mean steps")),
                "Mean first passage. Grey cells are infinite: that state may be missed.");
  }

  void add_evolution(const ChainArguments& arguments) {
    const Matrix<> table = evolution(chain_, point_mass(chain_, arguments.from), arguments.steps);
    add_matrix("evolution", table);
    add_table(text("After ", arguments.steps, " steps from ", arguments.from),
              plot::state_table(states_, shown_, {"chance"}, table.bottomRows(1).transpose()));
    if (output.report)
      output.report->figure(svg(plot::evolution_chart(states_, table)),
                            "The likeliest states, step by step from " + arguments.from + ".");
  }

  /// `pairs` may be empty. They do not serve for a state that may be missed.
  void add_start(const ChainArguments& arguments, const PassageMoments<>& pairs) {
    const Index from = states_.index(arguments.from);
    std::vector<std::string> header{"chance", "if so, mean steps", "SD"};
    Matrix<> values(chain_.size(), arguments.walk.walkers == 0 ? 3 : 7);
    std::vector<Index> rows;
    std::size_t solves = chain_.size() <= 300 ? most_rows : 10;  // each costs up to n^3
    for (const Index to : shown_) {
      if (pairs.mean.size() > 0 && pairs.mean(from, to) < infinity) {
        values.row(to).head(3) << 1, pairs.mean(from, to), pairs.sd(from, to);
      } else {
        if (solves-- == 0 || (context_.json && !context_.report)) break;
        const auto law = first_passage(chain_, arguments.from, states_[to]);
        const StepMoments<> moments = moments_given_arrival(law);
        values.row(to).head(3) << reach(law), moments.mean, moments.sd;
      }
      rows.push_back(to);
    }
    if (arguments.walk.walkers != 0) {
      const SimulatedPassage walks = simulate(arguments);
      header.insert(header.end(), {"walks arrived", "their mean", "standard error", "cut short"});
      values.rightCols(4) << walks.arrived.cast<double>().matrix(), walks.mean,
          walks.standard_error, walks.cut_short.cast<double>().matrix();
    }
    add_table(
        text("First passage from ", arguments.from,
             rows.size() < shown_.size() ? text(" to the first ", rows.size(), " states") : ""),
        plot::state_table(states_, rows, header, values));
  }

  void add_passage(const ChainArguments& arguments, const std::vector<std::string>& to) {
    const auto law = to.size() == 1 ? first_passage(chain_, arguments.from, to[0])
                                    : first_passage(chain_, point_mass(chain_, arguments.from), to);
    const StepMoments<> moments = moments_given_arrival(law);
    // Quantiles count steps in 61 bits, and on a large chain take them one at a time.
    const bool countable =
        moments.mean < (chain_.size() <= most_dense_states
                            ? 1e16
                            : 1e10 / static_cast<double>(chain_.matrix().nonZeros()));
    const double middle = countable ? median(given_arrival(law)) : undefined;
    Json& json = output.json["passage"] = {
        {"reach", reach(law)}, {"mean", moments.mean}, {"sd", moments.sd}, {"median", middle}};
    const auto terms = tabulate(law, arguments.steps);
    for (const auto& term : terms) json["cdf"].push_back(term.cdf);
    add_table(text("From ", arguments.from, " to ", Labels(to).listed()),
              {.header = {"chance of arriving", "if so, mean steps", "SD", "median",
                          text("chance within ", arguments.steps, " steps")},
               .rows = {{reach(law), moments.mean, moments.sd, middle, terms.back().cdf}}});
    if (output.report && countable)
      output.report->figure(
          svg(plot::discrete_law_chart(law,
                                       static_cast<Index>(quantile(given_arrival(law), 0.99)) + 1)),
          reach(law) < 1
              ? "The law of the passage time, among all walks and not only those that arrive."
              : "The law of the passage time.");
  }

  Output output;

 private:
  static constexpr std::size_t most_rows = plot::most_drawn_states;

  SimulatedPassage simulate(const ChainArguments& arguments) {
    WalkOptions options = arguments.walk;
    options.seed = context_.seed;
    options.threads = context_.threads;
    options.progress = context_.progress;
    SimulatedPassage walks = simulate_first_passage(chain_, arguments.from, options);
    output.json["simulated"] = simulated_json(walks);
    if (const auto warning = cut_short_warning(walks)) warn(*warning);
    return walks;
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
  std::vector<Index> shown_;
};

}  // namespace sojourn::cli
