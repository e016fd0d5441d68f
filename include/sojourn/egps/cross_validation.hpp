#pragma once
#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/parallel.hpp>
#include <sojourn/egps/comparison.hpp>
#include <sojourn/egps/learn.hpp>
#include <sojourn/egps/performance.hpp>

namespace sojourn::egps {

struct Fold {
  std::vector<Index> rows;      ///< Those held out.
  Configuration configuration;  ///< Learned from the others.
  Performance performance;
};

struct CrossValidation {
  std::vector<Fold> folds{};
  Performance mean{};  ///< Over the folds in which each figure is defined.
  Vector<> risks{};    ///< p(+|x) of each row, out of fold.
};

namespace detail {

[[nodiscard]] inline std::vector<std::vector<Index>> rows_by_fold(const Samples& samples,
                                                                  std::span<const Index> folds) {
  constexpr std::size_t most_folds = 1000;
  require(std::ssize(folds) == samples.size(), samples.size(), " rows have ", folds.size(),
          " folds");
  std::map<Index, std::vector<Index>> members;
  std::vector<Index> first_row(to_size(samples.subjects()), -1);
  for (Index row = 0; const Index fold : folds) {
    Index& first = first_row[to_size(samples.subject(row))];
    if (first < 0) first = row;
    require(folds[to_size(first)] == fold, "rows ", first + 1, " and ", row + 1,
            " are of one subject but in different folds, which would overstate the accuracy");
    members[fold].push_back(row++);
  }
  require(members.size() >= 2, "there must be at least 2 folds");
  require<LimitError>(members.size() <= most_folds, "there are ", members.size(),
                      " folds; the limit is ", most_folds);
  std::vector<std::vector<Index>> rows;
  rows.reserve(members.size());
  for (auto& member : members) rows.push_back(std::move(member.second));
  return rows;
}

[[nodiscard]] inline Performance mean_performance(const std::vector<Fold>& folds) {
  Performance mean;
  for (const auto figure :
       {&Performance::auc, &Performance::accuracy, &Performance::brier, &Performance::coverage,
        &Performance::purity, &Performance::states, &Performance::auc_of_states}) {
    double sum = 0.0;
    double count = 0.0;
    for (const Fold& fold : folds) {
      if (std::isnan(fold.performance.*figure)) continue;
      sum += fold.performance.*figure;
      count += 1;
    }
    mean.*figure = sum / count;
  }
  return mean;
}

}  // namespace detail

/// Learns without each fold in turn; `folds` gives each row's by any numbers. A split halves the
/// rows that each run's states come from, as it does in `learn_states`. Permutations change no
/// prediction, so they are not run.
[[nodiscard]] inline CrossValidation cross_validate(const Samples& given,
                                                    std::span<const Index> folds,
                                                    const LearnOptions& options = {},
                                                    const MembershipOptions& prediction = {}) {
  const detail::Screened screened(given);
  const Samples& samples = screened.samples();
  LearnOptions each{.search = options.search,
                    .certify = Certification::none,
                    .alpha = options.alpha,
                    .threads = 1};
  if (detail::chosen_certification(samples, usable_rows(samples), options) == Certification::split)
    each.certify = Certification::split;
  const std::vector<std::vector<Index>> held_out = detail::rows_by_fold(samples, folds);

  CrossValidation result{.risks = Vector<>(samples.size())};
  std::vector<std::optional<Fold>> done(held_out.size());
  const auto run = [&](Index k) {
    const std::vector<Index>& rows = held_out[to_size(k)];
    const Samples rest = select_rows(samples, indices_where(samples.size(), [&](Index row) {
                                       return samples.status(row) != Status::unknown &&
                                              folds[to_size(row)] != folds[to_size(rows.front())];
                                     }));
    const auto positives = std::ranges::count(rest.status(), Status::positive);
    require(positives > 0 && positives < rest.size(), "cross-validation needs rows of both types ",
            "outside each fold, but the fold of row ", rows.front() + 1, " holds all of one type");
    const Configuration found = detail::learn_and_certify(rest, each).configuration;
    const Samples test = select_rows(samples, rows);
    result.risks(rows) = risk(found, test, prediction);
    done[to_size(k)] = Fold{rows, found, performance(found, test, prediction)};
  };
  parallel_for(std::ssize(done), run, {.threads = options.threads, .progress = options.progress});
  for (auto& fold : done) result.folds.push_back(std::move(*fold));
  result.mean = detail::mean_performance(result.folds);
  return result;
}

/// Each row's state by the fold that held it out, named as in `configuration`: a fold's d-state
/// stands for the d-state of its type that it overlaps most, or for the c-state if there is none.
[[nodiscard]] inline std::vector<Index> out_of_fold_states(const Configuration& configuration,
                                                           const CrossValidation& validation,
                                                           const Samples& given) {
  const detail::Screened screened(given);
  const Samples& samples = screened.samples();
  require(validation.risks.size() == samples.size(), "the folds are of other samples");
  const std::vector<Index> final_states = assign(configuration, samples);
  std::vector<Index> states(final_states.size(), unassigned);
  for (const Fold& fold : validation.folds) {
    const std::vector<Index> own = assign(fold.configuration, samples);
    const Matrix<> overlaps =
        compare(own, fold.configuration.size(), final_states, configuration.size()).jaccard;
    std::vector<Index> names(to_size(fold.configuration.size()), configuration.d_states());
    for (Index s = 0; s < fold.configuration.d_states(); ++s) {
      double best = 0.0;
      for (Index t = 0; t < configuration.d_states(); ++t) {
        if (configuration[t].type != fold.configuration[s].type || overlaps(s, t) <= best) continue;
        best = overlaps(s, t);
        names[to_size(s)] = t;
      }
    }
    for (const Index row : fold.rows)
      if (own[to_size(row)] != unassigned) states[to_size(row)] = names[to_size(own[to_size(row)])];
  }
  return states;
}

}  // namespace sojourn::egps
