#pragma once
#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

#include <pugixml.hpp>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/io/detail/networks/flat_network.hpp>
#include <sojourn/io/unicode.hpp>

namespace sojourn::detail {

/// The XML of a network, and the place in it to blame for an error. An element that might change
/// the model and is not known is refused. Nothing recurses, so nesting costs no stack.
class XmlDocument {
 public:
  using Element = pugi::xml_node;
  using Tags = std::initializer_list<std::string_view>;

  /// Returns the root, which is <BIF> or <smile>.
  Element parse(std::string_view content) {
    text_ = content;
    blank_false_comments(text_);
    const pugi::xml_parse_result parsed = document_.load_buffer_inplace(text_.data(), text_.size());
    blamed_ = to_size(parsed.offset);
    require(static_cast<bool>(parsed), "the XML is broken: ", lower_case(parsed.description()));
    return only(document_, "bif", "smile");
  }

  [[nodiscard]] std::size_t blamed() const { return blamed_; }
  void blame_whole_file() { blamed_ = std::string_view::npos; }

  static bool is(Element element, std::string_view tag) {
    return lower_case(element.name()) == tag;
  }
  static std::string tag_of(Element element) { return "<" + shortened(element.name(), 60) + ">"; }

  static std::string attribute(Element element, std::string_view name) {
    for (const pugi::xml_attribute found : element.attributes())
      if (lower_case(found.name()) == name) return normalised(std::string(trimmed(found.value())));
    return {};
  }

  static std::vector<Element> children(Element parent, Tags tags) {
    std::vector<Element> found;
    for (const Element child : parent.children())
      if (std::ranges::contains(tags, lower_case(child.name()))) found.push_back(child);
    return found;
  }

  Element blame(Element element) {
    blamed_ = to_size(std::max<Index>(element.offset_debug(), 0));
    return element;
  }

  /// Refuses any child that is not among `tags`.
  void allow(Element parent, Tags tags) {
    for (const Element child : parent.children()) {
      if (child.type() != pugi::node_element ||
          std::ranges::contains(tags, lower_case(child.name())))
        continue;
      const std::string id = attribute(blame(child), "id");
      refuse(tag_of(child), id.empty() ? "" : " " + in_quotes(id), " is not supported");
    }
    blame(parent);
  }

  Element only(Element parent, std::string_view tag, std::string_view other = "?") {
    const auto found = children(blame(parent), {tag, other});
    if (found.size() != 1)
      refuse("expected one <", tag, ">", other == "?" ? "" : text(" or <", other, ">"),
             ", but found ", found.size());
    return blame(found.front());
  }

  /// All of an element's text, even if comments break it up.
  std::string text_of(Element element) {
    allow(element, {});
    std::string whole;
    for (const Element part : element.children()) whole += part.value();
    return normalised(std::string(trimmed(whole)));
  }

  template <std::invocable<std::string_view> Visit>
  static void for_each_word(std::string_view words, const Visit& visit) {
    constexpr std::string_view spaces = " \t\r\n";
    for (std::string_view rest = trimmed(words); !rest.empty();) {
      const std::size_t end = std::min(rest.find_first_of(spaces), rest.size());
      visit(rest.substr(0, end));
      rest.remove_prefix(std::min(rest.find_first_not_of(spaces, end), rest.size()));
    }
  }

  static std::vector<double> numbers_in(std::string_view words) {
    std::vector<double> numbers;
    for_each_word(words,
                  [&](std::string_view word) { numbers.push_back(parse_probability(word)); });
    return numbers;
  }

  std::vector<double> numbers_of(Element element) { return numbers_in(text_of(element)); }

 private:
  /// pyAgrum 2.1 writes "<!- OUTCOME are not used ...->" for a comment, which is not XML. Spaces
  /// keep the places of all that follows.
  static void blank_false_comments(std::string& xml) {
    constexpr std::string_view opener = "<!- OUTCOME", closer = "->";
    for (std::size_t at = xml.find(opener); at != std::string::npos; at = xml.find(opener, at)) {
      const std::size_t end = xml.find(closer, at);
      if (end == std::string::npos) return;
      std::fill(xml.data() + at, xml.data() + end + closer.size(), ' ');
    }
  }

  std::string text_;
  pugi::xml_document document_;
  std::size_t blamed_ = 0;  // the offset of the element at fault, or npos for the whole file
};

}  // namespace sojourn::detail
