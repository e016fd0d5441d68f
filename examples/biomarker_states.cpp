// E-GPS states (Xu, Applied Informatics 3:4, 2016): the four refinements in pictures, then states
// of breast cancer and stages of liver disease.
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps.hpp>
#include <sojourn/plot/states_report.hpp>

#include "example.hpp"
#include "liver_visits.hpp"

namespace biomarker_states {

using namespace sojourn;
using namespace sojourn::egps;

/// Type '+' fills a wedge and type '-' a strip. Between them a third measure decides.
Samples simulated_samples() {
  constexpr Index rows = 900;
  Random random(4);
  Matrix<> values(rows, 3);
  std::vector<Status> status;
  for (auto row : values.rowwise()) {
    for (double& value : row) value = 9 * random.uniform();
    const double gene = row[0], size = row[1], exposure = row[2];
    double chance = exposure > 4.5 ? 0.7 : 0.3;
    if (gene > 5 && size > 8.5 - 0.7 * gene) chance = 0.96;
    if (gene < 3.9) chance = size < 7.2 ? 0.04 : chance;
    status.push_back(random.uniform() < chance ? Status::positive : Status::negative);
  }
  return {{{.name = "gene", .role = Role::geno},
           {.name = "size", .role = Role::pheno},
           {.name = "exposure", .role = Role::enviro}},
          std::move(values),
          std::move(status)};
}

void add_refinements(plot::Report& report) {
  const Samples all = simulated_samples();
  const Samples plane = select_measures(all, {"gene", "size"});
  plot::Panels panels{.columns = 2, .height = 270};
  const auto show = [&](std::string title, const Configuration& configuration) {
    panels.charts.push_back(plot::configuration_chart(configuration, plane));
    panels.charts.back().title = std::move(title);
  };

  const Configuration grid =
      starting_configuration(plane, {.grid = {{"gene", {3}}, {"size", {3, 6}}}});
  const Configuration merged = merge(grid, plane);
  const Configuration grown = grow(merged, plane);
  show("a. The d-states of a grid", grid);
  show("b. Merging", merged);
  show("c. Growing", grown);
  show("d. Cutting", cut(grown, plane));

  const Configuration by_gene = search_states(select_measures(all, {"gene"}));
  const Treatment treatment = best_treatment(by_gene, all);
  show("e. Before treating: the gene alone", with_measures(by_gene, plane.measures()));
  show("f. Treating with size", treat(by_gene, plane));

  report.heading("The refinements, on simulated samples");
  report.figure(
      svg(panels),
      text("Each step from a to d starts from the one before. Offered size and exposure, "
           "treating picks ",
           treatment.measure, ", which adds ", plot::fixed(treatment.gain, 0), " to the score."),
      "refinements");
  const LearnedStates learned = learn_states(plane);
  report.figure(svg(plot::configuration_chart(learned.configuration, plane)),
                "The final configuration, learned from the whole domain. The samples were drawn "
                "with 96% type + where gene > 5 and size > 8.5 - 0.7 gene, and 96% type - where "
                "gene < 3.9 and size < 7.2.",
                "configuration");
  report.table(plot::states_table(learned.configuration), plot::certification_sentence(learned));
  report.table(plot::rules_table(learned.configuration), "The conditions that were learned.");
}

void add_cohort(plot::Report& report, const Biomarkers& table, plot::AnalysisStyle style) {
  const LearnedStates learned = learn_states(table.samples);
  add_learned_states(report, learned, table.samples);
  const CrossValidation validation = cross_validate(table.samples, table.folds);
  report.table(plot::performance_table(validation.mean), "Out of fold, as means over five folds.");

  const bool split = learned.certification == Certification::split;
  style.rows = split ? plot::AnalysedRows::held_out : plot::AnalysedRows::out_of_fold;
  const Configuration& states = learned.configuration;
  const Analysis analysis = split ? analyse(states, held_out_states(learned, table.samples),
                                            table.samples, table.outcomes)
                                  : analyse(states, validation, table.samples, table.outcomes);
  add_analysis(report, states, analysis, table.outcomes, style);
}

plot::Report make_report() {
  plot::Report report("E-GPS biomarker states", "After Xu, Applied Informatics 3:4 (2016)");
  report.paragraph(
      "A d-state is a convex region of measures whose samples are mostly of one type. Xu's table "
      "names the steps; the thresholds, the search and the certification are this library's.");
  add_refinements(report);

  report.heading("Breast cancer: the German Breast Cancer Study Group's trial");
  report.paragraph(
      "Real patients (Schumacher and others, 1994). Type + is recurrence or death within three "
      "years. The oestrogen and progesterone receptors (er, pgr) stand in for geno-measures. They "
      "also define the subtypes, as high from 20, so some enrichment follows by "
      "construction.");
  Biomarkers breast =
      read_biomarkers(examples::data_file("gbsg.csv"), {.ignore = {"id"},
                                                        .geno = {"er", "pgr"},
                                                        .enviro = {"age", "meno", "hormon"},
                                                        .time = "time",
                                                        .event = "event",
                                                        .subtype = "subtype",
                                                        .folds = "fold"});
  breast.outcomes.subtypes = {"both low", "pgr high", "er high", "both high"};
  add_cohort(report, breast, {.time_label = "days", .figure_prefix = "gbsg"});

  report.heading("Primary biliary cirrhosis: the Mayo Clinic's repeated visits");
  report.paragraph(
      "Real patients (Murtaugh and others, 1994). Type + is death within two years of a visit. "
      "Blood assays stand in for geno-measures. The subtype is the histologic stage, which the "
      "learner does not see.");
  Biomarkers liver = examples::liver_visits();
  liver.outcomes.subtypes = {"stage 1", "stage 2", "stage 3", "stage 4"};
  add_cohort(report, liver, {.time_label = "days", .figure_prefix = "pbcseq"});
  return report;
}

}  // namespace biomarker_states

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "biomarker_states",
                                        biomarker_states::make_report);
}
