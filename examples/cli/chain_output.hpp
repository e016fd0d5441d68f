#pragma once
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <sojourn/io/sequences.hpp>
#include <sojourn/markov/all_pairs.hpp>
#include <sojourn/markov/changing_chain.hpp>
#include <sojourn/markov/estimate.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/plot/chain_estimate_table.hpp>
#include <sojourn/plot/chain_figures.hpp>
#include <sojourn/plot/discrete_law_figure.hpp>

#include "chain_sections.hpp"

namespace sojourn::cli {

inline StepMoments<> moments_given_arrival(const DiscretePhaseType<>& law) {
  return reach(law) > 0 ? law.moments() : StepMoments<>{undefined, undefined};
}

/// The analysis of a chain in steps.
class ChainOutput : public ChainSections {
 public:
  ChainOutput(const Chain<>& chain, const Context& context, const std::filesystem::path& input)
      : ChainSections(chain, context, input, "A Markov chain", true) {
    if (context.json) output.json["matrix"] = json_array(chain.dense());
    if (!context.report) return;
    const Index corner = std::ssize(shown_);
    output.report
        ->figure(svg(plot::chain_diagram(chain, shown_, Vector<>::Ones(chain.size()))),
                 "The likeliest transitions between states. Grey states are absorbing.")
        .figure(
            svg(plot::state_heat_map(
                states_, shown_, chain.matrix().topLeftCorner(corner, corner).toDense(), "Chance")),
            "The transition matrix.");
  }

  /// Only its evolution can be added.
  ChainOutput(const ChangingChain& chain, const Context& context,
              const std::filesystem::path& input)
      : ChainSections(chain.at(0), context, input, "A Markov chain that changes with the step",
                      true) {
    output.text =
        text(chain.size(), " states, with ", chain.periods().size(),
             " matrices; the last holds from step ", chain.periods().back().first_step, " on.\n");
    for (const ChainPeriod& period : chain.periods())
      if (context.json)
        output.json["periods"].push_back(
            {{"first_step", period.first_step}, {"matrix", json_array(period.chain.dense())}});
    if (context.report)
      output.report->figure(svg(plot::chain_diagram(chain_, shown_, Vector<>::Ones(chain.size()))),
                            "The likeliest transitions of the first step.");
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

  void add_evolution(const std::string& from, const Matrix<>& table) {
    add_matrix("evolution", table);
    add_table(text("After ", table.rows() - 1, " steps from ", from),
              plot::state_table(states_, shown_, {"chance"}, table.bottomRows(1).transpose()));
    if (output.report)
      output.report->figure(svg(plot::evolution_chart(states_, table)),
                            "The likeliest states, step by step from " + from + ".");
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
    if (arguments.walk.walkers != 0) add_walks(chain_, arguments, header, values);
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
    constexpr Index most_squared = 1000;
    const bool countable =
        moments.mean < (chain_.size() <= most_squared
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
};

}  // namespace sojourn::cli
