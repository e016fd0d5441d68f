#pragma once
#include <algorithm>
#include <string>
#include <vector>

#include <sojourn/egps/contrast.hpp>
#include <sojourn/egps/detail/outcome_rows.hpp>
#include <sojourn/egps/polytope.hpp>
#include <sojourn/egps/samples.hpp>
#include <sojourn/stats/mean_tests.hpp>
#include <sojourn/stats/multiplicity.hpp>
#include <sojourn/stats/permutation_tests.hpp>

namespace sojourn::egps::detail {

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

/// Welch's test trusts each group's own variance, which is often 0 in a few rows or for a rare
/// allele. If too few values of a group are off its median, Student's test must agree.
[[nodiscard]] inline TTest compare_means(const Vector<>& x, const Vector<>& y) {
  constexpr Index least_varied = 10;
  const auto is_varied = [](Vector<> values) {
    const auto middle = values.begin() + values.size() / 2;
    std::nth_element(values.begin(), middle, values.end());
    return (values.array() != *middle).count() >= least_varied;
  };
  const TTest welch = t_test(x, y);
  if (is_varied(x) && is_varied(y)) return welch;
  const TTest student = t_test(x, y, {.pooled = true});
  return student.log_p > welch.log_p ? student : welch;
}

/// Adds the contrast of two groups, if each has two rows with all the measures compared.
/// `faces` are those that part them.
inline void add_contrast(std::vector<Contrast>& contrasts, const Samples& samples, Group a, Group b,
                         const Polytope& faces, const DifferentiationOptions& options) {
  const std::vector<Index> columns = compared_measures(samples, options);
  for (Group* group : {&a, &b}) group->rows = complete_in(samples, group->rows, columns);
  if (a.rows.size() < 2 || b.rows.size() < 2) return;
  const Matrix<> x = samples.values()(a.rows, columns);
  const Matrix<> y = samples.values()(b.rows, columns);
  Contrast& result = contrasts.emplace_back(
      Contrast{.first = a.name, .second = b.name, .first_rows = x.rows(), .second_rows = y.rows()});
  for (Index k = 0; const Index j : columns) {
    const TTest welch = compare_means(x.col(k), y.col(k));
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

}  // namespace sojourn::egps::detail
