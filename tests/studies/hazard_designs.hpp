#pragma once
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include <sojourn/laws/gamma.hpp>

#include "support/hazard_cohorts.hpp"

// Ways to draw a subject's whole course from "well" to "dead". Each is its own truth.
namespace hazard_study {

using namespace sojourn;
using cohorts::weibull_time;

struct Step {
  const char* to;
  double time;  ///< Since the start; infinite if it never comes.
};
using Course = std::vector<Step>;
using Draw = std::function<double(Random&)>;

struct Design {
  std::string name;
  Index subjects;
  std::function<Course(Random&)> course;
  Draw censoring;        ///< From the entry.
  Draw entry{};          ///< Late entry, if any.
  double elapsed = 0.0;  ///< The risk is that of those still well then.
  double step = 0.0;     ///< Times are rounded up to this.
};

inline Draw uniform(double low, double high) {
  return [=](Random& random) { return low + (high - low) * random.uniform(); };
}

inline std::function<Course(Random&)> only(Draw time) {
  return [time = std::move(time)](Random& random) { return Course{{"dead", time(random)}}; };
}

inline double gompertz_age(Random& random) {
  return 88 + 10 * std::log(std::exp(-8.8) + random.exponential());
}

inline Course illness_and_death(double ill, double dead, double after_illness) {
  return dead < ill ? Course{{"dead", dead}} : Course{{"ill", ill}, {"dead", ill + after_illness}};
}

inline Course weibull_course(Random& random, double frailty = 1.0) {
  const double ill = weibull_time(random, 1.3, 4, frailty),
               dead = weibull_time(random, 1.5, 11, frailty);
  return illness_and_death(ill, dead, weibull_time(random, 0.8, 2.5, frailty));
}

inline Course cycles(Random& random, double spread) {
  const double frailty = std::exp(spread * random.normal());
  Course course;
  for (double now = 0; now < 30;) {
    const bool is_well = course.size() % 2 == 0;
    const double change =
        is_well ? weibull_time(random, 1.3, 2, frailty) : weibull_time(random, 0.8, 1);
    const double death =
        is_well ? weibull_time(random, 1.2, 20) : weibull_time(random, 1.1, 4, frailty);
    now += std::min(change, death);
    course.push_back({death < change ? "dead" : is_well ? "ill" : "well", now});
    if (death < change) return course;
  }
  course.push_back({"dead", infinity});
  return course;
}

/// Those that the method's constants were chosen with.
inline std::vector<Design> first_designs() {
  return {
      {"Weibull of shape 0.3", 2000, only([](Random& r) { return weibull_time(r, 0.3, 1); }),
       uniform(0, 30)},
      {"Gompertz ages", 5000, only(gompertz_age), uniform(40, 130)},
      {"The same, entered at 50 to 85", 1400, only(gompertz_age), uniform(0, 30), uniform(50, 85),
       55},
      {"Lognormal of sigma 3", 2000, only([](Random& r) { return std::exp(3 * r.normal()); }),
       uniform(0, 100)},
      {"Bathtub", 2000, only([](Random& r) {
         const double infant = weibull_time(r, 0.4, 500);
         return std::min(infant, weibull_time(r, 6, 70));
       }),
       uniform(0, 150)},
      {"40% cured", 1000,
       only([](Random& r) { return r.uniform() < 0.4 ? infinity : weibull_time(r, 1.5, 2); }),
       uniform(0, 15)},
      {"Two narrow peaks", 1000, only([](Random& r) {
         const double peak = r.uniform() < 0.5 ? 2 : 6;
         return peak * std::exp(0.1 * r.normal());
       }),
       uniform(0, 20)},
      {"Exponential", 50, only([](Random& r) { return r.exponential(); }), uniform(0, 4)},
      {"Illness and death", 25, [](Random& r) { return weibull_course(r); }, uniform(2, 14)},
      {"The same", 100, [](Random& r) { return weibull_course(r); }, uniform(2, 14)},
      {"The same, with frailty", 500,
       [](Random& r) { return weibull_course(r, std::exp(r.normal())); }, uniform(0, 14)},
      {"The same, with frailty", 10000,
       [](Random& r) { return weibull_course(r, std::exp(r.normal())); }, uniform(0, 14)},
      {"Cycles, with frailty", 300, [](Random& r) { return cycles(r, 0.7); }, uniform(2, 12)},
      {"Rare moves", 300,
       [](Random& r) {
         const double ill = weibull_time(r, 1, 150), dead = weibull_time(r, 1.4, 25);
         return illness_and_death(ill, dead, weibull_time(r, 2, 1));
       },
       uniform(2, 10)},
      {"Death by the time since the start", 1500,
       [](Random& r) {
         const double ill = weibull_time(r, 0.9, 5), dead = weibull_time(r, 3, 14);
         return illness_and_death(ill, dead,
                                  std::cbrt(ill * ill * ill + 125 * r.exponential()) - ill);
       },
       uniform(3, 16)},
      {"Whole years",
       2000,
       [](Random& r) { return weibull_course(r); },
       [](Random& r) { return std::ceil(12 * r.uniform()); },
       {},
       0,
       1},
  };
}

/// Those that were written after the method was frozen.
inline std::vector<Design> later_designs() {
  return {
      {"Deaths at surgery, then a slow rise", 600, only([](Random& r) {
         return r.uniform() < 0.08 ? 0.03 * r.exponential() : 2 * sample(Gamma(4, 1), r);
       }),
       uniform(1, 15)},
      {"Early relapse is worse, and wears off", 800,
       [](Random& r) {
         const double ill = std::exp(1 + r.normal()), dead = weibull_time(r, 1.2, 20);
         const double quick = r.uniform() < 1 / (1 + ill) ? 0.5 * r.exponential() : infinity;
         return illness_and_death(ill, dead, std::min(quick, weibull_time(r, 1.5, 6)));
       },
       uniform(2, 15)},
      {"Four stages in a row", 250,
       [](Random& r) {
         Course course;
         double now = 0;
         for (const char* stage : {"mild", "moderate", "severe", "dead"})
           course.push_back(
               {stage, now += std::exp(0.7 * r.normal() - static_cast<double>(course.size()) / 3)});
         return course;
       },
       uniform(0, 12)},
      {"A hazard that steps up fourfold", 4000, only([](Random& r) {
         const double cumulative = r.exponential();
         return cumulative < 0.3 ? 10 * cumulative : 3 + 2.5 * (cumulative - 0.3);
       }),
       [](Random& r) { return 12 * r.exponential(); }},
      {"Quick cycles, in whole months",
       120,
       [](Random& r) {
         Course course = cycles(r, 0.3);
         for (Step& step : course) step.time *= 4;
         return course;
       },
       [](Random& r) { return std::ceil(12 + 36 * r.uniform()); },
       {},
       0,
       1},
  };
}

}  // namespace hazard_study
