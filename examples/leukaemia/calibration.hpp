#pragma once
#include <string>
#include <vector>

#include <sojourn/dbn/calibration.hpp>
#include <sojourn/dbn/queries.hpp>

#include "network.hpp"

// The six population figures that dbnBIAL's description states, and the six risks that meet them.
namespace leukaemia {

using sojourn::dbn::Engine;
using sojourn::dbn::Event;
using sojourn::dbn::Evidence;
using sojourn::dbn::is;
using sojourn::dbn::was;

inline Event alive() { return is("Survival", "yes"); }

/// The flags keep coming on after death, so a cause counts only in the slice of death.
inline Event dies() { return was("Survival", "yes") && is("Survival", "no"); }

inline sojourn::Vector<> in_population(const Engine& engine, const Event& event,
                                       const Event& given = {}) {
  return probability(engine, event, Evidence(engine.network()), {.steps = horizon, .given = given});
}

/// Half a year for each slice alive and transformed, among those who transform within the horizon.
inline double years_after_transformation(const Engine& engine) {
  const Evidence transformed(engine.network(), {{horizon, "Transformation", "yes"}});
  const Event event = alive() && is("Transformation", "yes");
  return years_per_slice * probability(engine, event, transformed, {.steps = 3 * horizon}).sum();
}

inline std::vector<sojourn::dbn::Target> targets() {
  const auto at_horizon = [](const Event& event, const Event& given) {
    return [=](const Engine& engine) { return in_population(engine, event, given)[horizon]; };
  };
  const auto share_of_deaths = [](const std::string& flag) {
    return [=](const Engine& engine) {
      return in_population(engine, dies() && is(flag, "yes")).sum() /
             in_population(engine, is("Survival", "no"))[horizon];
    };
  };
  return {{"Transformation within 25 years", 0.05, at_horizon(is("Transformation", "yes"), {})},
          {"Mean years of life after it", 3, years_after_transformation},
          {"Infections at 25 years, among survivors", 0.3,
           at_horizon(is("Infections", "yes"), alive())},
          {"Other cancers at 25 years, among survivors", 0.5,
           at_horizon(is("OtherCancers", "yes"), alive())},
          {"Share of deaths from infection", 0.3, share_of_deaths("DeathInfections")},
          {"Share of deaths from another cancer", 0.3, share_of_deaths("DeathOtherCancers")}};
}

/// Each onset starts from its stated share at 25 years, spread evenly over 300 months.
inline std::vector<sojourn::dbn::Parameter> free_parameters() {
  const auto per_slice = [](double share) { return sojourn::dbn::convert_interval(share, 300, 6); };
  return {{"Onset of transformation", per_slice(0.05)}, {"Death, if transformed", 0.1},
          {"Onset of infections", per_slice(0.3)},      {"Death, if infected", 0.1},
          {"Onset of other cancers", per_slice(0.5)},   {"Death, with another cancer", 0.1}};
}

inline Risks risks_of(const sojourn::dbn::Parameters& parameters) {
  const sojourn::Vector<>& p = parameters.values;
  return {p[0], p[1], p[2], p[3], p[4], p[5]};
}

inline sojourn::dbn::Calibration calibration(Ageing ageing = Ageing::none) {
  const auto family = [=](const sojourn::dbn::Parameters& parameters) {
    return network(risks_of(parameters), ageing);
  };
  return sojourn::dbn::calibrate(family, free_parameters(), targets(), {.tolerance = 1e-6});
}

}  // namespace leukaemia
