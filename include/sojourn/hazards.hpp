#pragma once
// Regression for the hazard of each move of a cohort.

#include <sojourn/hazards/effects.hpp>
#include <sojourn/hazards/fit.hpp>
#include <sojourn/hazards/model.hpp>
