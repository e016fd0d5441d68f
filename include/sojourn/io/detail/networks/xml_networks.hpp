#pragma once
#include <algorithm>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <pugixml.hpp>

#include <sojourn/core/detail/utf8.hpp>
#include <sojourn/io/detail/networks/flat_network.hpp>
#include <sojourn/io/unicode.hpp>

namespace sojourn::detail {

/// The property by which a saved XMLBIF file says what it is: "sojourn.network 1 static".
inline constexpr std::string_view network_format = "sojourn.network";

/// Reads XMLBIF 0.3, and GeNIe's XDSL. An element that might change the model and is not known
/// here is refused. Nothing recurses, so nesting costs no stack.
class XmlNetworkReader {
 public:
  XmlNetworkReader(FlatNetwork& flat, const NetworkFileOptions& options)
      : flat_(flat), options_(options) {}

  /// A network if the file says how it is sliced, and otherwise nothing: its names must then tell.
  std::optional<dbn::Network> read(std::string_view content) {
    text_ = content;
    blank_false_comments(text_);
    const pugi::xml_parse_result parsed = document_.load_buffer_inplace(text_.data(), text_.size());
    blamed_ = to_size(parsed.offset);
    require(static_cast<bool>(parsed), "the XML is broken: ", lower_case(parsed.description()));
    const pugi::xml_node root = only(document_, "bif", "smile");
    return is(root, "bif") ? read_xmlbif(only(root, "network")) : read_xdsl(root);
  }

  [[nodiscard]] std::size_t blamed() const { return blamed_; }

