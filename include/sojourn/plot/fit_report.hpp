#pragma once
#include <string>
#include <vector>

#include <sojourn/core/error.hpp>
#include <sojourn/laws/any_law.hpp>
#include <sojourn/laws/choose_order.hpp>
#include <sojourn/laws/erlang_mixture.hpp>
#include <sojourn/laws/families.hpp>
#include <sojourn/laws/phase_type.hpp>
#include <sojourn/plot/fit_figures.hpp>
#include <sojourn/plot/order_figures.hpp>
#include <sojourn/plot/report.hpp>
#include <sojourn/plot/table.hpp>

// The tables and report sections of one fitted law.
namespace sojourn::plot {

/// The parameters of a fitted law. A phase-type one is shown as the Coxian law that it is; a
/// long one has a row for each run of equal rates.
[[nodiscard]] inline Table fitted_parameter_table(const AnyLaw<>& law) {
  Table table;
  if (const auto member = family_of(law)) {
    for (const FamilyParameter& parameter : member->family->parameters())
      table.header.emplace_back(parameter.name);
    table.add({member->values.begin(), member->values.end()});
  } else if (const auto* mixture = law.target<ErlangMixture<>>()) {
    table.header = {"shape", "weight", "rate", "mean"};
    for (std::size_t c = 0; c < mixture->shapes().size(); ++c) {
      const int shape = mixture->shapes()[c];
      const double rate = mixture->rates()[c];
      table.add({shape, mixture->weights()[c], rate, shape / rate});
    }
  } else if (const auto* coxian = law.target<PhaseType<>>()) {
    const bool in_runs = coxian->phases() > 30;
    table.header = {in_runs ? "phases" : "phase", "rate",
                    in_runs ? "chance of ending in them" : "chance of then ending"};
    const Vector<> rates = -coxian->generator().diagonal();
    for (Index first = 0, end = 0; first < rates.size(); first = end) {
      double ending = 0.0;
      do {
        ending += (1 - ending) * coxian->exit_rates()[end] / rates[end];
        ++end;
      } while (end < rates.size() && in_runs && rates[end] == rates[first]);
      table.add({end > first + 1 ? text(first + 1, " to ", end) : text(end), rates[first], ending});
    }
  }
  return table;
}

/// One row of scores for each fit, under its name.
struct ScoreTable : Table {
  ScoreTable() : Table{{"law", "parameters", "log-likelihood", "AIC", "BIC", "largest gap"}} {}

  ScoreTable& add_fit(const std::string& name, const FitSummary& fit) {
    add({name, fit.parameters, fixed(fit.log_likelihood, 3), fixed(fit.aic(), 2),
         fixed(fit.bic(), 2), fixed(fit.gap, 3)});
    return *this;
  }
};

inline void add_goodness_of_fit(Report& report, const AnyLaw<>& law, const Sample& sample) {
  const GoodnessOfFit figures(law, sample);
  report.heading("Goodness of fit");
  if (figures.start() > 0) {
    report.note(text("Few or none were under observation before ", number(figures.start()),
                     ", so the figures are conditional on lasting that long."));
  }
  report
      .figure(
          svg(figures.survival()),
          figures.has_intervals()
              ? "The fitted law over Turnbull's estimate, which allows for events known only to "
                "lie in intervals. The numbers at risk are expected ones."
              : "The fitted law over the Kaplan-Meier estimate and its 95% limits.",
          "survival")
      .figure(svg(figures.panels()),
              text("The observed side comes from the same estimate, so it allows for censoring and "
                   "truncation. Bins hold about equal numbers of events",
                   figures.has_intervals() ? "" : ", and the hazards have 95% limits",
                   ". A good fit follows the diagonal in the lower panels."),
              "goodness_of_fit");
}

inline void add_orders(Report& report, const std::vector<OrderScore>& orders, int chosen) {
  report.heading("Number of phases")
      .figure(svg(order_chart(orders, chosen)),
              "The criteria for the best fit of each order; lower is better. Values far above the "
              "least are off the chart.",
              "orders")
      .table(order_table(orders, chosen));
}

}  // namespace sojourn::plot
