#pragma once
#include <filesystem>
#include <string>
#include <vector>

#include <sojourn/plot/panel_report.hpp>

#include "command.hpp"
#include "panel_json.hpp"

// The options of `sojourn panel` that hold a model against visits: prevalence, and decoding.
namespace sojourn::cli {

struct PanelCheckArguments {
  std::filesystem::path visits, decoded;
  NameList subjects;
  double after = 0.0;
  bool prevalence = false;

  [[nodiscard]] bool decodes() const { return !subjects.empty() || !decoded.empty(); }
};

inline void add_panel_check_options(Command& command, PanelCheckArguments& arguments) {
  command.heading = "Checks and decoding";
  command.flag("--prevalence", arguments.prevalence,
               "Also give observed against expected prevalence, as the report does");
  command
      .option("--subject", arguments.subjects,
              "Give these subjects' true states, likeliest path and present state")
      .value("ID,...");
  command.output("--decoded", arguments.decoded, "Save the same for every subject, as CSV");
  command.option("--after", arguments.after, "The time from a subject's last row to the present");
  command.input("--visits", arguments.visits,
                "Other visits for those; alone, it decodes everyone in them");
}

inline void add_decoded_subjects(Output& output, const PanelModel& model, const Visits& visits,
                                 const PanelCheckArguments& arguments, const Context& context) {
  constexpr std::size_t most_drawn = 20;
  const DecodingOptions options{arguments.after, context.threads, context.progress};
  std::vector<DecodedVisits> shown, saved;
  for (const std::string& id : arguments.subjects.plain())
    shown.push_back(decode_visits(model, visits, id, options));
  if (!arguments.decoded.empty()) {
    saved = decode_all_visits(model, visits, options);
    output.files.push_back({arguments.decoded, decoded_csv(saved, model.states)});
  } else if (shown.empty()) {
    shown = decode_all_visits(model, visits, options);
  }
  for (std::size_t k = 0; const DecodedVisits& decoded : shown) {
    output.text += '\n' + plot::printable(plot::decoding_sentence(decoded)) + "\n\n" +
                   to_text(plot::decoding_table(decoded, model.states));
    output.json["decoded"].push_back(decoded_json(decoded, model.states));
    if (output.report && k++ < most_drawn)
      plot::add_decoding(*output.report, decoded, model.states);
  }
  std::vector<DecodedVisits>& doubtful = saved.empty() ? shown : saved;
  std::erase_if(doubtful, [](const DecodedVisits& decoded) { return decoded.note.empty(); });
  if (!doubtful.empty())
    output.warnings.push_back(
        text("subject '", doubtful[0].id, "': ", doubtful[0].note,
             doubtful.size() > 1 ? text(" (", doubtful.size(), " subjects)") : "",
             "; a missing or unknown value is decoded at the cohort's mean"));
}

/// Whatever was asked of these visits. A report always has the prevalence of those fitted.
inline void add_panel_checks(Output& output, const PanelModel& model, const Visits& visits,
                             const std::string& weights, const PanelCheckArguments& arguments,
                             const Context& context) {
  const bool is_other = !arguments.visits.empty();
  if (arguments.prevalence || (output.report && !is_other)) {
    const Prevalence prevalence = check_prevalence(model, visits,
                                                   {.weights = weights,
                                                    .seed = context.seed,
                                                    .threads = context.threads,
                                                    .progress = context.progress});
    if (output.report) plot::add_prevalence(*output.report, prevalence);
    if (arguments.prevalence) {
      output.text +=
          text('\n', plot::prevalence_caption, "\n\n", to_text(plot::prevalence_table(prevalence)));
      output.json["prevalence"] = prevalence_json(prevalence);
    }
  }
  if (arguments.decodes() || (is_other && !arguments.prevalence))
    add_decoded_subjects(output, model, visits, arguments, context);
  else
    context.refuse_given({"--after"}, "without --subject, --decoded or --visits");
}

}  // namespace sojourn::cli