 private:
  using Element = pugi::xml_node;
  using Tags = std::initializer_list<std::string_view>;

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
      if (std::find(tags.begin(), tags.end(), lower_case(child.name())) != tags.end())
        found.push_back(child);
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
          std::find(tags.begin(), tags.end(), lower_case(child.name())) != tags.end())
        continue;
      const std::string id = attribute(blame(child), "id");
      refuse(tag_of(child), id.empty() ? "" : " " + in_quotes(id), " is not supported");
    }
    blame(parent);
  }

  Element only(Element parent, std::string_view tag, std::string_view other = "?") {
    const auto found = children(blame(parent), {tag, other});
    require(found.size() == 1, "expected one <", tag, ">",
            other == "?" ? "" : text(" or <", other, ">"), ", but found ", found.size());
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
  void for_each_word(Element element, const Visit& visit) {
    constexpr std::string_view spaces = " \t\r\n";
    const std::string whole = text_of(element);
    for (std::string_view rest = whole; !rest.empty();) {
      const std::size_t end = std::min(rest.find_first_of(spaces), rest.size());
      visit(rest.substr(0, end));
      rest.remove_prefix(std::min(rest.find_first_not_of(spaces, end), rest.size()));
    }
  }

  std::vector<double> numbers_of(Element element) {
    std::vector<double> numbers;
    for_each_word(element,
                  [&](std::string_view word) { numbers.push_back(parse_probability(word)); });
    return numbers;
  }

  std::optional<dbn::Network> read_xmlbif(Element network) {
    check_no_xdsl_order(options_, "this is XMLBIF");
    allow(network, {"name", "property", "variable", "definition"});
    const bool is_static = is_saved_as_static(network);
    for (const Element variable : children(network, {"variable"})) {
      allow(variable, {"name", "outcome", "property"});
      const std::string name = text_of(only(variable, "name"));
      const std::string type = lower_case(attribute(variable, "type"));
      require(type.empty() || type == "nature", "node ", in_quotes(name), " has the type ",
              in_quotes(type), ", which is not supported");
      std::vector<std::string> states;
      for (const Element outcome : children(variable, {"outcome"}))
        states.push_back(text_of(outcome));
      flat_.declare(name, states);
    }
    flat_.close();
    for (const Element definition : children(network, {"definition"})) {
      allow(definition, {"for", "given", "table", "property"});
      const std::size_t node = flat_.nodes().index(text_of(only(definition, "for")));
      dbn::Table table;
      for (const Element given : children(definition, {"given"}))
        table.parents.push_back({.node = flat_.nodes().index(text_of(given))});
      flat_.reserve(node, table.parents);
      table.probabilities = numbers_of(only(definition, "table"));
      flat_.define(node, std::move(table));
    }
    blamed_ = std::string_view::npos;
    return is_static ? std::optional(flat_.as_static()) : std::nullopt;
  }

  bool is_saved_as_static(Element network) {
    for (const Element property : children(network, {"property"})) {
      const std::string said = text_of(property);
      if (!said.starts_with(network_format)) continue;
      const std::string rest = said.substr(network_format.size());
      require(rest == " 1 static" || rest == " 1 two-slice", in_quotes(said),
              " is a format that this version cannot read; it reads version 1");
      return rest == " 1 static";
    }
    return false;
  }

  std::optional<dbn::Network> read_xdsl(Element root) {
    allow(root, {"nodes", "dynamic", "extensions", "properties", "cases", "observationcost"});
    writer_ = attribute(root.child("extensions").child("genie"), "app");
    const Element list = only(root, "nodes");
    allow(list, {"cpt", "deterministic"});
    const auto elements = children(list, {"cpt", "deterministic"});
    std::vector<bool> in_plate;
    for (const Element element : elements) {
      const std::string name = attribute(blame(element), "id"),
                        role = attribute(element, "dynamic");
      require(role.empty() || role == "plate" || role == "contemporal", "node ", in_quotes(name),
              " has dynamic=", in_quotes(role), ", which is not supported");
      in_plate.push_back(role == "plate");
      std::vector<std::string> states;
      for (const Element state : children(element, {"state"}))
        states.push_back(attribute(state, "id"));
      flat_.declare(name, states);
    }
    flat_.close();
    for (std::size_t node = 0; node < elements.size(); ++node)
      flat_.define(node, read_xdsl_table(elements[node], node, {}, false));
    const auto sections = children(root, {"dynamic"});
    blamed_ = std::string_view::npos;
    if (sections.empty() && std::find(in_plate.begin(), in_plate.end(), true) == in_plate.end())
      return std::nullopt;
    require(!options_.as_static, "the file puts its nodes in time slices, so it is not static");
    return read_plate(sections, in_plate);
  }

  [[nodiscard]] bool is_first_parent_fastest() const {
    const XdslOrder order = options_.xdsl_order;
    if (order != XdslOrder::automatic) return order == XdslOrder::pyagrum;
    if (!writer_.starts_with("aGrUM")) return false;
    require(writer_.starts_with("aGrUM 1.") || writer_.starts_with("aGrUM 2.") ||
                writer_.starts_with("aGrUM 3."),
            "it is not known whether ", in_quotes(writer_),
            " lists parents as GeNIe does, or in reverse as aGrUM 1 to 3 do; save the network as "
            "BIFXML, or say which (--xdsl-order, or the option xdsl_order)");
    return true;
  }

  /// The parents that the element lists come after `parents`.
  dbn::Table read_xdsl_table(Element element, std::size_t node, std::vector<dbn::Parent> parents,
                             bool previous) {
    const dbn::Nodes& nodes = flat_.nodes();
    const bool is_cpt = is(element, "cpt");
    allow(element, {"state", "parents", "property", is_cpt ? "probabilities" : "resultingstates"});
    dbn::Table table{.parents = std::move(parents)};
    for (const Element list : children(element, {"parents"}))
      for_each_word(list, [&](std::string_view name) {
        table.parents.push_back({.node = nodes.index(name), .previous = previous});
      });
    if (table.parents.size() > 1 && !previous && is_first_parent_fastest())
      std::reverse(table.parents.begin(), table.parents.end());
    const std::size_t size = flat_.reserve(node, table.parents), width = nodes.state_count(node);
    if (is_cpt) {
      table.probabilities = numbers_of(only(element, "probabilities"));
      return table;
    }
    for_each_word(only(element, "resultingstates"), [&](std::string_view state) {
      const std::size_t row = table.probabilities.size();
      require(row < size, "node ", in_quotes(nodes.name(node)), " has too many resulting states");
      table.probabilities.resize(row + width);
      table.probabilities[row + nodes.state_index(node, state)] = 1;
    });
    return table;
  }

  /// A table under <dynamic> lists only the earlier parents, but runs over the ordinary ones too.
  dbn::Network read_plate(const std::vector<Element>& sections, const std::vector<bool>& in_plate) {
    const dbn::Nodes& nodes = flat_.nodes();
    dbn::Tables tables = flat_.as_static().tables();
    tables.later.resize(nodes.size());
    for (const Element section : sections) {
      allow(section, {"cpt", "deterministic"});
      for (const Element element : children(section, {"cpt", "deterministic"})) {
        const std::size_t node = nodes.index(attribute(blame(element), "id"));
        const std::string name = in_quotes(nodes.name(node)), order = attribute(element, "order");
        require(order == "1", "node ", name, " has a table of order ", in_quotes(order),
                "; only arcs from the slice before, of order 1, are supported");
        require(in_plate[node], "node ", name, " has a table of order 1, but is not in the plate");
        require(tables.later[node].probabilities.empty(), "node ", name,
                " has two tables of order 1");
        tables.later[node] =
            flat_.checked(node, read_xdsl_table(element, node, tables.first[node].parents, true));
      }
    }
    blamed_ = std::string_view::npos;
    const auto is_timeless = [&](std::size_t node) { return !in_plate[node]; };
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      if (is_timeless(node))
        tables.later[node] = flat_.timeless_table(node, nodes, node, is_timeless);
      else if (tables.later[node].probabilities.empty())
        tables.later[node] = tables.first[node];
    }
    return {nodes, std::move(tables)};
  }

  FlatNetwork& flat_;
  NetworkFileOptions options_;
  std::string writer_;  // the program that signed an XDSL file
  std::string text_;
  pugi::xml_document document_;
  std::size_t blamed_ = 0;  // the offset of the element at fault, or npos for the whole file
};

}  // namespace sojourn::detail
