// The library's features, for the script `growth`. Each benchmark is called growth/KIND/FEATURE,
// and works on the file of that kind which the environment variable INPUT names.
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>

#include <sojourn/io.hpp>
#include <sojourn/sojourn.hpp>

namespace growth_bench {
namespace {

using namespace sojourn;
using Path = std::filesystem::path;

/// One kind of file. It is made into an `Input` once, and that is not timed.
template <std::constructible_from<Path> Input>
struct Features {
  std::string kind;

  template <std::invocable<const Input&> Work>
  void add(const std::string& feature, Work work) const {
    const auto run = [work](benchmark::State& state) {
      const Input& given = input();
      while (state.KeepRunning()) benchmark::DoNotOptimize(work(given));
    };
    benchmark::RegisterBenchmark(("growth/" + kind + "/" + feature).c_str(), run)->MinTime(0.02);
  }

  static const Input& input() {
    const char* path = std::getenv("INPUT");
    require(path != nullptr, "INPUT must name a file; run tests/benchmarks/growth");
    static const Input made(path);
    return made;
  }
};

struct Cohort {
  explicit Cohort(Path file) : path(std::move(file)) {}
  Path path;
  Histories histories = read_histories(path);
  FlowgraphOptions adjusted{.covariates = {"arm", "age", "marker"}, .threads = 1};
  FlowgraphFit fit = fit_flowgraph(histories, adjusted);
  PrognosticModel model = prognostic_model(fit);
  std::vector<PatientRow> rows = cohort_patients(model, histories, "mild").rows;
  PassageQuestion question{.from = "mild", .to = {"dead"}, .times = {2, 5}};
  std::vector<Reward> rewards{{.name = "qaly", .from = "mild", .value = 0.85}};
};

void add_histories() {
  using In = const Cohort&;
  const Features<Cohort> of{"histories"};
  of.add("read_histories", [](In c) { return read_histories(c.path); });
  of.add("aalen_johansen", [](In c) { return aalen_johansen(c.histories, "dead"); });
  of.add("fit_flowgraph", [](In c) { return fit_flowgraph(c.histories, {.threads = 1}); });
  of.add("fit_flowgraph, adjusted", [](In c) { return fit_flowgraph(c.histories, c.adjusted); });
  of.add("compare_families", [](In c) { return compare_families(c.histories, {.threads = 1}); });
  of.add("check_semi_markov", [](In c) { return check_semi_markov(c.histories); });
  of.add("answer_passage", [](In c) { return answer_passage(c.fit, c.question); });
  of.add("compare_groups", [](In c) {
    return compare_groups(c.histories, "arm", c.question, {.fit = {.threads = 1}});
  });
  of.add("predict_patients",
         [](In c) { return predict_patients(c.model, c.rows, {"dead"}, {2, 5}, {.threads = 1}); });
  of.add("contrast_levels", [](In c) {
    return contrast_levels(c.model, c.rows, "arm", {"dead"}, {2, 5}, {.threads = 1});
  });
  of.add("cross_validate", [](In c) {
    return cross_validate(c.histories, c.question, {.fit = c.adjusted, .folds = 5});
  });
  of.add("value_rewards, of the cohort", [](In c) {
    return value_rewards(reward_model(c.model, c.rows), c.rewards,
                         {.discount = 0.03, .horizon = 10, .threads = 1});
  });
  of.add("simulate_histories", [](In c) {
    return simulate_histories(c.fit.graph, "mild", {.subjects = c.histories.subjects()});
  });
}

struct Panel {
  explicit Panel(Path file) : path(std::move(file)) {}
  Path path;
  Visits visits = read_visits(path, {.states = {.exact = {"dead"}}});
  PanelOptions options{.moves = propose_moves(visits).moves, .threads = 1};
  PanelFit fit = fit_panel(visits, options);
};

void add_visits() {
  using In = const Panel&;
  const Features<Panel> of{"visits"};
  of.add("read_visits", [](In p) { return read_visits(p.path, {.states = {.exact = {"dead"}}}); });
  of.add("propose_moves", [](In p) { return propose_moves(p.visits); });
  of.add("fit_panel", [](In p) { return fit_panel(p.visits, p.options); });
  of.add("check_prevalence", [](In p) { return check_prevalence(p.fit.model, p.visits); });
  of.add("decode_all_visits", [](In p) { return decode_all_visits(p.fit.model, p.visits); });
  of.add("life_expectancy", [](In p) { return life_expectancy(p.fit.model, {}); });
}

struct Waits {
  explicit Waits(Path file) : path(std::move(file)) {}
  Path path;
  Sample sample = read_sample(path);
};

void add_waits() {
  using In = const Waits&;
  const Features<Waits> of{"waits"};
  of.add("read_sample", [](In w) { return read_sample(w.path); });
  of.add("kaplan_meier", [](In w) { return kaplan_meier(w.sample); });
  of.add("fit_erlang_mixture", [](In w) { return fit_erlang_mixture(w.sample); });
  of.add("fit_erlang_shapes", [](In w) { return fit_erlang_shapes(w.sample, {.phases = 6}); });
  of.add("fit_coxian", [](In w) { return fit_coxian(w.sample); });
  for (const LawFamily& family : law_families())
    of.add(text("fit_law, ", family.name()), [&family](In w) { return fit_law(w.sample, family); });
}

struct Chains {
  explicit Chains(const Path& path) : steps(read_chain(path)) {}
  Chain<> steps;
  ContinuousChain<> rates{steps.states(),
                          Matrix<>(steps.dense() - Matrix<>::Identity(steps.size(), steps.size()))};
};

void add_matrix() {
  using In = const Chains&;
  const Features<Chains> of{"matrix"};
  of.add("stationary_law", [](In c) { return stationary_law(c.steps); });
  of.add("first_passage_moments", [](In c) { return first_passage_moments(c.steps); });
  of.add("first_passage", [](In c) { return median(first_passage(c.steps, "s0", "s1")); });
  of.add("evolution", [](In c) { return evolution(c.steps, point_mass(c.steps, "s0"), 100); });
  of.add("transition_matrix", [](In c) { return transition_matrix(c.rates, 2.5); });
  of.add("time_in_states",
         [](In c) { return time_in_states(c.rates, point_mass(c.rates, "s0"), 10); });
  of.add("model_text", [](In c) { return model_text(c.steps); });
}

struct Clinic {
  explicit Clinic(const Path& path)
      : table(read_data_table(path,
                              {.subject = "id", .visit = "year", .time = "time", .event = "event"})
                  .table) {}
  dbn::DataTable table;
  dbn::StructureOptions options{.threads = 1};
  dbn::Network network = learn_network(table, options).network;
  Index subjects = table.subject.back() + 1;
  std::vector<dbn::Evidence> paths = sample_trajectories(network, subjects, 10);
};

void add_clinic() {
  using In = const Clinic&;
  const Features<Clinic> of{"clinic"};
  of.add("learn_network", [](In c) { return learn_network(c.table, c.options); });
  of.add("resample_network",
         [](In c) { return resample_network(c.table, c.options, {.replicates = 5}); });
  of.add("cross_validate", [](In c) {
    return cross_validate(c.table, c.options, random_folds(c.table, 5, 1), {},
                          {.times = {3}, .threads = 1});
  });
  of.add("check_survival", [](In c) { return check_survival(c.network, c.table, {3}); });
  of.add("sample_trajectories",
         [](In c) { return sample_trajectories(c.network, c.subjects, 10); });
  of.add("learn", [](In c) {
    return learn(c.network, c.paths, {.absorbing = dbn::is("event", "event 1")});
  });
}

struct Markers {
  explicit Markers(Path file) : path(std::move(file)) {}
  [[nodiscard]] Biomarkers read() const {
    return read_biomarkers(path, {.time = "time", .event = "event", .folds = "fold"});
  }
  Path path;
  Biomarkers table = read();
  egps::Configuration states = learn_states(table.samples).configuration;
};

void add_biomarkers() {
  using In = const Markers&;
  const Features<Markers> of{"biomarkers"};
  of.add("read_biomarkers", [](In m) { return m.read(); });
  of.add("learn_states", [](In m) { return learn_states(m.table.samples, {.threads = 1}); });
  of.add("cross_validate",
         [](In m) { return cross_validate(m.table.samples, m.table.folds, {.threads = 1}); });
  of.add("risk", [](In m) { return risk(m.states, m.table.samples); });
  of.add("analyse", [](In m) {
    return analyse(m.states, assign(m.states, m.table.samples), m.table.samples, m.table.outcomes,
                   {.threads = 1});
  });
}

[[maybe_unused]] const bool added = [] {
  for (const auto add :
       {add_histories, add_visits, add_waits, add_matrix, add_clinic, add_biomarkers})
    add();
  return true;
}();

}  // namespace
}  // namespace growth_bench
