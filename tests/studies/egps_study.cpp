// The accuracy of E-GPS: on real tables, on planted states, on wide tables and with no signal.
// Usage: egps_study real|planted|wide|null|long [SEED]
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <exception>
#include <iostream>
#include <string>
#include <vector>

#include <Eigen/Cholesky>

#include <sojourn/egps/cross_validation.hpp>
#include <sojourn/plot/table.hpp>

#include "support/biomarker_tables.hpp"
#include "support/simulated_biomarkers.hpp"

namespace egps_study {

using namespace sojourn;
using namespace sojourn::egps;
using plot::fixed;
using plot::percent;

plot::Table real_tables(std::uint64_t /*seed*/) {
  plot::Table table{.header = {"table", "certify", "AUC", "by states alone", "states"}};
  for (const char* name : {"wdbc", "gbsg", "pbcseq"}) {
    const Biomarkers data = whole_rows(biomarker_table(name));
    for (const Certification method : {Certification::none, Certification::automatic}) {
      const Performance mean = cross_validate(data.samples, data.folds, {.certify = method}).mean;
      table.add({name, method == Certification::none ? "none" : "auto", fixed(mean.auc, 4),
                 fixed(mean.auc_of_states, 4), mean.states});
    }
  }
  return table;
}

plot::Table planted_states(std::uint64_t seed) {
  constexpr int draws = 200;
  plot::Table table{.header = {"design", "rows", "sharpened", "Jaccard", "right number"}};
  Random fresh(seed, draws);
  const Matrix<> points = simulated::normal_values(20'000, 10, fresh);
  for (const auto& design :
       {simulated::wedges(), simulated::triangle(), simulated::quadrants(), simulated::tails()}) {
    for (const auto& [rows, sharpen] :
         {std::pair(8000, true), {2000, true}, {2000, false}, {500, true}}) {
      double overlap = 0.0;
      double right = 0.0;
      for (std::uint64_t draw = 0; draw < draws; ++draw) {
        Random random(seed, draw);
        const Configuration found = search_states(design.draw(rows, random), {.sharpen = sharpen});
        overlap += design.overlap(found, points);
        right += found.d_states() == design.states() ? 1 : 0;
      }
      table.add({design.name, rows, sharpen ? "yes" : "no", fixed(overlap / draws, 3),
                 percent(right / draws)});
    }
  }
  return table;
}

/// The AUC of logistic regression with the penalty ridge |w|^2 / 2, by Newton's method in the dual.
double ridge_auc(const Samples& train, const Samples& test, double ridge) {
  const Matrix<>& x = train.values();
  const Matrix<> kernel = (x * x.transpose()).array() / ridge + 100.0;  // 100 frees the intercept
  Vector<> dual = Vector<>::Zero(x.rows());
  for (int step = 0; step < 8; ++step) {
    Vector<> working = kernel * dual;
    Matrix<> system = kernel;
    for (Index i = 0; i < x.rows(); ++i) {
      const double chance = 1 / (1 + std::exp(-working[i]));
      const double weight = std::max(1e-8, chance * (1 - chance));
      system(i, i) += 1 / weight;
      working[i] += ((train.status(i) == Status::positive ? 1 : 0) - chance) / weight;
    }
    dual = system.ldlt().solve(working);
  }
  return auc(test.values() * (x.transpose() * dual), test.status());
}

void add_wide_design(plot::Table& table, Index measures, bool sparse, bool correlated,
                     std::uint64_t seed) {
  constexpr int draws = 100;
  Array<> sums = Array<>::Zero(4);
  double found_any = 0.0;
  for (std::uint64_t draw = 0; draw < draws; ++draw) {
    Random random(seed, draw);
    const simulated::Wide design(measures, sparse, correlated, random);
    const Samples train = design.draw(200, random);
    const Samples test = design.draw(1000, random);
    const Configuration found = learn_states(train, {.certify = Certification::none}).configuration;
    const Performance ours = performance(found, test);
    // The second penalty is the one that the variance of the true coefficients implies.
    sums += Array<>{{ours.auc, ours.auc_of_states, ridge_auc(train, test, 1.0),
                     ridge_auc(train, test, static_cast<double>(measures) / (2.5 * 2.5))}};
    found_any += found.d_states() > 0 ? 1 : 0;
  }
  table.add({measures, sparse ? "sparse" : "dense", correlated ? "yes" : "no"});
  for (const double sum : sums) table.rows.back().emplace_back(fixed(sum / draws, 3));
  table.rows.back().emplace_back(percent(found_any / draws, 0));
}

plot::Table wide_tables(std::uint64_t seed) {
  plot::Table table{.header = {"measures", "signal", "correlated", "E-GPS", "by states alone",
                               "ridge 1", "ideal ridge", "found a state"}};
  for (const Index measures : {60, 2000})
    for (const bool sparse : {true, false})
      for (const bool correlated : {false, true})
        add_wide_design(table, measures, sparse, correlated, seed);
  return table;
}

/// Each subject gets the status of another's first usable row, at all its visits.
Samples with_shuffled_status(const Samples& samples, Random& random) {
  std::vector<Status> of_subject(to_size(samples.subjects()));
  for (Index row = samples.size(); row-- > 0;)
    of_subject[to_size(samples.subject(row))] = samples.status(row);
  random.shuffle(of_subject);
  std::vector<Status> status;
  std::vector<Index> subjects;
  for (Index row = 0; row < samples.size(); ++row) {
    subjects.push_back(samples.subject(row));
    status.push_back(of_subject[to_size(subjects.back())]);
  }
  return {samples.measures(), samples.values(), status, subjects};
}

plot::Table no_signal(std::uint64_t seed) {
  constexpr int runs = 300;
  plot::Table table{.header = {"table", "method", "runs with a d-state", "with a certified one"}};
  const auto add = [&](const std::string& name, const Samples& all, Certification method,
                       double blank_if_positive = 0.0) {
    const Samples samples = select_rows(all, usable_rows(all));
    int found = 0;
    int certified = 0;
    for (std::uint64_t run = 0; run < runs; ++run) {
      Random random(seed, run);
      Samples shuffled = with_shuffled_status(samples, random);
      if (blank_if_positive > 0)
        shuffled = simulated::with_blanks(shuffled, random, 0.05, blank_if_positive);
      const Configuration states =
          learn_states(shuffled, {.search = {.seed = random()}, .certify = method, .threads = 1})
              .configuration;
      found += states.d_states() > 0 ? 1 : 0;
      certified += std::ranges::any_of(states.states(), &State::certified) ? 1 : 0;
    }
    table.add({name, method == Certification::split ? "split" : "permutation", found, certified});
  };
  for (const Certification method : {Certification::permutation, Certification::split}) {
    Random random(seed, runs);
    add("wdbc", biomarker_table("wdbc").samples, method);
    add("gbsg", biomarker_table("gbsg").samples, method);
    add("wdbc, blanks", simulated::with_blanks(biomarker_table("wdbc").samples, random), method);
    add("gbsg, blanks", simulated::with_blanks(biomarker_table("gbsg").samples, random), method);
    add("gbsg, telling blanks", biomarker_table("gbsg").samples, method, 0.4);
    add("200 by 60", simulated::Wide(60, false, true, random).draw(200, random), method);
    add("200 by 2000", simulated::Wide(2000, false, true, random).draw(200, random), method);
  }
  const Samples visits = biomarker_table("pbcseq").samples;
  add("pbcseq", visits, Certification::split);
  Random blanks(seed, runs);
  add("pbcseq, blanks", simulated::with_blanks(visits, blanks), Certification::split);
  std::vector<Status> balanced;
  std::vector<Index> subjects;
  for (Index row = 0; row < visits.size(); ++row) {
    subjects.push_back(visits.subject(row));
    balanced.push_back(subjects.back() % 2 == 0 ? Status::positive : Status::negative);
  }
  add("pbcseq, half +", {visits.measures(), visits.values(), balanced, subjects},
      Certification::split);
  return table;
}

plot::Table long_tables(std::uint64_t seed) {
  plot::Table table{.header = {"design", "search", "d-states", "Jaccard", "score"}};
  for (const auto& design :
       {simulated::wedges(), simulated::triangle(), simulated::quadrants(), simulated::tails()}) {
    Random random(seed);
    const Samples samples = design.draw(1'000'000, random);
    const Matrix<> points = simulated::normal_values(500'000, 10, random);
    for (const Index rows : {SearchOptions{}.search_rows, Index{0}}) {
      const Configuration found = search_states(samples, {.search_rows = rows});
      table.add({design.name, rows == 0 ? "full" : "default", found.d_states(),
                 fixed(design.overlap(found, points), 5), total_score(found)});
    }
  }
  return table;
}

}  // namespace egps_study

int main(int argc, char** argv) try {
  using namespace egps_study;
  const Labels names{"real", "planted", "wide", "null", "long"};
  const std::array studies{real_tables, planted_states, wide_tables, no_signal, long_tables};
  const auto study = studies[to_size(names.index(argc > 1 ? argv[1] : "", "study"))];
  std::cout << to_text(study(argc > 2 ? std::stoull(argv[2]) : 2718));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
