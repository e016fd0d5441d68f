#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/absorbing.hpp>
#include <sojourn/dbn/particles.hpp>
#include <sojourn/dbn/question.hpp>
#include <sojourn/io/network.hpp>
#include <sojourn/plot/network_report.hpp>

#include "command.hpp"
#include "network_arguments.hpp"
#include "network_interventions.hpp"
#include "network_learning.hpp"
#include "network_rewards.hpp"

namespace sojourn::cli {
namespace {

std::string joined_words(const std::vector<std::string>& words) {
  std::string all;
  for (const auto& word : words) sojourn::detail::add_item(all, plot::printable(word));
  return all;
}

dbn::Network typed_network(const NetworkArguments& arguments, const Context& context) {
  dbn::Network network = read_network(arguments.network, arguments.file);
  if (!network.is_dynamic())
    context.refuse_given(
        {"--slice-length", "--filter", "--event", "--absorbing", "--no-other-absorbing",
         "--do-slices", "--do-if-previous", "--time-column", "--rewards"},
        "on a static network");
  if (!arguments.slice_length) return network;
  require(*arguments.slice_length > 0 && *arguments.slice_length < infinity,
          "--slice-length: it must be positive and finite");
  dbn::NetworkOptions options = network.options();
  options.slice_length = arguments.slice_length;
  return {network.nodes(), network.tables(), options};
}

/// One run of the subcommand. Each part adds to the text, the JSON and the report.
class NetworkRun {
 public:
  NetworkRun(const NetworkArguments& arguments, const NetworkRewardArguments& rewards,
             const Context& context)
      : arguments_(arguments),
        rewards_(rewards),
        context_(context),
        network_(typed_network(arguments, context)),
        files_(arguments, network_, context),
        evidence_(files_.evidence
                      ? read_evidence(*files_.evidence, network_, files_.columns(*files_.evidence))
                      : dbn::Evidence(network_)),
        steps_(arguments.steps.value_or(
            network_.is_dynamic() && evidence_.last_slice() == 0 ? 10 : evidence_.last_slice())),
        nodes_(arguments.nodes.empty() ? network_.nodes().names().names()
                                       : arguments.nodes.among(network_.nodes().names())),
        given_(parse_event(network_.nodes(), arguments.given, "--given")),
        event_(parse_event(network_.nodes(), arguments.event, "--event")),
        intervention_(arguments.intervention, network_.nodes()),
        clock_{.step = network_.slice_length().value_or(1)} {
    check_reward_options(rewards.shared, context);
    if (arguments.particles) context.refuse_given({"--rewards"}, "with --particles");
    if (clock_.step != 1) clock_.label = "Time";
    for (const auto& node : Labels(nodes_)) static_cast<void>(network_.nodes().index(node));
    if (arguments.particles && !files_.sequences)
      context.refuse_given({"--memory"}, "with --particles");
    if (files_.evidence)
      output_.warnings =
          evidence_warnings(*files_.evidence, network_, files_.columns(*files_.evidence));
    network_ =
        with_absorbing(network_, parse_event(network_.nodes(), arguments.absorbing, "--absorbing"));
  }

  Output run() && {
    if (context_.report) {
      output_.report.emplace("Bayesian network", arguments_.network.filename().string())
          .heading("Structure");
      plot::add_structure(*output_.report, network_);
    }
    if (const auto& file = files_.sequences)
      network_ = TableLearning(network_, arguments_, context_, output_)
                     .run(read_subjects(*file, network_, files_.columns(*file)), nodes_, clock_);
    if (context_.report) plot::add_evidence(output_.report->heading("Results"), evidence_);
    if (intervention_.is_given()) intervene();
    try {
      infer();
    } catch (const dbn::ImpossibleEvidence& error) {
      refuse(arguments_.evidence.string(), ": ", error.what(),
             reference_ ? ", under --do; --do-slices can start that after the findings" : "");
    } catch (const dbn::TooLarge& error) {
      refuse<LimitError>(
          error.what(),
          "; ask about fewer --nodes or --steps, or estimate the answer with --particles N");
    }
    if (!arguments_.save.empty()) output_.files.push_back({arguments_.save, to_xmlbif(network_)});
    if (!arguments_.dot.empty()) output_.files.push_back({arguments_.dot, to_dot(network_)});
    output_.report_warnings();
    return std::move(output_);
  }

