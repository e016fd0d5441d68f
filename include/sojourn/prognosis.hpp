#pragma once
// What is asked of any fitted model: patients, contrasts, validation and rewards.

#include <sojourn/prognosis/binary_scores.hpp>
#include <sojourn/prognosis/contrasts.hpp>
#include <sojourn/prognosis/cost_effectiveness.hpp>
#include <sojourn/prognosis/course_rewards.hpp>
#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/folds.hpp>
#include <sojourn/prognosis/life_table.hpp>
#include <sojourn/prognosis/model.hpp>
#include <sojourn/prognosis/patients.hpp>
#include <sojourn/prognosis/predictions.hpp>
#include <sojourn/prognosis/reward_model.hpp>
#include <sojourn/prognosis/rewards.hpp>
#include <sojourn/prognosis/scores.hpp>
#include <sojourn/prognosis/uncertain.hpp>
#include <sojourn/prognosis/validation.hpp>
#include <sojourn/prognosis/validation_cohort.hpp>
#include <sojourn/prognosis/valuation.hpp>
