#pragma once
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <sojourn/plot/table.hpp>
#include <sojourn/plot/text.hpp>

namespace sojourn::plot {

/// A figure that is worth a file of its own.
struct NamedFigure {
  std::string name;
  std::string svg;
};

/// A printable HTML page that needs no other file. Every text given to it is escaped.
class Report {
 public:
  explicit Report(std::string_view title, std::string_view subtitle = {}) : title_(escape(title)) {
    add("h1", title);
    if (!subtitle.empty()) add("p", subtitle, "subtitle");
  }

  Report& heading(std::string_view text) { return add("h2", text); }
  Report& subheading(std::string_view text) { return add("h3", text); }
  Report& paragraph(std::string_view text) { return add("p", text); }
  Report& note(std::string_view text) { return add("p", text, "note"); }
  Report& warning(std::string_view text) { return add("p", text, "warning"); }

  Report& list(const std::vector<std::string>& items) {
    body_ += "<ul>\n";
    for (const auto& item : items) add("li", item);
    body_ += "</ul>\n";
    return *this;
  }

  Report& table(const Table& table, std::string_view caption = {}) {
    body_ += "<div class=\"table\">" + to_html(table, caption) + "</div>\n";
    return *this;
  }

  /// `svg` is the result of `plot::svg`. With a `name`, it is also kept among `figures()`.
  Report& figure(std::string svg, std::string_view caption, std::string name = {}) {
    body_ += "<figure>\n" + svg;
    if (!caption.empty()) add("figcaption", caption);
    body_ += "</figure>\n";
    if (!name.empty()) figures_.push_back({.name = std::move(name), .svg = std::move(svg)});
    return *this;
  }

  [[nodiscard]] const std::vector<NamedFigure>& figures() const { return figures_; }

  [[nodiscard]] std::string html() const {
    return "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n<title>" +
           title_ + "</title>\n<style>" + style + "</style>\n</head>\n<body>\n" + body_ +
           "<footer>Made with sojourn. For research, not for clinical decisions.</footer>\n"
           "</body>\n</html>\n";
  }

 private:
  static constexpr const char* style = R"(
body { max-width: 860px; margin: 2.5em auto; padding: 0 1em; color: #1a1a1a; background: #fff;
       font: 15px/1.5 Helvetica, Arial, "Liberation Sans", sans-serif; overflow-wrap: break-word }
h1 { font-size: 1.7em; line-height: 1.2; margin-bottom: .3em }
h2 { font-size: 1.25em; margin-top: 1.8em; border-bottom: 1px solid #ccc }
h3 { font-size: 1.05em; margin-top: 1.4em }
h1, h2, h3, caption { break-after: avoid }
.subtitle { margin-top: 0; color: #555 }
.note, .warning { padding: .5em .9em; border-left: 4px solid #0072b2; background: #f0f6fa }
.warning { border-color: #d55e00; background: #fdf3ec }
figure { margin: 1.5em 0; break-inside: avoid }
figure > svg { display: block; margin: auto; max-width: 100%; height: auto }
figcaption, caption { padding: .4em 0; font-size: 13.5px; color: #444; text-align: left }
figcaption { width: fit-content; margin: auto }
.table { margin: 1.2em 0; overflow-x: auto }
table { min-width: 60%; margin: auto; border-collapse: collapse; font-size: 13.5px;
        border-top: 1.5px solid; border-bottom: 1.5px solid; font-variant-numeric: tabular-nums }
th { border-bottom: 1px solid; vertical-align: bottom }
th, td { padding: .2em .7em; text-align: left }
tr { break-inside: avoid }
.number { text-align: right }
footer { margin-top: 3em; padding-top: .5em; border-top: 1px solid #ccc; font-size: 13px; color: #555 }
@media print { body { margin: 0; max-width: none; font-size: 10.5pt } .table { overflow: visible } }
)";

  Report& add(const std::string& tag, std::string_view text, const std::string& role = {}) {
    body_ += "<" + tag + (role.empty() ? ">" : " class=\"" + role + "\">");
    body_ += escape(text) + "</" + tag + ">\n";
    return *this;
  }

  std::string title_;
  std::string body_;
  std::vector<NamedFigure> figures_;
};

}  // namespace sojourn::plot
