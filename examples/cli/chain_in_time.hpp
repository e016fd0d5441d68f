#pragma once
#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/flowgraph/passage_question.hpp>
#include <sojourn/markov/continuous_analysis.hpp>
#include <sojourn/markov/continuous_simulation.hpp>
#include <sojourn/plot/continuous_chain_figures.hpp>

#include "chain_sections.hpp"

namespace sojourn::cli {

/// The analysis of a chain in continuous time.
class ChainInTimeOutput : public ChainSections {
 public:
  ChainInTimeOutput(const ContinuousChain<>& chain, const Context& context,
                    const ChainArguments& arguments)
      : ChainSections(chain.uniformised(), context, arguments.matrix,
                      "A Markov chain in continuous time", false),
        continuous_(chain),
        times_(arguments.times.empty() ? round_times(3 * longest_stay(chain)) : arguments.times) {
    for (const double t : times_)
      require(t >= 0 && t < infinity, "--times must be finite and not negative, not ", t);
    const Vector<> stays = chain.leaving().cwiseInverse();
    if (context.json) output.json["matrix"] = json_array(chain.dense());
    output.json["mean_stay"] = json_array(stays);
    if (!arguments.times.empty() || !arguments.from.empty()) output.json["times"] = times_;
    if (context.report)
      output.report->figure(svg(plot::chain_diagram(chain, shown_)),
                            "The quickest moves between states. Grey states are absorbing.");
    add_table("Stays", plot::state_table(states_, shown_, {"mean stay"}, stays));
  }

  void add_transition_matrices() {
    for (const double t : times_) {
      if (!context_.json && chain_.size() > 10) return;
      const Matrix<> p = transition_matrix(continuous_, t);
      if (context_.json) output.json["transition_matrices"].push_back(json_array(p));
      if (chain_.size() <= 10)
        add_table("The chance of being in each column's state, " + plot::number(t) +
                      " after being in each row's",
                  plot::state_table(states_, shown_, states_.names(), p));
    }
  }

  void add_evolution(const std::string& from) {
    const Vector<> start = point_mass(continuous_, from);
    const double last = std::ranges::max(times_);
    const Matrix<> table = evolution(continuous_, start, times_);
    Matrix<> values(chain_.size(), table.rows() + 2);
    values << table.transpose(), time_in_states(continuous_, start, last),
        time_in_states(continuous_, start);
    add_matrix("evolution", table);
    output.json["restricted_time_in_states"] = json_array(values.col(table.rows()));
    output.json["time_in_states"] = json_array(values.col(table.rows() + 1));
    std::vector<std::string> header;
    header.reserve(times_.size() + 2);
    for (const double t : times_) header.push_back("at " + plot::number(t));
    header.insert(header.end(), {"time by " + plot::number(last), "time in all"});
    add_table("From " + from + ", the chance of being in each state and the mean time there",
              plot::state_table(states_, shown_, std::move(header), values));
    if (output.report && last > 0)
      output.report->figure(svg(plot::evolution_chart(continuous_, start, last)),
                            "The likeliest states over time, from " + from + ".");
  }

  void add_start(const ChainArguments& arguments) {
    std::vector<std::string> header{"chance", "if so, mean time", "SD"};
    Matrix<> values(chain_.size(), arguments.walk.walkers == 0 ? 3 : 7);
    std::vector<Index> rows = shown_;
    if (chain_.size() > 300) rows.resize(10);  // each costs up to n^3
    if (context_.json && !context_.report) rows.clear();
    for (const Index to : rows)
      values.row(to).head(3) = passage_moments(arguments.from, {states_[to]});
    if (arguments.walk.walkers != 0) add_walks(continuous_, arguments, header, values);
    add_table("First passage from " + arguments.from,
              plot::state_table(states_, rows, header, values));
  }

  void add_passage(const std::string& from, const std::vector<std::string>& to) {
    const AnyLaw<> law = to.size() == 1
                             ? first_passage(continuous_, from, to[0])
                             : first_passage(continuous_, point_mass(continuous_, from), to);
    const Vector<> moments = passage_moments(from, to);
    const double middle = reach(law) > 0 ? median(given_arrival(law)) : undefined;
    Json& json = output.json["passage"] = {
        {"reach", moments[0]}, {"mean", moments[1]}, {"sd", moments[2]}, {"median", middle}};
    plot::Table curve{.header = {"time", "chance of having arrived", "density"}};
    for (std::size_t i = 0; const LawValues<>& values : values_over(law, times_)) {
      json["cdf"].push_back(values.cdf);
      json["density"].push_back(values.density);
      curve.add({times_[i++], values.cdf, values.density});
    }
    add_table(text("From ", from, " to ", Labels(to).listed()),
              {.header = {"chance of arriving", "if so, mean time", "SD", "median"},
               .rows = {{moments[0], moments[1], moments[2], middle}}});
    add_table("Its law", curve);
    if (output.report && middle > 0)
      output.report->figure(svg(plot::arrival_chart(law, quantile(given_arrival(law), 0.99))),
                            "The law of the passage time.");
  }

 private:
  [[nodiscard]] static double longest_stay(const ContinuousChain<>& chain) {
    double longest = 0.0;
    for (const double rate : chain.leaving())
      longest = std::max(longest, rate > 0 ? 1 / rate : 0.0);
    return longest > 0 ? longest : 1.0;
  }

  /// The chance of arriving, and given that the mean and deviation.
  [[nodiscard]] Vector<> passage_moments(const std::string& from,
                                         const std::vector<std::string>& to) const {
    if (to != std::vector{from}) {
      const PassageTimes<> times = passage_times(continuous_, to);
      const Index i = states_.index(from);
      return Vector<>{{times.reach[i], times.mean[i], times.sd[i]}};
    }
    if (chain_.size() > most_phases) return Vector<>::Constant(3, undefined);
    const AnyLaw<> law = first_passage(continuous_, from, from);
    if (reach(law) == 0) return Vector<>{{0.0, undefined, undefined}};
    return Vector<>{
        {reach(law), mean(given_arrival(law)), std::sqrt(variance(given_arrival(law)))}};
  }

  const ContinuousChain<>& continuous_;
  std::vector<double> times_;
};

}  // namespace sojourn::cli
