#pragma once
#include <algorithm>
#include <cmath>
#include <exception>
#include <functional>
#include <new>
#include <utility>

#include <nlopt.h>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>

namespace sojourn {

enum class Algorithm {
  slsqp,   ///< Dense quasi-Newton: the fewest evaluations, for up to a few dozen variables.
  lbfgs,   ///< Limited-memory quasi-Newton, for more.
  bobyqa,  ///< Needs no gradient.
};

struct MinimiseOptions {
  Algorithm algorithm = Algorithm::slsqp;
  Vector<> lower{};  ///< Bounds; empty for none.
  Vector<> upper{};
  double value_tolerance = 1e-10;  ///< Stop when a step gains less than this.
  double step_tolerance = 0.0;     ///< Or when it moves no variable by more than this.
  int max_evaluations = 2000;
};

struct Minimum {
  Vector<> x{};
  double value = infinity;
  int evaluations = 0;
  bool converged = false;  ///< A tolerance was met, or rounding left nothing to gain.
};

/// Returns the value at x, and writes the gradient unless that is empty.
using Objective = std::function<double(const Vector<>& x, Vector<>& gradient)>;

namespace detail {

/// Carries an objective, its best point and any exception across NLopt's C interface.
struct Search {
  const Objective* objective = nullptr;
  nlopt_opt optimiser = nullptr;
  Minimum best{};
  Vector<> x{};
  Vector<> gradient{};
  Vector<> no_gradient{};
  std::exception_ptr failure{};

  static double evaluate(unsigned size, const double* point, double* slope, void* self) {
    auto& search = *static_cast<Search*>(self);
    try {
      std::copy_n(point, size, search.x.data());
      auto& gradient = slope != nullptr ? search.gradient : search.no_gradient;
      const double value = (*search.objective)(search.x, gradient);
      if (slope != nullptr) std::copy_n(gradient.data(), size, slope);
      ++search.best.evaluations;
      if (value < search.best.value) {
        search.best.value = value;
        std::copy_n(point, size, search.best.x.data());
      }
      if (!std::isnan(value)) return value;
    } catch (...) {
      search.failure = std::current_exception();
      nlopt_force_stop(search.optimiser);
    }
    return infinity;
  }
};

/// Owns one of NLopt's.
class Optimiser {
 public:
  Optimiser(Algorithm algorithm, Index size)
      : handle_(nlopt_create(name_of(algorithm), static_cast<unsigned>(size))) {
    if (handle_ == nullptr) throw std::bad_alloc();
  }
  Optimiser(const Optimiser&) = delete;
  Optimiser& operator=(const Optimiser&) = delete;
  ~Optimiser() { nlopt_destroy(handle_); }

  [[nodiscard]] nlopt_opt get() const { return handle_; }

 private:
  [[nodiscard]] static nlopt_algorithm name_of(Algorithm algorithm) {
    if (algorithm == Algorithm::slsqp) return NLOPT_LD_SLSQP;
    return algorithm == Algorithm::lbfgs ? NLOPT_LD_LBFGS : NLOPT_LN_BOBYQA;
  }

  nlopt_opt handle_;
};

}  // namespace detail

/// A local minimum by NLopt, from `start` moved inside the bounds. It is the best point seen.
[[nodiscard]] inline Minimum minimise(const Objective& objective, Vector<> start,
                                      const MinimiseOptions& options = {}) {
  const Index size = start.size();
  const bool has_lower = options.lower.size() > 0, has_upper = options.upper.size() > 0;
  require(size > 0 && (!has_lower || options.lower.size() == size) &&
              (!has_upper || options.upper.size() == size),
          "minimise: the start must not be empty, and the bounds must have its size");
  for (Index i = 0; i < size; ++i) {
    const double lower = has_lower ? options.lower(i) : -infinity;
    const double upper = has_upper ? options.upper(i) : infinity;
    require(std::isfinite(start(i)) && lower <= upper, "minimise: variable ", i,
            " needs a finite start, and lower <= upper");
    start(i) = std::clamp(start(i), lower, upper);
  }

  const detail::Optimiser optimiser(options.algorithm, size);
  detail::Search search;
  search.objective = &objective;
  search.optimiser = optimiser.get();
  for (Vector<>* point : {&search.best.x, &search.x, &search.gradient}) *point = Vector<>(start);
  nlopt_set_min_objective(optimiser.get(), detail::Search::evaluate, &search);
  if (has_lower) nlopt_set_lower_bounds(optimiser.get(), options.lower.data());
  if (has_upper) nlopt_set_upper_bounds(optimiser.get(), options.upper.data());
  nlopt_set_ftol_abs(optimiser.get(), options.value_tolerance);
  nlopt_set_xtol_abs1(optimiser.get(), options.step_tolerance);
  nlopt_set_maxeval(optimiser.get(), options.max_evaluations);

  double value = infinity;
  const nlopt_result status = nlopt_optimize(optimiser.get(), start.data(), &value);
  if (search.failure) std::rethrow_exception(search.failure);
  search.best.converged = std::isfinite(search.best.value) && status != NLOPT_MAXEVAL_REACHED &&
                          (status > 0 || status == NLOPT_ROUNDOFF_LIMITED);
  return std::move(search.best);
}

}  // namespace sojourn
