#pragma once
#include <cmath>

#include <sojourn/core/error.hpp>
#include <sojourn/core/types.hpp>
#include <sojourn/panel/detail/cohort.hpp>
#include <sojourn/panel/detail/likelihood.hpp>
#include <sojourn/panel/detail/search.hpp>
#include <sojourn/panel/model.hpp>

namespace sojourn::detail {

/// Deaths may or may not have been reported for a while after the survivors' last rows. The model's
/// `doubt` becomes the way to the fit that takes the other view.
inline void allow_for_overrun(PanelModel& model, const PanelSearch& fitted, PanelCohort& cohort) {
  constexpr double small_gain = 0.05;      // a third of a standard error, at the most
  constexpr double inferred_error = 0.15;  // as a share of the doubt
  constexpr int most_steps = 10;
  if (!cohort.data.visits->has_overrun()) return;
  const Visits other_side = cohort.data.visits->with_overrun();
  const PanelData data = cohort.data.continued(other_side);
  PanelLikelihood likelihood(data, model, cohort.options->threads);
  PanelSearch other =
      fitted.of([&](const Vector<>& theta, PanelOrder order) { return likelihood(theta, order); });
  other.climb(small_gain, most_steps);
  const Vector<> d = other.theta() - fitted.theta();
  if (d.isZero()) return;
  model.doubt.setZero(model.coefficients.size());
  model.doubt.head(d.size()) = d;
  // Time at risk that was inferred is less sure than time that was seen.
  const bool is_inferred = other_side.rows().size() < cohort.data.visits->rows().size();
  if (is_inferred)
    model.covariance += std::pow(inferred_error, 2) * model.doubt * model.doubt.transpose();
  if (d.dot(fitted.curvature() * d) / 2 > 1)
    cohort.warnings.push_back(
        text("the limits also cover a fit in which ",
             is_inferred ? "those who left early were not followed" : "survivors lived on",
             " after their last rows; if no death would have been reported then, say so "
             "(--deaths-until last-row)"));
}

}  // namespace sojourn::detail
