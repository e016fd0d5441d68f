// The dbnBIAL network for chronic lymphocytic leukaemia: its calibration, and a 25-year prognosis.
//
//   leukaemia FOLDER [NODE=STATE]... [NODE@SLICE=STATE]...
//
// Without findings, the patient is a man over 65 in stage 0 at diagnosis.
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/dbn/intervention.hpp>
#include <sojourn/dbn/time_to_event.hpp>
#include <sojourn/io/fields.hpp>
#include <sojourn/plot/network_comparison.hpp>

#include "calibration.hpp"
#include "example.hpp"

namespace leukaemia {
namespace {

using namespace sojourn;

plot::SliceClock in_years() { return {years_per_slice, "Year"}; }

plot::Chart chart_over_years(plot::Axis y) {
  plot::Chart chart{.x = in_years().axis(horizon), .y = std::move(y)};
  chart.x.label = "Years since diagnosis";
  return chart;
}

Evidence read_patient(const dbn::Network& network, examples::Arguments findings) {
  if (findings.empty()) findings = {"Sex=male", "Age=over65", "Stage=rai_0"};
  Evidence patient(network);
  for (const std::string& finding : findings) {
    const std::size_t equals = finding.find('=');
    const std::string place = finding.substr(0, equals);
    const std::size_t at = place.find('@');
    const auto slice = at == std::string::npos ? 0 : parse_number<Index>(place.substr(at + 1));
    require(equals != std::string::npos && slice, in_quotes(finding),
            " is not NODE=STATE or NODE@SLICE=STATE");
    patient.observe(*slice, place.substr(0, at), finding.substr(equals + 1));
  }
  return patient;
}

dbn::EventTime lifetime(const Engine& engine, const Evidence& patient) {
  return time_to_event(engine, is("Survival", "no"), patient, {.step = years_per_slice});
}

/// The columns and rows of the nodes in order, and then of the previous Survival and Prognosis.
void add_diagram(plot::Report& report, const dbn::Network& network) {
  const std::vector<std::pair<double, double>> places{
      {-0.2, 1}, {0.2, 1}, {3.2, 3}, {3.2, 4}, {2.4, 1}, {1.6, 1}, {0.8, 1}, {2.5, 2}, {1.55, 2},
      {0.8, 2},  {0, 2},   {1.1, 3}, {3.2, 2}, {2.2, 4}, {1.3, 4}, {0.6, 4}, {1.6, 0}, {3.2, 0}};
  plot::add_structure(report, network, places);
}

void add_origins(plot::Report& report) {
  report.table(
      {.header = {"Numbers", "Origin"},
       .rows = {{"Arcs, logical zeros and ones, half-year slices, the 25-year horizon", "stated"},
                {"At diagnosis: infections 15%, other cancers 20%, stages 5, 56 and 39%", "stated"},
                {"Onset of the three complications, and the risk of death from each", "calibrated"},
                {"Death from other causes, by sex and age at diagnosis (Polish mortality)",
                 "assumed"},
                {"Its rise as the patient ages, doubling every nine years", "assumed"},
                {"Changes of stage and performance, autoimmune onset, persistence of complications",
                 "assumed"},
                {"At diagnosis: sex, age, prognosis, performance and autoimmune disease",
                 "assumed"}}},
      "Where the numbers come from. The stated shares of the stages look reversed; they are kept "
      "as printed.");
}

void add_calibration(plot::Report& report, const dbn::Calibration& fit) {
  report.heading("Calibration")
      .paragraph(
          "Six risks are fitted to the six stated population figures, with the assumed numbers "
          "held fixed. The description does not say whom its 25-year shares count. Only among "
          "survivors do they agree with plausible risks. Other assumptions meet the same figures "
          "with other risks.");
  plot::Table figures{.header = {"Figure", "Stated", "Network"}};
  for (Index k = 0; const auto& target : targets())
    figures.add({target.name, plot::fixed(target.value, 2), plot::fixed(fit.figures[k++], 4)});
  plot::Table risks{.header = {"Risk in half a year", "First guess", "Calibrated"}};
  for (const auto& parameter : free_parameters())
    risks.add({parameter.name, plot::fixed(parameter.start, 5),
               plot::fixed(fit.parameters[parameter.name], 5)});
  report.table(figures, "The stated figures, which are approximate, and the calibrated network's.")
      .table(risks,
             "The six risks. The first guess of an onset is the constant risk that would give its "
             "25-year share if nobody started with the condition, recovered or died.");
}

/// Survival curves and their table, for subjects with a name each.
void add_survival(plot::Report& report, const Engine& engine,
                  const std::vector<std::string>& labels, const std::vector<Evidence>& subjects,
                  const std::string& caption, const std::string& name) {
  const Matrix<> curves = forecast(engine, alive(), subjects, horizon);
  plot::Chart chart = chart_over_years({.label = "Chance of being alive", .min = 0, .max = 1});
  plot::Table table{.header = {"", "5 years", "10 years", "15 years", "25 years", "Median, years"}};
  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const Vector<> curve = curves.row(to_index(i));
    chart.add(plot::Line{.x = in_years().times(horizon), .y = curve, .label = labels[i]});
    table.add({labels[i], plot::percent(curve[10]), plot::percent(curve[20]),
               plot::percent(curve[30]), plot::percent(curve[50]),
               plot::fixed(median(lifetime(engine, subjects[i])), 1)});
  }
  report.figure(svg(chart), caption, name)
      .table(table,
             "The chance of being alive. A median is the end of the half-year in which it falls.");
}

void add_patient(plot::Report& report, const Engine& engine, const Evidence& patient) {
  plot::add_evidence(report.heading("One patient"), patient);
  add_survival(report, engine, {"This patient", "All patients"},
               {patient, Evidence(engine.network())}, "Survival over 25 years.", "survival");
  plot::add_marginals(
      report, smooth(engine, patient, {.steps = horizon, .given = alive()}),
      {.nodes = {"Stage", "Performance", "Infections", "OtherCancers", "Transformation",
                 "Autoimmune"},
       .clock = in_years(),
       .caption =
           "The patient's condition if still alive. The stages are Rai's 0, I to II, and III to IV",
       .name = "prognosis"});
}

/// The chance of death under the calibrated network, and under another.
void add_death_risks(plot::Report& report, const Engine& engine, const dbn::Network& other,
                     const Evidence& patient, const plot::ComparisonStyle& style,
                     const std::string& name) {
  const dbn::EventTime changed = lifetime(Engine(other), patient), own = lifetime(engine, patient);
  plot::Chart chart = plot::risk_comparison_chart(changed, own, horizon, style);
  chart.x.label = "Years since diagnosis";
  chart.y.label = "Chance of having died";
  report.figure(svg(chart), "This patient's chance of having died.", name)
      .table(plot::risk_comparison_table(changed, own, horizon, style),
             "That chance, and the median lifetime in years.");
}

void add_ageing(plot::Report& report, const Engine& engine, const dbn::Calibration& fit,
                const Evidence& patient) {
  report.heading("Growing older")
      .paragraph(
          "The risk of death from other causes has a table for each year since diagnosis. The "
          "description keeps it as it was at diagnosis, which flatters late survival.");
  add_death_risks(report, engine, network(risks_of(fit.parameters), Ageing::none), patient,
                  {"Never ageing", "Ageing", in_years()}, "ageing");
}

void add_prevention(plot::Report& report, const Engine& engine, const Evidence& patient) {
  report.heading("If infections were prevented")
      .paragraph(
          "Infections is set to no in every slice after the last finding. This is what the "
          "network's arcs imply, and not the measured effect of any treatment.");
  const dbn::Network prevented = intervene(engine.network(), is("Infections", "no"),
                                           {.slices = {{.first = patient.last_slice() + 1}}});
  add_death_risks(report, engine, prevented, patient,
                  {"Without infections", "As calibrated", in_years()}, "prevention");
}

void add_prognosis_groups(plot::Report& report, const Engine& engine) {
  const auto group = [&](const char* prognosis) {
    return Evidence(engine.network(), {{0, "Prognosis", prognosis}});
  };
  add_survival(report.heading("Survival by prognosis group"), engine,
               {"Good prognosis", "Medium prognosis", "Poor prognosis"},
               {group("good"), group("medium"), group("poor")},
               "All patients, by prognosis group. The differences follow from assumed numbers.",
               "groups");
}

void add_causes(plot::Report& report, const Engine& engine, const Evidence& patient) {
  const std::vector<std::pair<std::string, Event>> causes{
      {"Infection", is("DeathInfections", "yes")},
      {"Another cancer", is("DeathOtherCancers", "yes")},
      {"Other causes", is("DeathOtherCauses", "yes")},
      {"Transformation", is("DeathTransformation", "yes")},
      {"Leukaemia itself", is("Endurance", "yes")}};
  plot::Chart chart = chart_over_years({.label = "Chance of having died of it", .min = 0});
  plot::Table table{.header = {"Cause", "This patient", "All patients"}};
  const auto in_patient = [&](const Event& event) {
    return probability(engine, event, patient, {.steps = horizon});
  };
  for (const auto& [label, cause] : causes) {
    Vector<> deaths = in_patient(dies() && cause);
    std::partial_sum(deaths.begin(), deaths.end(), deaths.begin());
    chart.add(plot::Line{.x = in_years().times(horizon), .y = deaths, .label = label});
    table.add({label, plot::percent(deaths[horizon] / in_patient(dies()).sum()),
               plot::percent(in_population(engine, dies() && cause).sum() /
                             in_population(engine, dies()).sum())});
  }
  report.heading("Causes of death")
      .paragraph(
          "The four Death flags keep coming on after a death from another cause, so their "
          "marginals are not shares of deaths. Here a cause counts only if its flag is on in the "
          "slice of death, and a death with no flag is put down to the leukaemia itself.")
      .figure(svg(chart), "This patient's chance of having died of each cause.", "causes")
      .table(table,
             "Shares of the deaths within 25 years. A few deaths have two causes, so the shares "
             "add up to more than 100%.");
}

plot::Report make_report(const examples::Arguments& findings) {
  const Evidence patient = read_patient(network(), findings);
  const dbn::Calibration fit = calibration(Ageing::yearly);
  require(fit.converged, "the calibration did not converge");
  const Engine engine(fit.network);

  plot::Report report("Chronic lymphocytic leukaemia over 25 years",
                      "A dynamic Bayesian network with the structure of dbnBIAL");
  report.warning(
      "This is not the dbnBIAL program's own output. Its description gives the structure and a few "
      "population figures, but no table of probabilities, so most numbers here are calibrated or "
      "assumed. No patient's data were used, and the effect of stage on survival is far weaker "
      "than in life.");
  report.heading("The network")
      .paragraph(text("There are ", engine.nodes().size(),
                      " nodes in each half-year. Inference is exact, on the ",
                      engine.joint_states(), " joint states that can occur."));
  add_diagram(report, engine.network());
  add_origins(report);
  add_calibration(report, fit);
  add_patient(report, engine, patient);
  add_ageing(report, engine, fit, patient);
  add_prevention(report, engine, patient);
  add_prognosis_groups(report, engine);
  add_causes(report, engine, patient);
  return report;
}

}  // namespace
}  // namespace leukaemia

int main(int argc, char** argv) {
  return sojourn::examples::run_example(argc, argv, "leukaemia", leukaemia::make_report);
}
