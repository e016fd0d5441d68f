#pragma once
#include <concepts>
#include <initializer_list>
#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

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

namespace detail {

/// A reference to anything printable. Messages go through it so that one function builds them all,
/// which keeps hundreds of string streams out of a user's build.
class MessagePart {
 public:
  MessagePart(const char* words) : value_(words), print_(print_words) {}
  template <Printable T>
  MessagePart(const T& value) : value_(&value), print_(print_value<T>) {}

  void print(std::ostream& out) const { print_(out, value_); }

 private:
  static void print_words(std::ostream& out, const void* words) {
    out << static_cast<const char*>(words);
  }
  template <Printable T>
  static void print_value(std::ostream& out, const void* value) {
    out << *static_cast<const T*>(value);
  }

  const void* value_;
  void (*print_)(std::ostream&, const void*);
};

[[nodiscard, gnu::noinline]] inline std::string joined(std::initializer_list<MessagePart> parts) {
  std::ostringstream out;
  out.imbue(std::locale::classic());
  out.precision(10);
  for (const MessagePart& part : parts) part.print(out);
  return out.str();
}

template <std::derived_from<std::exception> Error>
[[noreturn, gnu::cold, gnu::noinline]] void raise(std::initializer_list<MessagePart> parts) {
  throw Error(joined(parts));
}

}  // namespace detail

/// Joins text and numbers, the latter to 10 digits and in no locale.
template <Printable... Parts>
[[nodiscard]] std::string text(const Parts&... parts) {
  return detail::joined({parts...});
}

/// Throws an `Error` whose message is the parts, joined.
template <class Error = InputError, Printable... Parts>
[[noreturn]] void refuse(const Parts&... parts) {
  detail::raise<Error>({parts...});
}

/// Refuses unless `condition` holds. The message is only built on failure.
template <class Error = InputError, Printable... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) detail::raise<Error>({parts...});
}

}  // namespace sojourn