 private:
  void say(const std::string& sentence) {
    output_.text += sentence + "\n";
    if (context_.report) output_.report->paragraph(sentence);
  }

  [[nodiscard]] dbn::Answer exact_marginals(const dbn::Network& network) const {
    const dbn::Question question{.steps = steps_,
                                 .nodes = nodes_,
                                 .given = given_,
                                 .progress = context_.progress,
                                 .engine = arguments_.engine()};
    return arguments_.filter ? filter(network, evidence_, question)
                             : smooth(network, evidence_, question);
  }

  [[nodiscard]] dbn::SampledMarginals sampled_marginals(const dbn::Network& network) const {
    return (arguments_.filter ? dbn::particle_filter : dbn::particle_smooth)(
        network, evidence_,
        {.steps = steps_,
         .particles = arguments_.particles.value_or(0),
         .seed = context_.seed,
         .threads = context_.threads,
         .progress = context_.progress});
  }

  [[nodiscard]] dbn::EventTime event_time(const dbn::Network& network) const {
    return time_to_event(network, event_, evidence_, {.progress = context_.progress},
                         arguments_.engine());
  }

  void infer() {
    const dbn::Marginals marginals = arguments_.particles ? infer_by_sampling() : infer_exactly();
    add_marginals(marginals);
    std::optional<dbn::EventTime> time;
    if (!arguments_.event.empty()) add_event_time(time.emplace(event_time(network_)));
    if (arguments_.path) add_path(likeliest_path(network_, evidence_, steps_, arguments_.engine()));
    if (reference_) compare_with(*reference_, marginals, time);
    if (!rewards_.shared.wanted()) return;
    std::vector<std::pair<std::string, dbn::Network>> networks;
    if (reference_) networks.emplace_back("reference", *reference_);
    networks.emplace_back("intervention", network_);
    add_network_rewards(output_, networks, evidence_, rewards_, arguments_.engine(), context_);
  }

  dbn::Marginals infer_exactly() {
    dbn::Answer answer = exact_marginals(network_);
    output_.json["method"] = "unrolled";
    if (answer.route)
      output_.json["method"] = answer.route == dbn::Route::sparse ? "sparse" : "factored";
    return answer;
  }

  dbn::Marginals infer_by_sampling() {
    dbn::SampledMarginals sampled = sampled_marginals(network_);
    const double least = sampled.effective_size.minCoeff();
    output_.json["method"] = "particles";
    output_.json["effective_size"] = json_array(sampled.effective_size);
    say(text("These are estimates from ", arguments_.particles.value_or(0),
             " particles, whose effective number falls to ", plot::fixed(least, 0), "."));
    if (least < 100)
      output_.warnings.emplace_back(
          "some slices rest on fewer than 100 effective particles; use more, or --filter");
    return sampled;
  }

  void intervene() {
    reference_ = intervention_.reference_for(network_);
    network_ = intervention_.applied_to(network_);
    const std::string words = intervention_.description(network_.is_dynamic());
    output_.json["intervention"] = words;
    say("These results are with the intervention " + words + ".");
  }

  void compare_with(const dbn::Network& reference, const dbn::Marginals& marginals,
                    const std::optional<dbn::EventTime>& time) {
    const auto leave_out = [&](const InputError& error) {
      output_.warnings.push_back(
          text("there is no comparison, since in the other network ", error.what()));
      reference_.reset();
    };
    try {
      const plot::ComparisonStyle style = intervention_.style(clock_);
      const dbn::Comparison comparison{marginals, arguments_.particles
                                                      ? dbn::Marginals(sampled_marginals(reference))
                                                      : dbn::Marginals(exact_marginals(reference))};
      if (!arguments_.particles && comparison.bears_on_evidence())
        output_.warnings.emplace_back(
            "the intervention bears on the evidence, which is taken as seen under it; for what to "
            "do next, start --do-slices after the last finding");
      add_network_comparison(output_, comparison, nodes_, style, context_);
      if (time)
        add_risk_comparison(output_, *time, event_time(reference), steps_,
                            plot::printable(describe(event_)), style);
    } catch (const dbn::ImpossibleEvidence& error) {
      leave_out(error);
    } catch (const dbn::TooLarge& error) {
      leave_out(error);
    }
  }

