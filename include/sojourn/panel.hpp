#pragma once
// Multi-state models of states that are seen only at visits.

#include <sojourn/panel/fit_result.hpp>
#include <sojourn/panel/model.hpp>
#include <sojourn/panel/options.hpp>
#include <sojourn/panel/steps.hpp>
