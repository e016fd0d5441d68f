// Two methods joined: E-GPS states learned from visits become a Markov chain, whose first passage
// gives the chance of reaching the worst state, and how long that takes.
#include <string>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/markov/passage_law.hpp>
#include <sojourn/plot/states_report.hpp>

#include "example.hpp"
#include "liver_visits.hpp"

namespace liver_stages {

using namespace sojourn;

/// The mean years from one visit of a patient to the next.
double years_between_visits(const Biomarkers& visits) {
  double days = 0.0;
  for (const auto& rows : visits_by_subject(visits.samples, visits.outcomes))
    days += visits.outcomes.visit[to_size(rows.back())] - visits.outcomes.visit[to_size(rows[0])];
  return days / 365.25 / static_cast<double>(visits.samples.size() - visits.samples.subjects());
}

plot::Report make_report() {
  const Biomarkers visits = examples::liver_visits();
  const egps::LearnedStates learned = learn_states(visits.samples);
  const egps::Staging stages =
      staging(learned.configuration, held_out_states(learned, visits.samples), visits.samples,
              visits.outcomes);
  const Chain<>& chain = stages.estimate.value().chain;
  const Index worst = std::ssize(stages.stages) - 1;
  const std::string& target = chain.states()[worst];
  const double step = years_between_visits(visits);

  plot::Table table{.header = {"from", "chance of ever reaching it", "within 5 years",
                               "median years, given arrival", "mean years, given arrival"}};
  plot::Chart chart{.x = {.label = "years"},
                    .y = {.label = "chance of having reached " + target, .min = 0.0, .max = 1.0}};
  for (Index from = 0; from < worst; ++from) {
    const auto passage = first_passage(chain, chain.states()[from], target, {.step = step});
    table.add({chain.states()[from], plot::percent(reach(passage)),
               plot::percent(cdf(passage, 5.0)), plot::fixed(median(given_arrival(passage)), 1),
               plot::fixed(mean(given_arrival(passage)), 1)});
    const plot::Values years = plot::spaced(0, 30 * step, 31);
    chart.add(plot::Line{
        .x = years,
        .y = plot::evaluate(years, [&](double t) { return cdf(passage, t + step / 2); }),
        .label = "from " + chain.states()[from],
        .colour = plot::state_colour(learned.configuration, stages.stages[to_size(from)]),
        .steps = true});
  }
  const double follow_up = std::ranges::max(visits.outcomes.visit) / 365.25;
  chart.add(plot::Shade{.from = follow_up, .label = "beyond the last visit"});

  plot::Report report("Stages of liver disease",
                      "Real visits of Mayo Clinic patients with primary biliary cirrhosis "
                      "(Murtaugh and others, 1994)");
  report.heading("States").paragraph("Type + is death within two years of a visit.");
  add_learned_states(report, learned, visits.samples);
  report.heading("The chain").note(plot::basis_sentence(plot::AnalysedRows::held_out));
  add_staging(report, learned.configuration, stages, {.figure_prefix = "chain"});
  report.heading("Reaching the worst state, " + target);
  report.figure(
      svg(chart),
      "The chance of having reached " + target +
          " from each milder state. It stays below 1, since death or a transplant may come first.",
      "passage");
  report.table(table, "Passage to " + target +
                          ". All but the chance within 5 years extrapolate past follow-up.");
  report.heading("What this assumes about the visits");
  report.list(
      {"The next state depends only on the present one, alike for all patients and years.",
       "A step is one visit, counted as the mean gap of " + plot::fixed(step, 2) + " years.",
       "A state entered and left between visits is missed, which understates the chances above.",
       "Death or a transplant is one step after the last visit, however long it took.",
       "Censoring and missing measures say nothing of the state, which is doubtful near death."});
  return report;
}

}  // namespace liver_stages

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "liver_stages", liver_stages::make_report);
}
