#pragma once
#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <sojourn/egps/outcomes.hpp>
#include <sojourn/stats/mean_tests.hpp>
#include <sojourn/stats/multiplicity.hpp>
#include <sojourn/stats/permutation_tests.hpp>

namespace sojourn::egps {

struct DifferentiationOptions {
  std::vector<std::string> measures{};  ///< By default the geno-measures, or all if there is none.
  Index permutations = 999;
  Index most_measures = 50;  ///< With more, only the t-tests are made.
  Index most_rows = 5000;    ///< With more, the tests by permutation are not made.
  std::uint64_t seed = 1;
  int threads = 0;
};

struct AdjustedTest : TestResult {
  double adjusted_p = undefined;  ///< By Holm's method.
};

struct MeasureContrast {
  Index measure = 0;
  double difference = undefined;  ///< The first group's mean less the second's.
  AdjustedTest welch{};           ///< Adjusted over all pairs and measures.
  bool by_construction = false;   ///< The faces use this measure, so the states must differ in it.
};

/// (3b) Two groups of rows compared. The last three tests are this library's versions of Xu's. A
/// test that could not be made is undefined; the others are adjusted over the pairs.
struct Contrast {
  std::string first{}, second{};
  Index first_rows = 0, second_rows = 0;
  std::vector<MeasureContrast> measures{};
  bool by_construction = false;  ///< Of any of the measures.
  AdjustedTest hotelling{}, boundary{}, model{}, property{};
};

namespace detail {

struct Group {
  std::string name;
  std::vector<Index> rows;
};

[[nodiscard]] inline std::vector<Index> compared_measures(const Samples& samples,
                                                          const DifferentiationOptions& options) {
  const Labels known = labels(samples.measures());
  std::vector<Index> columns;
  for (const std::string& label : Labels(options.measures))
    columns.push_back(known.index(label, "measure"));
  if (columns.empty())
    columns = indices_where(
        known.size(), [&](Index j) { return samples.measures()[to_size(j)].role == Role::geno; });
  return columns.empty() ? indices_below(known.size()) : columns;
}

/// Adds the contrast of two groups, if each has two complete rows.
/// `faces` are those that part them.
template <class = WhenCalled>
void add_contrast(std::vector<Contrast>& contrasts, const Samples& samples, Group a, Group b,
                  const Polytope& faces, const DifferentiationOptions& options) {
  const std::vector<Index> columns = compared_measures(samples, options);
  for (Group* group : {&a, &b})
    std::erase_if(group->rows, [&](Index row) { return !samples.is_complete(row); });
  if (a.rows.size() < 2 || b.rows.size() < 2) return;
  const Matrix<> x = submatrix(samples.values(), a.rows, columns);
  const Matrix<> y = submatrix(samples.values(), b.rows, columns);
  Contrast& result = contrasts.emplace_back(
      Contrast{.first = a.name, .second = b.name, .first_rows = x.rows(), .second_rows = y.rows()});
  for (Index k = 0; const Index j : columns) {
    const TTest welch = t_test(x.col(k), y.col(k));
    ++k;
    const bool used = std::ranges::any_of(faces, [&](const Face& f) { return f.normal[j] != 0; });
    result.measures.push_back(
        {.measure = j, .difference = welch.difference, .welch = {welch}, .by_construction = used});
    result.by_construction |= used;
  }

  const Index rows = x.rows() + y.rows();
  if (x.cols() > options.most_measures || rows < x.cols() + 2) return;
  result.hotelling = {hotelling_test(x, y)};
  if (rows > options.most_rows) return;
  const PermutationOptions shuffles{
      .permutations = options.permutations, .seed = options.seed, .threads = options.threads};
  result.boundary = {boundary_test(x, y, shuffles)};
  result.model = {model_test(x, y, shuffles)};
  result.property = {property_test(x, y, shuffles)};
}

inline void adjust_by_holm(const std::vector<AdjustedTest*>& family) {
  std::vector<double> p_values(family.size());
  std::ranges::transform(family, p_values.begin(), [](const AdjustedTest* t) { return t->p; });
  for (std::size_t k = 0; const double p : adjust_p_values(p_values, Adjustment::holm))
    family[k++]->adjusted_p = p;
}

[[nodiscard]] inline std::vector<Contrast> adjusted(std::vector<Contrast> contrasts) {
  std::vector<AdjustedTest*> family;
  for (Contrast& contrast : contrasts)
    for (MeasureContrast& measure : contrast.measures) family.push_back(&measure.welch);
  adjust_by_holm(family);
  for (const auto test :
       {&Contrast::hotelling, &Contrast::boundary, &Contrast::model, &Contrast::property}) {
    family.clear();
    for (Contrast& contrast : contrasts) family.push_back(&(contrast.*test));
    adjust_by_holm(family);
  }
  return contrasts;
}

}  // namespace detail

/// Compares every two states.
template <class = WhenCalled>
[[nodiscard]] std::vector<Contrast> differentiate(const Configuration& configuration,
                                                  std::span<const Index> states,
                                                  const Samples& samples,
                                                  const DifferentiationOptions& options = {}) {
  require_same_measures(configuration, samples);
  detail::check_states(configuration, states, samples.size());
  const Labels names = configuration.names();
  Polytope every_face;  // which bound the c-state
  for (const State& state : configuration.states())
    every_face = intersection(every_face, state.faces);

  std::vector<Contrast> contrasts;
  for (Index a = 0; a < configuration.size(); ++a)
    for (Index b = a + 1; b < configuration.size(); ++b)
      detail::add_contrast(contrasts, samples, {names[a], detail::rows_in(states, a)},
                           {names[b], detail::rows_in(states, b)},
                           b == configuration.d_states()
                               ? every_face
                               : intersection(configuration[a].faces, configuration[b].faces),
                           options);
  return detail::adjusted(std::move(contrasts));
}

/// Compares the two values of a phenotype, such as `samples.status()`, within each state.
template <class = WhenCalled>
[[nodiscard]] std::vector<Contrast> differentiate_within(
    const Configuration& configuration, std::span<const Index> states, const Samples& samples,
    std::span<const Status> phenotype, const DifferentiationOptions& options = {}) {
  detail::check_states(configuration, states, samples.size());
  require(phenotype.size() == states.size(), states.size(), " rows have ", phenotype.size(),
          " values of the phenotype");
  std::vector<Contrast> contrasts;
  for (Index s = 0; const std::string& name : configuration.names()) {
    const auto rows_of = [&](Status type) {
      return indices_where(samples.size(), [&](Index i) {
        return states[to_size(i)] == s && phenotype[to_size(i)] == type;
      });
    };
    detail::add_contrast(contrasts, samples, {"'+' in " + name, rows_of(Status::positive)},
                         {"'-' in " + name, rows_of(Status::negative)}, {}, options);
    ++s;
  }
  return detail::adjusted(std::move(contrasts));
}

}  // namespace sojourn::egps
