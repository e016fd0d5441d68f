#pragma once
#include <algorithm>
#include <cmath>
#include <exception>
#include <limits>
#include <memory>
#include <new>
#include <utility>

#include <nlopt.h>

#include <sojourn/core/detail/search/problem.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn::detail {

/// The optimiser sees the variables z, where x = origin + lengths z, and the objective over
/// `value`.
struct SearchUnits {
  Vector<> origin{};
  Vector<> lengths{};
  double value = 1.0;
};

/// One search by NLopt from the problem's best point.
class NloptRun {
 public:
  NloptRun(nlopt_algorithm algorithm, SearchProblem& problem, SearchUnits units)
      : optimiser_(nlopt_create(algorithm, static_cast<unsigned>(units.origin.size())),
                   nlopt_destroy),
        problem_(problem),
        units_(std::move(units)) {
    if (!optimiser_) throw std::bad_alloc();
  }

  /// For a search without gradients, whose first steps are otherwise set by the bounds.
  void start_with_unit_steps() { nlopt_set_initial_step1(optimiser_.get(), 1.0); }

  nlopt_result run(double value_tolerance, double step_tolerance, int max_evaluations) {
    nlopt_opt optimiser = optimiser_.get();
    const auto rounding = std::numeric_limits<double>::epsilon() * units_.origin.cwiseAbs();
    const Vector<> step_tolerances =
        rounding.cwiseMax(step_tolerance).cwiseQuotient(units_.lengths);
    nlopt_set_min_objective(optimiser, callback, this);
    nlopt_set_lower_bounds(optimiser, scaled(problem_.lower).data());
    nlopt_set_upper_bounds(optimiser, scaled(problem_.upper).data());
    nlopt_set_ftol_abs(optimiser, value_tolerance / units_.value);
    nlopt_set_xtol_abs(optimiser, step_tolerances.data());
    nlopt_set_maxeval(optimiser, max_evaluations);
    Vector<> z = scaled(problem_.best.x);
    double value = infinity;
    const nlopt_result status = nlopt_optimize(optimiser, z.data(), &value);
    if (failure_) std::rethrow_exception(failure_);
    return status;
  }

 private:
  [[nodiscard]] Vector<> scaled(const Vector<>& x) const {
    return (x - units_.origin).cwiseQuotient(units_.lengths);
  }

  double evaluate(const Eigen::Map<const Vector<>>& z, double* gradient) {
    if (!z.allFinite()) {  // the optimiser has broken down
      nlopt_force_stop(optimiser_.get());
      return infinity;
    }
    point_.x = (units_.origin + units_.lengths.cwiseProduct(z))
                   .cwiseMax(problem_.lower)
                   .cwiseMin(problem_.upper);
    problem_.evaluate(point_, gradient != nullptr);
    problem_.remember(point_);
    if (gradient != nullptr)
      Vector<>::Map(gradient, z.size()) =
          point_.gradient.cwiseProduct(units_.lengths) / units_.value;
    if (std::isfinite(point_.value)) worst_ = std::max(worst_, point_.value);
    // BOBYQA fits a quadratic to the values, so there an undefined one stands as worse than any.
    const bool stands_in = point_.value == infinity && problem_.best.value < infinity &&
                           nlopt_get_algorithm(optimiser_.get()) == NLOPT_LN_BOBYQA;
    return (stands_in ? 2 * worst_ - problem_.best.value : point_.value) / units_.value;
  }

  /// No exception may cross NLopt's C interface.
  static double callback(unsigned size, const double* z, double* gradient, void* self) {
    auto& run = *static_cast<NloptRun*>(self);
    try {
      if (!run.failure_) return run.evaluate(Vector<>::Map(z, size), gradient);
    } catch (...) {
      run.failure_ = std::current_exception();
      nlopt_force_stop(run.optimiser_.get());
    }
    return infinity;
  }

  std::unique_ptr<nlopt_opt_s, void (*)(nlopt_opt)> optimiser_;
  SearchProblem& problem_;
  SearchUnits units_;
  SearchPoint point_;
  double worst_ = problem_.best.value < infinity ? problem_.best.value : -infinity;
  std::exception_ptr failure_;
};

}  // namespace sojourn::detail
