#pragma once
// Multi-state models of states that are seen only at visits.

#include <sojourn/panel/analysis.hpp>
#include <sojourn/panel/decoding.hpp>
#include <sojourn/panel/estimates.hpp>
#include <sojourn/panel/fit.hpp>
#include <sojourn/panel/fit_result.hpp>
#include <sojourn/panel/flowgraph.hpp>
#include <sojourn/panel/life_expectancy.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/panel/passage.hpp>
#include <sojourn/panel/patients.hpp>
#include <sojourn/panel/prevalence.hpp>
#include <sojourn/panel/prognosis.hpp>
#include <sojourn/panel/propose_moves.hpp>
#include <sojourn/panel/steps.hpp>
#include <sojourn/panel/validation.hpp>
