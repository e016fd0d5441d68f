// Two methods joined: E-GPS states learned from blood tests are states seen at visits, and a panel
// model of them gives the chance of reaching the worst state, in years.
#include <string>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/plot/panel_report.hpp>
#include <sojourn/plot/states_report.hpp>

#include "example.hpp"
#include "liver_visits.hpp"

namespace liver_stages {

using namespace sojourn;

/// The passage to the worst state from each milder one.
void add_passages(plot::Report& report, const PanelModel& model) {
  std::vector<std::string> living;
  for (Index state = 0; state < model.states.size(); ++state)
    if (!model.is_absorbing(state)) living.push_back(model.states[state]);
  const std::string worst = living.back();
  living.pop_back();

  plot::Table table{.header = {"on entering", "within 5 years", "within 10 years"}};
  plot::Chart chart{.x = {.label = "Years since entering the state"},
                    .y = {.label = "Chance of having reached " + worst, .min = 0.0, .max = 1.0}};
  for (int k = 0; const std::string& from : living) {
    const PanelAnalysis passage =
        analyse_passage(model, {.from = from, .to = {worst}, .times = {5, 10}}, {.curve = true});
    const std::vector<double>& risk = passage.answer.estimate.cdf;
    table.add({from, plot::percent(risk[0]), plot::percent(risk[1])});
    plot::add_answer(chart, passage.curve.value(), &PassageSummary::cdf,
                     {.label = "From " + from, .colour = plot::colour(k++)});
  }
  plot::mark_follow_up(chart, model.clock.follow_up);
  report.heading("Reaching the worst state, " + worst)
      .figure(svg(chart),
              "The chance of having reached " + worst +
                  " since entering a milder state, whether or not a visit would have shown it. It "
                  "stays "
                  "below 1, since death or a transplant may come first.",
              "passage")
      .table(table, "Passage to " + worst + ".");
}

plot::Report make_report() {
  constexpr double days_a_year = 365.25;
  const Biomarkers tests = examples::liver_visits();
  const egps::LearnedStates learned = learn_states(tests.samples);
  const Visits visits = panel_visits(learned.configuration, held_out_states(learned, tests.samples),
                                     tests.samples, tests.outcomes, days_a_year);
  const ProposedMoves proposal = propose_moves(visits);
  const PanelFit fit =
      fit_panel(visits, {.moves = proposal.moves, .first_seen = FirstSeen::long_after});

  plot::Report report("Stages of liver disease",
                      "Real visits of Mayo Clinic patients with primary biliary cirrhosis "
                      "(Murtaugh and others, 1994)");
  report.heading("States").paragraph("Type + is death within two years of a visit.");
  add_learned_states(report, learned, tests.samples);
  plot::add_pairs(report, visits, &proposal);
  report.note(plot::basis_sentence(plot::AnalysedRows::held_out) + " Times are in years.");
  for (const auto* warnings : {&proposal.warnings, &fit.warnings})
    for (const std::string& warning : *warnings) report.warning("Note: " + warning + ".");
  plot::add_panel_fit(report, fit);
  plot::add_prevalence(report, check_prevalence(fit.model, visits));
  add_passages(report, fit.model);
  report.heading("What this assumes about the visits");
  report.list(
      {"What happens next depends on the state and the time spent in it, alike for all patients.",
       "Patients joined the trial at any moment of their stay in their first state.",
       "A visit's time does not depend on the state then found, which is doubtful near death.",
       "A blood test that crosses a boundary by chance counts as a move, and as a move back."});
  return report;
}

}  // namespace liver_stages

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "liver_stages", liver_stages::make_report);
}
