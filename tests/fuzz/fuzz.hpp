#pragma once
#include <sojourn/core/error.hpp>

/// A reader may return, or throw `InputError`. Anything else is a finding.
template <class Read>
void may_refuse(const Read& read) {
  try {
    static_cast<void>(read());
  } catch (const sojourn::InputError&) {
    return;
  }
}