  void add_marginals(const dbn::Marginals& marginals) {
    std::string caption = arguments_.evidence.empty() ? "Each node in the whole population"
                          : arguments_.filter ? "Each node given the evidence up to its slice"
                                              : "Each node given all the evidence";
    if (!arguments_.given.empty()) {
      caption += ", among those with " + plot::printable(describe(given_)) + " in its slice";
      output_.json["condition"] = json_array(marginals.condition);
    }
    output_.json["log_evidence"] = marginals.log_evidence;
    if (!arguments_.evidence.empty())
      say("The log of the probability of the evidence is " +
          plot::number(marginals.log_evidence, 8) + ".");
    output_.text += (output_.text.empty() ? "" : "\n") + caption + ":\n" +
                    to_text(plot::marginal_table(marginals, nodes_, clock_));
    if (context_.report) plot::add_marginals(*output_.report, marginals, {nodes_, clock_, caption});
    if (!context_.json) return;
    for (const auto& node : nodes_)
      output_.json["states"][node] = network_.nodes().states(network_.nodes().index(node)).names();
    output_.json["marginals"] = marginals_json(marginals, nodes_);
  }

  void add_event_time(const dbn::EventTime& time) {
    output_.json["event"] = event_time_json(time, steps_);
    const std::string title = "Time until " + plot::printable(describe(event_));
    output_.text += "\n" + title + (files_.evidence ? ", given all the evidence:\n" : ":\n") +
                    to_text(plot::event_time_table(time));
    if (context_.report)
      output_.report->heading(title)
          .table(plot::event_time_table(time), "The law of the time, given all the evidence.")
          .figure(svg(plot::discrete_law_chart(time, steps_, clock_.label)),
                  "The chance that it has happened, given all the evidence.");
  }

  /// The table shows only the changes.
  void add_path(const dbn::Path& path) {
    const bool dynamic = network_.is_dynamic();
    plot::Table table{
        .header = {"Node", dynamic ? "States, each from the slice in brackets" : "State"}};
    for (const auto& node : nodes_) {
      std::vector<std::string> states, changes;
      for (Index t = 0; t <= path.states.last_slice(); ++t) {
        states.emplace_back(path.states(t, node));
        if (changes.size() < 40 && (t == 0 || states.back() != states.end()[-2]))
          changes.push_back(dynamic ? text(states.back(), " (", t, ")") : states.back());
      }
      table.add({node, plot::shortened(joined_words(changes), 100)});
      output_.json["path"][node] = states;
    }
    output_.json["path_log_probability"] = path.log_probability;
    output_.text += "\nThe likeliest path:\n" + to_text(table);
    if (context_.report) output_.report->heading("The likeliest path").table(table);
  }

  const NetworkArguments& arguments_;
  const NetworkRewardArguments& rewards_;
  const Context& context_;
  dbn::Network network_;
  FindingFiles files_;
  dbn::Evidence evidence_;
  Index steps_;
  std::vector<std::string> nodes_;
  dbn::Event given_, event_;
  TypedIntervention intervention_;
  std::optional<dbn::Network> reference_;  // what an intervention is compared with
  plot::SliceClock clock_;
  Output output_;
};

}  // namespace

Command network_command() {
  const auto a = std::make_shared<NetworkArguments>();
  const auto rewards = std::make_shared<NetworkRewardArguments>();
  Command command{
      .name = "network",
      .summary = "Prognosis from a static or dynamic Bayesian network",
      .run = [=](const Context& context) { return NetworkRun(*a, *rewards, context).run(); },
      .footer =
          "Evidence has the columns slice,node,state (and likelihood, for soft evidence), or\n"
          "slice and a column for each node. A node with cuts takes raw values. Sequences to\n"
          "learn from also have id. For example:\n"
          "  sojourn network tests/data/networks/cll.bif --steps 50 --event Survival=no"};
  add_network_options(command, *a);
  add_network_reward_options(command, *rewards);
  return command;
}

}  // namespace sojourn::cli
