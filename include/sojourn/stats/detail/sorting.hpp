#pragma once
#include <sojourn/core/detail/sorting.hpp>
