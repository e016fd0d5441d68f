#pragma once
#include <concepts>
#include <exception>
#include <locale>
#include <ostream>
#include <sstream>
#include <stdexcept>
#include <string>

#include <sojourn/core/detail/utf8.hpp>

namespace sojourn {

/// Input that cannot be used. The message names the cause and the place.
class InputError : public std::invalid_argument {
 public:
  using std::invalid_argument::invalid_argument;
};

/// Input past a stated limit of size, refused before the work begins.
class LimitError : public InputError {
 public:
  using InputError::InputError;
};

/// Data that are well formed, but say nothing of what was asked: no event was seen, for one.
class NoEstimate : public InputError {
 public:
  explicit NoEstimate(const std::string& cause) : InputError("no estimate exists: " + cause) {}
};

template <class T>
concept Printable = requires(std::ostream& out, const T& value) { out << value; };

/// Joins text and numbers, the latter to 10 digits and in no locale.
template <Printable... Parts>
[[nodiscard]] std::string text(const Parts&... parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(10);
  ((out << parts), ...);
  return out.str();
}

namespace detail {

/// Adds an item, which is the parts joined, to a list with commas.
template <Printable... Parts>
void add_item(std::string& list, const Parts&... parts) {
  list += text(list.empty() ? "" : ", ", parts...);
}

}  // namespace detail

/// Throws an `Error` whose message is the parts, joined. It stays out of the loops that may call
/// it.
template <std::derived_from<std::exception> Error = InputError, Printable... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(const Parts&... parts) {
  throw Error(text(parts...));
}

/// Refuses unless `condition` holds. The message is only built on failure.
template <std::derived_from<std::exception> Error = InputError, Printable... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) refuse<Error>(parts...);
}

/// Does `work`, and puts `place()` before any refusal.
template <std::invocable Place, std::invocable Work>
auto at_place(const Place& place, const Work& work) {
  try {
    return work();
  } catch (const LimitError& error) {
    refuse<LimitError>(place(), ": ", detail::printable(error.what()));
  } catch (const InputError& error) {
    refuse(place(), ": ", detail::printable(error.what()));
  }
}

}  // namespace sojourn
