#pragma once
// Samples and histories, estimates that use no model, tests and regressions.

#include <sojourn/stats/aalen_johansen.hpp>
#include <sojourn/stats/chi_square.hpp>
#include <sojourn/stats/covariate.hpp>
#include <sojourn/stats/cox.hpp>
#include <sojourn/stats/exact_tests.hpp>
#include <sojourn/stats/gray_test.hpp>
#include <sojourn/stats/groups.hpp>
#include <sojourn/stats/histories.hpp>
#include <sojourn/stats/kaplan_meier.hpp>
#include <sojourn/stats/learned_range.hpp>
#include <sojourn/stats/log_rank.hpp>
#include <sojourn/stats/logistic.hpp>
#include <sojourn/stats/mean_tests.hpp>
#include <sojourn/stats/multiplicity.hpp>
#include <sojourn/stats/passage_outcomes.hpp>
#include <sojourn/stats/permutation_tests.hpp>
#include <sojourn/stats/regressors.hpp>
#include <sojourn/stats/sample.hpp>
#include <sojourn/stats/stays.hpp>
#include <sojourn/stats/time_bins.hpp>
#include <sojourn/stats/time_step.hpp>
#include <sojourn/stats/turnbull.hpp>
#include <sojourn/stats/visit_pairs.hpp>
#include <sojourn/stats/visits.hpp>
