#include <set>
#include <string>
#include <vector>

#include <pugixml.hpp>

#include <sojourn/plot/chart.hpp>
#include <sojourn/plot/diagram.hpp>
#include <sojourn/plot/report.hpp>

#include "support/catch.hpp"

using namespace sojourn;

namespace {

/// A figure as an XML parser sees it.
class ParsedSvg {
 public:
  explicit ParsedSvg(const std::string& svg) {
    REQUIRE(document_.load_string(svg.c_str()));
    for (const auto& attribute : document_.select_nodes("//@*"))
      for (const char* word : {"NA", "inf", "nan"})
        if (std::string_view(attribute.attribute().value()).contains(word))
          FAIL("an attribute is " << attribute.attribute().value());
  }

  [[nodiscard]] std::vector<std::string> all(const std::string& query) const {
    std::vector<std::string> found;
    for (const auto& match : document_.select_nodes(query.c_str()))
      found.emplace_back(match.attribute() ? match.attribute().value()
                                           : match.node().child_value());
    return found;
  }
  [[nodiscard]] double number(const std::string& query) const {
    return std::stod(all(query).at(0));
  }
  [[nodiscard]] std::string blue_line() const { return all("//path[@stroke='#0072b2']/@d").at(0); }

 private:
  pugi::xml_document document_;
};

std::string tick_labels(const plot::Axis& axis, double low, double high) {
  const plot::detail::Scale scale(axis, {.log = axis.log, .low = low, .high = high}, 5, true);
  std::string labels;
  for (const auto& tick : scale.ticks()) labels += tick.label + " ";
  return labels;
}

}  // namespace

TEST_CASE("numbers are written to a few digits") {
  CHECK(plot::number(0.123456) == "0.1235");
  CHECK(plot::number(123456.7) == "123457");
  CHECK(plot::number(-1.2e-7) == "-1.2e-07");
  CHECK(plot::number(-0.0) + plot::number(infinity) + plot::number(undefined) == "0infNA");
  CHECK(plot::fixed(-0.001, 2) == "0.00");
  CHECK(plot::percent(0.1234) == "12.3%");
  CHECK(plot::percent(0.0002) == "<0.1%");
  CHECK(plot::percent(0.997, 0) == ">99%");
  CHECK(plot::percent(1 - 1e-16) == "100.0%");
}

TEST_CASE("text is made safe without harming other scripts") {
  CHECK(plot::escape("<a href='x'>&\"") == "&lt;a href=&#39;x&#39;&gt;&amp;&quot;");
  CHECK(plot::printable("é肺🙂\n") == "é肺🙂 ");
  for (const char* bad : {"\x1b", "\x7F", "\xC2\x9B", "\xE9", "\xC0", "\x80"})
    CHECK(plot::printable(bad) == "\uFFFD");
  CHECK(plot::character_size("\xED\xA0\x80") == 0);
  CHECK(plot::shortened("ééééé", 3) == "éé…");
}

TEST_CASE("a table aligns numbers to the right and text to the left") {
  plot::Table table{.header = {"state", "n"}};
  table.add({"é", 1200});
  table.add({"relapsed", 0.5});
  CHECK(to_text(table) == "state        n\né         1200\nrelapsed   0.5\n");
  const plot::Table medians{.rows = {{1.5}, {"not reached"}, {12}}};
  CHECK(to_text(medians) == "        1.5\nnot reached\n         12\n");
  CHECK_THAT(to_html(table), mentions("<td>é</td><td class=\"number\">1200</td>"));
}

TEST_CASE("ticks are round and hold the data") {
  CHECK(tick_labels({}, 0.03, 0.97) == "0.0 0.2 0.4 0.6 0.8 1.0 ");
  CHECK(tick_labels({}, -3, 17) == "−5 0 5 10 15 20 ");
  CHECK(tick_labels({.whole = true}, 0, 2) == "0 1 2 ");
  CHECK(tick_labels({.log = true}, 0.02, 30) == "0.01 0.1 1 10 100 ");
  CHECK(tick_labels({.log = true}, 1e-9, 1) == "10⁻⁸ 10⁻⁶ 10⁻⁴ 10⁻² 10⁰ ");
}

TEST_CASE("a line is drawn where the ticks say, with gaps at undefined values") {
  plot::Chart chart{.x = {.ticks = {1, 4}}, .y = {.ticks = {20}}};
  chart.add(plot::Line{.x = {0, 1, 2, 3, 4}, .y = {10, 20, undefined, 10, 20}});
  const ParsedSvg figure(svg(chart));
  const std::string y = plot::fixed(figure.number("//text[.='20']/@y") - 0.35 * 11.5, 1);
  CHECK_THAT(figure.blue_line(), mentions(figure.all("//text[.='1']/@x")[0] + "," + y + "M") &&
                                     mentions(figure.all("//text[.='4']/@x")[0] + "," + y));
}

