#pragma once
// What is asked of any fitted model: patients, contrasts, validation and rewards.

#include <sojourn/prognosis/courses.hpp>
#include <sojourn/prognosis/model.hpp>
#include <sojourn/prognosis/patients.hpp>
