#pragma once
#include <algorithm>
#include <concepts>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/egps/detail/matching.hpp>
#include <sojourn/egps/samples.hpp>

namespace sojourn::egps {

/// The argument of a prediction, which refers to what it is made from. `Samples` and their
/// `values()` are matched to the states' measures by name, and may have further ones. A plain
/// matrix has no names, so its columns must be the states' measures, in their order.
class Rows {
 public:
  using View = Eigen::Ref<const Matrix<>>;

  Rows(const Samples& samples) : Rows(samples.values()) {}
  Rows(const NamedValues& values) : values_(values), measures_(&values.measures()) {}
  template <class Derived>
  Rows(const Eigen::DenseBase<Derived>& values) : values_(values.derived().matrix()) {}
  Rows(const Rows&) = delete;
  Rows& operator=(const Rows&) = delete;

  /// What `use` returns for a matrix of these rows with a column for each of `measures`.
  template <std::invocable<const View&> Use>
  auto over(const std::vector<Measure>& measures, const Use& use) const {
    if (measures_ != nullptr && !same_columns(*measures_, measures))
      return use(detail::matched(values_, *measures_, measures));
    require(values_.cols() == std::ssize(measures), "the rows have ", values_.cols(),
            " measures, and the states ", measures.size());
    return use(values_);
  }

 private:
  View values_;
  const std::vector<Measure>* measures_ = nullptr;
};

/// The same samples over these measures, such as those of saved states, matched by name. They
/// keep their own roles.
[[nodiscard]] inline Samples matched_to(const Samples& samples,
                                        const std::vector<Measure>& measures) {
  std::vector<Measure> own = measures;
  for (Measure& measure : own) {
    const auto given = std::ranges::find(samples.measures(), measure.name, &Measure::name);
    if (given != samples.measures().end()) measure.role = given->role;
  }
  return samples.with_values(own, detail::matched(samples.values(), samples.measures(), measures));
}

}  // namespace sojourn::egps