TEST_CASE("a million points are thinned, and a spike survives") {
  plot::Line line{.x = plot::spaced(0, 1, 1'000'000), .y = std::vector(1'000'000, 0.0)};
  line.y[654'321] = 1;
  const std::string path = ParsedSvg(svg(plot::Chart{}.add(line))).blue_line();
  CHECK(path.size() < 40'000);
  CHECK_THAT(path, mentions(",8.0 "));  // the top of the frame
}

TEST_CASE("every kind of layer survives values that are empty, equal, huge or undefined") {
  const std::vector<plot::Values> cases{{},
                                        {0},
                                        {5, 5},
                                        {-1e308, 1e308},
                                        {1e-320, 2e-320},
                                        {1, 1 + 1e-15},
                                        {undefined, infinity, -infinity},
                                        {-1, 0, undefined, 2}};
  for (const bool log : {false, true})
    for (const auto& v : cases) {
      plot::Chart chart{.x = {.log = log}, .y = {.log = log}};
      chart.add(plot::Line{.x = v, .y = v, .steps = true})
          .add(plot::Band{.x = v, .lower = v, .upper = v, .steps = true});
      chart.add(plot::Points{.x = v, .y = v})
          .add(plot::Polygon{.x = v, .y = v})
          .add(plot::histogram(v));
      chart.add(plot::ErrorBars{.x = v, .lower = v, .upper = v})
          .add(plot::Shade{})
          .add(plot::Rule{});
      plot::Chart bars{.y = {.log = log}}, map;
      bars.add(plot::Bars{.y = v, .lower = v, .upper = v});
      map.add(plot::HeatMap{.values = Eigen::Map<const Vector<>>(v.data(), std::ssize(v))});
      CHECK(ParsedSvg(svg(plot::Panels{.charts = {chart, bars, map}})).all("//text").size() >= 4);
    }
  CHECK_THROWS_AS(svg(plot::Chart{}.add(plot::Line{.x = {1}})), InputError);
}

TEST_CASE("a histogram counts each finite value once") {
  CHECK(plot::histogram({0, 0.4, 1, 2, undefined}, 2).heights == std::vector{2.0, 2.0});
  CHECK(plot::histogram({0, 0.4, 0.6, 4}, 2, true).heights == std::vector{0.375, 0.125});
}

TEST_CASE("the legend lies above the frame, and the numbers at risk under their ticks") {
  plot::Chart chart{.x = {.ticks = {0, 5}}, .y = {.ticks = {1}}};
  for (int i = 0; i < 12; ++i)
    chart.add(plot::Line{.x = {0, 5}, .y = {0, 1}, .label = text("a long label ", i)});
  chart.at_risk.push_back({.label = "all", .count = [](double t) { return 100 - t; }});
  const ParsedSvg figure(svg(chart));
  const std::string legend = "//text[.='a long label 11']";
  CHECK(figure.number(legend + "/@y") + figure.number(legend + "/../@y") <
        figure.number("//text[.='1']/@y") - 8);
  CHECK(figure.number("//text[.='95']/@x") == figure.number("//text[.='5']/@x"));
}

TEST_CASE("lines differ in colour or in dashes after the palette has run out") {
  plot::detail::Stylist stylist;
  std::set<std::pair<plot::Colour, plot::Dash>> styles;
  for (int i = 0; i < 40; ++i) {
    plot::Line line;
    stylist(line);
    styles.emplace(line.colour, line.dash);
  }
  CHECK(styles.size() == 40);
}

TEST_CASE("a layered diagram follows its arrows, cycles aside") {
  const plot::Diagram diagram{.nodes = {{"dead"}, {"ill"}, {"well"}, {"start"}},
                              .arrows = {{3, 2}, {2, 1}, {1, 2}, {1, 1}, {1, 0}, {2, 0}}};
  const ParsedSvg figure(svg(diagram));
  std::vector<double> x;
  for (const char* name : {"start", "well", "ill", "dead"})
    x.push_back(figure.number(text("//text[.='", name, "']/@x")));
  CHECK(std::ranges::adjacent_find(x, std::greater_equal{}) == x.end());
  CHECK(figure.all("//path").size() == 12);  // a shaft and a head for each arrow
  CHECK_THROWS_AS(svg(plot::Diagram{.arrows = {{0, 0}}}), InputError);
  CHECK_THROWS_AS(svg(plot::Diagram{.nodes = std::vector<plot::Node>(2001)}), LimitError);
}

TEST_CASE("a user's text stays text everywhere") {
  const std::string name = "<script>&\"";
  plot::Chart chart{
      .title = name, .x = {.label = name, .categories = {name}}, .y = {.label = name}};
  chart.add(plot::Bars{.y = {1}, .label = name}).add(plot::Annotation{.text = name});
  CHECK(std::ranges::count(ParsedSvg(svg(chart)).all("//text[@fill]"), name) == 6);

  const auto layout = GENERATE(plot::Layout::layered, plot::Layout::circle, plot::Layout::given);
  const plot::Diagram diagram{.nodes = std::vector(12, plot::Node{name, name}),
                              .arrows = {{0, 1, name}, {1, 1}},
                              .layout = layout};
  CHECK(ParsedSvg(svg(diagram)).all("//text").back() == name);

  plot::Report report(name, name);
  report.heading(name).paragraph(name).warning(name).list({name}).table({{name}, {{name}}}, name);
  report.figure(svg(chart), name, "kept").figure(svg(diagram), name);
  CHECK_THAT(report.html(), !mentions("<script") && mentions("not for clinical decisions"));
  CHECK(report.figures().size() == 1);
}
